package mutator

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
)

// NewInFrame pushes a zeroed object on the thread's stack, as escape analysis could, and returns its
// references and its 8-byte fields. The object has no header, never moves, and needs no barrier. Its
// references are roots; nothing in the heap can refer to it. If the stack is full, the trial ends
// with a stack overflow.
func (m *Mutator) NewInFrame(refs, longs int) (Frame, []int64) {
	return m.pushObject(refs, longs, (*Mutator).Enter, (*Mutator).pushLongs)
}

func (m *Mutator) pushObject(refs, longs int, enter func(*Mutator, int) Frame, push func(*Mutator, int) []int64) (Frame, []int64) {
	return enter(m, refs), push(m, longs)
}

// Numbers are cut off the far end of the stack, where the collector does not look for roots.
func (m *Mutator) pushLongs(n int) []int64 { return m.cutStack(n, (*Mutator).overflow, zeroedLongs) }

func (m *Mutator) cutStack(n int, overflow func(*Mutator) any, zeroed func([]heap.Ref, int) []int64) []int64 {
	end := len(m.t.Stack)&^1 - 2*n
	if end < m.t.SP {
		panic(overflow(m))
	}
	m.t.Stack = m.t.Stack[:end]
	return zeroed(m.t.Stack, n)
}

func (m *Mutator) overflow() any { return m.t.StackOverflow() }

// zeroedLongs returns the n numbers that follow stack.
func zeroedLongs(stack []heap.Ref, n int) []int64 {
	longs := unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(stack[len(stack):]))), n)
	clear(longs)
	return longs
}

// Drop pops an object that NewInFrame pushed. It must be the last object or frame that was.
func (m *Mutator) Drop(refs Frame, longs []int64) {
	m.Leave(refs)
	m.t.Stack = m.t.Stack[:len(m.t.Stack)+2*len(longs)]
}
