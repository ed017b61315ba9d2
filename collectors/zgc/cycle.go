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
	// Marking polls after this many steps, and Mark End gives up after stepsInPause.
	stepsAtATime = 8
	stepsInPause = 32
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

func (c *collector) nextCollection(majorAllowed bool) (collection, bool) {
	if next, asked := c.requests.next(majorAllowed); asked {
		return next, true
	}
	if c.requests.waitsForMajor() {
		return collection{}, false
	}
	return c.director.decide(majorAllowed)
}

// collect counts a minor collection as a cycle too, as the reader of a real JVM's log does.
func (c *collector) collect(next collection) {
	if !next.major {
		end := c.span("Minor Collection", next.cause)
		c.youngCycle(inMinor, next.cause)
		c.rt.RecordCycle()
		end(0)
		return
	}
	end := c.span("Major Collection", next.cause)
	c.director.majorStarted()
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
	var promoted []*page
	threshold := 0
	c.thread.Phase("Young Select Relocation Set", func() {
		c.dropTables(g)
		found = c.freeDeadPages(g)
		if role != promotesAll {
			threshold = c.director.threshold(&found, c.director.allocatedBytes()-allocated)
		}
		c.makeTables(g, c.choose(found.pages, g.garbageLimit), threshold)
		promoted = c.ageInPlace(found.pages, threshold)
	})
	reclaimed := c.reclaimable(g, &found)
	c.relocateStart(g, cause, found.tenuring(threshold))
	c.thread.Phase("Young Relocate", func() { c.relocateSet(g, promoted) })
	end(found.liveBytes)
	c.director.youngEnded(host.Now()-start, reclaimed, role != promotesAll)
	c.requests.announce(func() { c.requests.young.ended++ })
}

// ageInPlace ages the young pages that are not relocated, and returns those that this promotes.
func (c *collector) ageInPlace(live []*page, threshold int) (promoted []*page) {
	for _, p := range live {
		if c.pending(p) == nil {
			if c.agePage(p, nextAge(p.age(), threshold)); p.isOld() {
				promoted = append(promoted, p)
			}
		}
	}
	return promoted
}

// reclaimable returns the garbage of the pages that a cycle has freed, or will relocate.
func (c *collector) reclaimable(g *generation, found *census) int64 {
	bytes := found.garbageBytes
	for _, p := range found.pages {
		if g.tables[c.number(p.Start)].Load() == nil {
			bytes -= p.Bytes() - p.liveCells.Bytes()
		}
	}
	return bytes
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
		c.retirePages(oldAge - 1)
		c.young.cycle++
		c.young.phase = marking
		if role == opensMajor {
			c.retirePages(oldAge)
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

// markUntil marks until no work is left, and then returns true, or until it is told to stop.
func (c *collector) markUntil(g *generation, stop func() bool) (finished bool) {
	for c.markSome(g, stepsAtATime) {
		if c.thread.Poll(); stop() {
			return false
		}
	}
	return true
}

// markEnd reports whether the marking is complete.
func (c *collector) markEnd(g *generation, cause string) bool {
	c.pause(g.name+" Mark End", cause, func(event *vm.Collection) {
		for _, t := range c.rt.Threads() {
			if own, attached := t.Local.(*local); attached {
				c.flush(own)
			}
		}
		if !c.markSome(g, stepsInPause) {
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
		c.dropTables(g)
		found = c.freeDeadPages(g)
		c.makeTables(g, c.choose(found.pages, g.garbageLimit), 0)
	})
	reclaimed := c.reclaimable(g, &found)
	c.thread.Phase("Old Remap Roots", c.remapRemembered)
	c.relocateStart(g, cause, nil)
	c.thread.Phase("Old Relocate", func() { c.relocateSet(g, nil) })
	end(found.liveBytes)
	c.director.oldEnded(cause, host.Now()-start-inMinors, reclaimed, found.liveBytes)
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
