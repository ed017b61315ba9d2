package evacuate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/results"
)

// The test heap is regions of 512 KiB, in this order.
const (
	holders = iota // old objects that refer to the others
	promoted
	watched
	from
	to
	regions

	shift = 16
)

// bench is a heap that objects are laid out in by hand. It is also the Watcher.
type bench struct {
	vm.Collector
	rt      *vm.Runtime
	spaces  [regions]*allocators.Bump
	plan    Plan
	workers *gang.Gang

	mu      sync.Mutex
	roots   []heap.Ref
	slots   []heap.Slot
	stayers int
}

func (b *bench) Usage() results.Usage    { return results.Usage{} }
func (b *bench) MetRoot(target heap.Ref) { b.roots = append(b.roots, target) }

func (b *bench) MetSlots(first, _ heap.Slot, _ Role) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.slots = append(b.slots, first)
}

func (b *bench) Stayed(heap.Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stayers++
}

func newBench(t *testing.T, workers int, byRole bool) *bench {
	b := new(bench)
	vmtest.New(t, vm.Info{New: func(rt *vm.Runtime) (vm.Collector, error) {
		rt.MapHeap(regions*heap.CellBytes<<shift, 0)
		b.rt = rt
		return b, nil
	}}, "pre-touch=false huge-pages=false", vm.Chaos{})
	rest := b.rt.Span
	for i := range b.spaces {
		b.spaces[i] = allocators.NewBump(rest.Cut(1<<shift), nil)
	}
	b.workers = gang.New(b.rt, workers)
	buffers := plab.Sizes{Cells: 256, Bypass: 32}
	b.plan = Plan{
		Threshold: 2,
		Survivor:  plab.Destination{Space: plab.BumpSpace{Bump: b.spaces[to], Heap: b.rt.Heap}, Sizes: buffers},
		Old:       plab.Destination{Space: plab.BumpSpace{Bump: b.spaces[promoted], Heap: b.rt.Heap}, Sizes: buffers},
		Index:     cards.NewIndex(b.rt, b.rt.Span.End),
		Cards:     cards.NewTable(b.rt),
	}
	b.plan.Promoted = b.plan.Index.Record
	if !byRole {
		b.plan.From = b.spaces[from].Span
		return b
	}
	b.plan.Roles = Roles{ByRegion: make([]Role, b.rt.Span.End>>shift), Shift: shift}
	b.plan.Watcher = b
	b.setRole(watched, Watched)
	b.setRole(from, Young|Evacuating)
	b.setRole(to, Young)
	return b
}

func (b *bench) setRole(region int, role Role) {
	b.plan.Roles.ByRegion[b.spaces[region].Start>>shift] = role
}

// array makes an array of references in a region.
func (b *bench) array(region, age int, elements ...heap.Ref) heap.Ref {
	h := b.rt.Heap
	size := h.ArrayCells(heap.RefArray, uint32(len(elements)))
	r := b.spaces[region].Take(new(allocators.Counters), size, size).Start
	h.Format(r, heap.RefArray, uint32(len(elements)))
	*h.Mark(r) += heap.Mark(age) * heap.AgeOne
	for i, element := range elements {
		*h.At(b.slot(r, i)) = element
	}
	return r
}

func (b *bench) slot(r heap.Ref, i int) heap.Slot {
	first, _ := b.rt.Heap.Slots(r)
	return first + heap.Slot(i)*heap.RefBytes
}

func (b *bench) element(r heap.Ref, i int) heap.Ref { return *b.rt.Heap.At(b.slot(r, i)) }

// run evacuates, with all the holders on dirty cards.
func (b *bench) run() Outcome {
	if used := b.spaces[holders].Used(); !used.Empty() {
		b.plan.Index.Record(used)
		b.plan.Dirty = []heap.Span{used}
	}
	return New(b.rt, b.workers).Run(b.plan)
}

// shape lists the graph below root by order of discovery, so that it does not depend on addresses.
func (b *bench) shape(root heap.Ref) (edges []int, objects []heap.Ref) {
	numbers := map[heap.Ref]int{0: -1, root: 0}
	objects = []heap.Ref{root}
	for i := 0; i < len(objects); i++ {
		for slot, end := b.rt.Heap.Slots(objects[i]); slot < end; slot += heap.RefBytes {
			target := *b.rt.Heap.At(slot)
			if _, known := numbers[target]; !known {
				numbers[target] = len(objects)
				objects = append(objects, target)
			}
			edges = append(edges, i, numbers[target])
		}
	}
	return edges, objects
}

// graph fills the from region with objects of ages 0 to 2, and returns a long array that leads to some.
func (b *bench) graph() heap.Ref {
	random := rand.New(rand.NewPCG(1, 2))
	objects := []heap.Ref{0}
	pick := func(n int) (picked []heap.Ref) {
		for range n {
			picked = append(picked, objects[random.IntN(len(objects))])
		}
		return picked
	}
	for i := range 6000 {
		objects = append(objects, b.array(from, i%3, pick(random.IntN(6))...))
	}
	return b.array(from, 0, pick(3000)...)
}

