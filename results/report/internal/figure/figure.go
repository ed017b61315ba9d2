// Package figure draws a page's charts with gonum plot.
package figure

import (
	"bytes"
	"cmp"
	"fmt"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/heaplab/heaplab/internal/page"
)

// Sizes in points.
const (
	panelWidth = 340
	wideWidth  = 820
	margin     = 14
	gutter     = 12
	titleLine  = 14
	legendLine = 14
	keyWidth   = 28
)

// Figure is a chart, laid out.
type Figure struct {
	chart  page.Chart
	panels []panel
	keys   []key
	// Wide is set when a panel needs the whole width of a page.
	Wide bool
	// print is set by Fit.
	print *grid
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

// New lays out a chart whose panels all have data. A collector takes its colour from its place in
// collectors, so that it is the same in every figure.
func New(chart page.Chart, collectors []string) *Figure {
	f := &Figure{chart: chart}
	palette := &palette{collectors: collectors}
	for _, p := range chart.Panels {
		switch p := p.(type) {
		case page.XY:
			f.Wide = f.Wide || p.Under != nil && len(chart.Panels) == 1
			f.panels = append(f.panels, f.xy(p, palette))
		case page.Bars:
			f.panels = append(f.panels, f.bars(p, palette))
		case page.HeatMap:
			f.Wide = f.Wide || len(p.Columns) > 7
			f.panels = append(f.panels, heatMap(p))
		}
		if chart.Mixed {
			f.panels[len(f.panels)-1].keys = f.keys
			f.keys, palette.others = nil, nil
		}
	}
	place := func(k key) uint {
		if k.name == failedKey {
			return math.MaxUint
		}
		return uint(uint16(palette.collector(k.name))) // -1 goes after the collectors
	}
	slices.SortStableFunc(f.keys, func(a, b key) int { return cmp.Compare(place(a), place(b)) })
	return f
}

func (f *Figure) addKey(name string, draw func(draw.Canvas, vg.Point)) {
	if name != "" && !slices.ContainsFunc(f.keys, func(k key) bool { return k.name == name }) {
		f.keys = append(f.keys, key{name, draw})
	}
}

func (f *Figure) panelWidth() vg.Length {
	if f.Wide {
		return wideWidth
	}
	return panelWidth
}

func (p panel) fullHeight(width vg.Length) vg.Length {
	height, _ := legend(p.keys, width)
	return p.height + height + titleLine*vg.Length(len(heading.twoLines(p.title, width-4))) + 6
}

// drawAt draws the panel downward from its top left corner.
func (p panel) drawAt(c draw.Canvas, corner vg.Point, width vg.Length) {
	bottom := corner.Y - p.fullHeight(width)
	corner.Y -= 3
	for _, line := range heading.twoLines(p.title, width-4) {
		heading.write(c, corner.Add(vg.Point{X: 2, Y: -titleLine / 2}), line)
		corner.Y -= titleLine
	}
	_, paint := legend(p.keys, width)
	paint(c, corner)
	c.Min = vg.Point{X: corner.X + 1, Y: bottom + 3}
	c.Max = vg.Point{X: corner.X + width - 6, Y: bottom + p.height}
	p.draw(c)
}

// legend lays keys out in lines. They are painted downward from a top left corner.
func legend(keys []key, width vg.Length) (height vg.Length, paint func(draw.Canvas, vg.Point)) {
	names, places := make([]string, len(keys)), make([]vg.Point, len(keys))
	x := width
	for i, k := range keys {
		names[i] = plain.fit(k.name, width-keyWidth)
		room := keyWidth + plain.Width(names[i])
		if x+room > width {
			x = 0
			height += legendLine
		}
		places[i] = vg.Point{X: x, Y: legendLine/2 - height}
		x += room + 6
	}
	return height, func(c draw.Canvas, corner vg.Point) {
		for i, k := range keys {
			at := corner.Add(places[i])
			k.draw(c, at.Add(vg.Point{X: keyWidth / 2}))
			plain.write(c, at.Add(vg.Point{X: keyWidth + 2}), names[i])
		}
	}
}

// grid is how panels are arranged on a sheet.
type grid struct {
	columns int
	// width is a panel's. It and the margin are in points before scaling.
	width, margin vg.Length
	scale         float64
	dpi           int
	// height, if set, is the sheet's after scaling.
	height vg.Length
}

func (f *Figure) grid() grid {
	g := grid{columns: min(len(f.panels), 3), width: f.panelWidth(), margin: margin, scale: 1, dpi: 120}
	switch {
	case f.print != nil:
		return *f.print
	case f.Wide:
		g.columns = 1
	case len(f.panels) == 1:
		g.width *= 1.5
	case len(f.panels) == 4:
		g.columns = 2
	}
	return g
}

// Fit lays the figure out for print, at a width in points, and at a height unless that is 0. The
// smallest text is then just over 7 points, and panels that would be too small to read are refused.
func (f *Figure) Fit(width, height float64) error {
	const scale, margin, usualWidth, leastWidth = 0.8, 2, 190, 135
	inner := vg.Length(width/scale) - 2*margin + gutter
	most := min(len(f.panels), int(inner/(leastWidth+gutter)))
	if most == 0 {
		return fmt.Errorf("the text needs a width of %.1fin", math.Ceil((leastWidth+2*margin)*scale/7.2)/10)
	}
	needed := math.Inf(1)
	for columns := min(max(int(inner/(usualWidth+gutter)), 1), most); columns <= most; columns++ {
		f.print = &grid{columns, inner/vg.Length(columns) - gutter, margin, scale, 300, 0}
		if height == 0 {
			f.stretch(min(0.5*f.print.width+15, xyHeight))
			return nil
		}
		f.stretch(0)
		least, _ := f.sheet()
		needed = min(needed, float64(least.Y))
		if needed <= height {
			rows := (len(f.panels) + columns - 1) / columns
			spare := (vg.Length(height) - least.Y) / scale / vg.Length(rows)
			for i := range f.panels {
				f.panels[i].height += spare
			}
			f.print.height = vg.Length(height)
			return nil
		}
	}
	return fmt.Errorf("at this width the panels need a height of %.1fin: draw fewer, or make room", math.Ceil(needed/7.2)/10)
}

func (f *Figure) stretch(height vg.Length) {
	for i, p := range f.panels {
		f.panels[i].height = max(p.least, height)
	}
}

// sheet is the whole figure as one picture: title, caption, legend and a grid of panels.
func (f *Figure) sheet() (size vg.Point, paint func(draw.Canvas)) {
	g := f.grid()
	inner := vg.Length(g.columns)*(g.width+gutter) - gutter
	var steps []func(draw.Canvas)
	depth := g.margin
	// place queues a step at the present depth, which becomes a height once the size is known.
	place := func(x, down vg.Length, step func(draw.Canvas, vg.Point)) {
		down += depth
		steps = append(steps, func(c draw.Canvas) { step(c, vg.Point{X: g.margin + x, Y: c.Max.Y - down}) })
	}
	paragraph := func(style pen, text string, leading vg.Length) {
		for _, line := range style.wrap(text, inner) {
			place(0, leading/2, func(c draw.Canvas, at vg.Point) { style.write(c, at, line) })
			depth += leading
		}
	}
	paragraph(headline, f.chart.Title, 22)
	if f.print == nil { // a paper sets its own caption
		paragraph(quiet, f.chart.HowToRead, 13)
		depth += 6
	}
	keysHeight, paintKeys := legend(f.keys, inner)
	place(0, 0, paintKeys)
	depth += keysHeight
	for row := range slices.Chunk(f.panels, g.columns) {
		var tallest vg.Length
		for i, p := range row {
			place(vg.Length(i)*(g.width+gutter), 0, func(c draw.Canvas, at vg.Point) { p.drawAt(c, at, g.width) })
			tallest = max(tallest, p.fullHeight(g.width))
		}
		depth += tallest + min(g.margin, gutter)
	}
	size = vg.Point{X: inner + 2*g.margin, Y: depth}.Scale(vg.Length(g.scale))
	size.Y = cmp.Or(g.height, size.Y)
	return size, func(c draw.Canvas) {
		fill(c, white, c.Rectangle)
		c.Push()
		c.Scale(g.scale, g.scale)
		c.Max = c.Max.Scale(vg.Length(1 / g.scale))
		for _, step := range steps {
			step(c)
		}
		c.Pop()
	}
}

// Formats make a figure's file, by the extension of its name.
var Formats = map[string]func(*Figure) ([]byte, error){".svg": (*Figure).svg, ".png": (*Figure).png, ".pdf": (*Figure).pdf}

func (f *Figure) svg() ([]byte, error) { return []byte(svg(f.sheet())), nil }

func (f *Figure) png() ([]byte, error) {
	size, paint := f.sheet()
	canvas := vgimg.NewWith(vgimg.UseWH(size.X, size.Y), vgimg.UseDPI(f.grid().dpi))
	paint(draw.New(canvas))
	var file bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed} // the default takes longer than the drawing
	err := encoder.Encode(&file, canvas.Image())
	return file.Bytes(), err
}

