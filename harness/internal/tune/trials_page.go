package tune

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

func (t *Trials) page(r *Result, winner *candidate) page.Page {
	sections := append([]page.Section{r.advice()}, r.freshTrials()...)
	sections = append(sections, page.Section{Title: "Settings", Blocks: []page.Block{
		r.ownFlags(), page.Code{Title: "As a suite file", Text: suiteFile(t.config, r.Settings)},
	}})
	if t.start.usable {
		sections = append(sections,
			page.Section{Title: "The heap's size", Blocks: []page.Block{heapChart(t.usable())}},
			page.Section{Title: "Survivors", Blocks: []page.Block{t.survivorChart(), t.ageChart(winner, r.bestName())}},
			page.Section{Title: "TLABs", Blocks: []page.Block{t.buffers.chart(), t.wasteChart(winner)}})
		sections = append(sections, t.sections(winner, t.prices.describe())...)
	}
	return page.Page{
		Title: fmt.Sprintf("Tuning %s on %s for %s", r.Collector, r.Workload, r.Goal),
		Subtitle: fmt.Sprintf("%d trials in %v, from %s", r.Trials, t.clock.spent.Round(100*time.Millisecond),
			hotspot.JoinFlags(t.space.start.Flags())),
		Sections: sections,
	}
}

// bufferMap is TLAB size against threads, with all else as at the start. Size 0 is HotSpot's own sizing.
type bufferMap map[[2]int64]figures

