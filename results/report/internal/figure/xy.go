package figure

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/heaplab/heaplab/internal/page"
)

const (
	xyHeight = 215
	// mostMarkers on a line are enough to tell which it is, without hiding its neighbours.
	mostMarkers = 10
	failedKey   = "failed"
)

// swatch is half the size of a patch of colour in a legend.
var swatch = vg.Point{X: 7, Y: 4.5}

// series is ready to draw: it has a style, and only points that its axes can hold.
type series struct {
	page.Series
	style style
}

// layer is an XY that is ready to draw.
type layer struct {
	series []series
	y      extent
	bands  []band
	rules  []page.Tick
	// failed has the places on X where some series failed.
	failed []float64
}

type band struct {
	spans [][2]float64
	color color.NRGBA
}

// layer adds the panel's series to the legend, and their points to the extent of X.
func (f *Figure) layer(p page.XY, x *extent, palette *palette) layer {
	l := layer{y: extent{axis: p.Y}, rules: p.Rules}
	p.X = x.axis
	for _, given := range p.Series {
		s := series{Series: given}
		s.Points = slices.DeleteFunc(slices.Clone(s.Points), func(at page.Point) bool { return !p.Holds(at) })
		if len(s.Points) == 0 {
			continue
		}
		switch s.Mark {
		case page.Guide:
			s.style.color = grey
		case page.Landmark:
			s.style = palette.landmark(s.Name)
		default:
			s.style = palette.style(s.Name)
		}
		for _, at := range s.Points {
			x.add(at.X)
			if at.Failed {
				l.failed = append(l.failed, at.X)
				continue
			}
			l.y.add(at.Y)
			if at.Right > at.Left {
				x.add(at.Left, at.Right)
			}
			if at.High > at.Low {
				l.y.add(at.Low, at.High)
			}
		}
		l.series = append(l.series, s)
		if !f.chart.Mixed || s.Name == "" || !strings.HasPrefix(s.Points[0].Label, s.Name) {
			f.addKey(s.Name, s.drawKey)
		}
	}
	if l.failed != nil {
		f.addKey(failedKey, drawFailure)
	}
	for _, b := range p.Bands {
		if len(b.Spans) > 0 {
			shade := blend(palette.style(b.Name).color, white, 0.75)
			l.bands = append(l.bands, band{b.Spans, shade})
			f.addKey(b.Name, func(c draw.Canvas, centre vg.Point) { fill(c, shade, around(centre, swatch)) })
		}
	}
	return l
}

func (f *Figure) xy(p page.XY, palette *palette) panel {
	x := extent{axis: p.X}
	upper := f.layer(p, &x, palette)
	var lower layer
	if p.Under != nil {
		lower = f.layer(*p.Under, &x, palette)
	}
	across := func(c draw.Canvas) scale { return x.scale(int(c.Size().X / 46)) }
	if len(lower.series) == 0 {
		return panel{title: p.Title, height: xyHeight, least: 100, draw: func(c draw.Canvas) {
			upper.draw(c, across(c), min(int(c.Size().Y/26), 6), 0)
		}}
	}
	height := vg.Length(xyHeight + 25)
	if f.Wide {
		height = 340
	}
	return panel{title: p.Title, height: height, least: xyHeight, draw: func(c draw.Canvas) {
		shared, left := across(c), c.Min.X+62
		top, bottom := c, c
		bottom.Max.Y = c.Min.Y + 0.3*c.Size().Y + 25
		top.Min.Y = bottom.Max.Y + 2
		lower.draw(bottom, shared, 3, left)
		shared.axis.Label = ""
		upper.draw(top, shared, 5, left)
	}}
}

// draw merges spans that are less than a hairline apart.
func (b band) draw(area draw.Canvas, atX func(float64) vg.Length) {
	const hairline = 0.5
	var boxes []vg.Rectangle
	for _, span := range b.spans {
		box := area.Rectangle
		box.Min.X = max(box.Min.X, atX(span[0]))
		box.Max.X = min(box.Max.X, max(atX(span[1]), atX(span[0])+hairline))
		if last := len(boxes) - 1; last >= 0 && box.Min.X < boxes[last].Max.X+hairline {
			boxes[last].Max.X = max(boxes[last].Max.X, box.Max.X)
		} else if box.Max.X > box.Min.X {
			boxes = append(boxes, box)
		}
	}
	for _, box := range boxes {
		fill(area, b.color, box)
	}
}

