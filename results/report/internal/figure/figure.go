// Package figure draws a page's charts with gonum plot.
package figure

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/heaplab/heaplab/internal/page"
)

// Sizes are in points, before a sheet is shrunk.
const (
	panelWidth = 340
	wideWidth  = 820
	margin     = 3
	gutter     = 12
	legendLine = 14
	keyWidth   = 28
	// shrink makes the smallest text just over 7 points.
	shrink = 0.8
)

// Figure is a chart, ready to be laid out.
type Figure struct {
	chart   page.Chart
	palette palette
	panels  []panel
	keys    []key
	// Wide is set when a panel needs the whole width of a page.
	Wide bool
}

type panel struct {
	title string
	// height is the usual one, and least that at which it can still be read.
	height, least vg.Length
	draw          func(draw.Canvas)
	// keys are its own legend, in a mixed figure.
	keys []key
}

// key is an entry of the legend.
type key struct {
	name string
	draw func(c draw.Canvas, centre vg.Point)
}

// New takes a chart whose panels all have data. A collector takes its colour from its place in
// collectors, so that it is the same in every figure.
func New(chart page.Chart, collectors []string) *Figure {
	f := &Figure{chart: chart, palette: palette{collectors: collectors}}
	for _, p := range chart.Panels {
		switch p := p.(type) {
		case page.XY:
			f.Wide = f.Wide || p.Under != nil && len(chart.Panels) == 1
			f.panels = append(f.panels, f.xy(p))
		case page.Bars:
			f.panels = append(f.panels, f.xy(barsAsXY(p)))
		case page.HeatMap:
			f.Wide = f.Wide || len(p.Columns) > 7
			f.panels = append(f.panels, heatMap(p))
		}
		if chart.Mixed {
			f.panels[len(f.panels)-1].keys = f.keys
			f.keys, f.palette.others = nil, nil
		}
	}
	place := func(k key) uint { return uint(f.palette.collector(k.name)) } // -1 goes last
	slices.SortStableFunc(f.keys, func(a, b key) int { return cmp.Compare(place(a), place(b)) })
	return f
}

func (f *Figure) addKey(name string, draw func(draw.Canvas, vg.Point)) {
	if name != "" && !slices.ContainsFunc(f.keys, func(k key) bool { return k.name == name }) {
		f.keys = append(f.keys, key{name, draw})
	}
}

// box is a part of a picture, which is painted downward from its top left corner.
type box struct {
	height vg.Length
	paint  []func(c draw.Canvas, corner vg.Point)
}

// put adds another box, so far to the right of the corner and below it.
func (b *box) put(other box, right, down vg.Length) {
	b.height = max(b.height, down+other.height)
	b.paint = append(b.paint, func(c draw.Canvas, corner vg.Point) {
		for _, paint := range other.paint {
			paint(c, corner.Add(vg.Point{X: right, Y: -down}))
		}
	})
}

// add puts a box below the rest.
func (b *box) add(other box) { b.put(other, 0, b.height) }

func leaf(height vg.Length, paint func(draw.Canvas, vg.Point)) box {
	return box{height, []func(draw.Canvas, vg.Point){paint}}
}

func paragraph(p pen, lines ...string) (b box) {
	leading := 1.3 * p.Font.Size
	for _, line := range lines {
		b.add(leaf(leading, func(c draw.Canvas, at vg.Point) {
			p.write(c, at.Add(vg.Point{X: 2, Y: -leading / 2}), line)
		}))
	}
	return b
}

func (k key) box() box {
	return leaf(legendLine, func(c draw.Canvas, at vg.Point) {
		k.draw(c, at.Add(vg.Point{X: keyWidth / 2, Y: -legendLine / 2}))
	})
}

func legend(keys []key, width vg.Length) (b box) {
	x, y := width, vg.Length(0)
	for _, k := range keys {
		name := plain.fit(k.name, width-keyWidth)
		if x+keyWidth+plain.Width(name) > width {
			x, y = 0, b.height
		}
		b.put(k.box(), x, y)
		b.put(paragraph(plain, name), x+keyWidth, y)
		x += keyWidth + plain.Width(name) + 6
	}
	return b
}