// mapBuffers runs short trials, since TLAB counts settle within a few collections.
func (t *Trials) mapBuffers() {
	const collections = 4
	if t.start.trial.TLAB == nil {
		return
	}
	t.buffers = bufferMap{}
	share, expected := min(1, collections/max(1, t.start.figures[youngGCs])), t.typical()
	for _, threads := range slices.Compact(slices.Sorted(slices.Values([]int64{1, 2, 8, int64(t.config.Threads)}))) {
		for _, size := range []int64{16 * units.KiB, 64 * units.KiB, 256 * units.KiB, units.MiB, 0} {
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

const tripRate = "trips to the shared pointer for each GiB"

func tripsPerGiB(f figures) float64 { return math.Round(f[trips] / max(1, f[allocated]) * units.GiB) }

func bufferName(size int64) string {
	if size == 0 {
		return "resized"
	}
	return units.ExactSize(size)
}

func (m bufferMap) chart() page.Chart {
	rate := page.HeatMap{Title: tripRate, XLabel: "threads", YLabel: settings.TLABSize.Name}
	wasted := rate
	wasted.Title, wasted.Unit = waste.Label, waste.unit()
	return page.Chart{Name: "tlab-sizes", Title: "TLAB size and threads",
		HowToRead: "Short trials with the starting generations. A trip is a refill, or an object allocated outside " +
			"its TLAB. \"resized\" is HotSpot's own sizing. A blank cell failed or was not tried.",
		Panels: []page.Panel{
			heatMap(rate, m, bufferName, tripsPerGiB),
			heatMap(wasted, m, bufferName, func(f figures) float64 { return f[waste] }),
		}}
}

func (t *Trials) wasteChart(winner *candidate) page.Chart {
	pointOf := func(f figures) page.Point { return page.Point{X: tripsPerGiB(f), Y: f[waste]} }
	panel := page.XY{X: page.Axis{Label: tripRate, Log: true},
		Y: page.Axis{Label: waste.Label, Unit: page.Share, Log: true}}
	for _, threads := range axisOf(t.buffers, 1) {
		series := page.Series{Name: fmt.Sprint("threads: ", threads)}
		for _, size := range axisOf(t.buffers, 0) {
			if f, ok := t.buffers[[2]int64{size, threads}]; ok && size != 0 {
				point := pointOf(f)
				if threads == int64(t.config.Threads) {
					point.Label = bufferName(size)
				}
				series.Points = append(series.Points, point)
			}
		}
		panel.Series = append(panel.Series, series)
	}
	panel.Series = append(panel.Series, t.landmarks(winner, pointOf)...)
	return page.Chart{Name: "tlab-waste", Title: "Waste against refills", Panels: []page.Panel{panel},
		HowToRead: "Each line runs through the fixed TLAB sizes. Small TLABs waste their ends, and large ones what a " +
			"collection finds unused. Down and left is better."}
}

func (t *Trials) ageChart(winner *candidate, bestName string) page.Chart {
	sides := slices.Compact([]*candidate{t.start, winner})
	sums := make([][policy.MaxAge + 1]float64, len(sides)) // what was promoted, then each age
	oldest := 0
	for i, c := range sides {
		young := slices.DeleteFunc(slices.Clone(c.trial.Collections), func(gc results.Collection) bool {
			return !isYoung(gc)
		})
		// A long timeline is cut short.
		perGiB := c.figures[youngGCs] / float64(len(young)) / c.figures[allocated] * units.GiB
		for _, gc := range young {
			for age, bytes := range append([]int64{gc.Tenuring.PromotedBytes}, gc.Tenuring.AgeBytes...) {
				sums[i][age] += float64(bytes) * perGiB
				oldest = max(oldest, age)
			}
		}
	}
	bars := page.Bars{Axis: page.Axis{Label: "bytes for each GiB allocated", Unit: page.Bytes}}
	for age := range oldest {
		bars.Categories = append(bars.Categories, fmt.Sprint("age ", age+1))
	}
	bars.Categories = append(bars.Categories, "promoted")
	for i, sum := range sums {
		series := page.BarSeries{Name: []string{"Start", bestName}[i]}
		for _, bytes := range slices.Concat(sum[1:oldest+1], sum[:1]) {
			series.Bars = append(series.Bars, page.Bar{Value: bytes})
		}
		bars.Series = append(bars.Series, series)
	}
	return page.Chart{Name: "ages", Title: "Ages before and after", Panels: []page.Panel{bars},
		HowToRead: "What young collections copy to the survivor space, by age, and what they promote. " +
			"Bars that stop shrinking are objects that are copied for nothing."}
}

func (p prices) describe() string {
	source := "measured"
	if _, seen := p.pauseNs[results.Full]; !seen {
		source = "assumed, since no trial had one"
	}
	ns := page.Nanoseconds.Format
	return fmt.Sprintf("Each candidate had one trial, and its times are its counts at prices fitted to all of them: "+
		"%s for a young collection, plus %s for each KiB kept young and %s for each KiB promoted. "+
		"Promotion is charged its share of old collections, with at most %s alive and %s for a full one (%s).",
		ns(p.fixedNs), ns(p.survivedNs*1024), ns(p.promotedNs*1024), page.Bytes.Format(p.live), ns(p.fullNs()), source)
}

// suiteFile writes a suite that runs the tuned trial.
func suiteFile(cfg results.Config, v settings.Values) string {
	var text strings.Builder
	line := func(key, value string) {
		if value == "true" || value == "false" || strings.Trim(value, "0123456789") == "" && value != "" {
			fmt.Fprintf(&text, "%s = %s\n", key, value)
		} else {
			quoted, _ := toml.Marshal(map[string]string{key: value})
			text.Write(quoted)
		}
	}
	line("collector", cfg.Collector)
	for _, info := range settings.All() {
		if info.Given(v) {
			line(info.Name, v[info.Name])
		}
	}
	line("workload", cfg.Workload)
	line("threads", fmt.Sprint(cfg.Threads))
	if cfg.Seed != 1 {
		line("seed", fmt.Sprint(cfg.Seed))
	}
	if cfg.Warmup != 0 {
		line("warmup", fmt.Sprint(cfg.Warmup))
	}
	text.WriteString("[params]\n")
	for _, name := range slices.Sorted(maps.Keys(cfg.Params)) {
		line(name, cfg.Params[name])
	}
	return text.String()
}
