package lxr

import (
	"slices"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/markregion"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/vm"
)

// stage is how far the backup trace has come.
type stage uint8

const (
	idle     stage = iota
	starting       // from Initial Mark until the marks are ready
	marking
	marked   // the marker has run dry, so the next pause ends the trace
	sweeping // from Final Mark until all that it missed is freed
)

// evacuatedShare bounds what one trace evacuates to this part of the heap, which is 5%.
const evacuatedShare = 20

// backup is the trace that finds cycles and stuck counts, and the evacuation that goes with it.
type backup struct {
	rt    *vm.Runtime
	stage stage
	// marks are clear only for the objects that were counted when the trace began, and that have
	// neither been reached nor died.
	marks  *trace.Marks
	tracer *trace.Tracer
	// rest is what a pass over the marks has still to cover.
	rest heap.Span

	// sparse are the blocks to evacuate, and isSparse says so by their numbers.
	sparse   []heap.Span
	isSparse []bool
	// lists has, for each worker, the slots that referred into those blocks. See pruneRemembered.
	lists []*slotlog.Buffer
}

func (b *backup) init(rt *vm.Runtime, workers *gang.Gang) {
	b.rt, b.marks = rt, trace.NewMarks(rt)
	b.tracer = trace.New(rt, workers, b.marks)
	b.isSparse = vm.Table[bool](rt, int(rt.Span.End/markregion.BlockCells))
	for range workers.Size() {
		b.lists = append(b.lists, new(slotlog.Buffer))
	}
}

func (b *backup) isTracing() bool   { return b.stage == starting || b.hasSnapshot() }
func (b *backup) hasSnapshot() bool { return b.stage == marking || b.stage == marked }
func (b *backup) remembers() bool   { return len(b.sparse) > 0 }

func (b *backup) start(sparse []heap.Span) {
	b.stage, b.rest = starting, b.rt.Span
	b.setSparse(sparse)
}

func (b *backup) setSparse(sparse []heap.Span) {
	clear(b.isSparse)
	b.sparse, b.tracer.Scanned = sparse, nil
	for _, block := range sparse {
		b.isSparse[block.Start/markregion.BlockCells] = true
		b.tracer.Scanned = b.remember
	}
}

// remember notes those slots that refer into a block to evacuate from outside it. Any GC thread may call it.
func (b *backup) remember(worker int, first, end heap.Slot) {
	for slot := first; slot < end; slot += heap.RefBytes {
		block := heap.LoadRef(b.rt.Heap.At(slot)) / markregion.BlockCells
		if b.isSparse[block] && block != slot.Cell()/markregion.BlockCells {
			list := b.lists[worker]
			if n := len(list.Slots); n == cap(list.Slots) { // append's own small steps leave four times the garbage
				list.Slots = append(make([]heap.Slot, 0, 2*n+1), list.Slots...)
			}
			list.Slots = append(list.Slots, slot)
		}
	}
}

// shade gives the marker an object that has lost a reference, which the snapshot may have needed.
func (b *backup) shade(r heap.Ref) {
	if b.rt.Chaos.Fault != vm.FaultNoMarkingBarrier {
		b.tracer.Push(r)
	}
}

// markStep marks a little, and reports whether more may be left.
func (b *backup) markStep() bool {
	if b.stage == marking && !b.tracer.Step() {
		b.stage = marked
	}
	return b.stage == marking
}

// died keeps the marker out of an object that counting has freed.
func (b *backup) died(object heap.Span, first, end heap.Slot) {
	if end-first > gang.LongArray {
		b.tracer.ScanArrays() // pieces of it may be waiting
	}
	b.marks.Set(object)
}

// pruneRemembered leaves in the lists, once each, the slots that are unlogged, and lie in marked objects. It
// comes before every pause's marking, so no slot of a freed object is left when its cell is marked again.
// A logged slot is remembered again when it is incremented.
func (c *collector) pruneRemembered() {
	for _, list := range c.backup.lists {
		list.Slots = slices.DeleteFunc(list.Slots, func(slot heap.Slot) bool {
			return !c.Marks.Has(slot.Cell()) || !c.Log.Unlogged.Claim(slot)
		})
	}
	c.Log.Arm(c.backup.lists)
}

func (b *backup) clearLists() {
	for _, list := range b.lists {
		list.Slots = list.Slots[:0]
	}
}

func (b *backup) abandon() {
	b.stage = idle
	b.tracer.Abandon()
	b.setSparse(nil)
	b.clearLists()
}

func (b *backup) listBytes() (bytes int64) {
	for _, list := range b.lists {
		bytes += int64(cap(list.Slots)) * int64(unsafe.Sizeof(heap.Slot(0)))
	}
	return bytes
}

// finalMark ends the trace. It follows a counting pause at once, so no object is new and the log is empty.
func (c *collector) finalMark(event *vm.Collection) {
	b := &c.backup
	event.Name = nameFinalMark
	if b.stage == starting {
		c.finishLazyWork(event)
	}
	// The decrements are the last of what was overwritten. Taking a part at a time keeps the stack short.
	for part := range slices.Chunk(c.decrements.Stack, 16<<10) {
		for _, r := range part {
			b.shade(r)
		}
		b.tracer.Finish()
	}
	b.tracer.Finish()
	event.Phase("Finish marking", c.Gang().Size())

	c.evacuate(event)
	b.stage, b.rest = sweeping, c.rt.Span
	c.lazy, c.exact = true, false
	c.rt.RecordCycle()
}

// evacuate empties the sparse blocks. What nothing live refers to there is freed with them.
func (c *collector) evacuate(event *vm.Collection) {
	b, h := &c.backup, c.rt.Heap
	condemned := c.Condemn(b.sparse, b.marks.Bitmap) // the trace's marks then say where objects were
	b.setSparse(nil)
	c.pruneRemembered()
	defer b.clearLists()
	if len(condemned) == 0 {
		return
	}
	c.TraceCondemned(event, b.lists)

	// current returns where a counted object is now, or 0 if it has been freed.
	current := func(r heap.Ref) heap.Ref {
		if c.Marks.Has(r) {
			return r
		}
		if mark := *h.Mark(r); mark.Forwarded() {
			return mark.Forwardee()
		}
		return 0
	}
	c.Gang().Each(len(condemned), func(_, i int) {
		block := condemned[i]
		heap.PrefetchSpan(h.Base, block.Start, block.Cells())
		for r := b.marks.NextSet(block.Start, block.End); r < block.End; {
			object := heap.Span{Start: r, End: r.Plus(h.Size(r))}
			count := c.counts.of(r)
			c.counts.clear(object)
			if to := current(r); to != 0 {
				c.counts.setShared(to, count)
			}
			r = b.marks.NextSet(object.End, block.End)
		}
		b.marks.Set(block)
	})
	queued := c.decrements.Stack
	for i, r := range queued {
		queued[i] = current(r)
	}
	c.decrements.Stack = queued[:0]
	c.queueDecrements(queued)
	c.readRoots()
	event.Phase("Move counts", c.Gang().Size())
}
