// Package trace marks the objects that can be reached, in a side bitmap.
//
// Every cell of a marked object has its bit set. Free space is then a run of clear bits, and the
// live data below an address is a count of bits, so neither sweeping nor planning a compaction
// reads the heap.
package trace

import (
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/vm"
)

// ChunkCells divides the heap into parts whose marked objects can be found without the others.
const ChunkCells = 8192

// Marks is the result of a trace.
type Marks struct {
	heap.Bitmap
	// spill holds, for a chunk that starts inside a marked object, the end of that object.
	spill []heap.Ref
}

// NewMarks returns clear marks for the whole heap.
func NewMarks(rt *vm.Runtime) *Marks {
	return &Marks{rt.NewBitmap(), vm.Table[heap.Ref](rt, int(rt.Span.End/ChunkCells)+2)}
}

// Boundary returns the first cell from r on that is not in the middle of an object that a Tracer
// marked. r must start a chunk.
func (m *Marks) Boundary(r heap.Ref) heap.Ref { return max(r, m.spill[r/ChunkCells]) }

// Reset clears the marks of s, which must start a chunk.
func (m *Marks) Reset(s heap.Span) {
	m.Clear(s)
	clear(m.spill[s.Start/ChunkCells : s.End/ChunkCells+1])
}

// Tracer marks on the workers of a gang.
type Tracer struct {
	// Within limits the trace: references to other objects are not followed.
	Within heap.Span
	// Keep, if set, narrows that: it cuts a batch of references down to those that are followed.
	Keep func(batch []heap.Ref) []heap.Ref
	// Scanned, if set, is told by a worker about the slots that it reads.
	Scanned func(worker int, first, end heap.Slot)

	rt       *vm.Runtime
	marks    *Marks
	pool     *gang.Pool[heap.Ref]
	parallel bool
	stepped  heap.Cells

	// live holds each worker's counts for CountLive, or nil.
	live      [][]heap.Cells
	liveShift uint8
}

// New returns a tracer of the whole heap.
func New(rt *vm.Runtime, g *gang.Gang, marks *Marks) *Tracer {
	return &Tracer{
		Within: rt.Span, rt: rt, marks: marks, pool: gang.NewPool[heap.Ref](g),
		parallel: g.Size() > 1, live: make([][]heap.Cells, g.Size()),
	}
}

// CountLive, for a collector's constructor, returns a table with an entry for every 1<<shift cells.
// From then on Step and Finish add each object that they mark to the entry where it starts.
func (t *Tracer) CountLive(shift uint8) []heap.Cells {
	t.liveShift = shift
	for worker := range t.live {
		t.live[worker] = vm.Table[heap.Cells](t.rt, int(t.rt.Span.End>>shift))
	}
	return t.live[0]
}

// Push adds an object to the work. No trace may be running on other workers.
func (t *Tracer) Push(r heap.Ref) {
	if t.Within.Has(r) && !t.marks.Has(r) {
		q := t.pool.Queue(0)
		q.Stack = append(q.Stack, r)
	}
}

// PushRoot is Push for vm.Runtime.Roots.
func (t *Tracer) PushRoot(root *heap.Ref) { t.Push(*root) }

// PushSlots is Push for each reference from first up to end.
func (t *Tracer) PushSlots(first, end heap.Slot) {
	q := t.pool.Queue(0)
	h, within, bitmap, stack := t.rt.Heap, t.Within, t.marks.Bitmap, q.Stack
	for slot := first; slot < end; slot += heap.RefBytes {
		if r := heap.LoadRef(h.At(slot)); within.Has(r) && !bitmap.Has(r) {
			stack = append(stack, r)
		}
	}
	q.Stack = stack
}

// Finish marks everything that the work leads to.
func (t *Tracer) Finish() {
	drain := func(worker int) {
		var marked heap.Cells
		for q := t.pool.Queue(worker); !q.Empty(); {
			marked += t.markBatch(worker, t.parallel)
		}
		t.rt.Traced(marked.Bytes())
	}
	t.pool.Run(func(int) {}, drain, t.scan, nil)
	for _, counts := range t.live[1:] {
		for i := int(t.rt.Span.Start >> t.liveShift); i < len(counts); i++ {
			t.live[0][i] += counts[i]
			counts[i] = 0
		}
	}
}

