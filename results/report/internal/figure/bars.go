package figure

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/heaplab/heaplab/internal/page"
)

// dotLane sets the dots of a row apart, so that one interval does not hide another.
const dotLane = 5

// bars is a panel with a row for each category.
type bars struct {
	page.Bars
	// styles are by series, or by category for a lone series without a name.
	styles     []style
	byCategory bool
}

func (f *Figure) bars(p page.Bars, palette *palette) panel {
	p.Dots = p.Dots || p.Axis.Log
	b := bars{Bars: p, byCategory: len(p.Series) == 1 && p.Series[0].Name == ""}
	if b.byCategory {
		for _, name := range p.Categories {
			name, _, _ = strings.Cut(name, " on ") // a collector keeps its colour on every workload
			b.styles = append(b.styles, palette.style(name))
		}
	} else {
		b.Series = slices.DeleteFunc(slices.Clone(p.Series), func(s page.BarSeries) bool {
			return !slices.ContainsFunc(s.Bars, func(bar page.Bar) bool { return !bar.Missing || bar.Note != "" })
		})
		for _, s := range b.Series {
			style := palette.style(s.Name)
			b.styles = append(b.styles, style)
			f.addKey(s.Name, func(c draw.Canvas, centre vg.Point) {
				if p.Dots {
					mark(c, style, 3.4, centre)
				} else {
					fill(c, barColor(style).color, around(centre, swatch))
				}
			})
		}
	}
	row := vg.Length(14.5)
	if len(p.Categories) <= 6 {
		row = 22
	}
	if b.grouped() {
		row = 11*vg.Length(len(b.Series)) + 7
	}
	if b.Dots {
		row = max(row, dotLane*vg.Length(len(b.Series))+10)
	}
	for _, s := range b.Series {
		if b.Dots && slices.ContainsFunc(s.Bars, func(bar page.Bar) bool { return bar.Missing && bar.Note != "" }) {
			f.addKey(failedKey, drawFailure)
		}
	}
	height := row*vg.Length(len(p.Categories)) + 40
	return panel{title: p.Title, height: height, least: height, draw: b.draw}
}

// grouped reports whether each series has a lane of its own in a row.
func (b bars) grouped() bool { return len(b.Series) > 1 && !b.Stacked && !b.Dots }

func barColor(style style) style {
	if style.hollow {
		style.color = blend(style.color, white, 0.55)
	}
	return style
}

func (b bars) at(series, row int) page.Bar {
	if row >= len(b.Series[series].Bars) {
		return page.Bar{Missing: true}
	}
	bar := b.Series[series].Bars[row]
	bar.Missing = bar.Missing || !b.Axis.Holds(bar.Value)
	if !b.Axis.Holds(bar.Low) || !b.Axis.Holds(bar.High) || bar.High <= bar.Low || b.Stacked {
		bar.Low, bar.High = bar.Value, bar.Value
	}
	return bar
}

func (b bars) extent() extent {
	e := extent{axis: b.Axis}
	for row := range b.Categories {
		sum := 0.0
		for i := range b.Series {
			if bar := b.at(i, row); !bar.Missing {
				e.add(bar.Value, bar.Low, bar.High)
				if b.Stacked {
					sum += bar.Value
					e.add(sum)
				}
			}
		}
	}
	if !b.Dots {
		e.high = 1.17 * max(e.high, b.Axis.Reach) // room for the figure beside the longest bar
	}
	return e
}

