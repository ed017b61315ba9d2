// Package gang runs the work of a pause on several GC threads, and balances it between them.
package gang

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Gang is a set of workers that persist between collections. Whoever calls Run is worker 0.
type Gang struct {
	rt      *vm.Runtime
	figures []figures
	wake    []chan struct{}

	task   func(worker int)
	inside atomic.Int64 // helpers in the task, plus open while more may enter
}

const open = 1 << 32

type figures struct {
	results.Worker
	entered, left time.Duration
	_             [64]byte
}

// Size returns how many GC threads the settings ask for.
func Size(v settings.Values) int { return policy.GCThreads(v, runtime.GOMAXPROCS(0)) }

// New starts a gang, which lasts as long as the runtime. A gang of one has no goroutine of its own.
func New(rt *vm.Runtime, size int) *Gang {
	g := &Gang{rt: rt, figures: make([]figures, size)}
	var helpers sync.WaitGroup
	for worker := 1; worker < size; worker++ {
		wake := make(chan struct{}, 1)
		g.wake = append(g.wake, wake)
		helpers.Go(func() {
			for range wake {
				g.help(worker)
			}
		})
	}
	rt.OnClose(func() {
		for _, wake := range g.wake {
			close(wake)
		}
		helpers.Wait()
	})
	return g
}

// Size returns the number of workers.
func (g *Gang) Size() int { return len(g.figures) }

// Run calls task on worker 0, and on each other worker that wakes before worker 0 has finished, so
// that a short pause does not wait for a sleeping thread. The task must therefore share out its
// work as it goes, not by worker number.
func (g *Gang) Run(task func(worker int)) {
	if g.Size() == 1 {
		task(0)
		return
	}
	g.task = task
	start := host.Now()
	g.inside.Store(open)
	for _, wake := range g.wake {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	g.work(0)
	g.inside.Add(-open)
	for spins := 0; g.inside.Load() != 0; spins++ {
		relax(spins)
	}
	elapsed := host.Now() - start
	for i := range g.figures {
		f := &g.figures[i]
		f.IdleNs += int64(elapsed - (f.left - f.entered))
		f.entered = f.left
	}
	g.rt.Unwind()
}

func (g *Gang) help(worker int) {
	for {
		inside := g.inside.Load()
		if inside&open == 0 {
			return
		}
		if g.inside.CompareAndSwap(inside, inside+1) {
			break
		}
	}
	g.work(worker)
	g.inside.Add(-1)
}

func (g *Gang) work(worker int) {
	f := &g.figures[worker]
	f.entered = host.Now()
	g.rt.Guard(func() {
		g.rt.Jitter()
		g.task(worker)
	})
	f.left = host.Now()
}

// Each calls task for 0 up to n, which workers claim in order.
func (g *Gang) Each(n int, task func(worker, i int)) {
	var next atomic.Int64
	g.Run(func(worker int) {
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			task(worker, i)
		}
	})
}

// Await holds a worker until another has made ready true. It unwinds if the run is aborted.
func (g *Gang) Await(worker int, ready func() bool) {
	if ready() {
		return
	}
	start := host.Now()
	for spins := 0; !ready(); spins++ {
		g.rt.Unwind()
		relax(spins)
	}
	g.figures[worker].IdleNs += int64(host.Now() - start)
}

// relax lets other goroutines run now and then, since workers may outnumber cores. Less often it
// lets other threads run, since the system may have put the worker that is awaited on this very core.
func relax(spins int) {
	if spins%256 == 255 {
		runtime.Gosched()
	}
	if spins%4096 == 4095 {
		host.Yield()
	}
}

// Copied adds to a worker's count of the bytes that it moved.
func (g *Gang) Copied(worker int, bytes int64) { g.figures[worker].CopiedBytes += bytes }

// Figures returns what each worker has done.
func (g *Gang) Figures() []results.Worker {
	workers := make([]results.Worker, g.Size())
	for i := range workers {
		workers[i] = g.figures[i].Worker
	}
	return workers
}

// ResetFigures starts them again.
func (g *Gang) ResetFigures() { clear(g.figures) }
