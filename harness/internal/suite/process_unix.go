//go:build unix

package suite

import (
	"os"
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

// ownGroup puts a child, and any JVM that it starts, in a process group of their own.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// endGroup kills the process that leads a group, and whatever it started.
func endGroup(leader int) { syscall.Kill(-leader, syscall.SIGKILL) }
