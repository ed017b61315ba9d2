package satb

import (
	"slices"
	"sync"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

func TestABufferIsHandedOverWhenFullFlushedOrClosed(t *testing.T) {
	q := New(new(vm.Runtime))
	var b Buffer
	expect := func(when string, want int) {
		t.Helper()
		if got := len(q.Take()); got != want {
			t.Errorf("%s: took %d references, want %d", when, got, want)
		}
	}
	for range bufferRefs - 1 {
		q.Log(&b, 1)
	}
	expect("before it is full", 0)
	q.Log(&b, 1)
	q.Log(&b, 2)
	expect("once it is full", bufferRefs)
	q.FlushAll()
	expect("after a flush", 1)
	q.Log(&b, 3)
	q.Discard()
	q.Log(&b, 4)
	q.Close(&b)
	expect("after discarding one and closing", 1)
	if len(q.buffers) != 0 || q.PeakBytes() < 2*bufferRefs*heap.RefBytes {
		t.Errorf("%d buffers are open, and the peak was %d bytes", len(q.buffers), q.PeakBytes())
	}
}

func TestTheMarkerGetsEveryReferenceOnce(t *testing.T) {
	const threads, each = 4, 5*bufferRefs + 7
	q := New(new(vm.Runtime))
	var mutators sync.WaitGroup
	for thread := range threads {
		mutators.Go(func() {
			var b Buffer
			for i := range each {
				q.Log(&b, heap.Ref(thread*each+i))
			}
			if thread%2 == 0 {
				q.Close(&b)
			}
		})
	}
	var got []heap.Ref
	for range 1000 {
		got = append(got, q.Take()...)
	}
	mutators.Wait()
	q.FlushAll()
	got = append(got, q.Take()...)
	slices.Sort(got)
	if taken := len(got); taken != threads*each || len(slices.Compact(got)) != taken {
		t.Errorf("took %d references of %d, or some twice", taken, threads*each)
	}
}
