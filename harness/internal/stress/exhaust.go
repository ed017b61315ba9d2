package stress

import (
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/mutator"
)

// exhaustion is the part of a round in which all threads fill the heap together.
type exhaustion struct {
	ready, filled, emptied gate
	hoarded                atomic.Int64 // bytes
	full                   atomic.Bool
}

// gate opens when all threads have come to it.
type gate struct {
	missing atomic.Int32
	open    chan struct{}
}

func (e *exhaustion) prepare(threads int) {
	for _, g := range []*gate{&e.ready, &e.filled, &e.emptied} {
		g.missing.Store(int32(threads))
		g.open = make(chan struct{})
	}
}

func (w *worker) pass(g *gate) {
	if g.missing.Add(-1) == 0 {
		close(g.open)
	}
	w.await(g.open)
}

// exhaustHeap hoards objects until the heap is full, checks that nothing was lost, and drops them.
// The work that follows shows that the collector has recovered.
func (w *worker) exhaustHeap() {
	m, cell := w.m, &w.classes[0]
	w.join()
	w.pass(&w.ready)
	f := m.Enter(2)
	links := w.hoard(f)
	w.pass(&w.filled)
	w.audit(w.own)
	for r := f[0]; links > 0; links-- {
		w.checkStamp(r, cell, links)
		payload := m.Load(r, 1)
		checkPaint(payload, m.Bytes(payload), links<<40)
		r = m.Load(r, 0)
	}
	m.Leave(f)
	w.pass(&w.emptied)
}

// hoard builds a list in f[0], of ever smaller arrays, and returns its length.
func (w *worker) hoard(f mutator.Frame) (links int64) {
	m, cell, heap := w.m, &w.classes[0], w.heapBytes()
	for most := int(heap / 1024); !w.full.Load() && !w.hurry.Load(); w.progress.Add(1) {
		err := m.Try(func() {
			f[1] = m.NewBytes(w.IntN(most))
			r := m.New(cell.Class)
			links++
			paint(m.Bytes(f[1]), links<<40)
			m.SetLong(r, cell.stamp, links)
			m.Store(r, 0, f[0])
			m.Store(r, 1, f[1])
			f[0] = r
			w.hoarded.Add(m.SizeOf(r) + m.SizeOf(f[1]))
		})
		if err == nil {
			continue
		}
		if most > smallBytes {
			most /= 8
			continue
		}
		w.full.Store(true)
		// Every collector can use half of the heap. The rest of the program holds at most the
		// graphs, the large array and the list.
		if hoarded := w.hoarded.Load(); hoarded+w.liveBytes < heap/4 && !w.leaks() {
			fail("out of memory with only %s hoarded in a heap of %s: %v", units.Size(hoarded), units.Size(heap), err)
		}
	}
	return links
}
