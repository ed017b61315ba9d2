package suite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

const (
	// checkingCollector is the simplest one that moves objects.
	checkingCollector = "semispace"
	// A workload in which the checks find nothing for this long goes on to be timed.
	shortCheck = 5 * time.Second
	// A checked trial that has to finish gets this long, and so many times a timed one's time.
	leastReference, referenceFactor = 10 * time.Second, 50
)

// checked returns an entry's work with the checks on, and room for a copy of its heap.
func checked(e *entry) results.Config {
	cfg := work(e.config)
	cfg.Collector = checkingCollector
	heap := settings.Heap.In(e.config.Settings)
	if !e.sized && 2*heap < largestHeap && spare(2*heap) == nil {
		cfg = withSetting(cfg, settings.Heap, 2*heap)
	}
	return withSetting(withSetting(cfg, settings.Verify, true), settings.PreTouch, false)
}

func (p *Plan) isUsers(workload string) bool {
	return slices.ContainsFunc(p.Options.Workloads, func(w workloads.Workload) bool { return w.Name == workload })
}

// checkWorkloads runs a short checked trial of each of the user's workloads among the entries, with
// its most threads. The trials of one that misuses the heap are skipped.
func (p *Plan) checkWorkloads(ctx context.Context, entries []*entry, show func(string)) error {
	slices.SortStableFunc(entries, func(a, b *entry) int { return b.config.Threads - a.config.Threads })
	opts := p.Options
	opts.Timeout = min(shortCheck, runner.Timeout(opts))
	checks := map[string]*results.Trial{}
	for _, e := range entries {
		name := e.config.Workload
		if !p.isUsers(name) {
			continue
		}
		if checks[name] == nil {
			show("checking " + name)
			t, err := runner.Execute(ctx, checked(e), opts)
			if err != nil {
				return err
			}
			checks[name] = &t
		}
		if t := checks[name]; t.WorkloadAtFault() {
			e.giveUp(t.Status, t.Error)
			e.ready, e.skipped = true, true
		}
	}
	return nil
}

// evidence is what the trials of one piece of work gave, whatever their collectors and settings.
type evidence struct {
	roomiest  *entry
	checksums map[string]bool
	crashed   bool
	longest   time.Duration
}

// settleDoubts stores a checked trial of any work whose checksums differ, or in which a user's
// workload crashed. A majority of collectors can be wrong together, if the fault is the workload's.
func (p *Plan) settleDoubts(ctx context.Context, f Folder, observer runner.Observer) (differ bool, err error) {
	var all []*evidence
	byWork, byEntry := map[string]*evidence{}, map[*entry]*evidence{}
	room := func(e *entry) int64 { return settings.Heap.In(checked(e).Settings) }
	for _, e := range p.entries {
		key := runner.Digest(work(e.config))
		if byWork[key] == nil {
			byWork[key] = &evidence{roomiest: e, checksums: map[string]bool{}}
			all = append(all, byWork[key])
		}
		byEntry[e] = byWork[key]
		if room(e) > room(byEntry[e].roomiest) {
			byEntry[e].roomiest = e
		}
	}
	for e, plan := range p.trials() {
		t, _ := f.Stored(plan.ID)
		seen := byEntry[e]
		if t.Checksum != "" {
			seen.checksums[t.Checksum] = true
		}
		seen.crashed = seen.crashed || t.Status == results.Crash && !t.WorkloadAtFault()
		seen.longest = max(seen.longest, time.Duration(t.WallNs))
	}
	for _, seen := range all {
		cfg := checked(seen.roomiest)
		differ = differ || len(seen.checksums) > 1
		if len(seen.checksums) < 2 && !(seen.crashed && p.isUsers(cfg.Workload)) {
			continue
		}
		observer.Note(fmt.Sprintf("Running %s with the checks on, to find what is at fault.", describeWork(cfg)))
		plan := results.Plan{Suite: p.Name, Reference: true}
		plan.ID = runner.Digest("reference", runner.ConfigKey(work(cfg), p.Options))
		job := runner.Job{Config: cfg, Plan: plan, Timeout: leastReference + referenceFactor*seen.longest}
		_, failure := f.Runner.Run(ctx, job)
		err = cmp.Or(err, failure)
	}
	return differ, err
}
