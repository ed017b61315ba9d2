package harness

import (
	"math"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// inStep makes threads allocate equally fast, as they did on the idle machine where HotSpot was
// measured. What is promoted depends on that, and a busy machine would not give it.
type inStep struct {
	vm.Collector
	mu    sync.Mutex
	taken []int64 // bytes, by thread
}

const mostLead = 1 << 20

func (s *inStep) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.taken[t.Family()] > slices.Min(s.taken)+mostLead {
		s.mu.Unlock()
		runtime.Gosched()
		t.Poll()
		s.mu.Lock()
	}
	before := s.Usage().UsedBytes
	r := s.Collector.Allocate(t, n)
	s.taken[t.Family()] += s.Usage().UsedBytes - before
	return r
}

func (s *inStep) finish(thread int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken[thread] = math.MaxInt64 - mostLead
}

func runInStep(t *testing.T, cfg results.Config) results.Trial {
	cfg, err := Check(cfg, Options{})
	if err != nil {
		t.Fatal(err)
	}
	info, _ := collectors.Find(cfg.Collector)
	program, _ := engine.Prepare(cfg, engine.Options{})
	rt, err := vm.New(info, vm.Options{Settings: cfg.Settings})
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close()
	step := &inStep{Collector: rt.Collector, taken: make([]int64, cfg.Threads)}
	work := program.Thread
	program.Thread = func(m *mutator.Mutator, thread int) uint64 {
		defer step.finish(thread)
		return work(m, thread)
	}
	rt.StartRun(false)
	rt.Collector = step
	checksum := engine.RunThreads(rt, program, cfg.Threads)
	rt.Collector = step.Collector
	trial := results.Trial{Config: cfg, Checksum: strconv.FormatUint(checksum, 10)}
	rt.Report(&trial)
	if trial.Status != results.OK {
		t.Fatalf("status %q: %s", trial.Status, trial.Error)
	}
	return trial
}
