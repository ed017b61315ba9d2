//go:build linux || darwin

package host

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE
	anonymous = unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
)

func mapPages(size int64) ([]byte, error) {
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(size), readWrite, anonymous)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), size), nil
}

func unmapPages(b []byte) { _ = unix.MunmapPtr(unsafe.Pointer(&b[0]), uintptr(len(b))) }

func protect(b []byte) { _ = unix.Mprotect(b, unix.PROT_NONE) }

// ProcessCPU returns the user and system time of all threads so far.
func ProcessCPU() time.Duration { return readClock(unix.CLOCK_PROCESS_CPUTIME_ID) }

// ThreadCPU returns the CPU time of the calling thread, to which the goroutine must be locked.
func ThreadCPU() time.Duration { return readClock(unix.CLOCK_THREAD_CPUTIME_ID) }

func readClock(clock int32) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(clock, &t) // fails only for an unknown clock
	return time.Duration(t.Nano())
}
