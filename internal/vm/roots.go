package vm

import (
	"sync/atomic"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/results"
)

// HandleTable holds roots whose addresses never change.
type HandleTable struct {
	blocks []*[64]handle
	free   []*heap.Ref
}

type handle struct {
	root     heap.Ref
	releases atomic.Uint32
}

func handleOf(root *heap.Ref) *handle { return (*handle)(unsafe.Pointer(root)) }

// Releases returns how often a table's root has been given back, which tells its users apart.
func Releases(root *heap.Ref) uint32 { return handleOf(root).releases.Load() }

// Add returns a new root that holds r.
func (h *HandleTable) Add(r heap.Ref) *heap.Ref {
	if len(h.free) == 0 {
		block := new([64]handle)
		h.blocks = append(h.blocks, block)
		for i := range block {
			h.free = append(h.free, &block[i].root)
		}
	}
	root := h.free[len(h.free)-1]
	h.free = h.free[:len(h.free)-1]
	*root = r
	return root
}

// Remove gives a root back.
func (h *HandleTable) Remove(root *heap.Ref) {
	*root = 0
	handleOf(root).releases.Add(1)
	h.free = append(h.free, root)
}

func (h *HandleTable) visit(visit func(*heap.Ref)) (count int64) {
	for _, block := range h.blocks {
		for i := range block {
			if root := &block[i].root; *root != 0 {
				count++
				visit(root)
			}
		}
	}
	return count
}

func visitAll(roots []heap.Ref, visit func(*heap.Ref)) (count int64) {
	for i, r := range roots {
		if r != 0 {
			count++
			visit(&roots[i])
		}
	}
	return count
}

// namedRoots is a table of roots that are found by name and never removed.
type namedRoots struct {
	HandleTable
	byName map[string]*heap.Ref
}

func (n *namedRoots) find(name string) *heap.Ref {
	if n.byName == nil {
		n.byName = map[string]*heap.Ref{}
	}
	if n.byName[name] == nil {
		n.byName[name] = n.Add(0)
	}
	return n.byName[name]
}

type sharedRoots struct {
	statics, interned namedRoots
	globals           HandleTable
}

// Static returns the static variable with a name. Like those below, it is for running threads.
func (rt *Runtime) Static(name string) *heap.Ref {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.shared.statics.find(name)
}

// Interned returns the root for a text's interned string, which holds null at first.
func (rt *Runtime) Interned(text string) *heap.Ref {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.shared.interned.find(text)
}

// AddGlobal returns a new global handle.
func (rt *Runtime) AddGlobal(r heap.Ref) *heap.Ref {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.shared.globals.Add(r)
}

// RemoveGlobal gives a global handle back.
func (rt *Runtime) RemoveGlobal(root *heap.Ref) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.shared.globals.Remove(root)
}

// Roots visits every root that is not null, once, in an order that only mutators change. The world
// must be stopped, and one GC thread calls it at a time.
func (rt *Runtime) Roots(visit func(*heap.Ref)) {
	rt.recorder.roots = rt.visitRoots(visit, rt.Chaos.Fault != FaultMissedRoot)
}

// FrameRoots visits the roots that mutators read without a load barrier. The world must be stopped.
func (rt *Runtime) FrameRoots(visit func(*heap.Ref)) {
	for _, t := range rt.threads {
		visitAll(t.Frames(), visit)
	}
}

// TrueRoots is Roots for checks: it is not recorded, and has no planted fault.
func (rt *Runtime) TrueRoots(visit func(*heap.Ref)) { rt.visitRoots(visit, true) }

func (rt *Runtime) visitRoots(visit func(*heap.Ref), withLocals bool) (counts results.Roots) {
	for _, t := range rt.threads {
		counts.Frames += visitAll(t.Frames(), visit)
		if withLocals {
			counts.LocalHandles += t.Handles.visit(visit)
		}
	}
	counts.Statics = rt.shared.statics.visit(visit)
	counts.GlobalHandles = rt.shared.globals.visit(visit)
	counts.Interned = rt.shared.interned.visit(visit)
	return counts
}
