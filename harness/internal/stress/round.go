package stress

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/verify"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// round is what the threads of a running plan share.
type round struct {
	plan
	hurry    atomic.Bool  // time is up: skip to the final checks
	progress atomic.Int64 // for the watchdog

	classes []class
	// shared belongs to the thread that has locked the object in guard, which sets entered.
	shared  *graph
	guard   mutator.Handle
	entered atomic.Bool
	board   mutator.Handle

	exhaustion
}

// fail ends the round.
func fail(format string, args ...any) {
	panic(&vm.Failure{Status: results.Crash, Cause: fmt.Sprintf(format, args...)})
}

// run runs the round, and cuts it short when ctx ends.
func (p plan) run(ctx context.Context) Result {
	r := &round{plan: p}
	defer context.AfterFunc(ctx, func() { r.hurry.Store(true) })()
	options := vm.Options{Settings: p.settings, Chaos: p.chaos()}
	result := Result{Rounds: 1}
	for _, share := range p.loneArrays {
		if result.Bug = p.checkLoneArray(share); result.Bug != nil {
			return result
		}
	}
	if settings.Verify.In(p.settings) {
		options.Verifier, result.Verified = verify.New, 1
	}
	rt, err := vm.New(p.info, options)
	if err != nil {
		result.Bug = p.bug(err.Error())
		return result
	}
	ended := make(chan results.Trial, 1)
	go func() {
		var trial results.Trial
		rt.StartRun(false)
		mutator.Run(rt, 0, r.main)
		rt.Guard(func() { rt.Report(&trial) })
		rt.Close()
		ended <- trial
	}()
	trial, stacks := r.watch(rt, ended)
	if failure := rt.Failure(); failure != nil {
		result.Bug = p.bug(failure.Cause)
		result.Bug.Stacks = stacks
	}
	if gc := trial.GC; gc != nil {
		result.Young, result.Mixed, result.Cycles, result.Full = count(gc.Young), count(gc.Mixed), count(gc.Old), gc.Full
		if p.info.Obeys(settings.GroupRefcount) { // its pauses are recorded as old ones, but are no cycles
			result.Counting, result.Cycles = result.Cycles, 0
		}
		result.AllocatedBytes, result.Reached = trial.AllocatedBytes, gc.Failures
	}
	if r.full.Load() {
		result.Exhaustions = 1
	}
	return result
}

func count(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}

func (p plan) bug(cause string) *Bug {
	return &Bug{Cause: cause, Threads: p.threads, Settings: p.settings.Flags()}
}

// watch waits for the round. If it stops making progress, watch aborts it, leaves its goroutines
// behind and returns their stacks.
func (r *round) watch(rt *vm.Runtime, ended <-chan results.Trial) (_ results.Trial, stacks string) {
	// Counting looks, not time, means that a suspended process is no deadlock.
	const looks = 30
	for idle, last := 0, int64(0); idle < looks; idle++ {
		select {
		case trial := <-ended:
			return trial, ""
		case <-time.After(r.patience / looks):
		}
		if now := r.progress.Load(); now != last {
			idle, last = 0, now
		}
	}
	var dump bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&dump, 1) // a buffer takes everything
	rt.Abort(&vm.Failure{Status: results.Timeout, Cause: fmt.Sprintf("deadlock: no mutator has made progress for %v", r.patience)})
	return results.Trial{}, dump.String()
}

// chaos uses the global generator, which takes no lock and so hides no race.
func (p plan) chaos() vm.Chaos {
	chaos := vm.Chaos{Poison: true, Fault: p.fault}
	if p.promotionOdds > 0 {
		chaos.FailPromotion = func() bool { return rand.IntN(p.promotionOdds) == 0 }
	}
	if p.delays {
		chaos.Delay = func() {
			switch n := rand.IntN(256); {
			case n == 0:
				time.Sleep(50 * time.Microsecond)
			case n < 32:
				runtime.Gosched()
			case n < 64:
				spin(2000)
			}
		}
	}
	return chaos
}

// spin keeps a core busy for up to so many turns of a short loop.
func spin(turns int) {
	for range rand.IntN(turns) {
		rand.Uint64()
	}
}

// main sets up what is shared, and is then the first of the round's threads.
func (r *round) main(m *mutator.Mutator) {
	r.classes = defineClasses(m)
	r.exhaustion.prepare(r.threads)
	w := r.newWorker(m, r.seed)
	r.guard, r.board = m.Static("guard"), m.Static("board")
	r.guard.Set(m.NewBytes(0))
	r.board.Set(m.NewRefs(boardSlots))
	roots := []root{m.NewGlobal(0), m.Static("large")}
	for i := range 4 {
		roots = append(roots, m.NewGlobal(0), m.Static(fmt.Sprint("root ", i)))
	}
	r.shared = w.newGraph(roots, r.liveBytes/2)
	list := m.NewLocal(0)
	nodes := w.buildList(list)

	// The first graph is made before other threads can fill a heap that leaks.
	w.own = w.newOwnGraph()
	var others []<-chan struct{}
	for range r.threads - 1 {
		seed := w.Uint64()
		others = append(others, m.Go(func(m *mutator.Mutator) {
			other := r.newWorker(m, seed)
			other.own = other.newOwnGraph()
			other.live()
		}))
	}
	w.live()
	for _, ended := range others {
		w.await(ended)
	}
	w.audit(r.shared)
	w.checkList(list, nodes)
}
