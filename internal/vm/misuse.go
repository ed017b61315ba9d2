package vm

import (
	"bytes"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/safepoint"
)

// Inspector is a collector whose job is to check the workload. It has no barrier of its own: on its
// threads every load, store and poll takes the slow path.
type Inspector interface {
	// Inspect is called by a thread at each of its safepoints, and may collect.
	Inspect(t *Thread)
}

// leaveFastPaths gives a thread an armed poll, a load barrier that nothing passes, and an SATB buffer
// without room.
func (t *Thread) leaveFastPaths() {
	t.Checked, t.Armed, t.Moving, t.Path = true, alwaysArmed(), alwaysMoving(), PathSATB
}

var alwaysArmed = sync.OnceValue(func() *atomic.Uint32 {
	armed := new(atomic.Uint32)
	armed.Store(1)
	return armed
})

var alwaysMoving = sync.OnceValue(func() *byte { return &bytes.Repeat([]byte{1}, 1<<(32-MovingShift))[0] })

func (t *Thread) inspect() {
	if t.Checked {
		t.Runtime.inspector.Inspect(t)
	}
}

// Misuse returns the failure for a mistake in the use of package mutator, with the line that made it.
func Misuse(format string, args ...any) *Failure {
	cause := fmt.Sprintf(format, args...)
	for _, frame := range callers() {
		if !isRuntime(frame) {
			cause += fmt.Sprintf(" (at %s:%d)", path.Base(frame.File), frame.Line)
			break
		}
	}
	return &Failure{results.Crash, cause}
}

// Unwinding reports whether the caller was deferred, and is run by a panic or by runtime.Goexit.
func Unwinding() bool {
	return slices.ContainsFunc(callers(), func(frame runtime.Frame) bool {
		return frame.Function == "runtime.gopanic" || frame.Function == "runtime.Goexit"
	})
}

// callers returns the innermost frames of the goroutine's stack.
func callers() (all []runtime.Frame) {
	var pcs [32]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		all = append(all, frame)
	}
	return all
}

var module = strings.TrimSuffix(reflect.TypeFor[Thread]().PkgPath(), "internal/vm")

// isRuntime reports whether a frame is Go's or ours, and so not a workload's. An inlined closure is
// named after the function that it ends up in, so its file has to tell.
func isRuntime(frame runtime.Frame) bool {
	_, file, _, _ := runtime.Caller(0)
	root := strings.TrimSuffix(path.Dir(file), "internal/vm")
	ours := strings.HasPrefix(frame.File, root+"mutator/") || strings.HasPrefix(frame.File, root+"internal/")
	return strings.HasPrefix(frame.Function, "runtime.") || ours && !strings.HasSuffix(frame.File, "_test.go")
}

// IsObject reports whether r is in the heap, and has an object's header.
func (rt *Runtime) IsObject(r heap.Ref) bool { return rt.Span.Has(r) && rt.Heap.Class(r).Valid() }

// NoObject returns the failure for the use of a reference that is null, or fails IsObject.
func (rt *Runtime) NoObject(r heap.Ref) *Failure {
	switch {
	case r == 0:
		return Misuse("a null Ref is used")
	case rt.inspector != nil:
		return Misuse("a stale Ref is used: across a safepoint, keep it in a Frame or a Handle and read it again")
	}
	return Misuse("there is no object at %#x: the Ref is stale, or %s lost the object; --verify tells which", r, rt.info.Name)
}

// explainFault returns the failure for a fault in package mutator, or nil for any other panic.
func (rt *Runtime) explainFault(recovered any) *Failure {
	fault, ok := recovered.(interface{ Addr() uintptr })
	if !ok || fault.Addr()-uintptr(rt.Heap.Base) >= heap.MaxEnd {
		return nil
	}
	frames := callers()
	inMutator := slices.IndexFunc(frames, func(f runtime.Frame) bool { return path.Base(path.Dir(f.File)) == "mutator" })
	inCollector := slices.IndexFunc(frames, func(f runtime.Frame) bool { return strings.HasPrefix(f.Function, module+"collectors") })
	if inMutator < 0 || 0 <= inCollector && inCollector < inMutator {
		return nil
	}
	if offset := heap.Slot(fault.Addr() - uintptr(rt.Heap.Base)); offset >= nullBytes {
		return rt.NoObject(offset.Cell())
	}
	return rt.NoObject(0)
}

// nullBytes is more than any instance, so a fault below it is taken for the use of null.
const nullBytes = 4096

// mustBeRunning guards the slow paths that would corrupt the count of running threads.
func (t *Thread) mustBeRunning() {
	if t.self.State() != safepoint.Running {
		panic(Misuse("a Mutator is used inside its own Block or Native, by another goroutine, or after its thread has ended"))
	}
}
