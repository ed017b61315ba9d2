// Package heap lays objects out in an arena. An object is an 8-byte mark word that also holds its
// class, a 4-byte length for arrays, then the fields or elements. Where HotSpot's header is longer the
// object is padded, so that it has HotSpot's size while every offset is a constant.
package heap

import (
	"slices"
	"unsafe"
)

// CellBytes is the unit of allocation and alignment.
const CellBytes = 8

// LineCells is the size of a cache line.
const LineCells = 8

// A buffer is zeroed a slice at a time, while memory further ahead is prefetched: the processor's own
// prefetching stops at each page. A longer slice asks for more lines at once than the processor can wait
// for, and the mutator then stands still. The second-level cache can wait for more lines than the first,
// so memory is fetched into it from far ahead, and into the first only a slice ahead.
const (
	SliceCells Cells = 16 * LineCells
	AheadCells       = SliceCells
	farCells         = 4 * SliceCells
)

type slice [SliceCells]uint64

// MaxEnd is the offset beyond which an arena cannot reach. It stops short of what a Ref can hold,
// so that adding an instance's size to a Ref never wraps.
const MaxEnd = 32<<30 - 2<<20

// MaxBytes is the size of the largest heap, which leaves room for an unused start of up to 32 MiB.
const MaxBytes = 32<<30 - 64<<20

// Ref is an object's offset in cells. 0 is null.
type Ref uint32

// Cells is a size in cells.
type Cells uint32

// Slot is the byte offset of a reference inside an object.
type Slot uintptr

// RefBytes is the distance between neighbouring slots.
const RefBytes = 4

// Plus returns the address n cells above r.
func (r Ref) Plus(n Cells) Ref { return r + Ref(n) }

// Slot returns the byte offset at which r starts.
func (r Ref) Slot() Slot { return Slot(r) * CellBytes }

// Cell returns the cell that holds s.
func (s Slot) Cell() Ref { return Ref(s / CellBytes) }

// Bytes converts n to bytes.
func (n Cells) Bytes() int64 { return int64(n) * CellBytes }

// CellsOf converts bytes to cells, rounding down and stopping at the largest size.
func CellsOf(bytes int64) Cells { return Cells(min(bytes, MaxEnd) / CellBytes) }

// Span is the cells from Start up to End.
type Span struct{ Start, End Ref }

// Cells returns the size of s.
func (s Span) Cells() Cells { return Cells(s.End - s.Start) }

// Bytes returns the size of s in bytes.
func (s Span) Bytes() int64 { return s.Cells().Bytes() }

// Empty reports whether s has no cells.
func (s Span) Empty() bool { return s.Start == s.End }

// Has reports whether r lies in s.
func (s Span) Has(r Ref) bool { return r-s.Start < s.End-s.Start }

// Cut removes the first n cells from s and returns them.
func (s *Span) Cut(n Cells) Span {
	head := Span{s.Start, s.Start.Plus(n)}
	s.Start = head.End
	return head
}

// Heap reads and writes the objects of one arena. It is small, so hot loops copy it into registers.
type Heap struct {
	Base unsafe.Pointer
	// What HotSpot's headers take, in an instance and in an array.
	instanceHeader, arrayHeader Slot
}

// Headers is one of HotSpot's sizes of header.
type Headers int

// The sizes.
const (
	Compressed Headers = iota // 12 bytes
	Wide                      // 16 bytes
	Compact                   // 8 bytes
)

// New returns a Heap over the memory at base.
func New(base unsafe.Pointer, headers Headers) Heap {
	switch headers {
	case Wide:
		return Heap{base, 16, 24}
	case Compact:
		return Heap{base, 8, 12}
	}
	return Heap{base, 12, 16}
}

// Offsets in an object.
const (
	ClassOffset  = 4
	FieldsOffset = 8
	LengthOffset = 8
	ItemsOffset  = 12
	// LongsOffset is ItemsOffset for 8-byte elements.
	LongsOffset = 16
)

// At returns the address of a slot. Where other threads may use it, go through LoadRef and StoreRef.
func (h Heap) At(s Slot) *Ref { return (*Ref)(unsafe.Add(h.Base, s)) }

func (h Heap) words(s Span) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Add(h.Base, s.Start.Slot())), s.Cells())
}

// Zero clears s.
func (h Heap) Zero(s Span) { clear(h.words(s)) }

// Move copies the cells of s to dest. The two may overlap.
func (h Heap) Move(dest Ref, s Span) { copy(h.words(Span{dest, dest.Plus(s.Cells())}), h.words(s)) }

// SmallCells is the size up to which CopySmall can stand in for Move, and save its call.
const SmallCells = 4

// CopySmall copies all but the mark word of an object of at most SmallCells.
func (h Heap) CopySmall(to, from Ref, size Cells) {
	if size == 1 {
		return
	}
	dest, source := unsafe.Add(h.Base, uintptr(to)*CellBytes), unsafe.Add(h.Base, uintptr(from)*CellBytes)
	middle, last := size/2*CellBytes, size*CellBytes-CellBytes
	*(*uint64)(unsafe.Add(dest, CellBytes)) = *(*uint64)(unsafe.Add(source, CellBytes))
	*(*uint64)(unsafe.Add(dest, middle)) = *(*uint64)(unsafe.Add(source, middle))
	*(*uint64)(unsafe.Add(dest, last)) = *(*uint64)(unsafe.Add(source, last))
}

const poison = 0xfffffff6_fffffff6

// Poisoned reports whether s is as Poison left it.
func (h Heap) Poisoned(s Span) bool {
	return !slices.ContainsFunc(h.words(s), func(word uint64) bool { return word != poison })
}

// Poison overwrites s with bits that are neither a class nor a likely Ref.
func (h Heap) Poison(s Span) { fill(h.words(s), poison) }

func fill(words []uint64, value uint64) {
	if len(words) == 0 {
		return
	}
	words[0] = value
	for done := 1; done < len(words); done *= 2 {
		copy(words[done:], words[:done])
	}
}
