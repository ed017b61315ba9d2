package tuning

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/units"
)

// Candidate is what the charts draw of one set of settings.
type Candidate struct {
	HeapBytes, PromotedBytes, AllocatedBytes float64
	GCNs, PauseP99Ns                         float64
	// Trips counts TLAB refills and allocations outside a TLAB, and Waste is a share of the TLABs' bytes.
	Trips, Waste float64
	// FixedTLABBytes is 0 where TLABs are resized.
	FixedTLABBytes int64
}

// A measure is one of a candidate's figures, as an axis.
type measure struct {
	page.Axis
	of func(Candidate) float64
}

var (
	heapSize = measure{page.Axis{Label: "maximum heap", Unit: page.Bytes}, func(c Candidate) float64 { return c.HeapBytes }}
	gcTime   = measure{page.Axis{Label: "GC time", Unit: page.Nanoseconds}, func(c Candidate) float64 { return c.GCNs }}
	p99      = measure{page.Axis{Label: "p99 pause", Unit: page.Nanoseconds}, func(c Candidate) float64 { return c.PauseP99Ns }}
	promoted = measure{page.Axis{Label: "promoted", Unit: page.Bytes}, func(c Candidate) float64 { return c.PromotedBytes }}
	waste    = measure{page.Axis{Label: "TLAB waste", Unit: page.Share}, func(c Candidate) float64 { return c.Waste }}
	tripRate = measure{page.Axis{Label: "shared allocations per GiB", Log: true},
		func(c Candidate) float64 { return math.Round(c.Trips / max(1, c.AllocatedBytes) * units.GiB) }}
)

func pointOf(c Candidate, x, y measure) page.Point { return page.Point{X: x.of(c), Y: y.of(c)} }

// Marks are the candidates that every chart points out. Best is nil if that is the start.
type Marks struct {
	Start   Candidate
	Best    *Candidate
	Advised bool
}

// panel draws some series, and the marks over them.
func (m Marks) panel(x, y measure, series ...page.Series) page.XY {
	series = append(series, landmark("start", pointOf(m.Start, x, y)))
	if m.Best != nil {
		series = append(series, landmark(BestName(m.Advised), pointOf(*m.Best, x, y)))
	}
	return page.XY{X: x.Axis, Y: y.Axis, Series: series}
}

func landmark(name string, at page.Point) page.Series {
	return page.Series{Name: name, Mark: page.Landmark, Points: []page.Point{at}}
}

// HeapSection draws the least GC time that some candidates reach at each size of the heap.
func HeapSection(all []Candidate, marks Marks) page.Section {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(a.HeapBytes, b.HeapBytes), cmp.Compare(a.GCNs, b.GCNs))
	})
	all = slices.CompactFunc(all, func(a, b Candidate) bool { return a.HeapBytes == b.HeapBytes })
	if len(all) < 2 {
		return page.Section{}
	}
	chart := page.Chart{Name: "heap-size", Title: "Pause time against the heap's size",
		HowToRead: "Left of the knee, a little less memory costs much more collecting. Right of it, more buys little."}
	for _, y := range []measure{gcTime, p99} {
		var line page.Series
		for _, c := range all {
			line.Points = append(line.Points, pointOf(c, heapSize, y))
		}
		chart.Panels = append(chart.Panels, marks.panel(heapSize, y, line))
	}
	return page.Section{Title: "The heap's size", Blocks: []page.Block{chart}}
}

// FrontChart draws what the candidates trade, in the two figures that bear most on a goal.
func FrontChart(goal string, all []Candidate, marks Marks) page.Chart {
	x, y := gcTime, p99
	switch goal {
	case "promotion":
		y = promoted
	case "contention":
		x, y = tripRate, waste
	}
	points := page.Series{Name: "candidates", Mark: page.Points}
	for _, c := range all {
		points.Points = append(points.Points, pointOf(c, x, y))
	}
	slices.SortFunc(points.Points, func(a, b page.Point) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) })
	front := page.Series{Name: "Pareto front", Mark: page.Guide}
	for _, p := range points.Points {
		if n := len(front.Points); n == 0 || p.Y < front.Points[n-1].Y {
			front.Points = append(front.Points, p)
		}
	}
	return page.Chart{Name: "pareto", Title: "What the candidates trade",
		HowToRead: "Down and left is better. No candidate beats one on the dashed line in both figures.",
		Panels:    []page.Panel{marks.panel(x, y, points, front)}}
}

// A grid holds candidates by row and column.
type grid map[[2]int64]Candidate

