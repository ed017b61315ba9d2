package figure

import (
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/heaplab/heaplab/internal/page"
)

// extent gathers the range of the values that an axis can hold.
type extent struct {
	axis      page.Axis
	low, high float64
	any       bool
}

func (e *extent) add(values ...float64) {
	for _, v := range values {
		if !e.axis.Holds(v) {
			continue
		}
		if !e.any {
			e.low, e.high, e.any = v, v, true
		}
		e.low, e.high = min(e.low, v), max(e.high, v)
	}
}

// scale is a range with its ticks. It is never empty, and positive on a log axis, where gonum
// would otherwise panic.
type scale struct {
	axis      page.Axis
	low, high float64
	ticks     []plot.Tick
}

// scale leaves a little room around the data and puts about so many ticks in it.
func (e extent) scale(ticks int) scale {
	if e.axis.Reach != 0 {
		e.add(e.axis.Reach)
	}
	s := scale{axis: e.axis, low: e.low, high: e.high}
	if !e.any {
		s.low, s.high = 1, 1
	}
	if s.axis.Log {
		room := math.Pow(s.high/s.low, 0.05)
		if s.high/s.low < 2.5 && (s.axis.Ticks == nil || s.high == s.low) {
			room = math.Sqrt(3 * s.low / s.high) // wide enough for two round numbers
		}
		s.low, s.high = s.low/room, s.high*room
		s.ticks = logTicks(s.low, s.high, s.axis.Unit, ticks)
	} else {
		if !s.axis.Tight {
			s.low, s.high = min(s.low, 0), max(s.high, 0)
		}
		room := (s.high - s.low) * 0.05
		if room <= math.Abs(s.high)*1e-6 {
			room = max(math.Abs(s.high)*0.05, 0.5)
		}
		s.high += room
		if s.low != 0 {
			s.low -= room
		}
		s.ticks = linearTicks(s.low, s.high, s.axis.Unit, ticks)
	}
	if !s.axis.Epoch.IsZero() {
		s.ticks = dateTicks(s.axis.Epoch, s.low, s.high, ticks*2/3)
	}
	if s.axis.Ticks != nil {
		s.ticks = nil
		for _, t := range s.axis.Ticks {
			if s.low <= t.At && t.At <= s.high {
				s.ticks = append(s.ticks, plot.Tick{Value: t.At, Label: page.Printable(t.Label)})
			}
		}
	}
	return s
}

func binary(u page.Unit) bool { return u == page.Bytes || u == page.BytesPerSecond }

func tick(v, size float64, suffix string) plot.Tick {
	if v == 0 {
		return plot.Tick{Label: "0"}
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v/size, 'g', 9, 64), 64)
	return plot.Tick{Value: v, Label: strconv.FormatFloat(rounded, 'f', -1, 64) + suffix}
}

func linearTicks(low, high float64, unit page.Unit, most int) []plot.Tick {
	size, suffix := unit.Scale(max(-low, high) / 1.1)
	if unit == page.Nanoseconds && high > float64(3*time.Hour) {
		size, suffix = float64(time.Hour), " h"
	} else if unit == page.Nanoseconds && high > float64(10*time.Minute) {
		size, suffix = float64(time.Minute), " min"
	}
	least := (high - low) / size / float64(most)
	step := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= least {
			step *= factor
			break
		}
	}
	if unit == page.Count && high-low >= 1 {
		step = max(step, 1/size)
	}
	var ticks []plot.Tick
	for i, first := 0.0, math.Ceil(low/size/step); i <= float64(most) && (first+i)*step*size <= high; i++ {
		ticks = append(ticks, tick((first+i)*step*size, size, suffix))
	}
	return ticks
}

// dateTicks falls on round times of the epoch's zone. A tick gives the date if the one before had another.
func dateTicks(epoch time.Time, low, high float64, most int) (ticks []plot.Tick) {
	const day = 24 * time.Hour
	least := time.Duration(high-low) / time.Duration(max(most, 2))
	steps := []time.Duration{time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute,
		15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
		(least/day + 1) * day}
	step := steps[slices.IndexFunc(steps, func(step time.Duration) bool { return step >= least })]
	_, offset := epoch.Zone()
	zone, date := time.Duration(offset)*time.Second, ""
	first := epoch.Add(time.Duration(low) + zone + step - 1).Truncate(step).Add(-zone)
	for at := first; float64(at.Sub(epoch)) <= high; at = at.Add(step) {
		label := at.Format("15:04")
		if step < time.Minute {
			label = at.Format(time.TimeOnly)
		}
		if today := at.Format("Jan 2"); step >= day {
			label = today
		} else if today != date {
			date, label = today, today+" "+label
		}
		ticks = append(ticks, plot.Tick{Value: float64(at.Sub(epoch)), Label: label})
	}
	return ticks
}

