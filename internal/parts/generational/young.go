package generational

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/evacuate"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// CollectYoung empties Eden and from-space into to-space, which must be empty, and into old. It
// returns false after a promotion failure; a full collection must then follow in the same pause.
func (g *Heap) CollectYoung(cause string) bool {
	event := g.Runtime.Collect(results.Young, cause, g.scavenge)
	if concurrent, ok := g.Old.(Concurrent); ok && event.Failure == "" {
		concurrent.AfterYoung(&event.Collection)
	}
	return event.Failure == ""
}

func (g *Heap) scavenge(event *vm.Collection) {
	rt := g.Runtime

	// Cards are all cleaned before any is dirtied again, so workers need no order between them.
	g.dirty = g.Cards.AppendRuns(g.dirty[:0], heap.Span{Start: g.OldSpan.Start, End: g.Old.Top()})
	for _, run := range g.dirty {
		g.Cards.Clean(run)
	}
	oldUsed := g.OldUsed()
	g.Old.BeforeYoung(g.dirty)
	event.Phase("Find dirty cards", 1)

	to := plab.BumpSpace{Bump: g.To, Heap: rt.Heap}
	outcome := g.evacuator.Run(evacuate.Plan{
		From:      g.YoungSpan,
		Threshold: g.Threshold,
		Survivor:  plab.Destination{Space: to, Sizes: g.SurvivorBuffers},
		Old:       plab.Destination{Space: g.Old, Sizes: g.OldBuffers},
		Dirty:     g.dirty,
		Index:     g.Index,
		Cards:     g.Cards,
		Promoted:  g.promoted,
	})
	g.Old.Evacuated()
	event.Phase("Evacuate", g.Gang.Size())

	event.CopiedBytes = outcome.CopiedBytes
	event.Tenuring = &results.Tenuring{
		SurvivedBytes: g.To.Used().Bytes(),
		PromotedBytes: g.OldUsed() - oldUsed,
		Overflow:      outcome.Overflow,
	}
	Resized(event, "old", event.Before.Old.CapacityBytes, g.oldCommitted.Bytes(), "promotion needed the room")
	g.Guarantee.Record(event.Tenuring.PromotedBytes)
	if outcome.Failed {
		event.Failure = results.PromotionFailure
		g.YoungObjects(func(r heap.Ref) { *rt.Heap.Mark(r) &^= heap.Stayed })
		event.Phase("Restore marks", 1)
	} else {
		rt.Freed(g.Eden.Used())
		rt.Freed(g.From.Used())
		g.Eden.SetTop(g.Eden.Start)
		g.From.SetTop(g.From.Start)
		g.From, g.To = g.To, g.From
		g.Adapt(event, &outcome)
	}
	event.Tenuring.Threshold = g.Threshold
}

func (g *Heap) promoted(s heap.Span) {
	g.Index.Record(s)
	g.Old.Promoted(s)
}

// applyAgeTable is Serial's Adapt.
func (g *Heap) applyAgeTable(event *vm.Collection, outcome *evacuate.Outcome) {
	event.Tenuring.AgeBytes = outcome.Ages.Rows()
	g.Threshold = g.config.Tenuring.Threshold(&outcome.Ages, g.To.Bytes())
	if g.config.Workers > 0 {
		// Size the buffers so that those left half empty at the end waste about 1% of the survivors.
		cells := g.From.Used().Cells() / heap.Cells(50*g.config.Workers)
		g.SurvivorBuffers = parNewBuffers(min(max(cells, firstBufferCells/4), 8*firstBufferCells))
	}
	g.followOld(event, g.oldCommitted.Bytes())
}

const firstBufferCells = 1024

func parNewBuffers(cells heap.Cells) plab.Sizes {
	return plab.Sizes{Cells: cells, Bypass: cells / 10}
}