// Step does a little of the work on the calling thread, and reports whether more may be left.
// Mutators may be running, but nobody else may set marks.
func (t *Tracer) Step() bool {
	q := t.pool.Queue(0)
	if !q.Empty() {
		marked := t.markBatch(0, false)
		t.stepped += marked
		t.rt.Traced(marked.Bytes())
		return true
	}
	piece, ok := q.TakePiece()
	t.scan(0, piece)
	return ok || q.Steal() // what it offered to the workers, who are not running
}

// Progress returns what Step has marked since the last call.
func (t *Tracer) Progress() heap.Cells {
	marked := t.stepped
	t.stepped = 0
	return marked
}

// Abandon drops the work.
func (t *Tracer) Abandon() { t.pool.Clear() }

// ScanArrays reads the pieces of long arrays that wait in the work, so that their memory may be reused.
func (t *Tracer) ScanArrays() {
	for piece, ok := t.pool.Queue(0).TakePiece(); ok; piece, ok = t.pool.Queue(0).TakePiece() {
		t.scan(0, piece)
	}
}

func (t *Tracer) scan(worker int, piece gang.Slots) {
	if t.Scanned != nil {
		t.Scanned(worker, piece.First, piece.End)
	}
	q := t.pool.Queue(worker)
	h, within, stack := t.rt.Heap, t.Within, q.Stack
	for slot := piece.First; slot < piece.End; slot += heap.RefBytes {
		if r := heap.LoadRef(h.At(slot)); within.Has(r) {
			stack = append(stack, r)
		}
	}
	q.Stack = stack
}

// markBatch returns the size of what it marked. It tests an object's mark only when it visits the
// object, by which time that has been prefetched, so that finding a reference costs no cache miss.
func (t *Tracer) markBatch(worker int, parallel bool) (total heap.Cells) {
	q, live := t.pool.Queue(worker), t.live[worker]
	h, within, bitmap := t.rt.Heap, t.Within, t.marks.Bitmap
	batch, ahead := q.Next()
	shared := parallel && !q.Alone()
	heap.PrefetchObjects(h.Base, ahead)
	if t.Keep != nil {
		batch = t.Keep(batch)
	}
	stack := q.Stack
	for _, r := range batch {
		word, bit := &bitmap[r/heap.WordCells], r%heap.WordCells
		marked := atomic.LoadUint64(word)
		if marked>>bit&1 != 0 {
			continue
		}
		class := h.Class(r)
		size := h.SizeAs(r, class)
		mask := (uint64(1)<<(size%heap.WordCells) - 1) << bit
		inOneWord := heap.Cells(bit)+size < heap.WordCells
		switch {
		case inOneWord && !shared:
			*word = marked | mask
		case inOneWord && atomic.CompareAndSwapUint64(word, marked, marked|mask):
		case !t.markAcross(r, size, shared):
			continue
		}
		total += size
		if live != nil {
			live[r>>(t.liveShift&31)] += size
		}
		first, end := h.SlotsAs(r, class)
		if end-first > gang.LongArray {
			q.Split(gang.Slots{First: first, End: end})
			shared = parallel
			continue
		}
		if t.Scanned != nil {
			t.Scanned(worker, first, end)
		}
		for slot := first; slot < end; slot += heap.RefBytes {
			if child := heap.LoadRef(h.At(slot)); within.Has(child) {
				stack = append(stack, child)
			}
		}
	}
	q.Stack = stack
	return total
}

// markAcross marks an object whose bits may cross words and chunks, unless another worker has.
func (t *Tracer) markAcross(r heap.Ref, size heap.Cells, shared bool) bool {
	object := heap.Span{Start: r, End: r.Plus(size)}
	if !shared {
		t.marks.Set(object)
	} else if !t.marks.ClaimShared(object) {
		return false
	}
	for chunk := r/ChunkCells + 1; chunk*ChunkCells < object.End; chunk++ {
		t.marks.spill[chunk] = object.End
	}
	return true
}
