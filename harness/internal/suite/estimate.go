package suite

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

const (
	estimateBudget = 2 * time.Second
	// A pilot that takes longer than this is tried again with a fraction of the work.
	pilotTimeout = 250 * time.Millisecond
	pilotShrink  = 16
	// Touching a larger heap would use up a pilot's time.
	largestTouched = 256 * units.MiB
	// A search for a minimum heap takes about this many probes, and one more a collector.
	bisectionProbes = 7
)

// Estimate returns roughly how long the plan takes here, from a few seconds of pilot trials that it
// does not store. With no pilot finished, it returns 0.
func (p *Plan) Estimate(ctx context.Context) (estimate time.Duration, pilots int) {
	deadline := time.Now().Add(estimateBudget)
	var total float64
	tried := 0
	for e := range p.trials() {
		tried++
		if tried > len(p.entries) || ctx.Err() != nil || time.Now().After(deadline) {
			break
		}
		if nanos, ok := p.pilot(ctx, e); ok {
			total += nanos
			pilots++
		}
	}
	if pilots == 0 {
		return 0, 0
	}
	trials, counted := p.Trials(), map[*heapSearch]bool{nil: true}
	for _, e := range p.entries {
		if !counted[e.search] {
			counted[e.search] = true
			trials += bisectionProbes + len(e.search.candidates)
		}
	}
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(total/float64(pilots)*float64(trials), float64(century))), pilots
}

// pilot returns the nanoseconds that one trial of an entry takes, process and all.
func (p *Plan) pilot(ctx context.Context, e *entry) (nanos float64, ok bool) {
	cfg, opts := e.config, p.Options
	opts.Timeout = pilotTimeout
	if e.sized {
		cfg = work(cfg)
	}
	if engine.FactsOf(cfg.Engine).JVM {
		opts.Timeout = estimateBudget // a JVM is slow to start
	}
	if settings.Heap.In(cfg.Settings) > largestTouched {
		cfg = withSetting(cfg, settings.PreTouch, false)
	}
	cfg.Warmup, cfg.Steady, cfg.Params = 0, false, maps.Clone(cfg.Params)
	ops, _ := strconv.ParseInt(cfg.Params["ops"], 10, 64)
	for part := ops; ; {
		start := time.Now()
		t, err := runner.Execute(ctx, cfg, opts)
		switch {
		case err != nil:
			return 0, false
		case t.Status != results.Timeout:
			runs := float64(e.config.Warmup+1) * float64(max(ops, 1)) / float64(max(part, 1))
			nanos = float64(time.Since(start)) + float64(t.WallNs)*(runs-1)
			return min(nanos, float64(runner.Timeout(p.Options))), true
		case part <= 1:
			return 0, false
		}
		part = max(1, part/pilotShrink)
		cfg.Params["ops"] = strconv.FormatInt(part, 10)
	}
}
