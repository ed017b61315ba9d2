// Package cards remembers which parts of a space were stored into, and finds the references there.
package cards

import (
	"bytes"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Cells is the size of a card.
const Cells = vm.CardBytes / heap.CellBytes

// A run of dirty cards is cut at this length, so that workers can share a long one.
const maxRun = 16

// Table has a byte for each card of the heap: 0, or vm.CardDirty.
type Table []byte

// NewTable returns a clean table.
func NewTable(rt *vm.Runtime) Table { return vm.Table[byte](rt, rt.Blocks()) }

// Dirty marks a slot's card. Any thread may call it.
func (t Table) Dirty(slot heap.Slot) { heap.StoreByte(&t[slot>>vm.CardShift], vm.CardDirty) }

// IsDirty reports whether a slot's card is marked.
func (t Table) IsDirty(slot heap.Slot) bool { return t[slot>>vm.CardShift] == vm.CardDirty }

// over returns the cards that overlap s.
func (t Table) over(s heap.Span) []byte { return t[s.Start/Cells : (s.End+Cells-1)/Cells] }

// Clean cleans the cards that overlap s.
func (t Table) Clean(s heap.Span) { clear(t.over(s)) }

// DirtyAll marks the cards that overlap s.
func (t Table) DirtyAll(s heap.Span) {
	for i, cards := 0, t.over(s); i < len(cards); i++ {
		cards[i] = vm.CardDirty
	}
}

// AppendRuns appends the runs of dirty cards in s, which must start a card. The world must be stopped.
func (t Table) AppendRuns(runs []heap.Span, s heap.Span) []heap.Span {
	cards := t.over(s)
	for first := 0; ; {
		skipped := bytes.IndexByte(cards[first:], vm.CardDirty)
		if skipped < 0 {
			return runs
		}
		first += skipped
		end := first + 1
		for end < min(len(cards), first+maxRun) && cards[end] == vm.CardDirty {
			end++
		}
		run := heap.Span{Start: s.Start + heap.Ref(first*Cells), End: s.Start + heap.Ref(end*Cells)}
		run.End = min(run.End, s.End)
		runs = append(runs, run)
		first = end
	}
}
