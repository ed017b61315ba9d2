package vm

import (
	"math/bits"

	"github.com/heaplab/heaplab/internal/heap"
)

// MaxClassCells is the size of the largest object that has a size class.
const MaxClassCells heap.Cells = 1024

// SizeClasses is more than any size class, and a power of two so that indexing needs no check.
const SizeClasses = 64

// SizeClass returns the class of objects of n cells, from 1 up. Each size up to 8 cells has its own,
// and each doubling after that has four.
func SizeClass(n heap.Cells) int { return int(sizeClasses[n] % SizeClasses) }

var sizeClasses = func() (classes [MaxClassCells + 1]uint8) {
	for n := range uint(len(classes)) {
		if n <= 8 {
			classes[n] = uint8(n)
			continue
		}
		power := uint(bits.Len(n-1) - 1)
		classes[n] = uint8(4*power + (n-1)>>(power-2)%4 - 3)
	}
	return classes
}()

// FreeList returns the thread's list for objects of n cells, up to MaxClassCells.
func (t *Thread) FreeList(n uintptr) *heap.Ref { return &t.FreeLists[sizeClasses[n]%SizeClasses] }

// Pop takes the first cell of a list that is not empty, for an object of n cells.
func (t *Thread) Pop(list *heap.Ref, n uintptr) (r heap.Ref) {
	r = *list
	link := (*heap.Ref)(t.Address(uintptr(r) * heap.CellBytes))
	*list, *link = *link, 0
	t.allocated += int64(n) * heap.CellBytes
	return r
}