func eachWay(t *testing.T, test func(*testing.T, *bench)) {
	for _, workers := range []int{1, 3} {
		for _, byRole := range []bool{false, true} {
			name := fmt.Sprintf("workers=%d,roles=%t", workers, byRole)
			t.Run(name, func(t *testing.T) { test(t, newBench(t, workers, byRole)) })
		}
	}
}

func TestEachLiveObjectIsCopiedOnceToTheSpaceOfItsAge(t *testing.T) {
	eachWay(t, func(t *testing.T, b *bench) {
		root := b.rt.AddGlobal(b.graph())
		before, live := b.shape(*root)
		var bytes [3]int64
		for _, r := range live {
			bytes[b.rt.Heap.Mark(r).Age()] += b.rt.Heap.Size(r).Bytes()
		}
		got := b.run()
		after, copies := b.shape(*root)
		if !slices.Equal(before, after) {
			t.Fatal("the graph changed")
		}
		var inOld int64
		for _, r := range copies {
			if b.spaces[promoted].Has(r) && b.plan.Index.Starts.Has(r) {
				inOld += b.rt.Heap.Size(r).Bytes()
			} else if !b.spaces[to].Has(r) {
				t.Fatalf("%#x is neither a survivor nor in old's index", r)
			}
		}
		if got.Ages[1] != bytes[0] || got.Ages[2] != bytes[1] || inOld != bytes[2] {
			t.Errorf("ages %v and %d promoted, from %v", got.Ages, inOld, bytes)
		}
		if got.CopiedBytes != bytes[0]+bytes[1]+bytes[2] || got.EdenBytes != bytes[0] || got.Overflow || got.Failed {
			t.Errorf("%+v, from %v", got, bytes)
		}
	})
}

func TestWhatFitsNowhereStaysAndIsTraced(t *testing.T) {
	eachWay(t, func(t *testing.T, b *bench) {
		root := b.rt.AddGlobal(b.graph())
		before, _ := b.shape(*root)
		b.spaces[to].SetTop(b.spaces[to].End - 2000)
		b.spaces[promoted].SetTop(b.spaces[promoted].End - 2000)
		got := b.run()
		after, objects := b.shape(*root)
		var stayed int64
		stayers := 0
		for _, r := range objects {
			if b.spaces[from].Has(r) && *b.rt.Heap.Mark(r)&heap.Stayed != 0 {
				stayed += b.rt.Heap.Size(r).Bytes()
				stayers++
			}
		}
		if !slices.Equal(before, after) || !got.Failed || !got.Overflow || got.StayedBytes != stayed {
			t.Errorf("%d bytes stayed, or the graph changed: %+v", stayed, got)
		}
		if b.plan.Watcher != nil && b.stayers != stayers {
			t.Errorf("the watcher heard of %d objects that stayed, not %d", b.stayers, stayers)
		}
	})
}

func TestCardsStayDirtyOnlyForYoungTargets(t *testing.T) {
	for age, wantDirty := range []bool{true, true, false} {
		eachWay(t, func(t *testing.T, b *bench) {
			holder := b.array(holders, 0, b.array(from, age, b.array(from, 0)))
			b.run()
			child := b.element(holder, 0)
			if b.spaces[from].Has(child) || b.plan.Cards.IsDirty(b.slot(holder, 0)) != wantDirty {
				t.Errorf("age %d: the child is at %#x, and the card should be dirty: %t", age, child, wantDirty)
			}
			if b.plan.Cards.IsDirty(b.slot(child, 0)) == wantDirty {
				t.Errorf("age %d: the child's card should be dirty only if it was promoted", age)
			}
		})
	}
}

func TestOldRegionsGoToOldAndWatchedOnesAreReported(t *testing.T) {
	b := newBench(t, 1, true)
	b.setRole(from, Evacuating)
	target := b.array(watched, 0)
	b.rt.AddGlobal(target)
	holder := b.array(holders, 0, target, b.array(from, 0, target))
	got := b.run()
	moved := b.element(holder, 1)
	if !b.spaces[promoted].Has(moved) || got.OldBytes != b.rt.Heap.Size(moved).Bytes() || got.EdenBytes != 0 {
		t.Errorf("the old object is at %#x: %+v", moved, got)
	}
	wantSlots := []heap.Slot{b.slot(holder, 0), b.slot(moved, 0)}
	if !slices.Equal(b.roots, []heap.Ref{target}) || !slices.Equal(b.slots, wantSlots) {
		t.Errorf("the watcher heard of roots %v and slots %v", b.roots, b.slots)
	}
}
