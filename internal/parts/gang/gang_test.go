package gang_test

import (
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heaplab/heaplab/collectors/epsilon"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
)

func newGang(t *testing.T, size int) (*vm.Runtime, *gang.Gang) {
	rt := vmtest.New(t, epsilon.Info, "heap=2m pre-touch=false", vm.Chaos{})
	return rt, gang.New(rt, size)
}

func wantOnce(t *testing.T, visits []atomic.Int32) {
	t.Helper()
	for i := range visits {
		if n := visits[i].Load(); n != 1 {
			t.Fatalf("item %d was visited %d times", i, n)
		}
	}
}

func TestEachVisitsEveryItemOnce(t *testing.T) {
	for _, size := range []int{1, 2, 5} {
		_, g := newGang(t, size)
		for _, items := range []int{0, 1, 1000} {
			visits := make([]atomic.Int32, items)
			g.Each(items, func(_, i int) { visits[i].Add(1) })
			wantOnce(t, visits)
		}
	}
}

func TestAHelpersPanicFreesThoseWhoAwaitIt(t *testing.T) {
	rt, g := newGang(t, 2)
	rt.Guard(func() {
		g.Run(func(worker int) {
			if worker == 1 {
				panic("broken")
			}
			g.Await(worker, func() bool { return false })
		})
		t.Error("Run returned")
	})
	if cause := rt.Failure().Cause; !strings.Contains(cause, "broken") {
		t.Errorf("the cause is %q", cause)
	}
}

// The work is a binary tree, numbered as a binary heap is, and one long array.
func TestAPoolDoesAllItsWorkOnce(t *testing.T) {
	const nodes, elements = 20_000, 10_001
	for _, size := range []int{1, 2, 5} {
		_, g := newGang(t, size)
		pool := gang.NewPool[int](g)
		for range 3 {
			visits := make([]atomic.Int32, nodes+elements)
			seed := func(worker int) {
				if q := pool.Queue(worker); worker == 0 {
					q.Stack = append(q.Stack, 0)
					q.Split(gang.Slots{First: nodes * heap.RefBytes, End: (nodes + elements) * heap.RefBytes})
				}
			}
			drain := func(worker int) {
				for q := pool.Queue(worker); !q.Empty(); {
					batch, _ := q.Next()
					for _, node := range batch {
						visits[node].Add(1)
						for child := 2*node + 1; child < min(2*node+3, nodes); child++ {
							q.Stack = append(q.Stack, child)
						}
					}
				}
			}
			scan := func(_ int, piece gang.Slots) {
				for slot := piece.First; slot < piece.End; slot += heap.RefBytes {
					visits[slot/heap.RefBytes].Add(1)
				}
			}
			pool.Run(seed, drain, scan, nil)
			wantOnce(t, visits)
		}
	}
}

func TestAnIdleWorkerStealsWhatABusyOneOffers(t *testing.T) {
	_, g := newGang(t, 2)
	pool := gang.NewPool[int](g)
	pool.Queue(0).Stack = make([]int, 4*gang.Batch)
	var helped atomic.Bool
	drain := func(worker int) {
		for q := pool.Queue(worker); !q.Empty(); {
			q.Next()
			if worker == 1 {
				helped.Store(true)
			}
			for !helped.Load() {
				runtime.Gosched()
			}
		}
	}
	pool.Run(func(int) {}, drain, nil, nil)
	if figures := g.Figures(); figures[1].Steals == 0 {
		t.Errorf("recorded %+v", figures)
	}
}
