//go:build linux && amd64 && !race

package vm

import "unsafe"

// Address returns the address of an offset in the arena.
func (t *Thread) Address(offset uintptr) unsafe.Pointer { return unsafe.Add(nil, fixedArena+offset) }

// DirtyCard returns an entry of Runtime.CardTable.
func (t *Thread) DirtyCard(card uintptr) *byte {
	return (*byte)(unsafe.Add(unsafe.Add(nil, fixedArena+card), fixedCards-fixedArena))
}