// logTicks takes the densest pattern that fits: 1-2-5, 1-3, then ever fewer powers.
func logTicks(low, high float64, unit page.Unit, most int) []plot.Tick {
	base, patterns := 10.0, [][]float64{{1, 1.5, 2, 3, 5, 7}, {1, 2, 5}, {1, 3}, {1}}
	if binary(unit) {
		base, patterns = 2, [][]float64{{1, 1.5}, {1}}
	}
	for attempt := 0; ; attempt++ {
		pattern, stride := patterns[min(attempt, len(patterns)-1)], max(1, attempt-len(patterns)+2)
		var ticks []plot.Tick
		for power := int(math.Floor(math.Log(low) / math.Log(base))); math.Pow(base, float64(power)) <= high; power++ {
			for _, factor := range pattern {
				if v := factor * math.Pow(base, float64(power)); v >= low && v <= high && power%stride == 0 {
					size, suffix := unit.Scale(v)
					ticks = append(ticks, tick(v, size, suffix))
				}
			}
		}
		if len(ticks) <= most+1 {
			return ticks
		}
	}
}

// uncrowded drops ticks whose labels would touch along a horizontal axis of about that length.
func (s scale) uncrowded(length vg.Length) scale {
	edge := vg.Length(math.Inf(-1))
	s.ticks = slices.DeleteFunc(slices.Clone(s.ticks), func(t plot.Tick) bool {
		centre, half := length*vg.Length(s.normalizer().Normalize(s.low, s.high, t.Value)), small.Width(t.Label)/2+2
		if centre-half < edge {
			return true
		}
		edge = centre + half
		return false
	})
	return s
}

func (s scale) normalizer() plot.Normalizer {
	if s.axis.Log {
		return plot.LogScale{}
	}
	return plot.LinearScale{}
}

func (s scale) apply(a *plot.Axis) {
	a.Min, a.Max, a.Scale, a.Padding = s.low, s.high, s.normalizer(), 0
	a.Label.Text, a.Label.Padding = page.Printable(s.axis.Label), 4
	a.Label.TextStyle.Font, a.Label.TextStyle.Color = quiet.Font, quiet.Color
	a.LineStyle = draw.LineStyle{Color: blend(grey, white, 0.4), Width: 0.6}
	a.Tick.LineStyle, a.Tick.Length, a.Tick.Marker = a.LineStyle, 3, plot.ConstantTicks(s.ticks)
	a.Tick.Label.Font, a.Tick.Label.Color = small.Font, small.Color
}

// frame draws axes and a grid into c. It returns the area inside them, and where values fall in it.
// That area starts at left, if there is room, so that stacked frames line up.
func frame(c draw.Canvas, x, y scale, left vg.Length) (area draw.Canvas, atX, atY func(float64) vg.Length) {
	p := plot.New()
	p.BackgroundColor = nil
	x.uncrowded(c.Size().X - 60).apply(&p.X)
	y.apply(&p.Y)
	if y.ticks == nil && y.axis.Label == "" {
		p.HideY()
	}
	// gonum makes room for a log axis's label at the wrong height, which shrinks the plot.
	edge := c.Min.X
	p.Y.Label.Text = ""
	label := quiet.twoLines(y.axis.Label, c.Size().Y)
	if label != nil {
		c.Min.X += 4 + 11*vg.Length(len(label))
	}
	p.X.Label.Text = quiet.fit(x.axis.Label, c.Size().X-50)
	c.Max.X -= 10 // room for the last label, the same in every frame
	c.Min.X += max(0, left-p.DataCanvas(c).Min.X)
	area = p.DataCanvas(c)
	atX, atY = p.Transforms(&area)
	var grid [][]vg.Point
	for _, t := range x.ticks {
		grid = append(grid, []vg.Point{{X: atX(t.Value), Y: area.Min.Y}, {X: atX(t.Value), Y: area.Max.Y}})
	}
	for _, t := range y.ticks {
		grid = append(grid, []vg.Point{{X: area.Min.X, Y: atY(t.Value)}, {X: area.Max.X, Y: atY(t.Value)}})
	}
	stroke(c, draw.LineStyle{Color: rule, Width: 0.6}, grid...)
	p.Draw(c)
	for i, line := range label {
		middle := min(area.Center().Y, c.Max.Y-quiet.Width(line)/2)
		quiet.upright(c, vg.Point{X: edge + 6 + 11*vg.Length(i), Y: middle}, line)
	}
	return area, atX, atY
}
