package g1

import (
	"time"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/evacuate"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/policy"
)

// evacuate copies what the roots and the runs of cards lead to out of the evacuating regions, and
// notes in done what that took.
func (g *collector) evacuate(runs []heap.Span, done *policy.G1Pause) evacuate.Outcome {
	p := g.planner
	g.survivorLimit = g.Count(region.Survivor) + p.Next.Survivors
	survivorsBefore, oldBefore := g.usedBytes(region.Survivor), g.usedBytes(region.Regular)
	start := host.Now()
	outcome := g.evacuator.Run(evacuate.Plan{
		Roles:     g.roles,
		Watcher:   g,
		Threshold: p.threshold,
		Survivor:  g.destination(g.survivor, &p.survivorBuffers),
		Old:       g.destination(g.old, &p.oldBuffers),
		Dirty:     runs,
		Index:     g.index,
		Cards:     g.dirty,
		Promoted:  g.index.Record,
	})
	elapsed := host.Now() - start
	done.Scanning = time.Duration(float64(elapsed) * float64(outcome.Scanning) / float64(max(1, outcome.Working)))
	done.Copying = elapsed - done.Scanning
	// What stayed is not told apart, so Eden answers only for what cannot have lain elsewhere.
	elsewhere := done.SurvivorBytes + done.OldBytes
	done.FromEden = max(outcome.EdenBytes, outcome.CopiedBytes+outcome.StayedBytes-elsewhere)
	done.FromSurvivors = outcome.CopiedBytes - outcome.EdenBytes - outcome.OldBytes
	done.FromOld = outcome.OldBytes
	done.Failed = outcome.Failed

	var survived int64
	for _, bytes := range outcome.Ages {
		survived += bytes
	}
	p.survivorBuffers.Record(survived, g.usedBytes(region.Survivor)-survivorsBefore)
	p.oldBuffers.Record(outcome.CopiedBytes-survived, g.usedBytes(region.Regular)-oldBefore)
	return outcome
}

func (g *collector) destination(chain *allocators.Chain, sizer *policy.G1Buffers) plab.Destination {
	cells := heap.CellsOf(sizer.Bytes(g.gang.Size()))
	return plab.Destination{
		Space: plab.ChainSpace{Chain: chain, Heap: g.rt.Heap},
		Sizes: plab.Sizes{Cells: cells, Bypass: cells / 10},
	}
}

// MetRoot implements evacuate.Watcher.
func (g *collector) MetRoot(target heap.Ref) {
	if g.role(target)&watched != 0 {
		g.stateOf(target).referenced.Store(true)
	}
}

// MetSlots implements evacuate.Watcher: it keeps the remembered sets, and notes references to watched objects.
func (g *collector) MetSlots(first, end heap.Slot, seen role) {
	own := g.role(first.Cell())
	inOld := own&(young|evacuating) == 0
	if groups := seen & anyGroup &^ own; groups != 0 && inOld {
		for card := first.Cell() / cards.Cells; card <= (end-1).Cell()/cards.Cells; card++ {
			g.remember(card, groups)
		}
	}
	if seen&watched == 0 {
		return
	}
	for slot := first; slot < end; slot += heap.RefBytes {
		target := *g.rt.Heap.At(slot)
		if g.role(target)&watched == 0 {
			continue
		}
		r := g.stateOf(target)
		if !r.referenced.Load() {
			r.referenced.Store(true)
		}
		if inOld && r.oldSlots.Load() <= maxWatchedSlots {
			r.oldSlots.Add(1)
			g.dirty.Dirty(slot)
		}
	}
}

// Stayed implements evacuate.Watcher.
func (g *collector) Stayed(r heap.Ref) { g.stateOf(r).failed.Store(true) }
