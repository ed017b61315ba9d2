// Package hprof reads HotSpot's heap dumps as graphs of objects. It keeps types, lengths and
// references, and skips every other value.
//
// An object's id in a dump is its address. The JVM must have run with compressed references and 12-byte
// headers, and the sizes of classes with hidden fields are right only if objects lie side by side.
package hprof

import (
	"iter"
	"math/bits"
)

// Index numbers the objects of a dump from 1, in the order of their cells. 0 is null.
type Index uint32

// Cell is an address, in units of 8 bytes from an origin. Addresses below the origin come last.
type Cell uint32

// Heap is what a dump holds. Reading into one again reuses its memory.
type Heap struct {
	// Objects has an unused entry for null.
	Objects []Object
	// Roots are those that the dump lists, apart from classes.
	Roots []Root

	slots []Index
	cells cellSet
}

// Object is an instance, an array, or a class with its static fields.
type Object struct {
	// Type is a number for Reader.Type.
	Type uint32
	// Length counts an array's elements, or another object's references.
	Length uint32
	// first is where its references start in Heap.slots, or 0 for an array of primitives.
	first uint32
}

// Root is a reference from outside the heap.
type Root struct {
	// Site tells kinds of roots, threads and frames apart.
	Site   uint64
	Object Index
}

// Slots returns an object's references. Those that do not keep their target alive are null.
func (h *Heap) Slots(i Index) []Index {
	o := h.Objects[i]
	if o.first == 0 {
		return nil
	}
	return h.slots[o.first : o.first+o.Length]
}

// Find returns the object that starts at a cell, or 0.
func (h *Heap) Find(c Cell) Index {
	page := h.cells.pages[c>>pageShift]
	if page == nil {
		return 0
	}
	w, bit := &page[c/64%pageWords], uint64(1)<<(c%64)
	if w.bits&bit == 0 {
		return 0
	}
	return w.first + Index(bits.OnesCount64(w.bits&(bit-1)))
}

// Cells yields every object with its cell.
func (h *Heap) Cells() iter.Seq2[Index, Cell] {
	return func(yield func(Index, Cell) bool) {
		for start, w := range h.cells.words() {
			for i, rest := w.first, w.bits; rest != 0; i, rest = i+1, rest&(rest-1) {
				if !yield(i, start+Cell(bits.TrailingZeros64(rest))) {
					return
				}
			}
		}
	}
}

const (
	pageShift = 18
	pageWords = 1 << pageShift / 64
)

// cellSet has a bit for each cell where an object starts.
type cellSet struct {
	pages [1 << (32 - pageShift)]*[pageWords]cellWord
}

type cellWord struct {
	bits  uint64
	first Index // of the object at the lowest bit
}

func (s *cellSet) add(c Cell) {
	page := &s.pages[c>>pageShift]
	if *page == nil {
		*page = new([pageWords]cellWord)
	}
	(*page)[c/64%pageWords].bits |= 1 << (c % 64)
}

func (s *cellSet) words() iter.Seq2[Cell, *cellWord] {
	return func(yield func(Cell, *cellWord) bool) {
		for p, page := range &s.pages {
			for w := 0; page != nil && w < pageWords; w++ {
				if !yield(Cell(p<<pageShift+w*64), &page[w]) {
					return
				}
			}
		}
	}
}

func (s *cellSet) clear() {
	for _, w := range s.words() {
		w.bits = 0
	}
}

// number gives the objects their indexes, and returns the one after the last.
func (s *cellSet) number() Index {
	next := Index(1)
	for _, w := range s.words() {
		w.first = next
		next += Index(bits.OnesCount64(w.bits))
	}
	return next
}

// gap returns the bytes from an object to the next one, or 0 if that is more than most.
func (h *Heap) gap(c Cell, most int) int {
	for n := 1; n*8 <= most; n++ {
		if h.Find(c+Cell(n)) != 0 {
			return n * 8
		}
	}
	return 0
}