func (s series) line() draw.LineStyle {
	line := draw.LineStyle{Color: s.style.color, Width: 1.2}
	switch s.Mark {
	case page.Guide:
		line.Width, line.Dashes = 0.9, []vg.Length{4, 2.5}
	case page.LineAndPoints:
		line.Dashes = s.style.dashes
	default:
		line.Width = 0.9
	}
	return line
}

func drawFailure(c draw.Canvas, centre vg.Point) {
	up, down := vg.Point{X: 2.5, Y: 2.5}, vg.Point{X: 2.5, Y: -2.5}
	stroke(c, draw.LineStyle{Color: ink, Width: 0.9},
		[]vg.Point{centre.Sub(up), centre.Add(up)}, []vg.Point{centre.Sub(down), centre.Add(down)})
}

func (s series) drawKey(c draw.Canvas, centre vg.Point) {
	reach, line := vg.Point{X: keyWidth/2 - 2}, s.line()
	if s.Mark == page.Spikes {
		reach, line.Width = vg.Point{Y: 5}, 2.5
	}
	if s.Mark != page.Points && s.Mark != page.Landmark {
		stroke(c, line, []vg.Point{centre.Sub(reach), centre.Add(reach)})
	}
	if s.Mark == page.Points || s.Mark == page.LineAndPoints || s.Mark == page.Landmark {
		mark(c, s.style, 3, centre)
	}
}

func (l layer) draw(c draw.Canvas, x scale, ticks int, left vg.Length) {
	y := l.y.scale(ticks)
	if l.failed != nil || l.rules != nil { // their marks stand above the data
		c.Max.Y -= 10
	}
	area, atX, atY := frame(c, x, y, left)
	for _, at := range l.failed {
		drawFailure(c, vg.Point{X: atX(at), Y: area.Max.Y + 6})
	}
	for _, b := range l.bands {
		b.draw(area, atX)
	}
	for _, r := range l.rules {
		if x.low <= r.At && r.At <= x.high {
			top := vg.Point{X: atX(r.At), Y: area.Max.Y}
			stroke(c, draw.LineStyle{Color: grey, Width: 0.8, Dashes: []vg.Length{1, 2}},
				[]vg.Point{{X: top.X, Y: area.Min.Y}, top})
			name := small.fit(r.Label, area.Size().X/2)
			small.write(c, vg.Point{X: max(area.Min.X, top.X-small.Width(name)-5), Y: top.Y + 6}, name)
		}
	}
	var labels labeller
	for i, s := range l.series {
		points := s.Points
		if s.Mark != page.Points && len(points) > int(2*area.Size().X) {
			points = page.Thin(slices.Values(points), func(x float64) int { return int(atX(x)) })
		}
		var places []vg.Point
		var whiskers, spikes [][]vg.Point
		runs := make([][]vg.Point, 1)
		for _, p := range points {
			if p.Failed {
				runs = append(runs, nil)
				continue
			}
			at := vg.Point{X: atX(p.X), Y: atY(p.Y)}
			places = append(places, at)
			runs[len(runs)-1] = append(runs[len(runs)-1], at)
			spikes = append(spikes, []vg.Point{{X: at.X, Y: area.Min.Y}, {X: at.X, Y: max(at.Y, area.Min.Y+1)}})
			if p.High > p.Low && y.axis.Holds(p.Low) && y.axis.Holds(p.High) {
				whiskers = append(whiskers, []vg.Point{{X: at.X, Y: atY(p.Low)}, {X: at.X, Y: atY(p.High)}})
			}
			if p.Right > p.Left && x.axis.Holds(p.Left) && x.axis.Holds(p.Right) {
				whiskers = append(whiskers, []vg.Point{{X: atX(p.Left), Y: at.Y}, {X: atX(p.Right), Y: at.Y}})
			}
			if s.Mark == page.Landmark {
				labels.add(at, cmp.Or(p.Label, s.Name), s.style, 9)
			} else {
				labels.add(at, p.Label, s.style, 4.5)
			}
		}
		stroke(c, draw.LineStyle{Color: blend(s.style.color, white, 0.45), Width: 0.8}, whiskers...)
		switch s.Mark {
		case page.Spikes:
			stroke(c, s.line(), spikes...)
		case page.Points:
			radius := vg.Length(4)
			if len(places) > 30 {
				radius = 2.2
			}
			mark(c, s.style, radius, distinct(places, radius)...)
		case page.Landmark:
			mark(c, s.style, 7, places...)
		case page.LineAndPoints:
			stroke(c, s.line(), runs...)
			mark(c, s.style, 2.5, staggered(places, i)...)
		default:
			stroke(c, s.line(), runs...)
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
