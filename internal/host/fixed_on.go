//go:build linux && amd64 && !race

package host

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MapsFixed says that MapAt works.
const MapsFixed = true

// MapAt maps the pages between two offsets from an address, or returns ErrTaken. Bytes starts at the
// address, though only those pages can be used.
func MapAt(address uintptr, from, to int64) (Memory, error) {
	origin := unsafe.Add(nil, address)
	wanted, size := unsafe.Add(origin, from), uintptr(to-from)
	got, err := unix.MmapPtr(-1, 0, wanted, size, readWrite, anonymous|unix.MAP_FIXED_NOREPLACE)
	switch {
	case errors.Is(err, unix.EEXIST):
		return Memory{}, ErrTaken
	case err != nil:
		return Memory{}, refused(to-from, err)
	case got != wanted: // before Linux 4.17 the address is only a hint
		_ = unix.MunmapPtr(got, size)
		return Memory{}, ErrTaken
	}
	bytes := unsafe.Slice((*byte)(origin), to)
	return Memory{Bytes: bytes, mapping: bytes[from:]}, nil
}
