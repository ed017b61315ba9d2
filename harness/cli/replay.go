package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/replay"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// filmAll runs each configuration in turn, writes their replay to a file, and returns the trials.
func (e *env) filmAll(path string, configs []results.Config, opts harness.Options) ([]results.Trial, error) {
	var films []*replay.Film
	var trials []results.Trial
	for _, cfg := range configs {
		if info, _ := collectors.Find(cfg.Collector); info.Traits.NeverCollects && len(trials) > 0 {
			cfg = withRoomFor(cfg, trials[0].AllocatedBytes)
		}
		film, err := replay.Record(e.ctx, cfg, opts)
		if err != nil {
			return nil, err
		}
		films = append(films, film)
		trials = append(trials, film.Trial)
	}
	return trials, e.files(output.Replay).Stream(path, func(w io.Writer) error { return replay.Write(w, films) })
}

// withRoomFor gives a collector that never collects a heap for all that the work allocates, if the
// machine can spare that.
func withRoomFor(cfg results.Config, allocated int64) results.Config {
	heap := policy.Up(allocated+allocated/4+8*units.MiB, 2*units.MiB)
	if heap > settings.Heap.In(cfg.Settings) && heap < host.TotalMemory()/2 {
		cfg.Settings = settings.Values(cfg.Settings).With(settings.Values{settings.Heap.Name: settings.Heap.Format(heap)})
	}
	return cfg
}

// filmed returns the collectors that --collector lists. With all, those that never collect come last.
func (c *runCommand) filmed() (names []string) {
	if !strings.EqualFold(c.Collector, "all") {
		return strings.Split(c.Collector, ",")
	}
	var last []string
	for _, info := range collectors.All() {
		if info.Traits.NeverCollects {
			last = append(last, info.Name)
		} else {
			names = append(names, info.Name)
		}
	}
	return append(names, last...)
}

// replay is the command with --replay, under which it takes several collectors.
func (c *runCommand) replay(e *env) error {
	if c.GCLog != "" || c.Trace != "" || c.Out != "" {
		return badInput(errors.New("--replay slows a trial, so its times are kept nowhere else: " +
			"leave out --gc-log, --trace and --out, or make them in a run of their own"))
	}
	if c.ByClass {
		return badInput(errors.New("--replay and --by-class each watch the heap: give one"))
	}
	var configs []results.Config
	var opts harness.Options
	for _, name := range c.filmed() {
		flags := c.trialFlags
		flags.Collector = strings.TrimSpace(name)
		cfg, given, err := flags.trial(e)
		if err != nil {
			return err
		}
		if err := replay.Check(cfg); err != nil {
			return badInput(err)
		}
		configs = append(configs, cfg)
		opts = given
	}
	if err := e.files(output.Replay).Check(c.Replay); err != nil {
		return badInput(err)
	}
	trials, err := e.filmAll(c.Replay, configs, opts)
	if err != nil {
		return err
	}
	var object any = trials[0]
	if len(trials) > 1 {
		object = map[string]any{"trials": trials}
	}
	failures := []error{e.respond(response{page: replayPage(c.Replay, trials), object: object})}
	for _, trial := range trials {
		if trial.Status != results.OK {
			failures = append(failures, fmt.Errorf("%s: %s", trial.Collector, trial.Error))
		}
	}
	return errors.Join(failures...)
}

func replayPage(path string, trials []results.Trial) page.Page {
	table := page.Table{Columns: []string{"collector", "status", "allocated", "pauses", "full", "checksum"}}
	for _, trial := range trials {
		row := []page.Cell{page.Word(trial.Collector), page.Word(strings.ReplaceAll(string(trial.Status), "_", " "))}
		if gc := trial.GC; gc != nil {
			row = append(row, page.Bytes.Cell(float64(trial.AllocatedBytes)))
			row = append(row, page.Count.Cell(float64(gc.Pauses)), page.Count.Cell(float64(gc.Full)))
			row = append(row, page.Word(trial.Checksum))
		}
		table.Rows = append(table.Rows, row)
	}
	return page.Page{Sections: []page.Section{{Blocks: []page.Block{
		page.Code{Title: "Open this in a browser:", Text: path},
		table,
	}}}}
}
