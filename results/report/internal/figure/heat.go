package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/heaplab/heaplab/internal/page"
)

// ramp darkens steadily, so that it reads in grey too.
var ramp = []color.NRGBA{{0xfd, 0xf6, 0xdd, 0xff}, {0xf7, 0xc2, 0x6b, 0xff}, {0xe0, 0x6c, 0x3c, 0xff},
	{0x86, 0x1f, 0x3c, 0xff}}

func heatMap(p page.HeatMap) panel {
	values := newScale(page.Axis{})
	values.add(slices.Concat(p.Values...)...)
	height := vg.Length(26*len(p.Rows) + 36)
	return panel{title: p.Title, height: height, least: height, draw: func(c draw.Canvas) {
		x := newScale(page.Axis{Label: p.XLabel, Names: p.Columns})
		y := newScale(page.Axis{Label: p.YLabel, Names: p.Rows})
		area := frame(c, x.ticked(0), y.ticked(0), 0)
		reach := vg.Point{X: (area.x(1)-area.x(0))/2 - 0.75, Y: (area.y(0)-area.y(1))/2 - 0.75}
		for row, own := range p.Values {
			for column, v := range own {
				shade, style, lines := blend(rule, white, 0.5), small, []string{""}
				style.Color = ink
				if values.Holds(v) {
					depth := badness(v, values.low, values.high) * float64(len(ramp)-1)
					step := min(int(depth), len(ramp)-2)
					shade, lines[0] = blend(ramp[step], ramp[step+1], depth-float64(step)), p.Unit.Format(v)
					if depth > 1.85 {
						style.Color = white
					}
				}
				centre := area.at(float64(column), float64(row))
				fill(c, shade, around(centre, reach))
				for _, l := range p.Landmarks {
					if l.Row == row && l.Column == column {
						lines = append(lines, l.Name)
						c.SetLineStyle(draw.LineStyle{Color: ink, Width: 1.4})
						c.Stroke(around(centre, reach).Path())
					}
				}
				for i, line := range lines {
					style.centred(c, centre.Add(vg.Point{Y: vg.Length(5*(len(lines)-1) - 10*i)}),
						style.fit(line, 2*reach.X))
				}
			}
		}
	}}
}

// badness runs from 0 to 1, by logarithm where the values span more than a factor of ten.
func badness(v, low, high float64) float64 {
	if low == high {
		return 0
	}
	if low > 0 && high > 10*low {
		return math.Log(v/low) / math.Log(high/low)
	}
	return (v - low) / (high - low)
}
