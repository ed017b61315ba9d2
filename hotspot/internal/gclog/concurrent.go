package gclog

import (
	"cmp"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/results"
)

// concurrentCleanup is the phase in which Shenandoah frees memory.
const concurrentCleanup = "Concurrent cleanup"

// cycleState gathers the lines of ZGC's and Shenandoah's cycles.
type cycleState struct {
	// started is the stamp of the cycle that began last, which has the number id.
	started stamp
	id      int64
	// allocated is from the last table of the heap, if hasAllocated.
	allocated    int64
	hasAllocated bool
	// live is the young and the old generation's, or just the first.
	live [2]int64
	// evacuating is set while Shenandoah moves objects or updates references to them.
	evacuating bool
	// timed is set when Shenandoah's last trigger was the clock.
	timed bool
}

// concurrentPhase reads "Concurrent cleanup (unload classes) 32M->25M(40M) " and its length.
func (p *parser) concurrentPhase(id int64, end stamp, text string, ns int64) {
	title := name(text[:titleEnd(text)])
	f := p.jvm.Family()
	// These span other phases, or are part of one.
	if strings.HasSuffix(title, "Cycle") ||
		f.Layout == family.Regions && (title == "Concurrent Mark From Roots" || title == "Concurrent Preclean") {
		return
	}
	if p.concurrent(title, end, ns) && title == "Concurrent Sweep" && f.Sweeps {
		p.Cycles++
	}
	p.cycle.evacuating = p.cycle.evacuating || title == "Concurrent evacuation"
	arrow := strings.Index(text, "->")
	if arrow < 1 || title != concurrentCleanup {
		return
	}
	p.suggest(family.Shenandoah.Name)
	e := draft{id: id, at: end, beside: &concurrentWork{}}
	c := cursor{rest: text[numberStart(text[:arrow-1]):]}
	e.Kind, e.Name = results.Old, title
	e.Before.Space, e.After.Space = c.change()
	e.sized = !c.bad
	if e.sized {
		e.beside.liveBytes = e.After.UsedBytes
		p.takeTLAB(&e)
		p.add(&e)
	}
}

// heapRow reads a row of ZGC's table of the heap. Its last figure is that at the end of the cycle.
func (p *parser) heapRow(row, text string, old bool) {
	end := strings.LastIndex(text, "M (")
	if end < 0 {
		return
	}
	c := cursor{rest: text[numberStart(text[:end]):]}
	switch bytes := c.size(); {
	case c.bad:
	case row == "Live:" && old:
		p.cycle.live[1] = bytes
	case row == "Live:":
		p.cycle.live[0] = bytes
	case !old:
		p.cycle.allocated, p.cycle.hasAllocated = bytes, true
	}
}

// zgcCycle reads "Minor Collection (Cause) 34M(53%)->60M(94%) 0.044s", or "Young Generation 34M…".
// At the start of a cycle there are no sizes, and before JDK 21 there is no length.
func (p *parser) zgcCycle(head string, id int64, kind, text string) {
	p.suggest(family.ZGC.Name)
	state := &p.cycle
	e := draft{id: id, at: stampOf(head)}
	e.beside = &concurrentWork{allocatedBytes: -1, endsCycle: kind != "Young"}
	cause, text, _ := cutParenthesis(strings.TrimLeft(text, " "))
	if !strings.Contains(text, "->") {
		state.started, state.id = e.at, id
		return
	}
	c := cursor{rest: text}
	before, beforePercent := c.size(), c.need("(").integer()
	after, afterPercent := c.need("%)->").size(), c.need("(").integer()
	if c.need("%)").bad {
		p.unread()
		return
	}
	work := e.beside
	if c.take(" ") {
		work.durationNs = c.duration(time.Second)
	} else if state.id == id {
		work.durationNs = min(max(0, e.at.since(state.started)), maxPauseNs)
	}
	// The percentages are of the maximum.
	capacity := cmp.Or(p.jvm.MaxHeapBytes, max(before, after)*100/max(1, beforePercent, afterPercent), 1)
	e.Kind, e.Name, e.Cause = results.Old, kind, name(cause)
	p.jvm.Generational = kind != "Garbage"
	e.Before.Space = results.Space{UsedBytes: before, CapacityBytes: capacity}
	e.After.Space, e.sized = results.Space{UsedBytes: after, CapacityBytes: capacity}, true
	if kind == "Major" || kind == "Garbage" {
		work.liveBytes = cmp.Or(state.live[0]+state.live[1], after)
	}
	if state.hasAllocated {
		work.allocatedBytes, state.hasAllocated = state.allocated, false
	}
	p.takeTLAB(&e)
	p.add(&e, p.now.Writer, head)
}
