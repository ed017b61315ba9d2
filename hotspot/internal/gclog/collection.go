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

// Desired returns the survivor occupancy that a collection aimed at, or 0 if that is not known.
func Desired(c *results.Collection) int64 {
	if c.Tenuring == nil {
		return 0
	}
	return c.Tenuring.DesiredBytes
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

// Floor is what a collection of the old generation left: the live set after a full one, and an
// upper bound on it after a concurrent one.
type Floor struct {
	Collection *results.Collection
	Bytes      int64
}

// Floors returns a stretch's floors, in order.
func (s Stretch) Floors() []Floor {
	var floors []Floor
	var last *results.Collection
	for i := range s.Collections {
		c := &s.Collections[i]
		if c.Kind == results.Old || !Sized(c) || c.Idle {
			continue
		}
		switch {
		case c.Kind == results.Full:
			floors = append(floors, Floor{c, c.After.UsedBytes})
		case last == nil:
		case last.Kind == results.Mixed && c.Kind != results.Mixed:
			floors = append(floors, Floor{last, last.After.UsedBytes})
		case s.JVM.Family().Sweeps && sweptBetween(last, c):
			floors = append(floors, Floor{c, c.After.UsedBytes})
		}
		last = c
	}
	return floors
}

// sweptBetween reports whether a concurrent cycle freed part of old between two young collections.
func sweptBetween(last, c *results.Collection) bool {
	return Detailed(c) && c.Before.Old.UsedBytes < last.After.Old.UsedBytes/100*99
}
