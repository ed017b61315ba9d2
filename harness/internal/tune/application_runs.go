package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/launch"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// subject is what the first run shows of the JVM that does the work.
type subject struct {
	jvm   launch.JVM
	place launch.Place
	log   *hotspot.Log
	// flags are its own, with the collector and the heap's sizes that it chose where they name none.
	flags hotspot.FlagSet
	// inherit is set if changes cannot go on its command line.
	inherit bool
	// digest stands for the program in stored runs. It changes with the program's classes, and is salted,
	// since the command may hold a password.
	digest string
}

// identify runs the program as it is, and returns the start. Even a resumed tuning does, to see whether the
// program is still the same.
func (a *Application) identify() (*point, error) {
	outcome, err := a.launch(a.clock.ctx, a.Program, launch.Options{Log: true, Timeout: a.Timeout})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("the budget of %v ran out in the first run: raise --budget, or end a server's run "+
			"with --run-for", a.Budget)
	case err != nil:
		return nil, err
	case outcome.Failure != nil:
		return nil, fmt.Errorf("the program does not work as it is: %w\nIts output is not kept, since it may hold "+
			"secrets: run the command by itself to see it", outcome.Failure)
	}
	if err := a.describe(outcome); err != nil {
		return nil, err
	}
	start := newPoint(a.flags.Collector, a.flags.Settings, a.flags.Words)
	job := a.job(start)
	job.Measure = func(context.Context) (results.Trial, error) { return a.record(start, job.Config, outcome) }
	if !a.runJob(start, job) || !start.usable {
		return nil, cmp.Or(a.clock.err, fmt.Errorf("the program's run cannot be measured: %s", start.trial.Error))
	}
	return start, nil
}

func (a *Application) describe(outcome launch.Outcome) (err error) {
	jvm := outcome.Worker()
	a.jvm, a.place, a.inherit = jvm, outcome.PlaceOf(jvm), !jvm.Direct || !a.Editable()
	if jvm.Log == "" {
		return errors.New("the command replaces _JAVA_OPTIONS, through which its JVM gets the flags to try: make it " +
			`keep them, as in _JAVA_OPTIONS="-Xmx1g $_JAVA_OPTIONS", or give the java command itself`)
	}
	if a.log, err = hotspot.ReadLog([]string{jvm.Log}, nil, hotspot.LogOptions{}); err != nil {
		return err
	}
	if a.flags, err = hotspot.FlagsOf(hotspot.PublicFlags(jvm.Options), jvm.Release); err != nil {
		return err
	}
	a.flags.Collector = cmp.Or(jvm.Collector(), a.log.Collector)
	for _, size := range []settings.Setting[int64]{settings.Heap, settings.InitialHeap} {
		a.flags.Settings[size.Name] = size.Format(jvm.Number(size.XX))
	}
	if n := len(outcome.JVMs); n > 1 {
		i := slices.IndexFunc(outcome.JVMs, func(j launch.JVM) bool { return j.PID == jvm.PID })
		a.notes = append(a.notes, tuning.SeveralJVMs(i+1, n))
	}
	a.digest = runner.Digest(a.clock.folder.Series, a.Program, a.Timeout, jvm.Home, a.flags.Words,
		lastChanged(slices.Concat(filepath.SplitList(jvm.ClassPath), a.Args, a.Load)))
	return nil
}

// lastChanged returns when any program among some paths last changed: a script, a source or a jar that is
// named, or a class in a folder.
func lastChanged(paths []string) (last time.Time) {
	const mostFiles = 100_000
	files := 0
	for _, root := range paths {
		filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if files++; err != nil || files > mostFiles {
				return fs.SkipAll
			}
			info, err := os.Stat(path)
			if err != nil || info.IsDir() {
				return nil
			}
			isCode := slices.Contains([]string{".class", ".jar", ".java"}, filepath.Ext(path))
			if (isCode || path == root && info.Mode()&0o111 != 0) && info.ModTime().After(last) {
				last = info.ModTime()
			}
			return nil
		})
	}
	return last
}

// Given returns the options that the user gave the working JVM on the command line, private ones too.
func (a *Application) Given() (given hotspot.FlagSet) {
	if a.jvm.Direct {
		options := hotspot.JoinFlags(hotspot.Command(a.Args).Options())
		given, _ = hotspot.ReadFlags(options, a.jvm.Release) // which the JVM has accepted
	}
	return given
}

// deliver returns how a run makes some edits, or false if it cannot: a flag that is not on the command line
// can be overridden, but not taken away.
func (a *Application) deliver(edits []hotspot.Edit) (o launch.Options, ok bool) {
	o = launch.Options{Log: true, Inherit: a.inherit}
	for _, e := range edits {
		for _, word := range e.Remove {
			name, isSwitch := strings.CutPrefix(word, "-XX:+")
			switch {
			case !a.inherit && slices.Contains(a.Args, word):
				o.Drop = append(o.Drop, word)
			case e.Setting == "collector" && isSwitch:
				o.Add = append(o.Add, "-XX:-"+name)
			case len(e.Add) == 0:
				return o, false
			}
		}
		o.Add = append(o.Add, e.Add...)
	}
	return o, true
}

