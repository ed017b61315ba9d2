package lxr

import (
	"cmp"
	"fmt"
	"math"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/markregion"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
)

// scarceBlocks is how few free blocks start a trace, in a heap of at least 16 times as many.
const scarceBlocks = 128

// triggers decides when a pause comes, and whether it starts a trace.
type triggers struct {
	survivalLimit  float64 // in cells
	incrementLimit int64
	wastage        float64 // in cells
	scarce         heap.Cells

	// survival is the predicted share of new cells that survive, and budget what may be allocated by it.
	survival float64
	budget   int64
	// live is the predicted cells that a trace would leave in use. Use is of whole lines, so that those
	// which one object pins lead to a trace too, and so to evacuation.
	live       float64
	fewAreFree bool
}

func newTriggers(rt *vm.Runtime) triggers {
	v, size := rt.Settings, rt.Span.Cells()
	t := triggers{
		survivalLimit:  float64(heap.CellsOf(settings.LXRSurvivalLimit.In(v))),
		incrementLimit: int64(cmp.Or(settings.LXRIncrementLimit.In(v), math.MaxInt)),
		wastage:        float64(size) * settings.LXRWastage.In(v) / 100,
		scarce:         min(scarceBlocks*markregion.BlockCells, size/16),
	}
	t.predictSurvival(markregion.FirstSurvival)
	return t
}

func (t *triggers) predictSurvival(share float64) {
	t.survival, t.budget = share, int64(min(t.survivalLimit/share, heap.MaxEnd))
}

// blend weighs a sample 3/4 if it errs on the safe side, and otherwise 1/4.
func blend(prediction, sample float64, safe bool) float64 {
	if safe {
		return (prediction + 3*sample) / 4
	}
	return (3*prediction + sample) / 4
}

// earlyCause returns why a pause is due before the heap is full, or "". Mutators call it.
func (t *triggers) earlyCause(taken, logged int64) string {
	switch {
	case taken > t.budget:
		return causeSurvival
	case logged >= t.incrementLimit:
		return causeIncrements
	}
	return ""
}

// counted takes in a counting pause.
func (t *triggers) counted(taken int64, survived, freeBlocks heap.Cells) {
	if taken > 0 {
		share := float64(survived) / float64(taken)
		t.predictSurvival(blend(t.survival, share, share > t.survival))
	}
	t.fewAreFree = freeBlocks < t.scarce
}

// traced takes in what a trace has left.
func (t *triggers) traced(live heap.Cells) {
	t.live = blend(t.live, float64(live), float64(live) < t.live)
}

func (t *triggers) isScarce(roomBytes int64) bool { return roomBytes < t.scarce.Bytes() }

// traceReason returns why a trace should start with so much in use, or "".
func (t *triggers) traceReason(used heap.Cells) string {
	switch {
	case float64(used)-t.live >= t.wastage:
		return fmt.Sprintf("%s are in use, and a trace is predicted to leave %s",
			units.Size(used.Bytes()), units.Size(heap.Cells(t.live).Bytes()))
	case t.fewAreFree:
		return "the last pause left few blocks free"
	}
	return ""
}
