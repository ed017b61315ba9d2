package mutator

import (
	"fmt"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Most mistakes are caught in every trial. The slot and the value of a load or store are checked only
// on a checked thread, whose barriers send every access to the slow path.

func (m *Mutator) checkSlot(object Ref, i int, first uintptr) {
	class := m.classOf(object)
	switch {
	case first == firstItem && !class.IsRefArray():
		panic(m.wrongKind(object, "an array of references"))
	case first == firstItem:
	case class.Shape().IsArray():
		panic(m.wrongKind(object, "an instance"))
	case i < 0 || i >= class.Refs():
		panic(vm.Misuse("there is no slot %d in %s", i, describe(class.Shape())))
	}
}

func (m *Mutator) checkValue(r Ref) {
	if r != 0 {
		m.classOf(r)
	}
}

// classOf ends the trial unless r is an object.
func (m *Mutator) classOf(r Ref) heap.Class {
	if !m.t.Runtime.IsObject(heap.Ref(r)) {
		panic(m.t.Runtime.NoObject(heap.Ref(r)))
	}
	return m.t.Class(heap.Ref(r))
}

func (m *Mutator) wrongKind(r Ref, wanted string) *vm.Failure {
	return vm.Misuse("%s is used as %s", describe(m.classOf(r).Shape()), wanted)
}

func (m *Mutator) badField(object Ref, f field) *vm.Failure {
	if f == (field{}) {
		return vm.Misuse("a field is used that IntField or LongField did not make")
	}
	return vm.Misuse("a field of another class is used: it belongs to %s, and the object is %s",
		describe(f.shape), describe(m.classOf(object).Shape()))
}

func (m *Mutator) badIndex(array Ref, i int) *vm.Failure {
	m.checkSlot(array, i, firstItem)
	return vm.Misuse("array index %d is out of bounds for length %d", i, m.Len(array))
}

func describe(shape heap.Shape) string {
	switch shape {
	case heap.ByteArray.Shape():
		return "an array of bytes"
	case heap.IntArray.Shape():
		return "an array of ints"
	case heap.LongArray.Shape():
		return "an array of longs"
	}
	if shape.IsArray() {
		return "an array of references"
	}
	class := heap.Class(shape)
	return fmt.Sprintf("an instance of %d bytes with Refs: %d", class.Cells().Bytes(), class.Refs())
}
