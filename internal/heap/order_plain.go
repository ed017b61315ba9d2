//go:build amd64 && !race

package heap

// On amd64 every load acquires and every store releases, while a Go atomic store is a full fence.

// LoadRef reads a reference that other threads may write, with acquire order.
func LoadRef(p *Ref) Ref { return *p }

// StoreRef writes a reference that other threads may read, with release order.
func StoreRef(p *Ref, r Ref) { *p = r }

// LoadByte reads a side-table entry that other threads may write, with acquire order.
func LoadByte(p *byte) byte { return *p }

// StoreByte writes a side-table entry that other threads may read, with release order.
func StoreByte(p *byte, b byte) { *p = b }
