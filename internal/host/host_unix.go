//go:build linux || darwin

package host

import (
	"time"

	"golang.org/x/sys/unix"
)

func mapPages(size int64) ([]byte, error) {
	return unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
}

func unmapPages(b []byte) { _ = unix.Munmap(b) }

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
