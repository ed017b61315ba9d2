// Package vmtest runs small programs on a collector, for tests and benchmarks.
package vmtest

import (
	"strings"
	"sync"
	"testing"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/verify"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// Settings parses "name=value name=value".
func Settings(t testing.TB, text string) settings.Values {
	t.Helper()
	v := settings.Values{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		if err := v.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	return v
}

// New returns a runtime that is closed with the test. With verify=true, it also poisons freed memory.
func New(t testing.TB, info vm.Info, given string, chaos vm.Chaos) *vm.Runtime {
	t.Helper()
	options := vm.Options{Settings: Settings(t, given), Chaos: chaos, FullTimeline: true}
	if settings.Verify.In(options.Settings) {
		options.Verifier, options.Chaos.Poison = verify.New, true
	}
	rt, err := vm.New(info, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rt.Close)
	return rt
}

// Try runs each body on a mutator of its own, and returns the trial however it ended.
func Try(rt *vm.Runtime, bodies ...func(*mutator.Mutator)) (trial results.Trial) {
	var threads sync.WaitGroup
	for i, body := range bodies {
		threads.Go(func() { mutator.Run(rt, i, body) })
	}
	threads.Wait()
	rt.Report(&trial)
	return trial
}

// Run is New and Try for a program that must succeed.
func Run(t testing.TB, info vm.Info, given string, bodies ...func(*mutator.Mutator)) results.Trial {
	t.Helper()
	trial := Try(New(t, info, given, vm.Chaos{}), bodies...)
	if trial.Status != results.OK {
		t.Fatalf("%s: %s", trial.Status, trial.Error)
	}
	return trial
}

// Garbage allocates about so many bytes that die at once.
func Garbage(m *mutator.Mutator, bytes int) {
	for range bytes / 256 {
		m.NewBytes(256 - 16)
	}
}

// Numbered returns an array of about so many bytes that Number recognises.
func Numbered(m *mutator.Mutator, number, bytes int) mutator.Ref {
	r := m.NewLongs(max(1, bytes/8-2))
	m.Longs(r)[0] = int64(number)
	return r
}

// Number returns what Numbered was given.
func Number(m *mutator.Mutator, r mutator.Ref) int { return int(m.Longs(r)[0]) }

// Refill sets every step-th element of a table, from first, to a new Numbered array of its index.
func Refill(m *mutator.Mutator, table mutator.Handle, first, step, bytes int) {
	for i := first; i < m.Len(table.Get()); i += step {
		r := Numbered(m, i, bytes)
		m.StoreAt(table.Get(), i, r)
	}
}

// CheckTable fails the test unless each element is null, or has its index as its number.
func CheckTable(t testing.TB, m *mutator.Mutator, table mutator.Handle) {
	for i := range m.Len(table.Get()) {
		if r := m.LoadAt(table.Get(), i); r != 0 && Number(m, r) != i {
			t.Errorf("element %d holds %d", i, Number(m, r))
			return
		}
	}
}
