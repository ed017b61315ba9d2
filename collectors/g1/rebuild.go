package g1

import (
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/vm"
)

// scrub makes the index forget a region's dead objects, and clears its marks. The concurrent thread
// calls it after Remark, or a pause if that needs the region first.
func (g *collector) scrub(r *region.Region) {
	top := g.Marking.Top(r)
	if top == r.Start {
		return
	}
	if g.rt.Chaos.Poison && r.Kind == region.Regular {
		for dead := range g.Marking.Marks.Gaps(heap.Span{Start: r.Start, End: top}) {
			g.rt.Freed(dead)
		}
	}
	end := (top + heap.WordCells - 1) / heap.WordCells
	g.Marking.Marks.Set(heap.Span{Start: top, End: end * heap.WordCells})
	for word := r.Start / heap.WordCells; word < end; word++ {
		g.index.Starts[word] &= g.Marking.Marks.Bitmap[word]
	}
	clear(g.rememberedIn(r.Span))
	g.Marking.Forget(r)
}

// rebuildCells is how much the rebuild scans between polls.
const rebuildCells = 16 * cards.Cells

// rebuild scrubs the sources, and fills the candidates' remembered sets from what is left. The barrier
// dirties the card of any reference into a candidate that is stored meanwhile.
func (g *collector) rebuild(t *background.Thread, sources []source) {
	var census census
	for _, s := range sources {
		g.scrub(s.Region)
		t.Poll()
		if len(g.cycle.candidates.Groups) == 0 || s.used.Empty() {
			continue
		}
		scan := g.rememberer(anyGroup &^ g.roles.ByRegion[s.Number])
		for rest := s.used; !rest.Empty(); t.Poll() {
			g.index.Scan(rest.Cut(min(rebuildCells, rest.Cells())), scan)
		}
		census.add(g.rememberedIn(s.used))
	}
	g.rankCandidates(&census)
}

// rememberer returns a visitor that remembers the cards of those slots that refer into some groups.
func (g *collector) rememberer(groups role) func(_ heap.Ref, first, end heap.Slot) {
	h, roles := g.rt.Heap, g.roles
	return func(_ heap.Ref, first, end heap.Slot) {
		for first < end {
			card := first.Cell() / cards.Cells
			var seen role
			for stop := min(end, first|(vm.CardBytes-1)+1); first < stop; first += heap.RefBytes {
				seen |= roles.Of(heap.LoadRef(h.At(first)))
			}
			g.remember(card, seen&groups)
		}
	}
}

// remember adds a card to the remembered sets of some groups. Any GC thread may call it.
func (g *collector) remember(card heap.Ref, groups role) {
	entry := (*uint32)(&g.remembered[card])
	if groups&^role(atomic.LoadUint32(entry)) != 0 {
		atomic.OrUint32(entry, uint32(groups))
	}
}
