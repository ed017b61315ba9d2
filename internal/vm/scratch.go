package vm

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/units"
)

// Scratch is side memory whose size follows the work, for one thread at a time to carve up. It is outside Go's
// heap, whose own collections would take a core from the mutators, and is kept for reuse.
type Scratch struct {
	parts []host.Memory
	// The next bytes come from this part, at this offset.
	part, offset int
	// bytes have been carved since the last Reset, and peak is the most there have been.
	bytes, peak int64
}

const scratchPartBytes = 4 * units.MiB

// NewScratch returns an empty Scratch, whose peak is reported with the side tables. Only a collector's
// constructor calls it.
func (rt *Runtime) NewScratch() *Scratch {
	s := new(Scratch)
	rt.scratch = append(rt.scratch, s)
	return s
}

// Carve returns n zeroed entries, which must hold no Go pointers, and last until Reset.
func Carve[T any](s *Scratch, n int) []T {
	const alignment = 8
	size := (n*int(unsafe.Sizeof(*new(T))) + alignment - 1) &^ (alignment - 1)
	for s.part < len(s.parts) && s.offset+size > len(s.parts[s.part].Bytes) {
		s.part, s.offset = s.part+1, 0
	}
	if s.part == len(s.parts) {
		memory, err := host.Map(max(int64(size), scratchPartBytes))
		if err != nil {
			panic(outOfMemory("%v", err))
		}
		s.parts = append(s.parts, memory)
	}
	carved := s.parts[s.part].Bytes[s.offset:][:size]
	clear(carved)
	s.offset += size
	s.bytes += int64(size)
	s.peak = max(s.peak, s.bytes)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(carved))), n)
}

// Reset takes back all that has been carved.
func (s *Scratch) Reset() { s.part, s.offset, s.bytes = 0, 0, 0 }
