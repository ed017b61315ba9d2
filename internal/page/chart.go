package page

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/heaplab/heaplab/internal/sample"
)

// Chart is a figure of one or more panels that share a legend. Panels without data are left out.
//
// A series named after a collector, as "g1" or "g1 (hotspot)", always has that collector's colour
// and marker. Other names take colours in the order of their first appearance.
type Chart struct {
	// Name is the stem of its files in plots/.
	Name  string
	Title string
	// HowToRead is a sentence or two for the caption.
	HowToRead string
	// Commands draw it again from stored trials.
	Commands []string
	Panels   []Panel
	// Mixed is for panels that have little in common: each then has its own legend.
	Mixed bool
}

// Panel is one of XY, Bars and HeatMap.
type Panel interface{ hasData() bool }

// Axis is a numeric axis. Its ticks carry the unit, so the label need not.
type Axis struct {
	Label string
	Unit  Unit
	// Log leaves out values that are not positive. A linear axis includes 0 unless Tight is set.
	Log, Tight bool
	// Ticks replace the computed ones.
	Ticks []Tick
	// Names make it an axis of categories, at 0, 1 and so on. As X, it gives each a row of bars.
	Names []string
	// Reach is a value that the axis holds whatever the data, so that panels can share a scale.
	Reach float64
	// Epoch, if set, is the time of 0 on an axis of nanoseconds, whose ticks then give dates and
	// times of day in its zone.
	Epoch time.Time
}

// Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// XY is a panel of lines and points.
type XY struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Stacked puts the bars of a row end to end.
	Stacked bool
	// Under is drawn below the panel at half its height, over the same X.
	Under *XY
	// Bands are shaded behind the series, and Rules are drawn upright, each with its label.
	Bands []Band
	Rules []Tick
}

// Band is spans of X that share a name in the legend. They are in order.
type Band struct {
	Name  string
	Spans [][2]float64
}

// Mark says how a series is drawn.
type Mark int

// The marks.
const (
	LineAndPoints Mark = iota
	Points
	Line
	// Spikes are upright strokes from the axis.
	Spikes
	// Guide is a thin dashed grey line: a limit, or an ideal.
	Guide
	// Landmark is a large black outline around a point, such as the advised one, with the series' name
	// beside it. Each name has a shape of its own.
	Landmark
)

// Series is a run of points, joined in the order given. A long one is thinned, keeping its peaks,
// and must then be in order of X. One without a name stays out of the legend.
type Series struct {
	Name   string
	Mark   Mark
	Points []Point
}

// Point may have a label beside it, and intervals: from Low to High on Y, and Left to Right on X.
type Point struct {
	X, Y        float64
	Low, High   float64
	Left, Right float64
	Label       string
	// Failed breaks the line at X, and marks the place. Y is not used.
	Failed bool
}

// At returns the point of an estimate.
func At(x float64, y sample.Estimate) Point {
	return Point{X: x, Y: y.Value, Low: y.Low, High: y.High}
}

// Thin keeps the lowest and the highest of each run of points that fall in one bucket, in order.
func Thin(points iter.Seq[Point], bucket func(x float64) int) []Point {
	var kept []Point
	var low, high Point
	current, open := 0, false
	flush := func() {
		switch {
		case !open:
		case low == high:
			kept = append(kept, low)
		case low.X < high.X:
			kept = append(kept, low, high)
		default:
			kept = append(kept, high, low)
		}
	}
	for p := range points {
		switch b := bucket(p.X); {
		case !open || b != current:
			flush()
			current, open = b, true
			low, high = p, p
		case p.Y < low.Y:
			low = p
		case p.Y > high.Y:
			high = p
		}
	}
	flush()
	return kept
}

// Bars is a panel of horizontal bars, one group for each category, the first on top.
type Bars struct {
	Title      string
	Axis       Axis
	Categories []string
	Series     []BarSeries
}

// BarSeries has a bar for each category.
type BarSeries struct {
	Name string
	Bars []Bar
}

// Bar is one of them.
type Bar struct{ Value float64 }

// HeatMap is a grid of values, each written in its cell. Higher values are darker.
type HeatMap struct {
	Title          string
	XLabel, YLabel string
	Columns, Rows  []string
	// Values[row][column] is NaN where there is none. The first row is on top.
	Values [][]float64
	Unit   Unit
	// Landmarks are outlined and named.
	Landmarks []HeatLandmark
}

// HeatLandmark names a cell of a heat map.
type HeatLandmark struct {
	Name        string
	Row, Column int
}

func (c Chart) empty() bool { return len(c.Filled()) == 0 }

// Filled returns the panels that have data.
func (c Chart) Filled() []Panel {
	return slices.DeleteFunc(slices.Clone(c.Panels), func(p Panel) bool { return !p.hasData() })
}

// Holds reports whether a value has a place on the axis.
func (a Axis) Holds(v float64) bool {
	return !math.IsNaN(v) && !math.IsInf(v, 0) && (v > 0 || !a.Log)
}

// Holds reports whether a point has a place in the panel.
func (p XY) Holds(at Point) bool { return p.X.Holds(at.X) && (at.Failed || p.Y.Holds(at.Y)) }

func (p XY) hasData() bool {
	return slices.ContainsFunc(p.Series, func(s Series) bool {
		return s.Mark != Guide && slices.ContainsFunc(s.Points, func(at Point) bool {
			return p.Holds(at) && (p.X.Names == nil || at.Y != 0)
		})
	})
}

func (p Bars) hasData() bool {
	return slices.ContainsFunc(p.Series, func(s BarSeries) bool {
		return slices.ContainsFunc(s.Bars, func(b Bar) bool { return b.Value != 0 && p.Axis.Holds(b.Value) })
	})
}

func (p HeatMap) hasData() bool {
	return slices.ContainsFunc(p.Values, func(row []float64) bool { return slices.ContainsFunc(row, Axis{}.Holds) })
}
