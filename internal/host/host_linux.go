package host

import (
	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func adviseHuge(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }

func releasePages(b []byte) { _ = unix.Madvise(b, unix.MADV_DONTNEED) }

// TotalMemory returns the bytes of memory that the machine has, or the least that its control
// groups allow.
func TotalMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	total := uint64(info.Totalram) * uint64(info.Unit)
	limit, err := memlimit.FromCgroup()
	if err != nil { // no group, or no limit
		return int64(total)
	}
	return int64(min(total, limit))
}

// CPUModel returns the processor's name, or "".
func CPUModel() string {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return ""
	}
	processors, err := proc.CPUInfo()
	if err != nil || len(processors) == 0 {
		return ""
	}
	return processors[0].ModelName
}

// Yield offers the calling thread's core to any other thread that is waiting for it.
func Yield() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
