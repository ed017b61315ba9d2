//go:build unix

package launch

import (
	"os"
	"runtime"
	"slices"
	"syscall"

	"github.com/prometheus/procfs"
)

// signal asks a process to end, or kills it. A negative target is a group.
func signal(target int, force bool) {
	if force {
		syscall.Kill(target, syscall.SIGKILL)
		return
	}
	syscall.Kill(target, syscall.SIGTERM)
	syscall.Kill(target, syscall.SIGCONT) // it may have been suspended
}

// alive reports whether a process, or any of a group, still runs. In a container nobody may reap the dead.
func alive(target int) bool {
	if syscall.Kill(target, 0) != nil {
		return false
	}
	if _, err := procfs.Self(); err != nil {
		return true
	}
	var candidates procfs.Procs
	if target < 0 {
		candidates, _ = procfs.AllProcs()
	} else if process, err := procfs.NewProc(target); err == nil {
		candidates = append(candidates, process)
	}
	return slices.ContainsFunc(candidates, func(p procfs.Proc) bool {
		stat, err := p.Stat()
		return err == nil && (stat.State != "Z" || stat.NumThreads > 1) && (target > 0 || stat.PGRP == -target)
	})
}

// ownProgram stays this program on Linux when the file is replaced.
func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func peakRSS(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}

// allocatedBytes returns the memory that a file takes, without its holes.
func allocatedBytes(path string) int64 {
	const block = 512
	var stat syscall.Stat_t
	syscall.Stat(path, &stat)
	return stat.Blocks * block
}
