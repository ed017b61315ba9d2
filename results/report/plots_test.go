package report

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// heapSweep has no 1x. A time in ms is the workload's scale × the collector's ÷ the heap's multiple, and g1
// runs out of memory on queue in the smallest heap.
func heapSweep() (trials []results.Trial) {
	for workload, scale := range map[string]int64{"cache": 1, "queue": 9} {
		for _, multiple := range []int64{2, 4, 6} {
			heap := fmt.Sprint(multiple*(scale+1), "m")
			for _, t := range rounds(1, 6, config("serial", workload, 1, "heap", heap), config("g1", workload, 1, "heap", heap)) {
				t.Plan.HeapFactor, t.WallNs = float64(multiple), scale*120e6/multiple
				if t.Collector == "g1" {
					t.WallNs *= map[string]int64{"cache": 2, "queue": 8}[workload]
				}
				if t.Collector == "g1" && workload == "queue" && multiple == 2 {
					t.Status = results.OutOfMemory
				}
				trials = append(trials, t)
			}
		}
	}
	return trials
}

// drawn writes a figure as "title: series x=y x=failed; ...", a panel to a line.
func drawn(trials []results.Trial, p Plot) string {
	f, err := Draw(trials, p)
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, panel := range f.Panels {
		text.WriteString(panel.Title + ":")
		for _, s := range panel.Series {
			text.WriteString(" " + s.Name)
			for _, gap := range s.Failed {
				fmt.Fprintf(&text, " %v=failed", gap.X)
			}
			for _, at := range s.Points {
				fmt.Fprintf(&text, " %v=%.4g", at.X, at.Y)
			}
			text.WriteString(";")
		}
		text.WriteString("\n")
	}
	return text.String()
}

func TestWhatAPlotDraws(t *testing.T) {
	wall := []string{"wall"}
	for want, p := range map[string]Plot{
		"cache: serial 2=3 4=1.5 6=1; g1 2=6 4=3 6=2;\nqueue: serial 2=3 4=1.5 6=1; g1 2=failed 4=12 6=8;\n" +
			"geometric mean: serial 2=3 4=1.5 6=1; g1 2=failed 4=6 6=4;\n": {Y: wall, Relative: "best", Mean: true},
		"geometric mean: serial 2=1 4=1 6=1; g1 2=failed 4=4 6=4;\n": {Y: wall, Relative: "Serial", Panels: []string{"mean"}},
		"cache heap=8m: serial serial=3e+07; g1 g1=6e+07;\n":         {Y: wall, Where: []string{"heap=4x,workload=cache"}},
		"g1: cache 4=6e+07 6=4e+07; queue 4=2.16e+09 6=1.44e+09;\n": {Y: wall, By: []string{"workload"},
			Where: []string{"collector=G1", "heap-multiple=4,6"}},
		`did you mean "wall"`:                {Y: []string{"wal"}},
		`did you mean "threads"`:             {Y: wall, X: "thread"},
		`did you mean "serial"`:              {Y: wall, Where: []string{"collector=g1,seriall"}},
		`unknown baseline "cms"`:             {Y: wall, Relative: "cms"},
		"no trial has all of":                {Y: wall, Where: []string{"workload=cache", "heap=20m"}},
		"have different units":               {Y: []string{"wall", "pauses"}, By: []string{"metric"}},
		"finished with a figure for latency": {Y: []string{"latency"}},
	} {
		if got := drawn(heapSweep(), p); !strings.Contains(got, want) || strings.HasSuffix(want, "\n") && got != want {
			t.Errorf("%q draws\n%s\nwant\n%s", p.Flags(), got, want)
		}
	}
}

func TestAPlotNeverPoolsConfigurations(t *testing.T) {
	trials := rounds(1, 1, ragged("serial", "g1")...)
	for _, x := range []string{"threads", "tlab", "collector", "workload", "case", "pause"} {
		f, err := Draw(trials, Plot{Y: []string{"wall"}, X: x, Where: []string{"workload=churn"}})
		if err != nil {
			t.Fatal(err)
		}
		for _, panel := range f.Panels {
			for _, s := range panel.Series {
				for i, at := range s.Points {
					measured := slices.ContainsFunc(trials, func(t results.Trial) bool { return float64(t.WallNs) == at.Y })
					if !measured || i > 0 && at.X == s.Points[i-1].X {
						t.Errorf("against %s, %s has %v", x, s.Name, s.Points)
					}
				}
			}
		}
	}
}

