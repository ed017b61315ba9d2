package figure

import (
	"bytes"
	"fmt"
	"image/color"
	"image/png"
	"math"
	"strings"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Sheet is a figure, laid out as one picture.
type Sheet struct {
	box
	size vg.Point
	dpi  int
}

func (s Sheet) draw(canvas vg.Canvas) {
	canvas.Push()
	canvas.Scale(shrink, shrink)
	for _, paint := range s.paint {
		paint(draw.Canvas{Canvas: canvas}, vg.Point{Y: s.size.Y / shrink})
	}
	canvas.Pop()
}

// File returns the picture in the format that the extension of a file's name stands for.
func (s Sheet) File(extension string) ([]byte, error) {
	var file bytes.Buffer
	var err error
	switch strings.ToLower(extension) {
	case ".svg":
		file.WriteString(s.svg())
	case ".png":
		canvas := vgimg.NewWith(vgimg.UseWH(s.size.X, s.size.Y), vgimg.UseDPI(s.dpi))
		s.draw(canvas)
		encoder := png.Encoder{CompressionLevel: png.BestSpeed} // the default takes longer than the drawing
		err = encoder.Encode(&file, canvas.Image())
	case ".pdf":
		doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt",
			Size: fpdf.SizeType{Wd: s.size.X.Points(), Ht: s.size.Y.Points()}})
		doc.AddPage()
		s.draw(pdfCanvas{doc: doc, height: s.size.Y.Points()})
		err = doc.Output(&file)
	default:
		err = fmt.Errorf("a figure cannot be written as %q: end its name with .svg, .pdf or .png", extension)
	}
	return file.Bytes(), err
}

// tidySVG names the font once, with fallbacks of the same metrics, where gonum names it for every
// label and has none. It matches only within tags: a label's quotes and brackets are escaped.
var tidySVG = strings.NewReplacer(
	`<svg `, `<svg font-family="Liberation Sans,Arial,Helvetica,sans-serif" stroke-linejoin="round" `,
	"\n\t"+`style="font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`, ` style="`,
	"\n\t"+`style="font-family:Liberation Sans;font-variant:normal;font-weight:bold;font-style:normal;`,
	` style="font-weight:bold;`,
)

func (s Sheet) svg() string {
	canvas := vgsvg.New(s.size.X, s.size.Y)
	fill(draw.New(canvas), white, vg.Rectangle{Max: s.size})
	s.draw(canvas)
	var file strings.Builder
	_, _ = canvas.WriteTo(&file) // it only writes to memory
	return tidySVG.Replace(file.String()[strings.Index(file.String(), "<svg"):])
}

// pdfCanvas stands in for gonum's, whose text is limited to Windows-1252 and fails in bold.
type pdfCanvas struct {
	vg.Canvas // nil: figures hold no images
	doc       *fpdf.Fpdf
	height    float64
}

func (c pdfCanvas) Push() { c.doc.TransformBegin() }
func (c pdfCanvas) Pop()  { c.doc.TransformEnd() }

func (c pdfCanvas) Scale(x, y float64) { c.doc.Transform(fpdf.TransformMatrix{A: x, D: y}) }

func (c pdfCanvas) Translate(by vg.Point) {
	c.doc.Transform(fpdf.TransformMatrix{A: 1, D: 1, E: by.X.Points(), F: by.Y.Points()})
}

func (c pdfCanvas) Rotate(radians float64) {
	sin, cos := math.Sincos(radians)
	c.doc.Transform(fpdf.TransformMatrix{A: cos, B: sin, C: -sin, D: cos})
}

func (c pdfCanvas) SetLineWidth(width vg.Length) { c.doc.SetLineWidth(width.Points()) }

func (c pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	var lengths []float64
	for _, length := range pattern {
		lengths = append(lengths, length.Points())
	}
	c.doc.SetDashPattern(lengths, offset.Points())
}

func (c pdfCanvas) SetColor(with color.Color) {
	r, g, b, _ := with.RGBA()
	for _, set := range []func(r, g, b int){c.doc.SetDrawColor, c.doc.SetFillColor, c.doc.SetTextColor} {
		set(int(r>>8), int(g>>8), int(b>>8))
	}
}

func (c pdfCanvas) Stroke(path vg.Path) { c.path(path, "D") }
func (c pdfCanvas) Fill(path vg.Path)   { c.path(path, "F") }

func (c pdfCanvas) path(path vg.Path, style string) {
	for _, step := range path {
		switch x, y := step.Pos.X.Points(), c.height-step.Pos.Y.Points(); step.Type {
		case vg.MoveComp:
			c.doc.MoveTo(x, y)
		case vg.LineComp:
			c.doc.LineTo(x, y)
		case vg.CloseComp:
			c.doc.ClosePath()
		}
	}
	c.doc.DrawPath(style)
}

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	if c.doc.GetFontDesc(face.Name(), "").Ascent == 0 {
		var source bytes.Buffer
		_, _ = face.Face.WriteSourceTo(nil, &source) // it is compiled in
		c.doc.AddUTF8FontFromBytes(face.Name(), "", source.Bytes())
	}
	c.doc.SetFont(face.Name(), "", face.Font.Size.Points())
	c.doc.Text(at.X.Points(), c.height-at.Y.Points(), strings.Map(func(r rune) rune { return min(r, '\ufffd') }, text))
}