// job returns a run of a point.
func (a *Application) job(p *point) runner.Job {
	cfg := results.Config{Engine: results.EngineHotSpot, Collector: p.collector, Workload: "application", Threads: 1,
		Params: map[string]string{"command": a.digest}, JVMFlags: p.words}
	return runner.Job{Config: cfg, Measure: func(ctx context.Context) (results.Trial, error) {
		options, _ := a.deliver(p.edits)
		options.Timeout = a.Timeout
		if slow := 3*a.duration(a.points[0]) + 2*time.Second; p != a.points[0] { // one that is this much slower cannot win
			options.Timeout = min(slow, cmp.Or(a.Timeout, slow))
		}
		outcome, err := a.launch(ctx, a.Program, options)
		if err != nil {
			return results.Trial{}, err
		}
		return a.record(p, cfg, outcome)
	}}
}

// record turns a run into a trial, and keeps its log. A failure of the program is in the trial.
func (a *Application) record(p *point, cfg results.Config, outcome launch.Outcome) (results.Trial, error) {
	options, _ := a.deliver(p.edits)
	jvm, found := outcome.Peer(a.place)
	var arrival error
	if found {
		arrival = jvm.Require(options.Add)
		// No edit may move the maximum heap by the way, as dropping -XX:MaxRAM would.
		if missing := jvm.Missing([]string{"-Xmx" + units.ExactSize(p.heapBytes)}); arrival == nil && len(missing) > 0 {
			arrival = fmt.Errorf("the maximum heap became %s", units.Size(jvm.Number(settings.Heap.XX)))
		}
	}
	_, blocked := errors.AsType[launch.Blocked](arrival)
	switch failure := outcome.Failure; {
	case blocked:
		return results.Trial{}, arrival // and is not stored, since the user will mend the command
	case errors.Is(failure, launch.ErrOutOfMemory):
		return runner.Failed(cfg, results.OutOfMemory, failure.Error()), nil
	case errors.Is(failure, launch.ErrHung):
		return runner.Failed(cfg, results.Timeout, failure.Error()), nil
	case failure != nil || arrival != nil:
		return runner.Failed(cfg, results.Crash, cmp.Or(failure, arrival).Error()), nil
	case !found || jvm.Log == "":
		return runner.Failed(cfg, results.Crash, "the JVM that did the work in the first run left no log"), nil
	}
	log, err := hotspot.ReadLog([]string{jvm.Log}, nil, hotspot.LogOptions{})
	if err != nil {
		return results.Trial{}, err
	}
	t := log.Trial
	t.Schema, t.Config, t.Timeline, t.WallNs = results.Schema, cfg, results.Timeline{}, int64(outcome.Took)
	t.Machine = harness.Machine()
	t.Machine.JDK = log.JDK
	t.GC.StallNs = new(log.Cost.StalledNs)
	t.Heap = cmp.Or(t.Heap, &results.Heap{})
	t.Heap.MaxBytes = new(jvm.Number(settings.Heap.XX))
	if jvm.PeakRSS > 0 {
		t.CPUNs, t.PeakRSSBytes = new(int64(jvm.CPU)), new(jvm.PeakRSS)
	}
	if len(p.runs) > 0 {
		return t, nil
	}
	return t, a.keepLog(jvm.Log, filepath.Join(a.clock.folder.Dir, p.logName()))
}

func (a *Application) keepLog(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return a.clock.folder.Files.Stream(to, func(w io.Writer) error { return hotspot.CopyLog(w, file) })
}

// run runs a point once more in the search. It returns false if the budget or an error ended that.
func (a *Application) run(p *point) bool {
	if a.blocked != nil || !a.affords() || !a.runJob(p, a.job(p)) {
		return false
	}
	if len(p.extra) == 0 {
		p.lane.known[keyOf(p.settings)] = &p.candidate
	}
	a.estimate()
	return true
}

// runJob gives a point the trial of a job.
func (a *Application) runJob(p *point, job runner.Job) bool {
	stored := a.clock.stored
	trial, ok := a.clock.run(job, "search", len(p.runs)+1)
	if _, blocked := errors.AsType[launch.Blocked](a.clock.err); blocked {
		a.blocked, a.clock.err = a.clock.err, nil
	}
	if !ok {
		return false
	}
	if len(p.runs) == 0 {
		p.trial = trial
		p.readLog(filepath.Join(a.clock.folder.Dir, p.logName()))
		a.points = append(a.points, p)
	}
	p.add(trial)
	if p.usable = trial.Status == results.OK; !p.usable {
		p.trial = trial
	}
	a.tried = append(a.tried, p.describe(trial, figuresOf(trial)))
	if stored == a.clock.stored {
		a.clock.observer.Note(a.tried[len(a.tried)-1].Progress(a.clock.trials))
	}
	return true
}