func TestAFigureHasItsPrintedSize(t *testing.T) {
	f, _ := Draw(heapSweep(), Plot{Y: []string{"overhead"}, Mean: true})
	svg, err := f.File("a.SVG", 237.6, 400)
	if err != nil || !bytes.Contains(svg, []byte(`width="237.6pt" height="400pt"`)) || bytes.Contains(svg, []byte("…")) {
		t.Fatalf("%v: %.300s", err, svg)
	}
	scale, _ := strconv.ParseFloat(string(regexp.MustCompile(`scale\((0[.\d]+)`).FindSubmatch(svg)[1]), 64)
	smallest := math.Inf(1)
	for _, size := range regexp.MustCompile(`font-size:([.\d]+)px`).FindAllSubmatch(svg, -1) {
		points, _ := strconv.ParseFloat(string(size[1]), 64)
		smallest = min(smallest, points*scale)
	}
	if smallest < 7 || smallest > 8 {
		t.Errorf("the smallest text has %v points", smallest)
	}
	if pdf, err := f.File("a.pdf", 237.6, 0); err != nil || !bytes.Contains(pdf, []byte("/FontFile2")) {
		t.Errorf("no font is embedded: %v", err)
	}
	for _, size := range [][2]float64{{237.6, 100}, {72, 0}} {
		if _, err := f.File("a.png", size[0], size[1]); err == nil || !strings.Contains(err.Error(), "need") {
			t.Errorf("at %v points: %v", size, err)
		}
	}
}

func TestALabelKeepsTheContentionPlot(t *testing.T) {
	var configs []results.Config
	for _, threads := range []int{1, 2} {
		configs = append(configs, config("serial", "churn", threads), config("serial", "churn", threads, "tlab", "false"))
	}
	trials := rounds(1, 1, configs...)
	for i := range trials {
		trials[i].Plan.Variant = []string{"with", "without, alas"}[i%2]
	}
	if panel := lines(t, trials, "contention"); xs(named(panel, "without, alas")[0]) != "[1 2]" {
		t.Errorf("got %v", panel.Series)
	}
	wantAll(t, drawn(trials, Plot{Y: []string{"pauses"}, Where: []string{"label=without, alas"}}), "serial 1=12 2=12;")
}

func TestEverySweepIsDrawnAndNoPanelRepeats(t *testing.T) {
	if testing.Short() {
		t.Skip("works out a report of 450 configurations")
	}
	var configs []results.Config
	for workload := range 15 {
		for _, young := range []string{"2m", "4m", "8m"} {
			for _, collector := range eleven[1:] {
				configs = append(configs, config(collector, fmt.Sprint("w", workload), 1, "young", young))
			}
		}
	}
	for _, chart := range charts(t, rounds(1, 1, configs...), Options{}) {
		seen := map[string]bool{}
		for _, panel := range mapped(chart.Panels, func(p page.Panel) Panel { return numbers(p) }) {
			if seen[panel.Title+panel.XLabel+panel.YLabel] {
				t.Errorf("%s repeats %s", chart.Name, panel.Title)
			}
			seen[panel.Title+panel.XLabel+panel.YLabel] = true
		}
		if chart.Name == "effect-of-young" && len(seen) != 15*2 {
			t.Errorf("%d panels of sweeps", len(seen))
		}
	}
}

func TestAReportHasRoomForSixteenSweepsAndSaysSo(t *testing.T) {
	var configs []results.Config
	for workload := range 20 {
		name := fmt.Sprint("w", workload)
		configs = append(configs, config("serial", name, 1, "heap", "8m"), config("serial", name, 1, "heap", "16m"))
	}
	s, _ := newStudy(rounds(1, 1, configs...), Options{Sources: []string{"runs"}})
	chart := s.chart(s.Presets("What was varied")[0])
	wantAll(t, fmt.Sprint(len(chart.Panels), " ", chart.HowToRead, chart.Commands), "48 These are the first 16 of 20 sweeps",
		"heaplab plot runs --y wall,gc,mutator --x heap --out")
}
