package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// lines returns the first panel of a plot.
func lines(t *testing.T, trials []results.Trial, name string) page.XY {
	t.Helper()
	for _, chart := range charts(t, trials, Options{}) {
		if chart.Name == name {
			return chart.Panels[0].(page.XY)
		}
	}
	t.Fatalf("no plot %s", name)
	return page.XY{}
}

func named(panel page.XY, name string) []page.Series {
	return slices.DeleteFunc(slices.Clone(panel.Series), func(s page.Series) bool { return s.Name != name })
}

func xs(s page.Series) string {
	return fmt.Sprint(mapped(s.Points, func(p page.Point) float64 { return p.X }))
}

func TestScalingHasAnIdeal(t *testing.T) {
	panel := lines(t, rounds(1, 1, ragged(eleven...)...), "scaling")
	if ideal := named(panel, "ideal")[0].Points; ideal[1].Y != 2 || panel.Rules[0].At != 2 || panel.Series[0].Points[0].Y != 1 {
		t.Errorf("ideal %v, rules %v", ideal, panel.Rules)
	}
}

func TestHeapsAreDrawnWhereRoundingPutThem(t *testing.T) {
	var trials []results.Trial
	for i, mib := range []int64{4, 6, 8} {
		trial := rounds(1, 1, config("serial", "cache", 1, "heap", fmt.Sprint(mib, "m")))[0]
		trial.Plan.HeapFactor, trial.Heap.TotalBytes = []float64{1, 1.42, 1.89}[i], mib<<20
		trials = append(trials, trial)
	}
	if got := xs(lines(t, trials, "overhead-against-heap").Series[0]); got != "[1 1.5 2]" {
		t.Errorf("the factors are %s", got)
	}
}

func TestWorkOutsidePausesLowersUtilisation(t *testing.T) {
	trials := rounds(1, 1, config("serial", "cache", 1), config("refcount", "cache", 1))
	trials[1].WallNs = 4 * trials[0].WallNs
	panel := lines(t, trials, "mmu")
	end := func(name string) float64 { return slices.MaxFunc(named(panel, name)[0].Points, byY).Y }
	if end("serial") < 0.9 || end("refcount") > 0.26 {
		t.Errorf("serial ends at %v, and the collector that takes four times as long at %v", end("serial"),
			end("refcount"))
	}
}

func byY(a, b page.Point) int { return int(1e6 * (a.Y - b.Y)) }

func TestAFewBytesHaveNoSurvival(t *testing.T) {
	trials := rounds(1, 1, config("serial", "cache", 1))
	for _, c := range trials[0].Collections {
		if c.Tenuring != nil {
			c.Tenuring.AgeBytes[2], c.Tenuring.AgeBytes[3] = 300, 300
		}
	}
	if got := xs(lines(t, trials, "survival").Series[0]); got != "[1 2]" {
		t.Errorf("ages %s are drawn", got)
	}
}

func TestTheTimelineShowsGrowthConcurrentWorkAndGaps(t *testing.T) {
	trials := rounds(1, 1, config("g1", "cache", 1))
	trials[0].Concurrent = []results.Phase{{StartNs: 10, DurationNs: 5}}
	trials[0].Collections[5].AfterGap = true
	trials[0].Collections[1].After.CommittedBytes = 77
	panel := lines(t, trials, "timeline")
	if panel.Bands[0].Spans[0] != [2]float64{10, 15} || len(named(panel, "heap in use")) != 2 ||
		named(panel, "committed")[0].Points[0].Y != 77 {
		t.Errorf("bands %v, series %v", panel.Bands, panel.Series)
	}
}

func TestStallsStandBesidePauses(t *testing.T) {
	trials := rounds(1, 6, config("serial", "cache", 1), config("g1", "cache", 1))
	for i := 1; i < len(trials); i += 2 {
		trials[i].GC.StallNs = new(int64(7e6))
	}
	var showing []string
	for _, chart := range charts(t, trials, Options{}) {
		if strings.Contains(fmt.Sprint(chart.Panels), "stall") {
			showing = append(showing, chart.Name)
		}
	}
	wantAll(t, strings.Join(showing, " "), "overview throughput-against-pause pause-percentiles stalls timeline")
	wantAll(t, tableOf(t, trials), "max pause time stalled", "7 ms")
	comparison, _ := Compare(trials, trials, CompareOptions{Metrics: []string{"pause"}})
	wantAll(t, textOf(t, comparison), "leaves out time stalled, which went from 7 ms to 7 ms for g1")
}

func TestTheChosenMetricLeads(t *testing.T) {
	trials := rounds(1, 6, config("serial", "cache", 1), config("g1", "cache", 1))
	for i := range trials {
		trials[i].GC.TracedBytes = new(int64(1<<28) >> (i % 2))
	}
	opts := Options{Metric: "mark-cons"}
	wantAll(t, printed(t, func(w io.Writer) error { return Print(w, "text", trials, opts) }),
		"1. g1 has the lowest mark/cons on cache: 0.25, against 0.50 for serial (2.0×).", "Ranking by mark/cons", "1 g1 0.25")
	if first := charts(t, trials, opts)[0].Panels[0].(page.XY); !strings.HasPrefix(first.Y.Label, "mark/cons") {
		t.Errorf("the first plot shows %s", first.Y.Label)
	}
	if CheckMetric("threshold") == nil || CheckMetric("walls") == nil || CheckMetric("") != nil {
		t.Error("a metric that cannot rank is accepted, or none is refused")
	}
}
