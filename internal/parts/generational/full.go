package generational

import (
	"slices"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/compact"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// CollectFull slides all live objects toward the bottom of old. Young ones that do not fit there stay young.
func (g *Heap) CollectFull(cause string, prefix compact.Prefix) {
	g.Runtime.Collect(results.Full, cause, func(event *vm.Collection) { g.compact(event, prefix) })
}

func (g *Heap) compact(event *vm.Collection, prefix compact.Prefix) {
	if concurrent, ok := g.Old.(Concurrent); ok {
		concurrent.BeforeFull(event)
	}
	old := heap.Span{Start: g.OldSpan.Start, End: g.Old.Top()}
	young := []*allocators.Bump{g.Eden, g.From, g.To}
	if g.From.Start > g.To.Start {
		slices.Reverse(young[1:])
	}
	spaces := []compact.Space{{Span: g.oldCommitted, Top: old.End}}
	for _, space := range young {
		spaces = append(spaces, compact.Space{Span: space.Span, Top: space.Used().End})
	}
	g.Index.Starts.Clear(old)
	g.Cards.Clean(old)

	g.compactor.Run(event, spaces, prefix)

	old.End = spaces[0].Top
	for i, space := range young {
		space.SetTop(spaces[i+1].Top)
	}
	if g.From.Used().Empty() && !g.To.Used().Empty() {
		g.From, g.To = g.To, g.From
	}
	if g.YoungUsed() > 0 {
		g.Cards.DirtyAll(old)
	}
	g.fulls++
	g.commit(&g.oldCommitted, g.AfterFull(event, old.Bytes()))
	g.Old.Compacted(old.End)
}

// Fulls returns the number of full collections so far.
func (g *Heap) Fulls() int { return g.fulls }

// SerialPrefix returns what Serial Old leaves in place next: dead wood, except every fourth time.
func (g *Heap) SerialPrefix() compact.Prefix {
	if _, freeLists := g.Old.(Concurrent); freeLists || (g.fulls+1)%4 == 0 {
		return nil
	}
	return compact.DeadWood
}
