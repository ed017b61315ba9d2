package figure

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/heaplab/heaplab/internal/page"
)

const (
	xyHeight = 215
	// mostMarkers on a line are enough to tell which it is, without hiding its neighbours.
	mostMarkers = 10
)

// series is ready to draw: it has a style, and only points that its axes can hold.
type series struct {
	page.Series
	style style
}

func (f *Figure) xy(p page.XY, palette *palette) panel {
	x := extent{axis: p.X}
	prepare := func(p *page.XY) ([]series, extent) {
		y := extent{axis: p.Y}
		var all []series
		for _, given := range p.Series {
			s := series{Series: given}
			s.Points = slices.DeleteFunc(slices.Clone(s.Points), func(at page.Point) bool { return !x.axis.Holds(at.X) || !p.Y.Holds(at.Y) })
			if len(s.Points) == 0 {
				continue
			}
			if s.style.color = grey; s.Mark != page.Guide {
				s.style = palette.style(s.Name)
			}
			for _, at := range s.Points {
				x.add(at.X)
				if y.add(at.Y); at.High > at.Low {
					y.add(at.Low, at.High)
				}
			}
			all = append(all, s)
			f.addKey(s.Name, s.drawKey)
		}
		return all, y
	}
	upper, y := prepare(&p)
	var lower []series
	var underY extent
	if p.Under != nil {
		lower, underY = prepare(p.Under)
	}
	if len(lower) == 0 {
		return panel{p.Title, xyHeight, func(c draw.Canvas) { drawSeries(c, x.scale(int(c.Size().X/52)), y.scale(6), 0, upper) }}
	}
	height := vg.Length(xyHeight + 25)
	if f.Wide {
		height = 340
	}
	return panel{p.Title, height, func(c draw.Canvas) {
		across, left := x.scale(int(c.Size().X/52)), c.Min.X+62
		top, bottom := c, c
		bottom.Max.Y = c.Min.Y + 0.3*height + 25
		top.Min.Y = bottom.Max.Y + 2
		drawSeries(bottom, across, underY.scale(3), left, lower)
		across.axis.Label = ""
		drawSeries(top, across, y.scale(5), left, upper)
	}}
}

func (s series) line() draw.LineStyle {
	line := draw.LineStyle{Color: s.style.color, Width: 1.4}
	if s.Mark == page.Guide || s.Mark == page.Spikes || len(s.Points) > 100 {
		line.Width = 0.9
	}
	if s.Mark == page.Guide || s.style.hollow {
		line.Dashes = []vg.Length{4, 2.5}
	}
	return line
}

func (s series) drawKey(c draw.Canvas, centre vg.Point) {
	reach, line := vg.Point{X: keyWidth/2 - 2}, s.line()
	if s.Mark == page.Spikes {
		reach, line.Width = vg.Point{Y: 5}, 2.5
	}
	if s.Mark != page.Points {
		stroke(c, line, []vg.Point{centre.Sub(reach), centre.Add(reach)})
	}
	if s.Mark == page.Points || s.Mark == page.LineAndPoints {
		mark(c, s.style, 3.4, centre)
	}
}

func drawSeries(c draw.Canvas, x, y scale, left vg.Length, all []series) {
	area, atX, atY := frame(c, x, y, left)
	var labels labeller
	for i, s := range all {
		points := s.Points
		if s.Mark != page.Points && len(points) > int(2*area.Size().X) {
			points = page.Thin(slices.Values(points), func(x float64) int { return int(atX(x)) })
		}
		var places []vg.Point
		var whiskers, spikes [][]vg.Point
		for _, p := range points {
			at := vg.Point{X: atX(p.X), Y: atY(p.Y)}
			places = append(places, at)
			spikes = append(spikes, []vg.Point{{X: at.X, Y: area.Min.Y}, {X: at.X, Y: max(at.Y, area.Min.Y+1)}})
			if p.High > p.Low && y.axis.Holds(p.Low) && y.axis.Holds(p.High) {
				whiskers = append(whiskers, []vg.Point{{X: at.X, Y: atY(p.Low)}, {X: at.X, Y: atY(p.High)}})
			}
			labels.add(at, p.Label, s.style)
		}
		stroke(c, draw.LineStyle{Color: blend(s.style.color, white, 0.45), Width: 1}, whiskers...)
		switch s.Mark {
		case page.Spikes:
			stroke(c, s.line(), spikes...)
		case page.Points:
			radius := vg.Length(4)
			if len(places) > 30 {
				radius = 2.2
			}
			mark(c, s.style, radius, distinct(places, radius)...)
		case page.LineAndPoints:
			stroke(c, s.line(), places)
			mark(c, s.style, 2.9, staggered(places, i)...)
		default:
			stroke(c, s.line(), places)
		}
	}
	labels.draw(area)
}

// distinct drops places that another would hide.
func distinct(places []vg.Point, within vg.Length) []vg.Point {
	seen := map[[2]int]bool{}
	return slices.DeleteFunc(places, func(p vg.Point) bool {
		square := [2]int{int(p.X / within), int(p.Y / within)}
		hidden := seen[square]
		seen[square] = true
		return hidden
	})
}

// staggered picks a few places of a long line, and different ones for the next line.
func staggered(places []vg.Point, turn int) []vg.Point {
	if len(places) <= mostMarkers+6 {
		return places
	}
	stride := int(math.Ceil(2 * float64(len(places)) / mostMarkers))
	var picked []vg.Point
	for i := turn % stride; i < len(places); i += stride {
		picked = append(picked, places[i])
	}
	return append(picked, places[len(places)-1])
}

// labeller writes labels beside their points where they cover no other labelled point or label.
// A label with no such place is left out, since the legend still names its point.
type labeller struct {
	labels []label
	taken  []vg.Rectangle
}

type label struct {
	at    vg.Point
	text  string
	style style
}

func (l *labeller) add(at vg.Point, text string, style style) {
	if text != "" {
		reach := vg.Point{X: 4.5, Y: 4.5}
		l.labels, l.taken = append(l.labels, label{at, text, style}), append(l.taken, vg.Rectangle{Min: at.Sub(reach), Max: at.Add(reach)})
	}
}

func (l *labeller) draw(area draw.Canvas) {
	for _, label := range l.labels {
		text := small.fit(label.text, area.Size().X/2)
		width := small.Width(text)
		for _, offset := range []vg.Point{{X: 7}, {X: -7 - width}, {X: -width / 2, Y: 10}, {X: -width / 2, Y: -10},
			{X: 5, Y: 8}, {X: 5, Y: -8}, {X: -5 - width, Y: 8}, {X: -5 - width, Y: -8}} {
			at := label.at.Add(offset)
			box := vg.Rectangle{Min: at.Sub(vg.Point{Y: 4.5}), Max: at.Add(vg.Point{X: width, Y: 4.5})}
			overlaps := func(r vg.Rectangle) bool {
				return r.Min.X < box.Max.X && box.Min.X < r.Max.X && r.Min.Y < box.Max.Y && box.Min.Y < r.Max.Y
			}
			if area.Contains(box.Min) && area.Contains(box.Max) && !slices.ContainsFunc(l.taken, overlaps) {
				tinted := small
				tinted.Color = blend(label.style.color, ink, 0.35)
				tinted.write(area, at, text)
				l.taken = append(l.taken, box)
				break
			}
		}
	}
}