// values returns those that the cells, and some more places, have in their rows (0) or their columns (1).
func (g grid) values(axis int, more ...[2]int64) (values []int64) {
	for _, at := range slices.AppendSeq(more, maps.Keys(g)) {
		values = append(values, at[axis])
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// heatMap draws a measure, and marks the cells of the start and of the best.
func (g grid) heatMap(m measure, rowName func(int64) string, marks Marks, start, best [2]int64) page.HeatMap {
	h := page.HeatMap{Title: m.Label, Unit: m.Unit}
	if marks.Best == nil {
		best = start
	}
	rows, columns := g.values(0, start, best), g.values(1, start, best)
	for _, column := range columns {
		h.Columns = append(h.Columns, fmt.Sprint(column))
	}
	for _, row := range rows {
		values := slices.Repeat([]float64{math.NaN()}, len(columns))
		for i, column := range columns {
			if c, ok := g[[2]int64{row, column}]; ok {
				values[i] = m.of(c)
			}
		}
		h.Rows, h.Values = append(h.Rows, rowName(row)), append(h.Values, values)
	}
	mark := func(name string, at [2]int64) {
		row, column := slices.Index(rows, at[0]), slices.Index(columns, at[1])
		h.Landmarks = append(h.Landmarks, page.HeatLandmark{Name: name, Row: row, Column: column})
	}
	switch {
	case marks.Best == nil:
		mark("start", start)
	case start == best:
		mark("start, "+BestName(marks.Advised), start)
	default:
		mark("start", start)
		mark(BestName(marks.Advised), best)
	}
	return h
}

// Survivors is a grid of survivor ratio by tenuring threshold. Start and Best are places in it.
type Survivors struct {
	Marks       Marks
	Cells       map[[2]int64]Candidate
	Start, Best [2]int64
	// Others names the settings that the cells share.
	Others    string
	ForPauses bool
}

// SurvivorSection draws the grid, and more charts after it.
func SurvivorSection(s Survivors, more ...page.Block) page.Section {
	chart := page.Chart{Name: "survivors", Title: "Survivor ratio and tenuring threshold",
		HowToRead: fmt.Sprintf("The other settings are as in: %s. The marks are on the ratio and the threshold of each. "+
			"Times are counts at fitted prices, with old collections charged. A blank cell failed or was not tried.", s.Others)}
	shown := []measure{gcTime, promoted}
	if s.ForPauses {
		shown[0] = p99
	}
	for _, m := range shown {
		h := grid(s.Cells).heatMap(m, func(n int64) string { return fmt.Sprint(n) }, s.Marks, s.Start, s.Best)
		h.XLabel, h.YLabel = "max-tenuring", "survivor-ratio"
		chart.Panels = append(chart.Panels, h)
	}
	return page.Section{Title: "Survivors", Blocks: append([]page.Block{chart}, more...)}
}

// Ages holds what is promoted, and then what is copied of each age, for each GiB allocated.
type Ages struct {
	Start, Best []float64
	Advised     bool
}

// Chart draws the two side by side.
func (a Ages) Chart() page.Chart {
	bars := page.Bars{Axis: page.Axis{Label: "bytes for each GiB allocated", Unit: page.Bytes}}
	ages := max(1, len(a.Start), len(a.Best))
	for age := 1; age < ages; age++ {
		bars.Categories = append(bars.Categories, fmt.Sprint("age ", age))
	}
	bars.Categories = append(bars.Categories, "promoted")
	for i, sums := range [][]float64{a.Start, a.Best} {
		if sums == nil {
			continue
		}
		series := page.BarSeries{Name: []string{"start", BestName(a.Advised)}[i], Bars: make([]page.Bar, ages)}
		for age, bytes := range sums {
			series.Bars[(age+ages-1)%ages].Value = bytes
		}
		bars.Series = append(bars.Series, series)
	}
	return page.Chart{Name: "ages", Title: "Ages before and after", Panels: []page.Panel{bars},
		HowToRead: "What young collections copy to the survivor space, by age, and what they promote. " +
			"Bars that stop shrinking are objects that are copied for nothing."}
}

// Buffers is short trials by TLAB size and threads, with all else as at the start. Size 0 is HotSpot's own sizing.
type Buffers struct {
	Marks   Marks
	Trials  map[[2]int64]Candidate
	Threads int64
}

func bufferName(size int64) string {
	if size == 0 {
		return "resized"
	}
	return units.ExactSize(size)
}

// Section draws the grid, and waste against refills.
func (b Buffers) Section() page.Section {
	if len(b.Trials) == 0 {
		return page.Section{}
	}
	trials := grid(b.Trials)
	sizes := page.Chart{Name: "tlab-sizes", Title: "TLAB size and threads",
		HowToRead: "Short trials with the starting generations. A shared allocation is a TLAB refill, or an object " +
			"allocated outside its TLAB. \"resized\" is HotSpot's own sizing. A blank cell failed or was not tried."}
	start, best := [2]int64{b.Marks.Start.FixedTLABBytes, b.Threads}, [2]int64{0, b.Threads}
	if b.Marks.Best != nil {
		best[0] = b.Marks.Best.FixedTLABBytes
	}
	for _, m := range []measure{tripRate, waste} {
		h := trials.heatMap(m, bufferName, b.Marks, start, best)
		h.XLabel, h.YLabel = "threads", "tlab-size"
		sizes.Panels = append(sizes.Panels, h)
	}
	var lines []page.Series
	for _, threads := range trials.values(1) {
		line := page.Series{Name: fmt.Sprint("threads: ", threads)}
		for _, size := range trials.values(0) {
			if c, ok := trials[[2]int64{size, threads}]; ok && size != 0 {
				point := pointOf(c, tripRate, waste)
				if threads == b.Threads {
					point.Label = bufferName(size)
				}
				line.Points = append(line.Points, point)
			}
		}
		lines = append(lines, line)
	}
	panel := b.Marks.panel(tripRate, waste, lines...)
	panel.Y.Log = true
	wasted := page.Chart{Name: "tlab-waste", Title: "Waste against refills", Panels: []page.Panel{panel},
		HowToRead: "Each line runs through the fixed TLAB sizes. Small TLABs waste their ends, and large ones what a " +
			"collection finds unused. Down and left is better."}
	return page.Section{Title: "TLABs", Blocks: []page.Block{sizes, wasted}}
}
