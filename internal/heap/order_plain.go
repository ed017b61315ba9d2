//go:build amd64 && !race

package heap

import "unsafe"

// On amd64 every load acquires and every store releases, while a Go atomic store is a full fence.

// PlainOrder says that the functions below are plain accesses. A fast path then spells them out,
// since an inlined call leaves a no-op behind.
const PlainOrder = true

// LoadRef reads a reference that other threads may write, with acquire order.
func LoadRef(p *Ref) Ref { return *p }

// StoreRef writes a reference that other threads may read, with release order.
func StoreRef(p *Ref, r Ref) { *p = r }

// LoadByte reads a side-table entry that other threads may write, with acquire order.
func LoadByte(p *byte) byte { return *p }

// StoreByte writes a side-table entry that other threads may read, with release order.
func StoreByte(p *byte, b byte) { *p = b }

// Class returns the class of r, even if it is forwarded.
func (h Heap) Class(r Ref) Class {
	return *(*Class)(unsafe.Add(h.Base, uintptr(r)*CellBytes+ClassOffset)) & classMask
}

// Shape returns the object's.
func (h *Header) Shape() Shape { return *(*Shape)(unsafe.Pointer(&h.Class)) }
