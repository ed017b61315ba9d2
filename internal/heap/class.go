package heap

import (
	"fmt"
	"unsafe"
)

// Class spells out an object's layout, so tracing needs no table. It shares the mark word:
//
//	bits 0-7    an instance's size in cells; 0 for an array
//	bits 8-15   an instance's references, which come first; for an array, a kind over log2 of an element's size
//	bits 16-18  a tag
type Class uint32

const (
	tagInstance Class = (3 + iota) << 16
	tagPrimitives
	tagRefs
	tagFiller
	tagMask   Class = 7 << 16
	classMask Class = 1<<19 - 1
)

// The array classes.
const (
	ByteArray = tagPrimitives | kindPrimitives | 0<<8
	IntArray  = tagPrimitives | kindPrimitives | 2<<8
	LongArray = tagPrimitives | kindPrimitives | 3<<8
	RefArray  = tagRefs | kindRefs | 2<<8
	// WideRefArray is padded to 8 bytes an element. Its slots still lie 4 apart.
	WideRefArray = tagRefs | kindRefs | 3<<8

	fillerArray = tagFiller | 3<<8

	// The kinds give each array a Shape of its own, which zeroed memory and fillers do not have.
	kindPrimitives = 0x80 << 8
	kindRefs       = 0xc0 << 8
)

// Shape is the part of a Class that one instruction can compare. It tells any two layouts apart.
type Shape uint16

// Shape returns that of c.
func (c Class) Shape() Shape { return Shape(c) }

// IsArray reports whether s is the shape of an array.
func (s Shape) IsArray() bool { return s&(kindPrimitives|0xff) == kindPrimitives }

// Extends reports whether s has the references of an instance's shape, and at least its size.
func (s Shape) Extends(base Shape) bool { return s >= base && s^base <= 0xff }

// IsRefArray reports whether c is the class of an array of references.
func (c Class) IsRefArray() bool { return c&tagMask == tagRefs }

// MinCells is the size of the smallest object, unless headers are compact.
const MinCells Cells = 2

// MaxLength is the length of the longest array.
const MaxLength = 1<<31 - 1

const maxInstanceField = 0xff

// Instance returns the class of objects with so many references, 4-byte and 8-byte fields.
func (h Heap) Instance(refs, ints, longs int) (Class, error) {
	cells := (int(h.instanceHeader)+4*(refs+ints)+7)/CellBytes + longs
	if min(refs, ints, longs) < 0 || max(refs, ints/2, longs, cells) > maxInstanceField {
		return 0, fmt.Errorf("no class has %d references, %d ints and %d longs: the limits are %d references and %d bytes",
			refs, ints, longs, maxInstanceField, maxInstanceField*CellBytes)
	}
	return tagInstance | Class(refs<<8|cells), nil
}

// Widen returns an instance's class padded as if its references took 8 bytes, up to the largest size.
func (h Heap) Widen(c Class, ints, longs int) Class {
	cells := (int(h.instanceHeader)+4*ints+7)/CellBytes + c.Refs() + longs
	return c&^maxInstanceField | Class(min(cells, maxInstanceField))
}

// Cells returns the size of an instance, or 0 for an array class.
func (c Class) Cells() Cells { return Cells(uint8(c)) }

// Refs returns how many references an instance has.
func (c Class) Refs() int { return int(uint8(c >> 8)) }

// IsFiller reports whether c marks dead space.
func (c Class) IsFiller() bool { return c&tagMask == tagFiller }

// Valid reports whether c is the class of an object that a mutator could have made.
func (c Class) Valid() bool {
	if c&tagMask == tagInstance {
		return c.Refs()/2 < int(c.Cells())
	}
	return c == ByteArray || c == IntArray || c == LongArray || c == RefArray || c == WideRefArray
}

// ArrayHeader returns the bytes that an array takes besides its elements, before rounding.
func (h Heap) ArrayHeader() Slot { return h.arrayHeader }

// ArrayCells returns the size of an array.
func (h Heap) ArrayCells(c Class, length uint32) Cells {
	return Cells((h.arrayHeader + Slot(length)<<(c>>8&3) + 7) / CellBytes)
}

// SizeAs returns the size of r, whose class is c.
func (h Heap) SizeAs(r Ref, c Class) Cells {
	if uint8(c) != 0 {
		return Cells(uint8(c))
	}
	return h.ArrayCells(c, *(*uint32)(unsafe.Add(h.Base, Slot(r)*CellBytes+LengthOffset)))
}

// Size returns the size of r.
func (h Heap) Size(r Ref) Cells { return h.SizeAs(r, h.Class(r)) }

// SlotsAs returns the range of the references in r, whose class is c.
func (h Heap) SlotsAs(r Ref, c Class) (first, end Slot) {
	first = Slot(r)*CellBytes + FieldsOffset
	if uint8(c) != 0 {
		return first, first + Slot(uint8(c>>8))*RefBytes
	}
	if c|1<<8 != WideRefArray {
		return 0, 0
	}
	// The length lies where an instance's fields start, and the elements follow it.
	return first + RefBytes, first + Slot(*(*uint32)(unsafe.Add(h.Base, first))+1)*RefBytes
}

// Slots returns the range of the references in r.
func (h Heap) Slots(r Ref) (first, end Slot) {
	return h.SlotsAs(r, h.Class(r))
}

// Format turns the zeroed memory at r into an object. An instance ignores length.
func (h Heap) Format(r Ref, c Class, length uint32) {
	*(*Class)(unsafe.Add(h.Base, r.Slot()+ClassOffset)) = c
	if c.Cells() == 0 {
		*(*uint32)(unsafe.Add(h.Base, r.Slot()+LengthOffset)) = length
	}
}

// Fill covers s with a dead object, so that its space can be walked.
func (h Heap) Fill(s Span) {
	n, header := s.Cells(), h.ArrayCells(fillerArray, 0)
	switch {
	case n == 0:
	case n < header:
		*h.Mark(s.Start) = 0
		h.Format(s.Start, tagFiller|Class(n), 0)
	default:
		*h.Mark(s.Start) = 0
		h.Format(s.Start, fillerArray, uint32(n-header))
	}
}

// Parse returns the class and size of the object or filler at r.
func (h Heap) Parse(r Ref) (c Class, size Cells) {
	c = h.Class(r)
	return c, h.SizeAs(r, c)
}

// Walk visits the objects of s, which must be covered by objects and fillers without a gap.
func (h Heap) Walk(s Span, visit func(Ref)) {
	for r := s.Start; r < s.End; {
		c, size := h.Parse(r)
		if !c.IsFiller() {
			if !c.Valid() {
				panic(fmt.Sprintf("walking %#x to %#x: no object at %#x, whose class word is %#x", s.Start, s.End, r, c))
			}
			visit(r)
		}
		r = r.Plus(size)
	}
}

// Header is the start of an object. Only an array has the length. Fast paths read its fields, since an
// offset added to the arena's address would make another 64-bit constant, and take another register.
type Header struct {
	_      [ClassOffset]byte
	Class  Class
	Length uint32
}
