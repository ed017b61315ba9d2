package vm

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
)

// Stack holds frames of references from its start up to SP, and from StackEnd on the numbers of objects
// in frames. Both are addresses, so that a frame takes one register. As pointers they would cost Go's
// write barrier at each call.
type Stack struct {
	SP, StackEnd uintptr
	start        unsafe.Pointer
}

func newStack(memory []byte) Stack {
	start := unsafe.Pointer(&memory[0])
	return Stack{SP: uintptr(start), StackEnd: uintptr(start) + uintptr(len(memory)&^7), start: start}
}

// StackAt turns an address in the stack into a pointer.
func (s *Stack) StackAt(address uintptr) unsafe.Pointer {
	if host.RaceDetector { // its pointer checks refuse one that is made from a number
		return unsafe.Add(s.start, address-uintptr(s.start))
	}
	return unsafe.Add(nil, address)
}

// Frames returns the references in all frames.
func (s *Stack) Frames() []heap.Ref {
	return unsafe.Slice((*heap.Ref)(s.start), (s.SP-uintptr(s.start))/heap.RefBytes)
}
