//go:build !amd64 || race

package heap

import (
	"sync/atomic"
	"unsafe"
)

// PlainOrder says that the functions below are not plain accesses.
const PlainOrder = false

// LoadRef reads a reference that other threads may write, with acquire order.
func LoadRef(p *Ref) Ref { return Ref(atomic.LoadUint32((*uint32)(p))) }

// StoreRef writes a reference that other threads may read, with release order.
func StoreRef(p *Ref, r Ref) { atomic.StoreUint32((*uint32)(p), uint32(r)) }

// LoadByte reads a side-table entry that other threads may write, with acquire order.
func LoadByte(p *byte) byte {
	word, shift := wordOf(p)
	return byte(atomic.LoadUint32(word) >> shift)
}

// StoreByte writes a side-table entry that other threads may read, with release order.
func StoreByte(p *byte, b byte) {
	word, shift := wordOf(p)
	for {
		old := atomic.LoadUint32(word)
		if atomic.CompareAndSwapUint32(word, old, old&^(0xff<<shift)|uint32(b)<<shift) {
			return
		}
	}
}

// wordOf finds a byte in its little-endian word, since Go has no atomic bytes.
func wordOf(p *byte) (word *uint32, shift uintptr) {
	offset := uintptr(unsafe.Pointer(p)) % 4
	return (*uint32)(unsafe.Add(unsafe.Pointer(p), -int(offset))), offset * 8
}

// Class returns the class of r, even if it is forwarded. Other threads may be changing its mark word.
func (h Heap) Class(r Ref) Class {
	return Class(atomic.LoadUint32((*uint32)(unsafe.Add(h.Base, uintptr(r)*CellBytes+ClassOffset)))) & classMask
}

// Shape returns the object's. Other threads may be changing its mark word.
func (h *Header) Shape() Shape { return Shape(atomic.LoadUint32((*uint32)(&h.Class))) }
