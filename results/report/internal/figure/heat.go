package figure

import (
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/heaplab/heaplab/internal/page"
)

// ramp darkens steadily, so that it reads in grey too.
var ramp = []color.NRGBA{{0xfd, 0xf6, 0xdd, 0xff}, {0xf7, 0xc2, 0x6b, 0xff}, {0xe0, 0x6c, 0x3c, 0xff},
	{0x86, 0x1f, 0x3c, 0xff}}

func heatMap(p page.HeatMap) panel {
	const rowHeight, footer = 24, 34
	value := func(row, column int) float64 {
		if row >= len(p.Values) || column >= len(p.Values[row]) {
			return math.NaN()
		}
		return p.Values[row][column]
	}
	var values extent
	for _, row := range p.Values {
		values.add(row...)
	}
	best := values.low
	if p.HigherIsBetter {
		best = values.high
	}
	height := rowHeight*vg.Length(len(p.Rows)) + footer + 4
	return panel{title: p.Title, height: height, least: height, draw: func(c draw.Canvas) {
		centred := func(style pen, x, y, width vg.Length, text string) {
			text = style.fit(text, width)
			style.write(c, vg.Point{X: x - style.Width(text)/2, Y: y}, text)
		}
		var widest vg.Length
		for _, name := range p.Rows {
			widest = max(widest, small.Width(small.fit(name, 80)))
		}
		left, bottom := c.Min.X+widest+22, c.Max.Y-rowHeight*vg.Length(len(p.Rows))
		width := (c.Max.X - left) / vg.Length(len(p.Columns))
		outlined := len(p.Landmarks) > 0
		for row, name := range p.Rows {
			y := c.Max.Y - rowHeight*(vg.Length(row)+0.5)
			name = small.fit(name, 80)
			small.write(c, vg.Point{X: left - 5 - small.Width(name), Y: y}, name)
			for column := range p.Columns {
				centre := vg.Point{X: left + width*(vg.Length(column)+0.5), Y: y}
				cell := around(centre, vg.Point{X: width/2 - 0.75, Y: rowHeight/2 - 0.75})
				v := value(row, column)
				shade, style, text := blend(rule, white, 0.5), small, ""
				style.Color = ink
				if values.axis.Holds(v) {
					depth := badness(v, values, p.HigherIsBetter)
					step := min(int(depth*float64(len(ramp)-1)), len(ramp)-2)
					shade, text = blend(ramp[step], ramp[step+1], depth*float64(len(ramp)-1)-float64(step)), p.Unit.Format(v)
					if depth > 0.62 {
						style.Color = white
					}
				}
				fill(c, shade, cell)
				names := landmarksAt(p, row, column)
				if names == "" {
					centred(style, centre.X, y, width-2, text)
				} else {
					centred(style, centre.X, y+5, width-2, text)
					centred(style, centre.X, y-5, width-2, names)
				}
				if names != "" || v == best && !outlined {
					c.SetLineStyle(draw.LineStyle{Color: ink, Width: 1.4})
					c.Stroke(cell.Path())
					outlined = true
				}
			}
		}
		for column, name := range p.Columns {
			centred(small, left+width*(vg.Length(column)+0.5), bottom-9, width-2, name)
		}
		centred(quiet, (left+c.Max.X)/2, bottom-25, c.Max.X-left, p.XLabel)
		quiet.upright(c, vg.Point{X: c.Min.X + 6, Y: c.Center().Y + footer/4}, quiet.fit(p.YLabel, c.Size().Y))
	}}
}

func landmarksAt(p page.HeatMap, row, column int) string {
	var names []string
	for _, l := range p.Landmarks {
		if l.Row == row && l.Column == column {
			names = append(names, l.Name)
		}
	}
	return strings.Join(names, ", ")
}

// badness runs from 0 to 1, by logarithm where the values span more than a factor of ten.
func badness(v float64, values extent, higherIsBetter bool) float64 {
	low, high := values.low, values.high
	if low == high {
		return 0
	}
	if low > 0 && high > 10*low {
		v, low, high = math.Log(v), math.Log(low), math.Log(high)
	}
	if higherIsBetter {
		return (high - v) / (high - low)
	}
	return (v - low) / (high - low)
}
