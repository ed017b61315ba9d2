package tune

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

func (t *Trials) page(r *Result, winner *candidate) page.Page {
	w := tuning.Workload{Config: t.config, Goal: r.Goal, Trials: r.Trials, Spent: t.clock.spent,
		Start: hotspot.JoinFlags(t.space.start.Flags()), Settings: r.Settings}
	sections := slices.Concat([]page.Section{r.advice()}, r.freshTrials(), []page.Section{w.SettingsSection(r.ownFlags())})
	if t.start.usable {
		sections = append(sections, t.charts(winner, r.Changed)...)
		sections = append(sections, t.sections(winner, r.Changed, t.prices.shown().String())...)
	}
	return w.Page(sections)
}

func (t *Trials) charts(winner *candidate, advised bool) []page.Section {
	marks := t.marks(winner, advised)
	buffers := tuning.Buffers{Marks: marks, Threads: int64(t.config.Threads), Trials: map[[2]int64]tuning.Candidate{}}
	for at, f := range t.buffers {
		buffers.Trials[at] = (&candidate{figures: f}).shown()
	}
	ages := tuning.Ages{Start: agesOf(t.start), Advised: advised}
	if winner != t.start {
		ages.Best = agesOf(winner)
	}
	return []page.Section{
		tuning.HeapSection(shownAll(t.usable()), marks),
		tuning.SurvivorSection(t.survivorGrid(winner, marks), ages.Chart()),
		buffers.Section(),
	}
}

// bufferMap is TLAB size against threads, with all else as at the start. Size 0 is HotSpot's own sizing.
type bufferMap map[[2]int64]figures

// mapBuffers runs short trials, since TLAB counts settle within a few collections.
func (t *Trials) mapBuffers(winner *candidate) {
	const collections = 4
	if t.start.trial.TLAB == nil {
		return
	}
	t.buffers = bufferMap{}
	share, expected := min(1, collections/max(1, t.start.figures[youngGCs])), t.typical()
	sizes := []int64{16 * units.KiB, 64 * units.KiB, 256 * units.KiB, units.MiB, 0}
	for _, c := range []*candidate{t.start, winner} {
		if size := c.shown().FixedTLABBytes; !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	for _, threads := range slices.Compact(slices.Sorted(slices.Values([]int64{1, 2, 8, int64(t.config.Threads)}))) {
		for _, size := range sizes {
			v := t.space.start.With(settings.Values{settings.TLAB.Name: "true",
				settings.TLABSize.Name: units.ExactSize(size), settings.ResizeTLAB.Name: strconv.FormatBool(size == 0)})
			delete(v, settings.TLABPercent.Name)
			job := t.job(results.EngineHeaplab, v)
			job.Timeout = 2*t.typical() + time.Second
			cfg := &job.Config
			cfg.Threads, cfg.Warmup, cfg.Params = int(threads), 0, maps.Clone(cfg.Params)
			if ops, err := strconv.ParseFloat(cfg.Params["ops"], 64); err == nil {
				cfg.Params["ops"] = fmt.Sprint(max(1, int64(ops*share)*int64(t.config.Threads)/threads))
			}
			if _, err := harness.Check(*cfg, t.options); err != nil || !t.affords(expected) {
				continue
			}
			if trial, _ := t.clock.run(job, "TLAB map", 1); trial.Status == results.OK {
				t.buffers[[2]int64{size, threads}], expected = figuresOf(trial), elapsed(trial)
			}
		}
	}
}

// agesOf returns what a candidate's young collections promote, and then what they copy of each age, for
// each GiB allocated.
func agesOf(c *candidate) (sums []float64) {
	young := slices.DeleteFunc(slices.Clone(c.trial.Collections), func(gc results.Collection) bool { return !isYoung(gc) })
	perGiB := c.figures[youngGCs] / float64(len(young)) / c.figures[allocated] * units.GiB // a long timeline is cut short
	for _, gc := range young {
		for age, bytes := range append([]int64{gc.Tenuring.PromotedBytes}, gc.Tenuring.AgeBytes...) {
			if age == len(sums) {
				sums = append(sums, 0)
			}
			sums[age] += float64(bytes) * perGiB
		}
	}
	return sums
}

func (p prices) shown() tuning.Prices {
	_, seen := p.pauseNs[results.Full]
	return tuning.Prices{FixedNs: p.fixedNs, SurvivedNs: p.survivedNs, PromotedNs: p.promotedNs, FullNs: p.fullNs(),
		LiveBytes: p.live, FullSeen: seen}
}
