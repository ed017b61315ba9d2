package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

// census counts the bytes of a capture's classes, by looking through the heap after each collection.
// An object carries its class, and what it has been counted as, in place of its identity hash: a replay
// asks for none, and every collector preserves it.
type census struct {
	rt    *vm.Runtime
	names []string
	// promotes is set if the collector has an old generation.
	promotes bool
	// These are by class. Each object counts once.
	allocated          []atomic.Int64
	survived, promoted []int64

	spaces spaces
	mu     sync.Mutex
	// taken are the starts of the memory that threads took since the last collection.
	taken     []heap.Ref
	collected bool
}

const (
	classMask     = 1<<29 - 1 // of the class's number plus 1
	countedAsKept = 1 << 29
	countedAsOld  = 1 << 30
)

func (c *census) watch(rt *vm.Runtime) vm.Watcher {
	c.rt = rt
	return c
}

// follow starts on the program of the next run.
func (c *census) follow(capture *workloads.Capture) {
	n := len(capture.Classes)
	c.names = capture.Classes
	c.allocated, c.survived, c.promoted = make([]atomic.Int64, n), make([]int64, n), make([]int64, n)
	capture.Made = func(object mutator.Ref, class int) {
		r := heap.Ref(object)
		c.add(r, uint32(class+1))
		c.allocated[class].Add(c.rt.Heap.Size(r).Bytes())
	}
}

func (c *census) add(r heap.Ref, bits uint32) {
	for word := c.rt.Heap.Mark(r); ; {
		if mark := word.Load(); word.Replace(mark, mark.WithHash(bits)) {
			return
		}
	}
}

func (c *census) Restart() {
	clear(c.allocated)
	clear(c.survived)
	clear(c.promoted)
}

func (c *census) Took(_ *vm.Thread, s heap.Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken = append(c.taken, s.Start)
}

// Before notes the objects that were born in old, which nothing promoted.
func (c *census) Before(*vm.Collection) {
	c.findOld()
	for _, r := range c.taken {
		if c.spaces.isOld(r) && c.rt.Heap.Mark(r).Load().Hash()&classMask != 0 {
			c.add(r, countedAsOld)
		}
	}
	c.taken = c.taken[:0]
}

func (c *census) After(collection *vm.Collection) {
	young := collection.Kind == results.Young || collection.Kind == results.Mixed
	if !young && collection.Kind != results.Full {
		return // the rest do not leave the dead out of the heap at once
	}
	c.findOld()
	c.collected = true
	c.rt.Collector.Objects(func(r heap.Ref) {
		tag := c.rt.Heap.Mark(r).Load().Hash()
		class := int(tag&classMask) - 1
		if class < 0 || tag >= countedAsKept|countedAsOld {
			return
		}
		bytes := c.rt.Heap.Size(r).Bytes()
		if tag&countedAsKept == 0 {
			c.survived[class] += bytes
			c.add(r, countedAsKept)
		}
		if tag&countedAsOld == 0 && c.spaces.isOld(r) {
			c.add(r, countedAsOld)
			if young {
				c.promoted[class] += bytes
			}
		}
	})
}

func (*census) End()                                     {}
func (*census) Allocating(*vm.Thread)                    {}
func (*census) Stalled(_ *vm.Thread, _, _ time.Duration) {}

// heaviest returns the classes that lead in any column, by the last column that applies.
func (c *census) heaviest() []results.Class {
	const leaders = 10
	type row struct {
		name    string
		columns [3]int64
	}
	var rows []*row
	byName := map[string]*row{}
	for class, name := range c.names {
		if byName[name] == nil {
			byName[name] = &row{name: name}
			rows = append(rows, byName[name])
		}
		for i, bytes := range [...]int64{c.allocated[class].Load(), c.survived[class], c.promoted[class]} {
			byName[name].columns[i] += bytes
		}
	}
	leads := map[*row]bool{}
	for i := range 3 {
		slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Compare(b.columns[i], a.columns[i]) })
		for _, r := range rows[:min(leaders, len(rows))] {
			leads[r] = leads[r] || r.columns[i] > 0
		}
	}
	var classes []results.Class
	for _, r := range rows {
		if !leads[r] {
			continue
		}
		class := results.Class{Name: r.name, AllocatedBytes: r.columns[0]}
		if c.collected {
			class.SurvivedBytes = &r.columns[1]
		}
		if c.promotes && c.collected {
			class.PromotedBytes = &r.columns[2]
		}
		classes = append(classes, class)
	}
	return classes
}

// spaces are the parts of the heap that hold old objects, in the order of their addresses.
type spaces []heap.Span

func (c *census) findOld() {
	c.spaces = c.spaces[:0]
	if mapper, ok := c.rt.Collector.(vm.Mapper); ok && c.promotes {
		mapper.Map(&c.spaces)
	}
	slices.SortFunc(c.spaces, func(a, b heap.Span) int { return cmp.Compare(a.Start, b.Start) })
}

func (s *spaces) Space(use vm.Use, span heap.Span) {
	if use == vm.UseOld || use == vm.UseLarge || use == vm.UseCandidate {
		*s = append(*s, span)
	}
}

func (*spaces) Used(heap.Span)   {}
func (*spaces) Unused(heap.Span) {}

func (s spaces) isOld(r heap.Ref) bool {
	i, _ := slices.BinarySearchFunc(s, r, func(span heap.Span, r heap.Ref) int { return cmp.Compare(span.End-1, r) })
	return i < len(s) && s[i].Has(r)
}
