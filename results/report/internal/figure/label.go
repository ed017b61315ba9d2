package figure

import (
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// labeller writes labels near their points, where they cover no other labelled point or label. One
// that has to stand further off gets a line to its point.
type labeller struct {
	labels []label
	taken  []vg.Rectangle
}

type label struct {
	at    vg.Point
	text  string
	style style
}

func around(centre, reach vg.Point) vg.Rectangle {
	return vg.Rectangle{Min: centre.Sub(reach), Max: centre.Add(reach)}
}

func (l *labeller) add(at vg.Point, text string, style style, radius vg.Length) {
	if text != "" {
		l.labels = append(l.labels, label{at, text, style})
		l.taken = append(l.taken, around(at, vg.Point{X: radius, Y: radius}))
	}
}

func (l *labeller) free(box vg.Rectangle) bool {
	return !slices.ContainsFunc(l.taken, func(r vg.Rectangle) bool {
		return r.Min.X < box.Max.X && box.Min.X < r.Max.X && r.Min.Y < box.Max.Y && box.Min.Y < r.Max.Y
	})
}

// place returns the nearest free box of a size, and the spot on its edge that faces the point.
func (l *labeller) place(area draw.Canvas, at, reach vg.Point) (box vg.Rectangle, edge vg.Point, ok bool) {
	for distance := 7.0; distance < 80; distance += 6 {
		// Corners come first, since whiskers run straight across and up.
		for _, degrees := range []float64{35, 145, 325, 215, 0, 180, 90, 270, 60, 300, 120, 240} {
			edge = at.Add(polar(degrees, distance))
			away := polar(degrees, 2)
			box = around(edge.Add(vg.Point{X: reach.X * max(-1, min(1, away.X)), Y: reach.Y * away.Y / 2}), reach)
			if area.Contains(box.Min) && area.Contains(box.Max) && l.free(box) {
				return box, edge, true
			}
		}
	}
	return box, edge, false
}

func (l *labeller) draw(area draw.Canvas) {
	for _, label := range l.labels {
		text := small.fit(label.text, 0.7*area.Size().X)
		box, edge, ok := l.place(area, label.at, vg.Point{X: small.Width(text)/2 + 1, Y: 4.8})
		if !ok {
			continue
		}
		l.taken = append(l.taken, box)
		tinted := small
		tinted.Color = blend(label.style.color, ink, 0.35)
		tinted.write(area, vg.Point{X: box.Min.X + 1, Y: (box.Min.Y + box.Max.Y) / 2}, text)
		if gap := edge.Sub(label.at); gap.Dot(gap) > 100 {
			stroke(area, draw.LineStyle{Color: grey, Width: 0.4, Dashes: []vg.Length{1, 1}}, []vg.Point{label.at, edge})
		}
	}
}
