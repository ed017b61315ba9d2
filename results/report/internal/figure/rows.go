package figure

import (
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/heaplab/heaplab/internal/page"
)

// bar is the mark of a series in a panel that has been turned.
const bar page.Mark = -1

// turned lays a panel of categories on its side, with a lane for each point of a row. Markers tell
// many series apart better than bars do, and bars cannot start at 0 on a log axis.
func turned(p page.XY) (_ page.XY, height vg.Length) {
	lanes := make([]float64, len(p.X.Names))
	for _, s := range p.Series {
		for _, at := range s.Points {
			lanes[int(at.X)]++
		}
	}
	mark, lane, most := bar, 11.0, slices.Max(lanes)
	if p.Stacked {
		lane = 0
	} else if most > 3 || p.Y.Log {
		mark, lane = page.Points, 5
	}
	row := max(most*lane+6, 16)
	out := page.XY{Title: p.Title, X: p.Y, Y: page.Axis{Names: p.X.Names}, Stacked: p.Stacked}
	if p.Y.Unit == page.Ratio {
		out.Rules = []page.Tick{{At: 1}}
	}
	taken, ends := make([]float64, len(lanes)), make([]float64, len(lanes))
	for _, s := range p.Series {
		series := page.Series{Name: s.Name, Mark: mark}
		for _, at := range s.Points {
			i := int(at.X)
			taken[i]++
			point := page.Point{X: at.Y, Y: at.X + (taken[i]-(lanes[i]+1)/2)*lane/row, Left: at.Low, Right: at.High}
			if p.Stacked {
				ends[i] += at.Y
				point = page.Point{X: ends[i], Y: at.X}
			}
			if at.Failed {
				point = page.Point{X: 1, Y: point.Y, Failed: true} // any axis holds 1
			} else if mark == bar && (!p.Stacked || taken[i] == lanes[i]) {
				point.Label = p.Y.Unit.Format(point.X)
				out.X.Reach = max(out.X.Reach, 1.2*max(point.X, point.Right)) // room for the label
			}
			series.Points = append(series.Points, point)
		}
		out.Series = append(out.Series, series)
	}
	return out, vg.Length(row*float64(len(lanes)) + 36)
}

func barsAsXY(p page.Bars) page.XY {
	out := page.XY{Title: p.Title, X: page.Axis{Names: p.Categories}, Y: p.Axis}
	for _, s := range p.Series {
		series := page.Series{Name: s.Name}
		for i, b := range s.Bars[:min(len(s.Bars), len(p.Categories))] {
			series.Points = append(series.Points, page.Point{X: float64(i), Y: b.Value})
		}
		out.Series = append(out.Series, series)
	}
	return out
}
