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

// scale is the range of the values on an axis.
type scale struct {
	page.Axis
	low, high float64
	ticks     []plot.Tick
}

func newScale(axis page.Axis) *scale {
	s := &scale{Axis: axis, low: math.Inf(1), high: math.Inf(-1)}
	if axis.Reach != 0 {
		s.add(axis.Reach)
	}
	return s
}

func (s *scale) add(values ...float64) {
	for _, v := range values {
		if s.Holds(v) {
			s.low, s.high = min(s.low, v), max(s.high, v)
		}
	}
}

// ticked leaves a little room around the data and puts about so many ticks in it. The range is then
// never empty, and positive on a log axis, where gonum would otherwise panic.
func (s scale) ticked(most int) scale {
	if s.low > s.high {
		s.low, s.high = 1, 1
	}
	switch {
	case s.Names != nil:
		s.low, s.high = -0.5, float64(len(s.Names))-0.5
		for i, name := range s.Names {
			s.ticks = append(s.ticks, plot.Tick{Value: float64(i), Label: name})
		}
	case s.Log:
		room := math.Pow(s.high/s.low, 0.05)
		if s.high/s.low < 2.5 && (s.Ticks == nil || s.high == s.low) {
			room = math.Sqrt(3 * s.low / s.high) // wide enough for two round numbers
		}
		s.low, s.high = s.low/room, s.high*room
		s.ticks = logTicks(s.low, s.high, s.Unit, most)
	default:
		if !s.Tight {
			s.add(0)
		}
		room := (s.high - s.low) * 0.05
		if room <= math.Abs(s.high)*1e-6 {
			room = max(math.Abs(s.high)*0.05, 0.5)
		}
		s.high += room
		if s.low != 0 {
			s.low -= room
		}
		s.ticks = linearTicks(s.low, s.high, s.Unit, most)
	}
	if !s.Epoch.IsZero() {
		s.ticks = dateTicks(s.Epoch, s.low, s.high, most*2/3)
	}
	if s.Ticks != nil {
		s.ticks = nil
		for _, t := range s.Ticks {
			if s.low <= t.At && t.At <= s.high {
				s.ticks = append(s.ticks, plot.Tick{Value: t.At, Label: t.Label})
			}
		}
	}
	return s
}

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
	if unit == page.Bytes || unit == page.BytesPerSecond {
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

// apply gives an axis of gonum's the scale, with labels of at most a width.
func (s scale) apply(a *plot.Axis, widest vg.Length) {
	a.Min, a.Max, a.Padding = s.low, s.high, 0
	if s.Log {
		a.Scale = plot.LogScale{}
	}
	ticks := slices.Clone(s.ticks)
	for i := range ticks {
		ticks[i].Label = small.fit(ticks[i].Label, widest)
	}
	a.LineStyle = draw.LineStyle{Color: blend(grey, white, 0.4), Width: 0.6}
	a.Tick.LineStyle, a.Tick.Length, a.Tick.Marker = a.LineStyle, 3, plot.ConstantTicks(ticks)
	a.Tick.Label.Font, a.Tick.Label.Color = small.Font, blend(grey, ink, 0.5)
}

// uncrowded drops ticks whose labels would touch along a horizontal axis of about that length.
func uncrowded(a plot.Axis, length vg.Length) plot.ConstantTicks {
	edge := vg.Length(math.Inf(-1))
	return slices.DeleteFunc(a.Tick.Marker.Ticks(a.Min, a.Max), func(t plot.Tick) bool {
		centre, half := length*vg.Length(a.Norm(t.Value)), small.Width(t.Label)/2+2
		if centre-half < edge {
			return true
		}
		edge = centre + half
		return false
	})
}

// plane is the area inside a pair of axes.
type plane struct {
	draw.Canvas
	x, y func(float64) vg.Length
}

func (p plane) at(x, y float64) vg.Point { return vg.Point{X: p.x(x), Y: p.y(y)} }

func (p plane) upright(x float64) []vg.Point {
	return []vg.Point{{X: p.x(x), Y: p.Min.Y}, {X: p.x(x), Y: p.Max.Y}}
}

// frame draws axes and a grid into c. The plane starts at left, if there is room, so that stacked
// frames line up. Names on Y run from the top down.
func frame(c draw.Canvas, x, y scale, left vg.Length) plane {
	p := plot.New()
	p.BackgroundColor = nil
	x.apply(&p.X, c.Size().X/3)
	y.apply(&p.Y, 0.45*c.Size().X)
	between := 0.0
	if y.Names != nil {
		p.Y.Scale, between = plot.InvertedScale{Normalizer: p.Y.Scale}, -0.5
	}
	// The labels are written here: gonum makes room for a log axis's at the wrong height.
	edge, sideways := c.Min, quiet.twoLines(y.Label, c.Size().Y)
	c.Min.X += 4 + 11*vg.Length(len(sideways))
	c.Max.X -= 10 // room for the last tick's label, the same in every frame
	if x.Label != "" {
		c.Min.Y += 14
	}
	c.Min.X += max(0, left-p.DataCanvas(c).Min.X)
	p.X.Tick.Marker = uncrowded(p.X, p.DataCanvas(c).Size().X)
	area := plane{Canvas: p.DataCanvas(c)}
	area.x, area.y = p.Transforms(&area.Canvas)
	var grid [][]vg.Point
	for _, t := range x.ticks {
		grid = append(grid, area.upright(t.Value))
	}
	for _, t := range y.ticks {
		grid = append(grid, []vg.Point{area.at(x.low, t.Value+between), area.at(x.high, t.Value+between)})
	}
	stroke(c, draw.LineStyle{Color: rule, Width: 0.6}, grid...)
	p.Draw(c)
	label := quiet.fit(x.Label, c.Size().X)
	quiet.centred(c, vg.Point{X: min(area.Center().X, c.Max.X-quiet.Width(label)/2), Y: edge.Y + 5}, label)
	for i, line := range sideways {
		c.Push()
		c.Translate(vg.Point{X: edge.X + 6 + 11*vg.Length(i), Y: min(area.Center().Y, c.Max.Y-quiet.Width(line)/2)})
		c.Rotate(math.Pi / 2)
		quiet.centred(c, vg.Point{}, line)
		c.Pop()
	}
	return area
}
