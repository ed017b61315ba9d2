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
)

// Collector is the name that trials of this engine carry.
const Collector = "go"

// The runtime remembers 256 cycles, so they are read often enough to miss none.
const pollInterval = 20 * time.Millisecond

// The collector's settings belong to the process.
var oneAtATime sync.Mutex

// Run runs a trial whose parameters are all given as whole numbers. It leaves the percentiles of
// the pauses to its caller, and fails only if ctx is done.
func Run(ctx context.Context, cfg results.Config) (results.Trial, error) {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	debug.FreeOSMemory()
	r := run{cfg: cfg, heap: settings.Heap.In(cfg.Settings), params: map[string]int64{}, resting: read(liveBytes)}
	for name, text := range cfg.Params {
		r.params[name], _ = strconv.ParseInt(text, 10, 64)
	}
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
	resting int64 // live before the work began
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
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu := host.ProcessCPU()
	cycles := cycleLog{start: time.Now(), seen: int64(before.NumGC)}
	for t := range r.cfg.Threads {
		threads.Go(func() {
			w := &worker{random: uint64(r.cfg.Seed) + uint64(t), stop: &stop}
			checksum.Add(w.run(r.cfg.Workload, r.params))
		})
	}
	finished := make(chan time.Duration)
	go func() {
		threads.Wait()
		finished <- time.Since(cycles.start)
	}()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	trial := results.Trial{Status: results.OK}
	var wall time.Duration
	for running := true; running; {
		select {
		case wall = <-finished:
			running = false
		case <-ticker.C:
		}
		cycles.update()
		// Go's limit is soft: past it the heap just grows.
		if read(liveBytes)-r.resting > r.heap {
			trial = r.outOfMemory()
		}
		stop.Store(trial.Status != results.OK || ctx.Err() != nil)
	}
	trial.WallNs, trial.CPUNs = int64(wall), new(int64(host.ProcessCPU()-cpu))
	runtime.ReadMemStats(&after)
	if trial.Status == results.OK {
		trial.Checksum = strconv.FormatUint(uint64(checksum.Load()), 10)
	}
	trial.AllocatedBytes = int64(after.TotalAlloc - before.TotalAlloc)
	trial.Heap = &results.Heap{TotalBytes: r.heap, EndUsedBytes: new(max(0, int64(after.HeapAlloc)-r.resting))}
	trial.GC = &results.GC{Old: new(int64(after.NumGC - before.NumGC)), Pauses: int64(len(cycles.pauses)),
		PauseTotalNs: int64(after.PauseTotalNs - before.PauseTotalNs)}
	trial.Pauses, trial.Truncated = cycles.pauses, trial.GC.Pauses < *trial.GC.Old
	return trial
}

// cycleLog gathers the pauses of the cycles that end after start.
type cycleLog struct {
	start  time.Time
	seen   int64
	stats  debug.GCStats
	pauses []results.Pause
}

func (c *cycleLog) update() {
	debug.ReadGCStats(&c.stats)
	for i := min(int(c.stats.NumGC-c.seen), len(c.stats.Pause)) - 1; i >= 0; i-- { // newest first
		length := c.stats.Pause[i]
		c.pauses = append(c.pauses, results.Pause{Kind: results.Old,
			StartNs: int64(max(0, c.stats.PauseEnd[i].Sub(c.start)-length)), DurationNs: int64(length)})
	}
	c.seen = c.stats.NumGC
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
