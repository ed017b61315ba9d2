package vm

import (
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/results"
)

// Collection is one collection in progress. The collector fills in what the runtime cannot know.
type Collection struct {
	results.Collection
	// CopiedBytes is the size of the objects that moved.
	CopiedBytes int64

	rt          *Runtime
	phaseStart  time.Duration
	tookBuffers bool
}

// Collect times, counts and records a collection that work does, with the world stopped. It first
// makes every buffer walkable, and takes the buffers away unless the kind is results.Old. When work
// returns, every space must be walkable again.
func (rt *Runtime) Collect(kind results.Kind, cause string, work func(*Collection)) *Collection {
	c := rt.begin(kind, cause)
	work(c)
	c.end()
	return c
}

func (rt *Runtime) begin(kind results.Kind, cause string) *Collection {
	c := &Collection{rt: rt}
	c.Kind, c.Cause = kind, cause
	c.Before = rt.usage()
	c.StartNs = rt.recorder.since(host.Now())
	if kind == results.Old {
		for _, t := range rt.threads {
			t.seal()
		}
	} else {
		c.TakeBuffers()
	}
	if rt.verifier != nil {
		rt.verifier.Before(c)
	}
	if rt.watcher != nil {
		looked := host.Now()
		rt.watcher.Before(c)
		c.StartNs += int64(host.Now() - looked) // or a policy would size the heap by the watcher's speed
	}
	rt.recorder.roots = results.Roots{}
	c.phaseStart = host.Now()
	return c
}

// TakeBuffers takes the threads' buffers away in a results.Old collection too.
func (c *Collection) TakeBuffers() {
	c.TLAB = c.rt.retireBuffers(c.Before)
	c.tookBuffers = true
}

// Phase ends a phase that began with the collection, or with the end of the phase before.
func (c *Collection) Phase(name string, workers int) {
	now := host.Now()
	phase := c.rt.recorder.phase(name, c.phaseStart, now)
	if workers > 1 {
		phase.Workers = workers
	}
	c.Phases = append(c.Phases, phase)
	c.phaseStart = now
}

// Elapsed returns how long the collection has taken so far.
func (c *Collection) Elapsed() time.Duration {
	return time.Duration(c.rt.recorder.since(host.Now()) - c.StartNs)
}

func (c *Collection) end() {
	rt := c.rt
	c.After = rt.usage()
	if c.tookBuffers {
		rt.measureEden(c.After)
		if rt.tlabs != nil {
			for _, t := range rt.threads {
				t.sizer.Resize(rt.edenCells)
			}
		}
	}
	c.DurationNs = int64(c.Elapsed())
	rt.recorder.collected(c)
	if rt.verifier != nil {
		rt.verifier.After(c)
	}
	if rt.watcher != nil {
		rt.watcher.After(c)
	}
}

// measureEden notes what TLABs will be carved from: without generations, all that is free.
func (rt *Runtime) measureEden(usage results.Usage) {
	rt.edenCells = heap.CellsOf(usage.Eden.CapacityBytes)
	if usage.Old.CapacityBytes == 0 && usage.Eden.CapacityBytes == 0 {
		rt.edenCells = heap.CellsOf(usage.CapacityBytes - usage.UsedBytes)
	}
}

// retireBuffers returns the TLAB counts since the last collection, if there are TLABs.
func (rt *Runtime) retireBuffers(usage results.Usage) *results.TLAB {
	if rt.tlabs == nil {
		for _, t := range rt.threads {
			t.retire()
		}
		return nil
	}
	eden := usage.Eden
	if eden.CapacityBytes == 0 {
		eden.CapacityBytes = rt.edenCells.Bytes()
		eden.UsedBytes = eden.CapacityBytes - (usage.CapacityBytes - usage.UsedBytes)
	}
	counts, active := rt.recorder.exitedTLAB, 0
	rt.recorder.exitedTLAB = results.TLAB{}
	for _, t := range rt.threads {
		if t.sizer.Counts.Refills > 0 {
			active++
		}
		// As on JDK 17, what is in the open TLAB counts toward the next interval.
		t.sizer.Sample(t.allocated-t.sampled, eden)
		t.sampled = t.allocated
		t.sizer.Counts.GCWasteBytes += t.retire()
		t.sizer.Drain(&counts, t.family.TLAB, &rt.recorder.tlab)
	}
	rt.tlabs.CountThreads(active)
	return &counts
}
