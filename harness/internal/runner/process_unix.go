//go:build unix

package runner

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// ownProgram returns the path that starts this program again. On Linux it stays the same program
// when the file is rebuilt during a suite.
func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// nameProcess undoes a side effect of ownProgram on Linux, where top would show the child as "exe".
func nameProcess() {
	if runtime.GOOS == "linux" {
		os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
	}
}

// OwnGroup puts a child, and any JVM that it starts, in a process group of their own.
func OwnGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// EndGroup kills the process that leads a group, and whatever it started.
func EndGroup(leader int) { syscall.Kill(-leader, syscall.SIGKILL) }