func (p panel) box(width, height vg.Length) box {
	b := paragraph(heading, heading.twoLines(p.title, width-4)...)
	b.add(legend(p.keys, width))
	b.add(leaf(height+6, func(c draw.Canvas, corner vg.Point) {
		c.Min, c.Max = corner.Sub(vg.Point{Y: height + 3}), corner.Add(vg.Point{X: width - 4, Y: -3})
		p.draw(c)
	}))
	return b
}

// sheet lays out title, caption, legend and panels, in columns of a width.
func (f *Figure) sheet(columns int, width vg.Length, height func(panel) vg.Length) Sheet {
	inner := vg.Length(columns)*(width+gutter) - gutter
	b := paragraph(headline, headline.wrap(f.chart.Title, inner)...)
	if f.chart.Title != "" { // a paper sets its own
		b.add(paragraph(quiet, append(quiet.wrap(f.chart.HowToRead, inner), "")...))
	}
	b.add(legend(f.keys, inner))
	for row := range slices.Chunk(f.panels, columns) {
		top := b.height + margin
		for i, p := range row {
			b.put(p.box(width, height(p)), vg.Length(i)*(width+gutter), top)
		}
	}
	var whole box
	whole.put(b, margin, margin)
	return Sheet{whole, vg.Point{X: inner + 2*margin, Y: whole.height}.Scale(shrink), 300}
}

func (f *Figure) panelWidth() vg.Length {
	if f.Wide {
		return wideWidth
	}
	return panelWidth
}

// Screen lays out as many of the panels as one picture can show, at their usual size.
func (f Figure) Screen() Sheet {
	const most = 9
	if n := len(f.panels); n > most {
		f.panels = f.panels[:most]
		f.chart.HowToRead += fmt.Sprintf(" This picture has the first %d of the report's %d panels.", most, n)
	}
	columns := min(len(f.panels), 3)
	if f.Wide || len(f.panels) == 4 {
		columns = max(1, int(wideWidth/f.panelWidth()))
	}
	s := f.sheet(columns, f.panelWidth(), func(p panel) vg.Length { return p.height })
	s.dpi = 150
	return s
}

// Print lays the figure out at a width in points, and at a height unless that is 0. It refuses
// panels that would be too small to read.
func (f *Figure) Print(width, height vg.Length) (Sheet, error) {
	const usualWidth, leastWidth = 190, 135
	inches := func(l vg.Length) float64 { return math.Ceil(float64(10*l/vg.Inch)) / 10 }
	room := width/shrink - 2*margin + gutter
	most := min(len(f.panels), int(room/(leastWidth+gutter)))
	if most == 0 {
		return Sheet{}, fmt.Errorf("the text needs a width of %.1fin", inches((leastWidth+2*margin)*shrink))
	}
	var least Sheet
	for columns := min(max(int(room/(usualWidth+gutter)), 1), most); columns <= most; columns++ {
		width, rows := room/vg.Length(columns)-gutter, (len(f.panels)+columns-1)/columns
		if height == 0 {
			return f.sheet(columns, width,
				func(p panel) vg.Length { return min(max(p.least, width/2+15), p.height) }), nil
		}
		least = f.sheet(columns, width, func(p panel) vg.Length { return p.least })
		if spare := (height - least.size.Y) / shrink / vg.Length(rows); spare >= 0 {
			return f.sheet(columns, width, func(p panel) vg.Length { return p.least + spare }), nil
		}
	}
	return Sheet{}, fmt.Errorf("at this width the panels need a height of %.1fin: draw fewer, or make room",
		inches(least.size.Y))
}

// Key is an entry of the legend, with its mark as an svg element.
type Key struct{ Name, SVG string }

// Parts returns the legend and an svg element for each panel, so that a web page can reflow them.
func (f *Figure) Parts() (keys []Key, panels []string) {
	element := func(b box, width vg.Length) string {
		return Sheet{box: b, size: vg.Point{X: width, Y: b.height}.Scale(shrink)}.svg()
	}
	for _, k := range f.keys {
		keys = append(keys, Key{k.name, element(k.box(), keyWidth)})
	}
	for _, p := range f.panels {
		panels = append(panels, element(p.box(f.panelWidth(), p.height), f.panelWidth()))
	}
	return keys, panels
}
