package gc_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/heaplab/heaplab/gc"
	"github.com/heaplab/heaplab/gc/gctest"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
)

// nextFit is mark-sweep over a list of holes. It has no Space, which the tutorial's collectors all do.
type nextFit struct {
	heap   *gc.Heap
	marker *gc.Marker

	mu      sync.Mutex
	holes   []gc.Span
	objects []gc.Ref
	used    gc.Cells
}

func (c *nextFit) Allocate(_ *gc.Thread, n gc.Cells) gc.Ref {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.holes) > 0 && c.holes[0].Cells() < n {
		c.holes = c.holes[1:]
	}
	if len(c.holes) == 0 || n == 0 {
		return 0
	}
	r := c.holes[0].Cut(n).Start
	c.objects = append(c.objects, r)
	c.used += n
	return r
}

func (c *nextFit) Collect(request gc.Request) gc.Ref {
	c.heap.Collect(gc.Full, func() {
		c.marker.Mark()
		c.objects = slices.DeleteFunc(c.objects, func(r gc.Ref) bool {
			if !c.marker.Marked(r) {
				size := c.heap.Size(r)
				c.heap.Freed(gc.Span{Start: r, End: r.Plus(size)})
				c.used -= size
			}
			return !c.marker.Marked(r)
		})
		c.holes = slices.Collect(c.marker.Gaps(c.heap.Span()))
	})
	return c.Allocate(request.Thread, request.Cells)
}

func (c *nextFit) Used() gc.Cells { return c.used }

func (c *nextFit) Objects(visit func(gc.Ref)) {
	for _, r := range c.objects {
		visit(r)
	}
}

func TestACollectorWithoutSpaces(t *testing.T) {
	gctest.Run(t, gc.Define(gc.Plan{Name: "next-fit", NoTLABs: true, New: func(h *gc.Heap) gc.Collector {
		return &nextFit{heap: h, marker: h.NewMarker(), holes: []gc.Span{h.Span()}}
	}}))
}

// scripted allocates in its first space, and collects as it is told.
type scripted struct {
	space   *gc.Space
	collect func()
}

func (c scripted) Allocate(t *gc.Thread, n gc.Cells) gc.Ref { return c.space.Allocate(t, n) }

func (c scripted) Collect(gc.Request) gc.Ref {
	c.collect()
	return 0
}

func script(collect func(h *gc.Heap, young, old *gc.Space, log *gc.SlotLog)) gc.Info {
	return gc.Define(gc.Plan{Moves: true, New: func(h *gc.Heap) gc.Collector {
		young, old, log := h.NewSpace(gc.Eden, 0.75), h.NewSpace(gc.Old, 1), h.NewSlotLog()
		log.Watch(old.Span())
		return scripted{young, func() { collect(h, young, old, log) }}
	}})
}

func TestCopiesAreCountedAndStoresLoggedOnce(t *testing.T) {
	var logged []gc.Ref
	info := script(func(h *gc.Heap, young, old *gc.Space, log *gc.SlotLog) {
		h.Collect(gc.Young, func() {
			log.Drain(func(slot *gc.Ref, former gc.Ref) { logged = append(logged, former, *slot) })
			h.Roots(func(root *gc.Ref) {
				if young.Has(*root) {
					*root = h.Copy(*root, old)
				}
			})
			young.Clear()
		})
	})
	var array gc.Ref
	trial := vmtest.Run(t, info, "heap=4m verify=true", func(m *mutator.Mutator) {
		kept := m.NewLocal(m.NewRefs(4))
		m.Collect()
		array = gc.Ref(kept.Get())
		m.StoreAt(kept.Get(), 1, kept.Get())
		m.StoreAt(kept.Get(), 1, kept.Get())
		m.Collect()
		m.StoreAt(kept.Get(), 1, 0)
		m.Collect()
	})
	if want := []gc.Ref{0, array, array, 0}; !slices.Equal(logged, want) {
		t.Errorf("logged %v, want %v", logged, want)
	}
	if got := trial.GC; *got.Young != 3 || *got.PromotedBytes != 32 || *got.CopiedBytes != 32 || *got.TracedBytes != 32 {
		t.Errorf("recorded %+v", got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for want, collect := range map[string]func(*gc.Heap, *gc.Space, *gc.Space, *gc.SlotLog){
		"inside Heap.Collect": func(h *gc.Heap, _, _ *gc.Space, _ *gc.SlotLog) { h.Phase("Early") },
		"no room for the object": func(h *gc.Heap, _, old *gc.Space, _ *gc.SlotLog) {
			h.Collect(gc.Young, func() { h.Roots(func(root *gc.Ref) { h.Copy(*root, old) }) })
		},
		"It is the object of 2000016 bytes that was at": func(h *gc.Heap, young, _ *gc.Space, _ *gc.SlotLog) {
			h.Collect(gc.Young, young.Clear)
		},
	} {
		rt := vmtest.New(t, script(collect), "heap=4m verify=true", vm.Chaos{})
		trial := vmtest.Try(rt, func(m *mutator.Mutator) {
			m.NewLocal(m.NewBytes(2_000_000))
			m.Collect()
		})
		if !strings.Contains(trial.Error, want) {
			t.Errorf("want %q, got %s: %s", want, trial.Status, trial.Error)
		}
	}
}
