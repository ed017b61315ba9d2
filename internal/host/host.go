// Package host is the operating system as heaplab needs it: memory outside Go's heap, clocks, and
// a description of the machine.
package host

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"
)

const hugePage = 2 << 20

// Memory is zeroed memory that Go's collector does not scan. Pages cost nothing until touched.
type Memory struct {
	// Bytes starts on a huge-page boundary if it is at least that large.
	Bytes   []byte
	mapping []byte
}

// Map returns size bytes of Memory. Under the race detector, which ignores mapped memory, they come
// from Go's heap.
func Map(size int64) (Memory, error) {
	if RaceDetector {
		words := make([]uint64, size/8+1) // on a page boundary, when large enough to be a heap
		return Memory{Bytes: unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size)}, nil
	}
	slack := int64(1)
	if size >= hugePage {
		slack = hugePage
	}
	mapping, err := mapPages(size + slack)
	if err != nil {
		return Memory{}, refused(size, err)
	}
	skip := int64(-uintptr(unsafe.Pointer(&mapping[0])) % uintptr(slack))
	return Memory{mapping[skip : skip+size], mapping}, nil
}

// ErrTaken says that something else is mapped at an address.
var ErrTaken = errors.New("the address is taken")

func refused(size int64, err error) error {
	return fmt.Errorf("the system refused %d MiB of memory: %w", size>>20, err)
}

// Guard makes any access to the first n bytes fault.
func (m Memory) Guard(n int64) {
	if m.mapping != nil {
		protect(m.Bytes[:n])
	}
}

// UseHugePages asks for huge pages where the system has them.
func (m Memory) UseHugePages() {
	if m.mapping != nil {
		adviseHuge(m.mapping)
	}
}

// UseHugePagesBelow is UseHugePages for the start of memory that Map returned.
func (m Memory) UseHugePagesBelow(end int64) {
	if m.mapping != nil && end >= hugePage {
		adviseHuge(m.Bytes[:end&^(hugePage-1)])
	}
}

var pageBytes = int64(os.Getpagesize())

// Touch brings in the pages that start between two offsets, and leaves what they hold.
func (m Memory) Touch(from, to int64) {
	if m.mapping == nil {
		return
	}
	for at := pageFrom(from); at < to; at += pageBytes {
		atomic.AddUint32((*uint32)(unsafe.Pointer(&m.Bytes[at])), 0)
	}
}

// Release gives the system the pages that lie between two offsets. What they held is lost.
func (m Memory) Release(from, to int64) {
	first := pageFrom(from)
	end := to &^ (pageBytes - 1)
	if m.mapping != nil && first < end {
		releasePages(m.Bytes[first:end])
	}
}

func pageFrom(offset int64) int64 { return (offset + pageBytes - 1) &^ (pageBytes - 1) }

// Free returns the memory to the system.
func (m Memory) Free() {
	if m.mapping != nil {
		unmapPages(m.mapping)
	}
}

var epoch = time.Now()

// Now reads a monotonic clock. It costs half as much as time.Now.
func Now() time.Duration { return time.Since(epoch) }
