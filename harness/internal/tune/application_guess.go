package tune

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// guesses returns what cheaper evidence suggests, the best first. It only decides what is run first.
func (a *Application) guesses() []*point {
	return slices.DeleteFunc([]*point{a.guessFromCapture(), a.guessFromLog()}, func(p *point) bool { return p == nil })
}

func (a *Application) guessFromLog() *point {
	ctx, cancel := context.WithTimeout(a.clock.ctx, a.Budget/10)
	defer cancel()
	flags, ok := guess(ctx, a.Request, a.log, a.flags)
	if !ok || flags.Collector != a.flags.Collector {
		return nil
	}
	has := func(name string) bool {
		_, given := flags.Value(name)
		return given
	}
	extra := slices.DeleteFunc(slices.Clone(flags.Unmodelled), func(word string) bool {
		return slices.Contains(a.flags.Words, word)
	})
	for _, word := range a.flags.Unmodelled {
		name, isXX := strings.CutPrefix(word, "-XX:")
		name, _, _ = strings.Cut(strings.TrimLeft(name, "+-"), "=")
		if isXX && !has(name) {
			extra = append(extra, name)
		}
	}
	// A log's settings have the sizes that came of the flags for the machine's memory, and not those flags.
	v := settings.Values(flags.Settings).With(nil)
	for name, value := range a.flags.Settings {
		if info, _ := settings.Find(name); !info.Given(v) && has(info.XX) {
			v[name] = value
		}
	}
	return a.permitted(a.lanes[0], v, extra...)
}

// captureTimes returns how long it would take to capture the program, and then to search its replays. Both
// follow the bytes allocated, however long the program takes over them.
func (a *Application) captureTimes() (recording, searching time.Duration) {
	const (
		recordGiB, replayGiB = 45 * time.Second, 1500 * time.Millisecond // on two cores
		startTrial           = 100 * time.Millisecond
		trials               = 40
	)
	start := a.points[0]
	gib := float64(start.trial.AllocatedBytes) / units.GiB
	return a.duration(start) + time.Duration(gib*float64(recordGiB)),
		trials * (startTrial + time.Duration(gib*float64(replayGiB)))
}

// capturePays reports whether a whole search of a capture costs no more than a few runs. A capture needs a
// heap of its own, which a limit on memory may not allow.
func (a *Application) capturePays() bool {
	const mostRuns = 6
	start := a.points[0]
	recording, searching := a.captureTimes()
	return a.Record != nil && a.Limits.MemoryBytes == 0 && !a.goal.is(contention) &&
		!hotspot.MovesConcurrently(start.collector) && start.trial.GC.Pauses >= fewestCollections &&
		recording+searching <= min(mostRuns*a.duration(start), a.clock.left()/4)
}

// guessFromCapture returns the winner of a search by counts, or nil. A failure only costs its time.
func (a *Application) guessFromCapture() *point {
	if !a.capturePays() {
		return nil
	}
	began := time.Now()
	a.clock.observer.Note(tuning.Capturing)
	result, err := a.searchCapture()
	a.clock.spent += time.Since(began)
	if err != nil {
		a.clock.observer.Note(tuning.NoCapture(err))
		return nil
	}
	if !result.Changed {
		return nil
	}
	return a.permitted(a.lanes[0], result.Settings)
}

func (a *Application) searchCapture() (*Result, error) {
	dir, err := os.MkdirTemp(a.launcher.Dir, "capture")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	recording, searching := a.captureTimes()
	ctx, cancel := context.WithTimeout(a.clock.ctx, 2*recording)
	defer cancel()
	path := filepath.Join(dir, "program.capture")
	if err := a.Record(ctx, a.launcher, a.Program, path); err != nil {
		return nil, err
	}
	request := a.Request
	request.Budget, request.JDK = searching, a.jvm.Release
	source, err := NewTrials(request, results.Config{Engine: results.EngineHeaplab, Collector: a.flags.Collector,
		Workload: path, Threads: 1, Seed: 1, Settings: a.flags.Settings}, nil, harness.Options{})
	if err != nil {
		return nil, err
	}
	store, err := runner.Open(dir, harness.Options{})
	if err != nil {
		return nil, err
	}
	defer store.Close()
	return source.Run(a.clock.ctx, Folder{Dir: dir, Store: store}, a.clock.observer)
}
