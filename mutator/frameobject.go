package mutator

import "github.com/heaplab/heaplab/internal/vm"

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
func (m *Mutator) pushLongs(n int) []int64 { return m.cutStack(n, (*vm.Thread).StackOverflow) }

func (m *Mutator) cutStack(n int, overflow func(*vm.Thread) *vm.Failure) (longs []int64) {
	if uintptr(n) > (m.t.StackEnd-m.t.SP)/8 {
		panic(overflow(&m.t))
	}
	m.t.StackEnd -= uintptr(n) * 8
	longs = (*[anyLength]int64)(m.t.StackAt(m.t.StackEnd))[:n:n]
	clear(longs)
	return
}

// Drop pops an object that NewInFrame pushed. It must be the last object or frame that was.
func (m *Mutator) Drop(refs Frame, longs []int64) {
	m.Leave(refs)
	m.t.StackEnd += uintptr(len(longs)) * 8
}
