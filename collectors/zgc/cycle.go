package zgc

import (
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

const (
	// tick is how often the director looks when nothing wakes it.
	tick = 10 * time.Millisecond
	// markEndLimit is how long Mark End works before it gives up.
	markEndLimit = 200 * time.Microsecond
)

// collection is a decision to collect.
type collection struct {
	major bool
	cause string
	// promoteAll starts a major collection with a young cycle that leaves nothing young.
	promoteAll bool
}

// youngRole is what a young cycle is a part of.
type youngRole uint8

const (
	inMinor youngRole = iota
	promotesAll
	opensMajor
)

// run is the concurrent thread.
func (c *collector) run(t *background.Thread) {
	for {
		if next, due := c.nextCollection(true); due {
			c.collect(next)
		} else {
			c.director.uncommit()
			t.Wait(tick)
		}
	}
}

// nextCollection returns one that was asked for and has not started, or else one that is due.
func (c *collector) nextCollection(majorAllowed bool) (collection, bool) {
	q := &c.requests
	q.mu.Lock()
	young, thorough := q.young, q.thorough
	q.mu.Unlock()
	switch {
	case majorAllowed && thorough.wanted > thorough.started:
		return collection{major: true, promoteAll: true, cause: thorough.cause}, true
	case young.wanted > young.started:
		return collection{cause: young.cause}, true
	case thorough.wanted > thorough.ended && thorough.cause == causeStall: // it needs the major in progress to end
		return collection{}, false
	}
	return c.director.decide(majorAllowed)
}

// collect counts a minor collection as a cycle too, as the reader of a real JVM's log does.
func (c *collector) collect(next collection) {
	if !next.major {
		end := c.span("Minor Collection", next.cause)
		c.director.minors++
		c.youngCycle(inMinor, next.cause)
		c.rt.RecordCycle()
		end(0)
		return
	}
	end := c.span("Major Collection", next.cause)
	c.director.minors = 0
	if next.promoteAll {
		c.requests.announce(func() { c.requests.thorough.started++ })
		c.youngCycle(promotesAll, next.cause)
	}
	c.youngCycle(opensMajor, next.cause)
	c.oldCycle(next.cause)
	c.rt.RecordCycle()
	end(0)
	if next.promoteAll {
		c.requests.announce(func() { c.requests.thorough.ended++ })
	}
}

// span starts a part of the timeline's cycles, and returns the function that ends it.
func (c *collector) span(name, cause string) (end func(liveBytes int64)) {
	start, before, allocated := host.Now(), c.use().total(), c.director.allocatedBytes()
	return func(liveBytes int64) {
		c.rt.RecordSpan(start, results.Cycle{
			Phase: results.Phase{Name: name}, Cause: cause, BeforeBytes: before, AfterBytes: c.use().total(),
			LiveBytes: liveBytes, AllocatedBytes: c.director.allocatedBytes() - allocated,
		})
	}
}

func (c *collector) pause(name, cause string, work func(*vm.Collection)) {
	c.thread.Pause(func() {
		c.rt.Collect(results.Old, cause, func(event *vm.Collection) {
			event.Name = name
			work(event)
			event.CopiedBytes = c.copied.Swap(0)
		})
	})
}

func (c *collector) youngCycle(role youngRole, cause string) {
	g, start := &c.young, host.Now()
	end := c.span("Young Generation", cause)
	c.markStart(role, cause)
	allocated := c.director.allocatedBytes()
	c.thread.Phase("Young Mark", func() {
		c.prepareMarking(g)
		if role == opensMajor {
			c.prepareMarking(&c.old)
		}
		for _, r := range c.roots {
			c.push(r)
		}
		c.scanRemembered()
		c.markUntil(g, func() bool { return false })
	})
	for !c.markEnd(g, cause) {
		c.thread.Phase("Young Mark Continue", func() { c.markUntil(g, func() bool { return false }) })
	}

	var found census
	c.thread.Phase("Young Select Relocation Set", func() {
		found = c.freeDeadPages(g)
		if role != promotesAll {
			found.threshold = c.director.threshold(&found, c.director.allocatedBytes()-allocated)
		}
		c.selectSet(g, &found)
	})
	c.relocateStart(g, cause, found.tenuring())
	c.thread.Phase("Young Relocate", func() { c.relocateSet(g, found.promoted) })
	end(found.liveBytes)
	c.director.youngEnded(host.Now()-start, found.reclaimedBytes, role != promotesAll)
	c.requests.announce(func() { c.requests.young.ended++ })
}

func (c *collector) markStart(role youngRole, cause string) {
	name := "Young Mark Start"
	switch role {
	case opensMajor:
		name += " (Major)"
	case promotesAll:
		name += " (Promote All)"
	}
	c.pause(name, cause, func(event *vm.Collection) {
		event.TakeBuffers()
		for s := range c.eachSpace {
			if s.age < oldAge || role == opensMajor {
				s.adopt(nil)
			}
		}
		c.young.cycle++
		c.young.phase = marking
		if role == opensMajor {
			c.old.cycle++
			c.old.phase = marking
		}
		c.unlogged, c.previous = c.previous, c.unlogged
		c.setBarrier()
		c.roots = c.roots[:0]
		c.rt.Roots(func(root *heap.Ref) { c.roots = append(c.roots, *root) })
		event.Phase("Roots", 1)
	})
	c.requests.announce(func() { c.requests.young.started++ })
}

// markEnd reports whether the marking is complete.
func (c *collector) markEnd(g *generation, cause string) bool {
	c.pause(g.name+" Mark End", cause, func(event *vm.Collection) {
		more := c.markSome(g.work)
		for limit := host.Now() + markEndLimit; more && host.Now() < limit; {
			more = c.markSome(g.work)
		}
		if !more {
			c.endMarking(g)
		}
		event.Phase("Drain logs", 1)
	})
	return g.phase == marked
}

func (c *collector) relocateStart(g *generation, cause string, tenuring *results.Tenuring) {
	c.pause(g.name+" Relocate Start", cause, func(event *vm.Collection) {
		g.phase = relocated
		c.colour ^= g.parity
		c.setBarrier()
		c.rt.Roots(func(root *heap.Ref) {
			if f := g.tables[c.number(*root)].Load(); f != nil {
				*root = c.relocate(nil, f, *root)
			}
		})
		event.Phase("Heal roots", 1)
		event.Tenuring = tenuring
	})
}

func (c *collector) oldCycle(cause string) {
	g, start := &c.old, host.Now()
	end := c.span("Old Generation", cause)
	inMinors := c.markOld("Old Mark")
	for !c.markEnd(g, cause) {
		inMinors += c.markOld("Old Mark Continue")
	}
	var found census
	c.thread.Phase("Old Select Relocation Set", func() {
		found = c.freeDeadPages(g)
		c.selectSet(g, &found)
	})
	c.thread.Phase("Old Remap Roots", c.remapRemembered)
	c.relocateStart(g, cause, nil)
	c.thread.Phase("Old Relocate", func() { c.relocateSet(g, nil) })
	end(found.liveBytes)
	c.director.oldEnded(cause, host.Now()-start-inMinors, found.reclaimedBytes, found.liveBytes)
}

// markOld marks until no work is left, and returns the time that it gave to minor collections meanwhile.
// After each it marks for half as long, so that minors that run back to back cannot starve it.
func (c *collector) markOld(name string) (inMinors time.Duration) {
	const lookEvery = 200 * time.Microsecond
	nextLook := host.Now()
	for {
		var minor collection
		minorDue := func() (due bool) {
			if now := host.Now(); now >= nextLook {
				nextLook = now + lookEvery
				minor, due = c.nextCollection(false)
			}
			return due
		}
		var finished bool
		c.thread.Phase(name, func() { finished = c.markUntil(&c.old, minorDue) })
		if finished {
			return inMinors
		}
		start := host.Now()
		c.collect(minor)
		took := host.Now() - start
		inMinors += took
		nextLook = host.Now() + took/2
	}
}
