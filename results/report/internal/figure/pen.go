package figure

import (
	"image/color"
	"math"
	"strings"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/heaplab/heaplab/internal/page"
)

var (
	white = color.NRGBA{0xff, 0xff, 0xff, 0xff}
	ink   = color.NRGBA{0x1d, 0x24, 0x30, 0xff}
	grey  = color.NRGBA{0x5b, 0x64, 0x72, 0xff}
	rule  = color.NRGBA{0xe4, 0xe8, 0xec, 0xff}

	headline = newPen(15, xfont.WeightBold, ink)
	heading  = newPen(11, xfont.WeightBold, ink)
	plain    = newPen(10, xfont.WeightNormal, ink)
	quiet    = newPen(10, xfont.WeightNormal, grey)
	small    = newPen(9, xfont.WeightNormal, grey)
)

// pen writes one line of text, centred on its height.
type pen struct{ text.Style }

func newPen(size vg.Length, weight xfont.Weight, c color.Color) pen {
	face := font.Font{Typeface: "Liberation", Variant: "Sans", Weight: weight, Size: size}
	return pen{text.Style{Color: c, Font: face, Handler: plot.DefaultTextHandler}}
}

func (p pen) write(c draw.Canvas, at vg.Point, s string) {
	c.SetColor(p.Color)
	c.FillString(font.DefaultCache.Lookup(p.Font, p.Font.Size), vg.Point{X: at.X, Y: at.Y - 0.35*p.Font.Size}, s)
}

func (p pen) centred(c draw.Canvas, centre vg.Point, s string) {
	p.write(c, centre.Sub(vg.Point{X: p.Width(s) / 2}), s)
}

// fit shortens s to a width by cutting out its middle: labels tend to differ at their ends.
func (p pen) fit(s string, width vg.Length) string {
	s = page.Printable(s)
	runes := []rune(s)
	for keep := min(len(runes)-1, int(width/2)); keep > 0 && p.Width(s) > width; keep-- {
		s = string(runes[:keep/3]) + "…" + string(runes[len(runes)-(keep-keep/3):])
	}
	return s
}

func (p pen) wrap(s string, width vg.Length) []string {
	var lines []string
	for word := range strings.FieldsSeq(page.Printable(s)) {
		if last := len(lines) - 1; last >= 0 && p.Width(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, p.fit(word, width))
		}
	}
	return lines
}

// twoLines wraps s, and shortens it if that takes more than two lines.
func (p pen) twoLines(s string, width vg.Length) []string {
	lines := p.wrap(s, width)
	if len(lines) > 2 {
		return []string{lines[0], p.fit(strings.Join(lines[1:], " "), width)}
	}
	return lines
}

func around(centre, reach vg.Point) vg.Rectangle {
	return vg.Rectangle{Min: centre.Sub(reach), Max: centre.Add(reach)}
}

func fill(c draw.Canvas, with color.Color, r vg.Rectangle) {
	c.SetColor(with)
	c.Fill(r.Path())
}

// stroke draws several lines as one path, which keeps SVG small.
func stroke(c draw.Canvas, style draw.LineStyle, lines ...[]vg.Point) {
	var path vg.Path
	for _, line := range lines {
		extend(&path, line)
	}
	if len(path) > 0 {
		c.SetLineStyle(style)
		c.Stroke(path)
	}
}

func extend(path *vg.Path, points []vg.Point) {
	tenth := func(l vg.Length) vg.Length { return vg.Length(math.Round(10*float64(l)) / 10) }
	for i, p := range points {
		p = vg.Point{X: tenth(p.X), Y: tenth(p.Y)}
		if i == 0 {
			path.Move(p)
		} else {
			path.Line(p)
		}
	}
}

// blend moves a colour toward another by a share.
func blend(from, to color.NRGBA, share float64) color.NRGBA {
	mix := func(a, b uint8) uint8 { return uint8(math.Round(float64(a) + share*(float64(b)-float64(a)))) }
	return color.NRGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 0xff}
}

func polar(degrees, radius float64) vg.Point {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	return vg.Point{X: vg.Length(radius * cos), Y: vg.Length(radius * sin)}
}

// polygon spaces corners evenly from an angle, taking the radii in turn.
func polygon(corners int, degrees float64, radii ...float64) []vg.Point {
	points := make([]vg.Point, corners)
	for i := range points {
		points[i] = polar(degrees+360*float64(i)/float64(corners), radii[i%len(radii)])
	}
	return points
}

func cross(degrees float64) []vg.Point {
	var points []vg.Point
	for arm := degrees; arm < 360; arm += 90 {
		points = append(points, polar(arm-18, 1.3), polar(arm+18, 1.3), polar(arm+45, 0.57))
	}
	return points
}

// mark draws a series' marker at each of the centres.
func mark(c draw.Canvas, style style, radius vg.Length, centres ...vg.Point) {
	var path vg.Path
	for _, centre := range centres {
		var corners []vg.Point
		for _, corner := range style.marker {
			corners = append(corners, centre.Add(corner.Scale(radius)))
		}
		extend(&path, corners)
		path.Close()
	}
	c.SetColor(style.color)
	if style.hollow {
		c.SetLineStyle(draw.LineStyle{Color: style.color, Width: 1})
		c.Stroke(path)
	} else {
		c.Fill(path)
	}
}
