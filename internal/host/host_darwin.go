package host

import "golang.org/x/sys/unix"

func adviseHuge([]byte) {}

func releasePages(b []byte) { _ = unix.Madvise(b, unix.MADV_FREE) }

// TotalMemory returns the bytes of memory that the machine has.
func TotalMemory() int64 {
	total, _ := unix.SysctlUint64("hw.memsize")
	return int64(total)
}

// CPUModel returns the processor's name, or "".
func CPUModel() string {
	name, _ := unix.Sysctl("machdep.cpu.brand_string")
	return name
}

// Yield does nothing here, since sched_yield would need cgo.
func Yield() {}
