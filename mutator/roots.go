package mutator

import (
	"sync/atomic"
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Frame is a function's references. The collector keeps them alive and up to date.
//
// Go may read f[0] in m.Store(f[0], 0, m.New(c)) before New runs. Allocate in a statement of its own.
type Frame []Ref

// linkSlots stands for a return address, so that even an empty frame takes stack.
const linkSlots = 2

// Enter pushes a frame of n null references. If the stack is full, the trial ends with a stack overflow.
func (m *Mutator) Enter(n int) (f Frame) {
	push(m.t.SP, n, func(end uintptr) {
		if end > m.t.StackEnd {
			panic(m.t.StackOverflow())
		}
		f = (*[anyLength]Ref)(m.t.StackAt(m.t.SP))[: n&^1+linkSlots : n&^1+linkSlots] // checkptr lets only this form pass
		m.t.SP = end
		clear(f)
		f = f[:n:n]
	})
	return
}

func push(start uintptr, n int, upTo func(end uintptr)) { upTo(start + uintptr(n&^1+linkSlots)*4) }

// Leave pops f, which must be the frame entered last.
func (m *Mutator) Leave(f Frame) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(f)))
	push(start, len(f), func(end uintptr) {
		if end != m.t.SP {
			for m.cold.Load() {
			}
			m.leftOutOfOrder()
		}
		m.t.SP = start
	})
}

// leftOutOfOrder lets a deferred Leave pass, whose callees were cut short by a panic.
//
//go:noinline
func (m *Mutator) leftOutOfOrder() {
	if !vm.Unwinding() {
		panic(vm.Misuse("Leave or Drop is out of order: it must be given the frame that was entered last"))
	}
}

// Handle is a root that is not tied to a frame. Use it only while running, not inside Block.
type Handle struct {
	root  *heap.Ref
	maker *vm.Thread
	// releases is how often the root had been released when the handle was made.
	releases uint32
	kind     handleKind
}

type handleKind uint8

const (
	static handleKind = iota
	local
	global
)

func (m *Mutator) handle(root *heap.Ref, kind handleKind) Handle {
	return Handle{root, &m.t, vm.Releases(root), kind}
}

func (h Handle) check(use string) {
	if h.root == nil {
		panic(vm.Misuse("%s of a Handle that NewLocal, NewGlobal or Static did not make", use))
	}
	if vm.Releases(h.root) != h.releases {
		panic(vm.Misuse("%s of a handle after its Release", use))
	}
}

// Get returns the object that h refers to now.
func (h Handle) Get() Ref {
	h.check("Get")
	return Ref(h.maker.Runtime.LoadRoot(h.root))
}

// Set makes h refer to another object.
func (h Handle) Set(r Ref) {
	h.check("Set")
	heap.StoreRef(h.root, heap.Ref(r))
}

// NewLocal returns a handle for this thread alone. It lasts until Release, or the thread's end.
func (m *Mutator) NewLocal(r Ref) Handle { return m.handle(m.t.Handles.Add(heap.Ref(r)), local) }

// NewGlobal returns a handle that any thread may use and release.
func (m *Mutator) NewGlobal(r Ref) Handle {
	return m.handle(m.t.Runtime.AddGlobal(heap.Ref(r)), global)
}

// Static returns the static variable with a name, the same for all threads. It is null at first.
func (m *Mutator) Static(name string) Handle { return m.handle(m.t.Runtime.Static(name), static) }

// Release ends a handle's life, and must be called at most once for it. A static becomes null.
func (m *Mutator) Release(h Handle) {
	h.check("Release")
	switch {
	case h.kind == static:
		h.Set(0)
	case h.kind == global:
		m.t.Runtime.RemoveGlobal(h.root)
	case h.maker == &m.t:
		m.t.Handles.Remove(h.root)
	default:
		panic(vm.Misuse("Release of another thread's local handle"))
	}
}

// Intern returns the one array of bytes that holds text, for all threads. It is never collected.
// Intern is a safepoint.
func (m *Mutator) Intern(text string) Ref {
	root := m.t.Runtime.Interned(text)
	if heap.LoadRef(root) == 0 {
		array := m.NewBytes(len(text))
		copy(m.Bytes(array), text)
		atomic.CompareAndSwapUint32((*uint32)(root), 0, uint32(array))
	}
	return Ref(m.t.Runtime.LoadRoot(root))
}
