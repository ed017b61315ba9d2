package host

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32        = windows.NewLazySystemDLL("kernel32.dll")
	threadTimes     = kernel32.NewProc("GetThreadTimes")
	switchToThread  = kernel32.NewProc("SwitchToThread")
	installedMemory = kernel32.NewProc("GetPhysicallyInstalledSystemMemory")
)

func mapPages(size int64) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), nil
}

func unmapPages(b []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&b[0])), 0, windows.MEM_RELEASE)
}

// releasePages commits the pages again at once, which costs nothing until they are touched.
func releasePages(b []byte) {
	address, size := uintptr(unsafe.Pointer(&b[0])), uintptr(len(b))
	_ = windows.VirtualFree(address, size, windows.MEM_DECOMMIT)
	_, _ = windows.VirtualAlloc(address, size, windows.MEM_COMMIT, windows.PAGE_READWRITE)
}

func protect(b []byte) {
	var old uint32
	_ = windows.VirtualProtect(uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), windows.PAGE_NOACCESS, &old)
}

func adviseHuge([]byte) {}

// ProcessCPU returns the user and system time of all threads so far.
func ProcessCPU() time.Duration {
	var created, exited, system, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &system, &user)
	return elapsed(system) + elapsed(user)
}

// ThreadCPU returns the CPU time of the calling thread, to which the goroutine must be locked.
func ThreadCPU() time.Duration {
	var created, exited, system, user windows.Filetime
	_, _, _ = threadTimes.Call(uintptr(windows.CurrentThread()), uintptr(unsafe.Pointer(&created)),
		uintptr(unsafe.Pointer(&exited)), uintptr(unsafe.Pointer(&system)), uintptr(unsafe.Pointer(&user)))
	return elapsed(system) + elapsed(user)
}

func elapsed(t windows.Filetime) time.Duration {
	return (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)) * 100
}

// TotalMemory returns the bytes of memory that the machine has, or 0 if it does not say.
func TotalMemory() int64 {
	var kib int64
	_, _, _ = installedMemory.Call(uintptr(unsafe.Pointer(&kib)))
	return kib << 10
}

// CPUModel returns the processor's name, or "".
func CPUModel() string { return os.Getenv("PROCESSOR_IDENTIFIER") }

// Yield offers the calling thread's core to any other thread that is waiting for it.
func Yield() { _, _, _ = switchToThread.Call() }
