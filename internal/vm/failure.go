package vm

import (
	"fmt"
	"path"
	"runtime/debug"
	"strings"

	"github.com/heaplab/heaplab/results"
)

// Failure is why a run cannot go on. A thread unwinds by panicking with it.
type Failure struct {
	Status results.Status
	Cause  string
}

func (f *Failure) Error() string { return f.Cause }

func outOfMemory(format string, args ...any) *Failure {
	return &Failure{results.OutOfMemory, fmt.Sprintf(format, args...)}
}

// AsFailure converts what recover returned. Call it from the deferred function, so that a crash
// can say where it happened.
func AsFailure(recovered any) *Failure {
	switch cause := recovered.(type) {
	case nil:
		return nil
	case *Failure:
		return cause
	default:
		return &Failure{results.Crash, fmt.Sprintf("%v (in %s)", cause, panicSite())}
	}
}

// panicSite names the innermost few functions of the panic that is being recovered.
func panicSite() string {
	var site []string
	panicked := false
	for _, frame := range callers() {
		if strings.HasPrefix(frame.Function, "runtime.") {
			panicked = panicked || frame.Function == "runtime.gopanic"
		} else if panicked && len(site) < 5 {
			site = append(site, fmt.Sprintf("%s:%d", path.Base(frame.Function), frame.Line))
		}
	}
	return strings.Join(site, " < ")
}

// Abort ends the run: every mutator unwinds at its next poll. The first failure is kept.
func (rt *Runtime) Abort(f *Failure) {
	if rt.failure.CompareAndSwap(nil, f) {
		rt.safepoints.Interrupt()
		close(rt.done)
	}
}

// Failure returns what ended the run, or nil.
func (rt *Runtime) Failure() *Failure { return rt.failure.Load() }

// Done is closed when the run is aborted.
func (rt *Runtime) Done() <-chan struct{} { return rt.done }

// Unwind panics if the run has been aborted. The heap may then be in any state.
func (rt *Runtime) Unwind() {
	if f := rt.failure.Load(); f != nil {
		panic(f)
	}
}

// Guard runs f on the calling goroutine, and turns a panic or a wild address into an aborted run.
func (rt *Runtime) Guard(f func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	returned := false
	defer func() {
		if recovered := recover(); recovered != nil {
			rt.Abort(rt.Explain(recovered))
		} else if !returned {
			rt.Abort(Misuse("a thread ended by runtime.Goexit, without its result"))
		}
	}()
	f()
	returned = true
}

// Explain is AsFailure, and also names a fault on a Ref that is null or no object.
func (rt *Runtime) Explain(recovered any) *Failure {
	if failure := rt.explainFault(recovered); failure != nil {
		return failure
	}
	return AsFailure(recovered)
}
