package figure

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/heaplab/heaplab/internal/page"
)

const xyHeight = 215

// weights has the width of each mark's line and the radius of its marker, or 0 where it has none.
var weights = map[page.Mark]struct{ width, radius vg.Length }{
	page.LineAndPoints: {1.2, 2.5},
	page.Points:        {0, 3.4},
	page.Line:          {0.9, 0},
	page.Spikes:        {0.9, 0},
	page.Guide:         {0.9, 0},
	page.Landmark:      {0, 7},
	bar:                {9, 0},
}

// series is ready to draw: it has a style, and only points that its axes can hold.
type series struct {
	page.Series
	style
	width, radius vg.Length
}

func (f *Figure) series(given page.Series, p page.XY, landmarks int) series {
	s := series{Series: given, width: weights[given.Mark].width, radius: weights[given.Mark].radius}
	s.Points = slices.DeleteFunc(slices.Clone(s.Points), func(at page.Point) bool { return !p.Holds(at) })
	switch s.Mark {
	case page.Guide:
		s.style = style{color: grey, dashes: []vg.Length{4, 2.5}}
	case page.Landmark:
		s.style = style{color: ink, hollow: true, marker: [][]vg.Point{circle, diamond, square}[landmarks%3]}
	case page.LineAndPoints:
		s.style = f.palette.style(s.Name)
	default:
		s.style = f.palette.style(s.Name)
		s.dashes = nil
	}
	if s.Mark == bar && s.hollow {
		s.color = blend(s.color, white, 0.55)
	}
	if s.Mark == page.Points && len(s.Points) > 30 {
		s.radius = 2.2
	}
	return s
}

// paint strokes some lines and marks some places, as far as the series has a line and a marker.
func (s series) paint(c draw.Canvas, lines [][]vg.Point, places []vg.Point) {
	if s.width > 0 {
		stroke(c, draw.LineStyle{Color: s.color, Width: s.width, Dashes: s.dashes}, lines...)
	}
	if s.radius > 0 && len(places) > 0 {
		mark(c, s.style, s.radius, places...)
	}
}

func (s series) drawKey(c draw.Canvas, centre vg.Point) {
	reach := vg.Point{X: keyWidth/2 - 2}
	if s.Mark == page.Spikes {
		reach, s.width = vg.Point{Y: 5}, 2.5
	}
	s.radius = min(s.radius, 3.4)
	s.paint(c, [][]vg.Point{{centre.Sub(reach), centre.Add(reach)}}, []vg.Point{centre})
}

// layer is an XY that is ready to draw.
type layer struct {
	page.XY
	series, bands []series
	y             *scale
	failed        []page.Point
}

// layer adds the panel's series to the legend, and their points to the scale of X.
func (f *Figure) layer(p page.XY, x *scale) layer {
	p.X = x.Axis
	l, landmarks := layer{XY: p, y: newScale(p.Y)}, 0
	for _, given := range p.Series {
		s := f.series(given, p, landmarks)
		if s.Mark == page.Landmark {
			landmarks++
		}
		for _, at := range s.Points {
			if !at.Failed || p.Y.Names == nil {
				x.add(at.X, cmp.Or(at.Left, at.X), cmp.Or(at.Right, at.X))
			}
			if at.Failed {
				l.failed = append(l.failed, at)
			} else {
				l.y.add(at.Y, cmp.Or(at.Low, at.Y), cmp.Or(at.High, at.Y))
			}
		}
		if len(s.Points) == 0 {
			continue
		}
		l.series = append(l.series, s)
		labelled := f.chart.Mixed && strings.HasPrefix(s.Points[0].Label, s.Name)
		if !labelled && !slices.Contains(p.Y.Names, s.Name) {
			f.addKey(s.Name, s.drawKey)
		}
	}
	if p.Stacked {
		slices.Reverse(l.series) // each bar starts at 0, so the shorter go on top
	}
	for _, b := range p.Bands {
		band := f.series(page.Series{Name: b.Name, Mark: bar}, p, 0)
		band.color = blend(band.color, white, 0.75)
		if l.bands = append(l.bands, band); len(b.Spans) > 0 {
			f.addKey(b.Name, band.drawKey)
		}
	}
	if l.failed != nil {
		f.addKey("failed", drawFailure)
	}
	return l
}

func (f *Figure) xy(p page.XY) panel {
	out := panel{title: p.Title, height: xyHeight, least: 100}
	if p.X.Names != nil {
		p, out.height = turned(p)
		out.least = out.height
	}
	x := newScale(p.X)
	across := func(c draw.Canvas) scale { return x.ticked(int(c.Size().X / 46)) }
	upper, lower := f.layer(p, x), f.layer(*cmp.Or(p.Under, &page.XY{}), x)
	if len(lower.series) == 0 {
		out.draw = func(c draw.Canvas) { upper.draw(c, across(c), min(int(c.Size().Y/26), 6), 0) }
		return out
	}
	out.height, out.least = f.panelWidth()/5+175, xyHeight
	out.draw = func(c draw.Canvas) {
		shared, top, bottom := across(c), c, c
		bottom.Max.Y = c.Min.Y + 0.3*c.Size().Y + 25
		top.Min.Y = bottom.Max.Y + 2
		lower.draw(bottom, shared, 3, c.Min.X+62)
		shared.Label = ""
		upper.draw(top, shared, 5, c.Min.X+62)
	}
	return out
}

