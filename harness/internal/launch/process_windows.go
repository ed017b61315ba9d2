package launch

import (
	"os"

	"golang.org/x/sys/windows"
)

// signal kills a process, or the leader of a group, since Windows cannot ask one to end.
func signal(target int, _ bool) {
	if process, err := os.FindProcess(max(target, -target)); err == nil {
		process.Kill()
		process.Release()
	}
}

func alive(target int) bool {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(max(target, -target)))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(handle)
	event, _ := windows.WaitForSingleObject(handle, 0)
	return event != windows.WAIT_OBJECT_0
}

func ownProgram() (string, error) { return os.Executable() }

func peakRSS(*os.ProcessState) int64 { return 0 }

func allocatedBytes(string) int64 { return 0 }