func (b bars) draw(c draw.Canvas) {
	names, widest := make([]string, len(b.Categories)), vg.Length(0)
	for i, name := range b.Categories {
		names[i] = plain.fit(name, 0.45*c.Size().X)
		widest = max(widest, plain.Width(names[i]))
	}
	c.Min.X += widest + 8
	area, atX, _ := frame(c, b.extent().scale(int(c.Size().X/48)), scale{high: 1}, 0)
	if x := atX(1); b.Axis.Unit == page.Ratio && area.ContainsX(x) {
		stroke(c, draw.LineStyle{Color: grey, Width: 0.8, Dashes: []vg.Length{3, 2}},
			[]vg.Point{{X: x, Y: area.Min.Y}, {X: x, Y: area.Max.Y}})
	}
	height := area.Size().Y / vg.Length(len(names))
	for row, name := range names {
		middle := area.Max.Y - height*(vg.Length(row)+0.5)
		plain.write(c, vg.Point{X: area.Min.X - 6 - plain.Width(name), Y: middle}, name)
		if b.Dots {
			b.dots(area, atX, row, middle, height)
		} else {
			b.row(area, atX, row, middle, height)
		}
	}
}

func (b bars) style(series, row int) style {
	if b.byCategory {
		return b.styles[row]
	}
	return b.styles[series]
}

func (b bars) dots(c draw.Canvas, atX func(float64) vg.Length, row int, y, height vg.Length) {
	top := y + height/2
	stroke(c, draw.LineStyle{Color: rule, Width: 0.6}, []vg.Point{{X: c.Min.X, Y: top}, {X: c.Max.X, Y: top}})
	for i := range b.Series {
		bar, style := b.at(i, row), b.style(i, row)
		lane := y + dotLane*(vg.Length(len(b.Series)-1)/2-vg.Length(i))
		if !bar.Missing {
			line := draw.LineStyle{Color: blend(style.color, white, 0.45), Width: 1.4}
			stroke(c, line, []vg.Point{{X: atX(bar.Low), Y: lane}, {X: atX(bar.High), Y: lane}})
			mark(c, style, 3, vg.Point{X: atX(bar.Value), Y: lane})
		} else if bar.Note != "" {
			mark(c, style, 3, vg.Point{X: c.Max.X - 2, Y: lane})
			drawFailure(c, vg.Point{X: c.Max.X + 6, Y: lane})
		}
	}
}

func (b bars) row(c draw.Canvas, atX func(float64) vg.Length, row int, middle, height vg.Length) {
	half, sum := 0.36*height, 0.0
	note := func(x, y vg.Length, text string) {
		small.write(c, vg.Point{X: x + 4, Y: y}, small.fit(text, c.Max.X-x+12))
	}
	for i := range b.Series {
		bar, y := b.at(i, row), middle
		if b.grouped() {
			lane := (height - 7) / vg.Length(len(b.Series))
			half, y = lane/2-0.5, middle+lane*(vg.Length(len(b.Series)-1)/2-vg.Length(i))
		}
		if bar.Missing {
			if bar.Note != "" && !b.Stacked {
				note(atX(0), y, bar.Note)
			}
			continue
		}
		fill(c, barColor(b.style(i, row)).color,
			vg.Rectangle{Min: vg.Point{X: atX(sum), Y: y - half}, Max: vg.Point{X: atX(sum + bar.Value), Y: y + half}})
		if b.Stacked {
			sum += bar.Value
			continue
		}
		low, high := atX(bar.Low), atX(bar.High)
		if high > low {
			const serif = 2.2
			stroke(c, draw.LineStyle{Color: ink, Width: 0.8}, []vg.Point{{X: low, Y: y}, {X: high, Y: y}},
				[]vg.Point{{X: low, Y: y - serif}, {X: low, Y: y + serif}},
				[]vg.Point{{X: high, Y: y - serif}, {X: high, Y: y + serif}})
		}
		end := max(high, atX(bar.Value), atX(0))
		if unity := atX(1); b.Axis.Unit == page.Ratio && end < unity && unity < end+32 {
			end = unity // the figure would lie across the dashed line
		}
		note(end, y, cmp.Or(bar.Note, b.Axis.Unit.Format(bar.Value)))
	}
	if b.Stacked {
		note(atX(sum), middle, cmp.Or(b.at(0, row).Note, b.Axis.Unit.Format(sum)))
	}
}
