package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

const (
	maxHeapFactor = 1000
	// ownMinimum, as a heap, is the smallest in which each configuration finishes.
	ownMinimum = "min"
	// captureHeap is the default for a program of unknown size. Every collector has room in it.
	captureHeap = "3x"
	// heapStep is what every heap is a multiple of.
	heapStep = 2 * units.MiB
	// A search for a heap that is large enough starts here and goes up to the largest there is.
	firstHeap   = 64 * units.MiB
	largestHeap = 32 * units.GiB
	// A probe that takes this many times as long as in a roomy heap is thrashing, and has failed.
	thrashFactor  = 50
	leastPatience = 2 * time.Second
)

// heapFactor reads a heap such as "2.5x".
func heapFactor(text string) (factor float64, ok bool) {
	number, ok := strings.CutSuffix(strings.ReplaceAll(strings.ToLower(text), "×", "x"), "x")
	if ok {
		factor, _ = strconv.ParseFloat(strings.TrimSpace(number), 64)
	}
	return factor, ok
}

// heapSearch finds the minimum heap of a workload with its parameters and threads: the smallest in
// which any of the suite's collectors finishes.
type heapSearch struct {
	candidates []results.Config // one for each collector
	own        bool             // it is for one configuration alone
	done       bool
	bytes      int64 // 0 if none finishes in any heap
	failure    results.Trial
}

// work returns a configuration without what a minimum heap or an allocated volume is shared across.
func work(cfg results.Config) results.Config {
	return results.Config{Engine: results.EngineHeaplab, Collector: engine.DefaultCollector,
		Workload: cfg.Workload, Params: cfg.Params, Threads: cfg.Threads, Seed: cfg.Seed}
}

// groupSearches gives the entries that share a minimum heap one search.
func (p *Plan) groupSearches() {
	searches := map[string]*heapSearch{}
	for _, e := range p.entries {
		if !e.tightest && (e.factor == 0 || e.minHeap != 0) {
			continue
		}
		key := runner.Digest(work(e.config))
		if e.tightest {
			key = e.key
		}
		if searches[key] == nil {
			searches[key] = &heapSearch{own: e.tightest}
		}
		e.search = searches[key]
		listed := slices.ContainsFunc(e.search.candidates, func(c results.Config) bool {
			return c.Engine == e.config.Engine && c.Collector == e.config.Collector
		})
		if !listed && !engine.FactsOf(e.config.Engine).SoftHeap {
			e.search.candidates = append(e.search.candidates, e.config)
		}
	}
	for _, e := range p.entries {
		switch {
		case e.search != nil:
			if len(e.search.candidates) == 0 {
				e.search.candidates = []results.Config{work(e.config)}
			}
			var rivals []string
			for _, c := range e.search.candidates {
				rivals = append(rivals, string(c.Engine)+" "+c.Collector)
			}
			slices.Sort(rivals)
			e.key = runner.Digest(e.key, rivals)
		case e.factor != 0:
			e.key = runner.Digest(e.key, e.minHeap)
		}
	}
}

// sizer finds heaps by running probes. It keeps them, so a resumed suite gets the same heaps.
type sizer struct {
	probes     *runner.Runner
	options    harness.Options
	note, show func(string)
}

// prepare gives an entry the heap that the suite left open.
func (z *sizer) prepare(ctx context.Context, e *entry) (err error) {
	switch {
	case e.ready:
		return nil
	case e.sized:
		err = z.fitAllocation(ctx, e)
	case e.factor != 0 || e.tightest:
		err = z.multiply(ctx, e)
	}
	e.ready = err == nil
	return err
}

func (z *sizer) multiply(ctx context.Context, e *entry) error {
	if s := e.search; s != nil {
		if !s.done {
			if err := z.findMinimum(ctx, s); err != nil {
				return err
			}
		}
		e.minHeap = s.bytes
		if s.bytes == 0 {
			e.giveUp(s.failure.Status, "no minimum heap was found, because no collector finished: "+s.failure.Error)
			return nil
		}
	}
	z.setHeap(e, int64(math.Round(max(e.factor, 1)*float64(e.minHeap)/heapStep))*heapStep)
	return nil
}

