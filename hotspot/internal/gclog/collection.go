package gclog

import (
	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/results"
)

const systemGC = "System.gc()"

// Committed returns the heap's size after a collection, with the survivor space that a log leaves out.
func Committed(c *results.Collection, f *family.Collector) int64 {
	if f.Layout == family.Regions {
		return c.After.CapacityBytes
	}
	return c.After.CapacityBytes + c.After.Survivor.CapacityBytes
}

// Sized reports whether the log gives the heap's use around a collection.
func Sized(c *results.Collection) bool { return c.After.CapacityBytes > 0 }

// Detailed reports whether the log gives the use of each generation.
func Detailed(c *results.Collection) bool {
	return c.After.Old != results.Space{} || c.After.Eden != results.Space{}
}

// Aged reports whether the log gives the ages of a collection's survivors.
func Aged(c *results.Collection) bool { return c.Tenuring != nil && c.Tenuring.AgeBytes != nil }

// Applied returns the tenuring threshold that a collection obeyed, or -1 if that is not known.
func Applied(c *results.Collection) int {
	if c.Tenuring == nil || c.Tenuring.Applied == nil {
		return -1
	}
	return *c.Tenuring.Applied
}

// Evacuates reports whether a collection emptied Eden by copying.
func Evacuates(c *results.Collection) bool {
	return (c.Kind == results.Young || c.Kind == results.Mixed) && !c.Idle
}

// Explicit reports whether the application or an operator asked for a collection.
func Explicit(c *results.Collection) bool { return Requested(c.Cause) }

// Requested reports whether a cause is a request of the application's or an operator's.
func Requested(cause string) bool {
	switch cause {
	case systemGC, "Heap Inspection Initiated GC", "Heap Dump Initiated GC", "Diagnostic Command",
		"JvmtiEnv ForceGarbageCollection":
		return true
	}
	return false
}

// EdenFilled reports whether a collection ran because Eden was full. JDK 6 and 7 log no cause.
func EdenFilled(c *results.Collection) bool {
	switch c.Cause {
	case "Allocation Failure", "G1 Evacuation Pause", "Ergonomics":
		return true
	}
	return c.Cause == "" && c.Name != "Remark" && Evacuates(c)
}

// Floors returns the collections that bound the live set: each full one, and the one that left least from
// the end of one concurrent cycle to the end of the next. A leak leaves no garbage, so G1 may follow its marking
// with no mixed collection at all.
func (s Stretch) Floors() (floors []*results.Collection) {
	var oldBytes int64
	// open is set while the last floor may still fall.
	var open, marked bool
	for i := range s.Collections {
		c := &s.Collections[i]
		swept := s.JVM.Family().Sweeps && Detailed(c) && c.Before.Old.UsedBytes < oldBytes/100*99
		switch {
		case c.Kind == results.Old || !Sized(c) || c.Idle:
			marked = marked || s.JVM.Family().Layout == family.Regions && (c.Name == "Remark" || c.Name == "Cleanup")
			continue
		case c.Kind == results.Full, swept:
			floors, open = append(floors, c), false
		case marked, c.Kind == results.Mixed && !open:
			floors, open = append(floors, c), true
		case open && c.After.UsedBytes < floors[len(floors)-1].After.UsedBytes:
			floors[len(floors)-1] = c
		case c.Name == "Concurrent Start":
			open = false
		}
		oldBytes, marked = c.After.Old.UsedBytes, false
	}
	return floors
}
