package suite

import (
	"os"
	"syscall"
)

func ownProgram() (string, error) { return os.Executable() }

func nameProcess() {}

// ownGroup keeps Ctrl-C from reaching a child, which would look like a crash.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// endGroup can end only the calling process here. A JVM that it started has by then been stopped
// through its context.
func endGroup(leader int) {
	if leader == os.Getpid() {
		os.Exit(1)
	}
}
