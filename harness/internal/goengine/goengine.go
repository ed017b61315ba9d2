// Package goengine runs the reference workloads on Go's own collector.
//
// The heap setting becomes Go's memory limit, with GOGC off, so that Go too collects only when its
// budget runs out. The runtime reports the two stops of a cycle as one sum, which is one pause here.
package goengine

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

// Collector is the name that trials of this engine carry.
const Collector = "go"

// The runtime remembers 256 cycles, so they are read often enough to miss none.
const pollInterval = 20 * time.Millisecond

// Go counts as live all that is allocated during a cycle, which is much if the machine is busy. So the
// live data outgrows the heap only when it is seen to after this many cycles in a row.
const overfullCycles = 3

// The collector's settings belong to the process.
var oneAtATime sync.Mutex

// Run runs a trial whose parameters are all given as whole numbers. It leaves the percentiles of
// the pauses to its caller, and fails only if ctx is done or the workload is unknown.
func Run(ctx context.Context, cfg results.Config) (results.Trial, error) {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	debug.FreeOSMemory()
	r := run{cfg: cfg, heap: settings.Heap.In(cfg.Settings), params: map[string]int64{}, resting: read(liveBytes)}
	for name, text := range cfg.Params {
		r.params[name], _ = strconv.ParseInt(text, 10, 64)
	}
	setUp, err := setUpOps(cfg)
	if err != nil {
		return results.Trial{}, err
	}
	r.setUp = setUp
	if r.leastLive() > float64(r.heap) {
		return r.outOfMemory(), nil
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(read(mappedBytes) - read(releasedBytes) + r.heap))
	for left := cfg.Warmup; ; left-- {
		runtime.GC()
		trial := r.measure(ctx)
		if left == 0 || trial.Status != results.OK || ctx.Err() != nil {
			return trial, ctx.Err()
		}
	}
}

type run struct {
	cfg     results.Config
	params  map[string]int64
	heap    int64
	setUp   int64 // ops of each thread
	resting int64 // live before the work began
}

// setUpOps asks the workload that is being ported how many ops each thread's set-up has.
func setUpOps(cfg results.Config) (int64, error) {
	workload, err := workloads.Find(cfg.Workload)
	if err != nil {
		return 0, err
	}
	program, err := workload.Prepare(workloads.Setup{Threads: 1, Params: cfg.Params})
	return program.SetUpOps, err
}

// leastLive returns a lower bound on the live data. Go would try a table or a tree of any size, and
// the process would die of it.
func (r *run) leastLive() float64 {
	const pointer = 8
	bytes := 2*pointer*math.Exp2(float64(max(r.params["keep"], r.params["depth"]))) + float64(r.params["size"])
	if r.cfg.Workload != "queue" {
		bytes += pointer * float64(r.params["entries"])
	}
	return bytes
}

func (r *run) outOfMemory() results.Trial {
	cause := fmt.Sprintf("the live data outgrows the heap of %s: raise --heap", units.Size(r.heap))
	return results.Trial{Status: results.OutOfMemory, Error: cause}
}

func (r *run) measure(ctx context.Context) results.Trial {
	var stop atomic.Bool
	var checksum atomic.Int64
	var threads sync.WaitGroup
	steady := newGate(r.cfg)
	since := newMark()
	for t := range r.cfg.Threads {
		threads.Go(func() {
			w := &worker{random: uint64(r.cfg.Seed) + uint64(t), stop: &stop,
				setUp: r.setUp, steady: sync.OnceFunc(steady.pass)}
			checksum.Add(w.run(r.cfg.Workload, r.params))
			w.steady() // a thread that stopped early must not hold up the others
		})
	}
	finished := make(chan time.Time)
	go func() {
		threads.Wait()
		finished <- time.Now()
	}()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	trial := results.Trial{Status: results.OK}
	var end time.Time
	overfull := 0
	for end.IsZero() {
		select {
		case end = <-finished:
		case <-steady.full:
			since = newMark()
			close(steady.open)
		case <-ticker.C:
		}
		// Go's limit is soft: past it the heap just grows.
		cycled := since.cycles.update() > 0
		if read(liveBytes)-r.resting <= r.heap {
			overfull = 0
		} else if cycled {
			overfull++
		}
		if overfull >= overfullCycles {
			trial = r.outOfMemory()
		}
		stop.Store(trial.Status != results.OK || ctx.Err() != nil)
	}
	if trial.Status == results.OK {
		trial.Checksum = strconv.FormatUint(uint64(checksum.Load()), 10)
	}
	r.report(&trial, since, end)
	return trial
}

func (r *run) report(trial *results.Trial, since *mark, end time.Time) {
	trial.WallNs = int64(end.Sub(since.cycles.start))
	trial.CPUNs = new(int64(host.ProcessCPU() - since.cpu))
	var now runtime.MemStats
	runtime.ReadMemStats(&now)
	trial.AllocatedBytes = int64(now.TotalAlloc - since.memory.TotalAlloc)
	trial.Heap = &results.Heap{TotalBytes: r.heap, EndUsedBytes: new(max(0, int64(now.HeapAlloc)-r.resting))}
	// A cycle may have ended since the log was read, so the sums are those that came with it.
	log := &since.cycles
	trial.Pauses = log.pauses
	trial.GC = &results.GC{Old: new(log.seen - int64(since.memory.NumGC)), Pauses: int64(len(trial.Pauses)),
		PauseTotalNs: int64(log.stats.PauseTotal) - int64(since.memory.PauseTotalNs)}
	trial.Truncated = trial.GC.Pauses < *trial.GC.Old
}

// mark is what a record is counted from.
type mark struct {
	memory runtime.MemStats
	cpu    time.Duration
	cycles cycleLog
}

func newMark() *mark {
	m := new(mark)
	runtime.ReadMemStats(&m.memory)
	m.cpu = host.ProcessCPU()
	m.cycles = cycleLog{start: time.Now(), seen: int64(m.memory.NumGC)}
	return m
}

// gate holds the threads at the end of their set-up, in a trial that times the steady state.
type gate struct {
	holds      bool
	missing    atomic.Int64
	full, open chan struct{}
}

func newGate(cfg results.Config) *gate {
	g := &gate{holds: cfg.Steady, full: make(chan struct{}), open: make(chan struct{})}
	g.missing.Store(int64(cfg.Threads))
	return g
}

func (g *gate) pass() {
	if !g.holds {
		return
	}
	if g.missing.Add(-1) == 0 {
		g.full <- struct{}{}
	}
	<-g.open
}

// cycleLog gathers the pauses of the cycles that end after start.
type cycleLog struct {
	start  time.Time
	seen   int64
	stats  debug.GCStats
	pauses []results.Pause
}

// update returns how many cycles have ended since it was last called.
func (c *cycleLog) update() (cycles int) {
	debug.ReadGCStats(&c.stats)
	cycles = int(c.stats.NumGC - c.seen)
	for i := min(cycles, len(c.stats.Pause)) - 1; i >= 0; i-- { // newest first
		length := c.stats.Pause[i]
		c.pauses = append(c.pauses, results.Pause{Kind: results.Old,
			StartNs: int64(max(0, c.stats.PauseEnd[i].Sub(c.start)-length)), DurationNs: int64(length)})
	}
	c.seen = c.stats.NumGC
	return cycles
}

const (
	liveBytes     = "/gc/heap/live:bytes"
	mappedBytes   = "/memory/classes/total:bytes"
	releasedBytes = "/memory/classes/heap/released:bytes"
)

// read returns a runtime metric in bytes.
func read(name string) int64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64())
}