func drawFailure(c draw.Canvas, centre vg.Point) {
	up, down := vg.Point{X: 2.5, Y: 2.5}, vg.Point{X: 2.5, Y: -2.5}
	stroke(c, draw.LineStyle{Color: ink, Width: 0.9},
		[]vg.Point{centre.Sub(up), centre.Add(up)}, []vg.Point{centre.Sub(down), centre.Add(down)})
}

func (l layer) draw(c draw.Canvas, x scale, ticks int, left vg.Length) {
	if l.Y.Names == nil && (l.failed != nil || l.Rules != nil) { // their marks stand above the data
		c.Max.Y -= 10
	}
	area := frame(c, x, l.y.ticked(ticks), left)
	for _, at := range l.failed {
		if l.Y.Names == nil {
			drawFailure(c, vg.Point{X: area.x(at.X), Y: area.Max.Y + 6})
		} else {
			drawFailure(c, vg.Point{X: area.Min.X + 6, Y: area.y(at.Y)})
		}
	}
	for i, b := range l.Bands {
		l.bands[i].shade(area, b.Spans)
	}
	for _, r := range l.Rules {
		if x.low <= r.At && r.At <= x.high {
			stroke(c, draw.LineStyle{Color: grey, Width: 0.8, Dashes: []vg.Length{2, 2}}, area.upright(r.At))
			name := small.fit(r.Label, area.Size().X/2)
			small.write(c, vg.Point{X: max(area.Min.X, area.x(r.At)-small.Width(name)-5), Y: area.Max.Y + 6}, name)
		}
	}
	var labels []label
	for i, s := range l.series {
		labels = append(labels, s.draw(area, l.XY, i)...)
	}
	writeLabels(area.Canvas, labels)
}

// shade merges spans that are less than a hairline apart.
func (s series) shade(area plane, spans [][2]float64) {
	const hairline = 0.5
	for len(spans) > 0 {
		box := area.Rectangle
		box.Min.X = max(box.Min.X, area.x(spans[0][0]))
		for box.Max.X = box.Min.X; len(spans) > 0 && area.x(spans[0][0]) < box.Max.X+hairline; spans = spans[1:] {
			box.Max.X = max(box.Max.X, area.x(spans[0][1]), box.Min.X+hairline)
		}
		if box.Max.X = min(box.Max.X, area.Max.X); box.Max.X > box.Min.X {
			fill(area.Canvas, s.color, box)
		}
	}
}

// draw returns the labels that are still to be placed. The turn is the series' place in its panel.
func (s series) draw(area plane, p page.XY, turn int) (labels []label) {
	if s.Mark != page.Points && s.Mark != bar && len(s.Points) > int(2*area.Size().X) {
		s.Points = page.Thin(slices.Values(s.Points), func(x float64) int { return int(area.x(x)) })
	}
	var places []vg.Point
	var whiskers [][]vg.Point
	lines, covered := make([][]vg.Point, 1), map[[2]int]bool{}
	for i, point := range s.Points {
		if point.Failed {
			lines = append(lines, nil)
			continue
		}
		at := area.at(point.X, point.Y)
		switch s.Mark {
		case page.Spikes:
			lines = append(lines, []vg.Point{{X: at.X, Y: area.Min.Y}, {X: at.X, Y: max(at.Y, area.Min.Y+1)}})
		case bar:
			lines = append(lines, []vg.Point{{X: area.Min.X, Y: at.Y}, at})
		default:
			lines[len(lines)-1] = append(lines[len(lines)-1], at)
		}
		// A long line has a few markers, in other places than the next line's. Points leave out those that are hidden.
		square := [2]int{int(at.X / 2), int(at.Y / 2)}
		if n := len(s.Points); !covered[square] && (s.width == 0 || n <= 16 || (i+turn)%(n/5) == 0 || i == n-1) {
			places, covered[square] = append(places, at), true
		}
		if point.High > point.Low && p.Y.Holds(point.Low) && p.Y.Holds(point.High) {
			whiskers = append(whiskers, []vg.Point{area.at(point.X, point.Low), area.at(point.X, point.High)})
		}
		if point.Right > point.Left && p.X.Holds(point.Left) && p.X.Holds(point.Right) {
			whiskers = append(whiskers, []vg.Point{area.at(point.Left, point.Y), area.at(point.Right, point.Y)})
		}
		switch {
		case s.Mark == page.Landmark:
			labels = append(labels, label{cmp.Or(point.Label, s.Name), ink, at, s.radius})
		case s.Mark == bar && point.Label != "":
			reach := vg.Point{X: small.Width(point.Label)/2 + 1, Y: 4.5}
			centre := area.at(max(point.X, point.Right), point.Y).Add(vg.Point{X: reach.X + 3})
			fill(area.Canvas, white, around(centre, reach))
			small.centred(area.Canvas, centre, point.Label)
		case point.Label != "":
			labels = append(labels, label{point.Label, s.color, at, s.radius})
		}
	}
	s.paint(area.Canvas, lines, nil)
	darker := blend(s.color, ink, 0.1*float64(s.width)) // to show on a wide bar
	stroke(area.Canvas, draw.LineStyle{Color: darker, Width: 0.7}, whiskers...)
	s.paint(area.Canvas, nil, places)
	return labels
}