func (z *sizer) findMinimum(ctx context.Context, s *heapSearch) error {
	patience := runner.Timeout(z.options)
	for _, cfg := range s.candidates {
		// Most collectors cost one probe: that they fail just below the best so far.
		fits := s.bytes - heapStep
		if s.bytes == 0 {
			roomy, heap, err := z.grow(ctx, cfg)
			if err != nil {
				return err
			}
			s.failure = roomy
			if roomy.Status != results.OK {
				continue
			}
			fits = heap
			patience = min(patience, leastPatience+thrashFactor*time.Duration(roomy.WallNs))
		} else if t, err := z.probe(ctx, cfg, fits, patience); err != nil {
			return err
		} else if t.Status != results.OK {
			continue
		}
		for fails := int64(0); fits-fails > heapStep; {
			middle := policy.Down((fails+fits)/2, heapStep)
			t, err := z.probe(ctx, cfg, middle, patience)
			if err != nil {
				return err
			}
			if t.Status == results.OK {
				fits = middle
			} else {
				fails = middle
			}
		}
		s.bytes = fits
	}
	s.done = true
	if s.bytes > 0 {
		subject := describeWork(s.candidates[0])
		if s.own {
			subject = describe(s.candidates[0])
		}
		z.note(fmt.Sprintf("The minimum heap of %s is %s.", subject, units.Size(s.bytes)))
	}
	return nil
}

// grow tries larger and larger heaps until a configuration no longer runs out of memory.
func (z *sizer) grow(ctx context.Context, cfg results.Config) (t results.Trial, heap int64, err error) {
	for heap = firstHeap; ; heap *= 2 {
		t, err = z.probe(ctx, cfg, heap, 0)
		if err != nil || t.Status != results.OutOfMemory || 2*heap >= largestHeap || spare(2*heap) != nil {
			return t, heap, err
		}
	}
}

// probe tries a heap. One that is refused counts as too small.
func (z *sizer) probe(ctx context.Context, cfg results.Config, heap int64, limit time.Duration) (results.Trial, error) {
	z.show(fmt.Sprintf("trying %s: %s", units.Size(heap), describe(cfg)))
	cfg = withSetting(withSetting(cfg, settings.Heap, heap), settings.PreTouch, false)
	cfg.Warmup, cfg.Steady = 0, false
	plan := results.Plan{Suite: "probes", Variant: runner.Timeout(z.options).String()}
	t, err := z.probes.Run(ctx, runner.Job{Config: cfg, Plan: plan, Timeout: limit})
	if _, refused := errors.AsType[runner.Refusal](err); refused {
		return runner.Failed(cfg, results.OutOfMemory, err.Error()), nil
	}
	return t, err
}

// fitAllocation gives a collector that never collects room for all that the workload allocates.
func (z *sizer) fitAllocation(ctx context.Context, e *entry) error {
	values := settings.Values(e.config.Settings)
	measured := work(e.config)
	for _, header := range []settings.Setting[bool]{settings.CompressedClassPointers, settings.CompactHeaders} {
		if header.Given(values) {
			measured = withSetting(measured, header, header.In(values))
		}
	}
	t, _, err := z.grow(ctx, measured)
	if err != nil {
		return err
	}
	if t.Status != results.OK {
		e.giveUp(t.Status, fmt.Sprintf("the heap that %s needs is unknown, because the workload failed under %s: %s",
			e.config.Collector, measured.Collector, t.Error))
		return nil
	}
	// The rest is for TLABs, which waste their ends, and for a JVM's own objects.
	const margin, slack = 1.125, 8 * units.MiB
	perThread := float64(settings.TLABSize.In(values)) + 64*units.KiB
	need := float64(t.AllocatedBytes)*margin + float64(e.config.Threads)*perThread + slack
	if engine.FactsOf(e.config.Engine).JVM {
		need *= float64(e.config.Warmup + 1) // heaplab gives a warm-up's memory back, and a JVM cannot
	}
	need /= 1 - min(0.5, float64(e.config.Threads)*settings.TLABPercent.In(values)/100)
	heap := policy.Up(int64(min(need, units.TiB)), heapStep)
	e.warning = e.config.Collector + " never collects, so the suite gave it the heap that it needs"
	z.setHeap(e, heap)
	if e.failure != nil {
		e.failure.Error = e.config.Collector + " never collects, so it needs room for all that is allocated: " +
			e.failure.Error
	}
	return nil
}

func (z *sizer) setHeap(e *entry, heap int64) {
	e.config = withSetting(e.config, settings.Heap, heap)
	_, refusal := harness.Check(e.config, z.options)
	if err := cmp.Or(spare(heap), refusal); err != nil {
		e.giveUp(results.OutOfMemory, err.Error())
	}
}

// spare refuses a heap of the suite's own choosing that would leave the machine little for the rest.
func spare(heap int64) error {
	if memory := host.TotalMemory(); memory > 0 && heap > memory/2 {
		return fmt.Errorf("a heap of %s is more than half of this machine's memory, the most that a suite takes unasked",
			units.Size(heap))
	}
	return nil
}

func (e *entry) giveUp(status results.Status, cause string) {
	t := runner.Failed(e.config, status, cause)
	e.failure = &t
}

func withSetting[T any](cfg results.Config, setting settings.Setting[T], value T) results.Config {
	cfg.Settings = settings.Values(cfg.Settings).With(settings.Values{setting.Name: setting.Format(value)})
	return cfg
}
