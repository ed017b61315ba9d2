//go:build unix

package capture

import "syscall"

// supported says that JVMs here can be attached to, and stopped.
const supported = true

// suspend stops a process until the function that it returns is called.
func suspend(pid int) (resume func()) {
	syscall.Kill(pid, syscall.SIGSTOP)
	return func() { syscall.Kill(pid, syscall.SIGCONT) }
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }
