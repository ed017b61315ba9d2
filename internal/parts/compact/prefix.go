package compact

import (
	"math"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/trace"
)

// DeadWood is Serial's Prefix: it leaves gaps at the bottom, up to 5% of the space, to save moving
// the long-lived objects between them.
func DeadWood(marks *trace.Marks, space Space) heap.Ref {
	allowed := space.Cells() / 20
	for gap := range marks.Gaps(space.used()) {
		if gap.End == space.Top || gap.Cells() > allowed {
			return gap.Start
		}
		allowed -= gap.Cells()
	}
	return space.Top
}

// regionCells is the size of Parallel Old's regions.
const regionCells = 8 * trace.ChunkCells

// DensePrefix is Parallel Old's Prefix. Among the region boundaries that leave little enough
// garbage below, it takes the one that reclaims most for the work of updating and moving.
func DensePrefix(marks *trace.Marks, space Space) heap.Ref {
	capacity, used := float64(space.Cells()), float64(space.used().Cells())
	live := float64(marks.Count(space.used()))
	allowed := capacity * (bell(live/capacity) - bell(1) + 0.01)

	best, bestYield, liveBelow := space.Start, 0.0, 0.0
	for r := space.Start; r < space.Top; r += regionCells {
		deadBelow := float64(r-space.Start) - liveBelow
		if deadBelow > allowed {
			break
		}
		yield := (used - live - deadBelow) / (liveBelow + 1.25*(live-liveBelow))
		if yield > bestYield {
			best, bestYield = r, yield
		}
		liveBelow += float64(marks.Count(heap.Span{Start: r, End: min(r+regionCells, space.Top)}))
	}
	return marks.Boundary(best)
}

// bell tolerates most garbage in a space that is half live.
func bell(density float64) float64 {
	const mean, deviation = 0.5, 0.8
	z := (density - mean) / deviation
	return math.Exp(-z*z/2) / (deviation * math.Sqrt(2*math.Pi))
}