func (f *Figure) pdf() ([]byte, error) {
	size, paint := f.sheet()
	canvas := vgpdf.New(size.X, size.Y)
	canvas.EmbedFonts(true)
	paint(draw.New(pdfCanvas{canvas}))
	return contents(canvas)
}

// pdfCanvas works around vgpdf, which fails on a bold face, and whose fonts take Windows-1252.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	text, _ = encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(strings.ReplaceAll(text, "−", "-"))
	c.Canvas.FillString(font.DefaultCache.Lookup(plain.Font, face.Font.Size), at, text)
}

func contents(canvas io.WriterTo) ([]byte, error) {
	var file bytes.Buffer
	_, err := canvas.WriteTo(&file)
	return file.Bytes(), err
}

// Panels returns an svg element for each panel, so that a web page can reflow them.
func (f *Figure) Panels() []string {
	elements := make([]string, len(f.panels))
	for i, p := range f.panels {
		size := vg.Point{X: f.panelWidth(), Y: p.fullHeight(f.panelWidth())}
		elements[i] = svg(size, func(c draw.Canvas) { p.drawAt(c, vg.Point{Y: size.Y}, size.X) })
	}
	return elements
}

// Legend returns the name and the svg element of each key.
func (f *Figure) Legend() (names, elements []string) {
	for _, k := range f.keys {
		names = append(names, k.name)
		elements = append(elements, svg(vg.Point{X: keyWidth, Y: 12}, func(c draw.Canvas) { k.draw(c, c.Center()) }))
	}
	return names, elements
}

// tidySVG names the font once, with fallbacks of the same metrics, where gonum names it for every
// label and has none. It matches only within tags: a label's quotes and brackets are escaped.
var tidySVG = strings.NewReplacer(
	`<svg `, `<svg font-family="Liberation Sans,Arial,Helvetica,sans-serif" stroke-linejoin="round" `,
	"\n\t"+`style="font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`, ` style="`,
	"\n\t"+`style="font-family:Liberation Sans;font-variant:normal;font-weight:bold;font-style:normal;`,
	` style="font-weight:bold;`,
)

func svg(size vg.Point, paint func(draw.Canvas)) string {
	canvas := vgsvg.New(size.X, size.Y)
	paint(draw.New(canvas))
	file, _ := contents(canvas) // it only writes to memory
	return tidySVG.Replace(string(file[bytes.Index(file, []byte("<svg")):]))
}
