package mutator_test

import (
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/collectors/epsilon"
	"github.com/heaplab/heaplab/collectors/serial"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

func TestObjectSizesAreHotSpots(t *testing.T) {
	for headers, want := range map[string][]int64{
		"":                                {16, 24, 32, 16, 24, 24, 24, 32},
		"compressed-class-pointers=false": {16, 24, 32, 24, 32, 32, 32, 40},
		"compact-headers=true":            {8, 16, 24, 16, 16, 16, 24, 32},
	} {
		vmtest.Run(t, epsilon.Info, "heap=2m "+headers, func(m *mutator.Mutator) {
			var got []int64
			for _, layout := range []mutator.Layout{{}, {Refs: 2}, {Refs: 2, Longs: 1}} {
				got = append(got, m.SizeOf(m.New(m.Define(layout))))
			}
			got = append(got, m.SizeOf(m.NewBytes(0)), m.SizeOf(m.NewBytes(1)), m.SizeOf(m.NewInts(1)))
			got = append(got, m.SizeOf(m.NewRefs(2)), m.SizeOf(m.NewLongs(2)))
			if !slices.Equal(got, want) {
				t.Errorf("with %q, sizes are %v, not %v", headers, got, want)
			}
		})
	}
}

func TestFieldsDoNotOverlap(t *testing.T) {
	vmtest.Run(t, epsilon.Info, "heap=2m", func(m *mutator.Mutator) {
		class := m.Define(mutator.Layout{Refs: 2, Ints: 2, Longs: 2})
		r := m.New(class)
		for i := range 2 {
			m.Store(r, i, r)
			m.SetInt(r, m.IntField(class, i), int32(-1-i))
			m.SetLong(r, m.LongField(class, i), int64(-3-i))
		}
		for i := range 2 {
			if m.Load(r, i) != r || m.Int(r, m.IntField(class, i)) != int32(-1-i) || m.Long(r, m.LongField(class, i)) != int64(-3-i) {
				t.Errorf("a field numbered %d was overwritten", i)
			}
		}
	})
}

func TestRunningOutEndsTheTrialWithAStatus(t *testing.T) {
	var recurse func(m *mutator.Mutator)
	recurse = func(m *mutator.Mutator) {
		m.Enter(0)
		recurse(m)
	}
	for cause, c := range map[string]struct {
		status results.Status
		body   func(*mutator.Mutator)
	}{
		"stack of 4 KiB":  {results.StackOverflow, recurse},
		"cannot allocate": {results.OutOfMemory, func(m *mutator.Mutator) { m.NewLongs(1<<31 - 1) }},
	} {
		spin := func(m *mutator.Mutator) {
			for {
				m.Poll()
			}
		}
		wait := func(m *mutator.Mutator) { m.Block(func() { <-m.Done() }) }
		trial := vmtest.Try(vmtest.New(t, serial.Info, "heap=8m stack=4k", vm.Chaos{}), c.body, spin, wait)
		if trial.Status != c.status || !strings.Contains(trial.Error, cause) {
			t.Errorf("want %s with %q, got %s: %s", c.status, cause, trial.Status, trial.Error)
		}
	}
}

func TestFastPathsAllocateNothingOnGosHeap(t *testing.T) {
	check := func(t *testing.T, info collectors.Info) {
		vmtest.Run(t, info, "heap=64m pre-touch=false", func(m *mutator.Mutator) {
			class := m.Define(mutator.Layout{Refs: 2})
			if n := testing.AllocsPerRun(20, func() {
				for i := range 500 {
					f := m.Enter(2)
					f[0] = m.NewRefs(4)
					f[1] = m.New(class)
					m.Store(f[1], 0, f[0])
					m.StoreAt(f[0], i&3, f[1])
					m.Poll()
					m.Leave(f)
				}
			}); n != 0 {
				t.Errorf("%s: %v Go allocations", info.Name, n)
			}
		})
	}
	// Go counts over the whole process, so each runtime and its threads must end before the next.
	for _, info := range collectors.All() {
		t.Run(info.Name, func(t *testing.T) { check(t, info) })
	}
}

// The compiled workloads may call into this package only on slow paths, and call none of its closures.
func TestFastPathsInline(t *testing.T) {
	if runtime.GOARCH != "amd64" || testing.Short() {
		t.Skip("inlining costs are tuned for amd64")
	}
	out, err := exec.Command("go", "build", "-gcflags=-S", "../workloads").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %.1000s", err, out)
	}
	if !strings.Contains(string(out), "mutator.(*Mutator).storeSlow") {
		t.Fatal("the listing has no slow paths")
	}
	const fast = `(New|NewBytes|NewRefs|newArray|Long|SetLong|field|Len|Bytes|Poll|Enter|Leave|Load|LoadAt|load|Store|StoreAt|store)`
	calls := regexp.MustCompile(`CALL\s+\S*\(\*Mutator\)\.` + fast + `(\.func\d+)?\(SB\)`)
	for line := range strings.Lines(string(out)) {
		if calls.MatchString(line) && !strings.Contains(line, "deferwrap") {
			t.Errorf("not inlined: %s", line)
		}
	}
}
