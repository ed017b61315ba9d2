package satb

import (
	"slices"
	"sync"
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
)

func TestTheMarkerGetsEveryReferenceOnce(t *testing.T) {
	const threads, each = 4, backlogRefs
	var q Queue
	var mutators sync.WaitGroup
	for thread := range threads {
		mutators.Go(func() {
			buffer := make([]heap.Ref, 2)
			for i := 0; i < each; i += 2 {
				buffer[0], buffer[1] = heap.Ref(thread*each+i), heap.Ref(thread*each+i+1)
				q.Add(buffer)
			}
		})
	}
	var got []heap.Ref
	for range 1000 {
		got = append(got, q.Take()...)
	}
	mutators.Wait()
	got = append(got, q.Take()...)
	slices.Sort(got)
	if taken := len(got); taken != threads*each || len(slices.Compact(got)) != taken {
		t.Errorf("took %d references of %d, or some twice", taken, threads*each)
	}
}
