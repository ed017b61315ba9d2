package figure

import (
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
)

// style is the look of a series.
type style struct {
	color color.NRGBA
	// marker is an outline around the origin. All have about the same area.
	marker []vg.Point
	// hollow tells a collector on another engine from its namesake by open markers.
	hollow bool
	dashes []vg.Length
}

// dashes are taken in turn, so that lines differ in grey. The fifth collector, serial, is solid.
var dashes = [][]vg.Length{{1.2, 1.8}, {7, 2}, {3, 2}, {6, 1.8, 1.2, 1.8}, nil}

var (
	circle     = polygon(12, 0, 1)
	square     = polygon(4, 45, 1.25)
	diamond    = polygon(4, 0, 1.3)
	triangleUp = polygon(3, 90, 1.4)
)

func look(rgb uint32, marker []vg.Point) style {
	return style{color: color.NRGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 0xff}, marker: marker}
}

// collectorStyles go to collectors in the order of their list. Neighbours differ in lightness as
// well as in hue, and no marker repeats, so that plots survive colour blindness and grey print.
var collectorStyles = []style{
	look(0x8c939d, cross(45)),
	look(0x8c510a, square),
	look(0xf0a202, triangleUp),
	look(0x9aab1e, polygon(3, 270, 1.4)),
	look(0x1f6fd0, circle),
	look(0x4cc3e6, polygon(3, 180, 1.4)),
	look(0x1b2a6b, diamond),
	look(0xee7fbf, cross(0)),
	look(0x8a4fd0, polygon(3, 0, 1.4)),
	look(0x0f9468, polygon(5, 90, 1.15)),
	look(0xdc3220, polygon(10, 90, 1.55, 0.7)),
	look(0x7a1048, polygon(8, 90, 1.65, 0.62)),
	look(0xf26b1d, polygon(6, 90, 1.1)),
	look(0x63cf8f, []vg.Point{{X: -1.2, Y: -1.2}, {X: 1.2, Y: 1.2}, {X: 1.2, Y: -1.2}, {X: -1.2, Y: 1.2}}),
	look(0x222222, polygon(12, 90, 1.45, 0.75)),
	look(0x0b7285, []vg.Point{{X: -1.2, Y: -1.2}, {X: 1.2, Y: 1.2}, {X: -1.2, Y: 1.2}, {X: 1.2, Y: -1.2}}),
}

// spareStyles is the order in which other series borrow those styles.
var spareStyles = []int{4, 2, 9, 10, 8, 5, 1, 7, 3, 6, 12, 0}

// Kinds of pause, and parts of the heap and of the time, keep their colours from plot to plot too.
var kindStyles = map[string]style{
	"young":           look(0x3b8ea5, circle),
	"mixed":           look(0xe9a23b, diamond),
	"old":             look(0x7e62a3, square),
	"full":            look(0xc8453c, triangleUp),
	"heap in use":     look(0x46536b, circle),
	"old generation":  look(0x2f9e5b, square),
	"committed":       look(0xe8833a, diamond),
	"mutator CPU":     look(0xb4bcc8, circle),
	"CPU in pauses":   look(0xc8453c, square),
	"time stalled":    look(0xe9a23b, diamond),
	"concurrent CPU":  look(0x7e62a3, triangleUp),
	"concurrent work": look(0x7e62a3, triangleUp),
}

// palette gives styles to names, the same each time it is asked.
type palette struct {
	collectors, others []string
}

// collector returns the place of the collector that a series is named after, or -1.
func (p *palette) collector(name string) int {
	base, _, _ := strings.Cut(name, " (")
	return slices.Index(p.collectors, base)
}

func (p *palette) style(name string) style {
	if i := p.collector(name); i >= 0 && i < len(collectorStyles) {
		s := collectorStyles[i]
		s.hollow, s.dashes = name != p.collectors[i], dashes[i%len(dashes)]
		if s.hollow {
			s.dashes = dashes[(i+3)%len(dashes)]
		}
		return s
	}
	if s, ok := kindStyles[strings.TrimSuffix(name, " pause")]; ok {
		return s
	}
	if !slices.Contains(p.others, name) {
		p.others = append(p.others, name)
	}
	i := slices.Index(p.others, name)
	s := collectorStyles[spareStyles[i%len(spareStyles)]]
	s.dashes = dashes[(i+len(dashes)-1)%len(dashes)]
	return s
}
