package figure

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

type label struct {
	text  string
	color color.NRGBA
	at    vg.Point
	// radius is that of the point's marker.
	radius vg.Length
}

// writeLabels puts each near its point, where it covers no other labelled point or label. One that
// has to stand further off gets a line to its point.
func writeLabels(area draw.Canvas, labels []label) {
	var taken []vg.Rectangle
	for _, l := range labels {
		taken = append(taken, around(l.at, vg.Point{X: l.radius + 1, Y: l.radius + 1}))
	}
	// Corners come first, since whiskers run straight across and up.
	directions := []float64{35, 145, 325, 215, 0, 180, 90, 270, 60, 300, 120, 240}
	for _, l := range labels {
		text := small.fit(l.text, 0.7*area.Size().X)
		reach := vg.Point{X: small.Width(text)/2 + 1, Y: 4.8}
		for try := range 13 * len(directions) {
			degrees, distance := directions[try%len(directions)], float64(7+6*(try/len(directions)))
			edge, away := l.at.Add(polar(degrees, distance)), polar(degrees, 2)
			centre := edge.Add(vg.Point{X: reach.X * max(-1, min(1, away.X)), Y: reach.Y * away.Y / 2})
			box := around(centre, reach)
			covers := func(r vg.Rectangle) bool {
				return r.Min.X < box.Max.X && box.Min.X < r.Max.X && r.Min.Y < box.Max.Y && box.Min.Y < r.Max.Y
			}
			if !area.Contains(box.Min) || !area.Contains(box.Max) || slices.ContainsFunc(taken, covers) {
				continue
			}
			taken = append(taken, box)
			tinted := small
			tinted.Color = blend(l.color, ink, 0.35)
			tinted.centred(area, centre, text)
			if distance > 10 {
				stroke(area, draw.LineStyle{Color: grey, Width: 0.4, Dashes: []vg.Length{1, 1}}, []vg.Point{l.at, edge})
			}
			break
		}
	}
}
