package page

import (
	"cmp"
	"image/color"
	"slices"
	"strings"
)

// Marker is the shape of a series' points.
type Marker int

// The markers.
const (
	Circle Marker = iota
	Square
	TriangleUp
	Diamond
	TriangleDown
	Pentagon
	Star
	Plus
	Cross
	TriangleLeft
	TriangleRight
	Hexagon
	markers
)

// Style is the look of a series.
type Style struct {
	Color  color.NRGBA
	Marker Marker
	// Hollow tells a collector on another engine from its namesake: open markers, dashed lines.
	Hollow bool
}

type namedStyle struct {
	name   string
	rgb    uint32
	marker Marker
}

// fixed is in the order in which collectors are listed. Neighbours differ in lightness as well as
// in hue, and no marker repeats, so that plots survive colour blindness and grey print.
var fixed = []namedStyle{
	{"epsilon", 0x8c939d, Cross},
	{"marksweep", 0x8c510a, Square},
	{"semispace", 0xf0a202, TriangleUp},
	{"markcompact", 0x9aab1e, TriangleDown},
	{"serial", 0x1f6fd0, Circle},
	{"parnew", 0x4cc3e6, TriangleLeft},
	{"parallel", 0x1b2a6b, Diamond},
	{"refcount", 0xee7fbf, Plus},
	{"incremental", 0x8a4fd0, TriangleRight},
	{"cms", 0x0f9468, Pentagon},
	{"g1", 0xdc3220, Star},
	{"go", 0x222222, Hexagon},
}

// kinds of pause, and parts of the heap, keep their colours from plot to plot too.
var kinds = []namedStyle{
	{"young", 0x3b8ea5, Circle},
	{"mixed", 0xe9a23b, Diamond},
	{"old", 0x7e62a3, Square},
	{"full", 0xc8453c, TriangleUp},
	{"heap in use", 0x46536b, Circle},
	{"old generation", 0x2f9e5b, Square},
}

var spare = []uint32{0x35618f, 0xe8833a, 0x5aa469, 0xb5446e, 0x7fc8c2, 0xd4b83c, 0x6b4c9a, 0xa9785a, 0xf2a6a0, 0x2f6f62, 0xb9a7e0, 0x59626e}

func rgb(v uint32) color.NRGBA { return color.NRGBA{uint8(v >> 16), uint8(v >> 8), uint8(v), 0xff} }

func indexIn(styles []namedStyle, name string) int {
	return slices.IndexFunc(styles, func(s namedStyle) bool { return s.name == name })
}

// Palette gives styles to names, the same each time it is asked. The zero Palette is ready to use.
type Palette struct{ others []string }

// Style returns the look of the series with a name.
func (p *Palette) Style(name string) Style {
	base, _, foreign := strings.Cut(name, " (")
	for _, styles := range [][]namedStyle{fixed, kinds} {
		if i := indexIn(styles, strings.TrimSuffix(base, " pause")); i >= 0 {
			return Style{rgb(styles[i].rgb), styles[i].marker, foreign}
		}
	}
	i := slices.Index(p.others, name)
	if i < 0 {
		i, p.others = len(p.others), append(p.others, name)
	}
	return Style{rgb(spare[i%len(spare)]), Marker(i+i/len(spare)) % markers, false}
}

// CompareCollectors orders the built-in collectors from the simplest, each before its namesakes on
// other engines, and then other names alphabetically.
func CompareCollectors(a, b string) int {
	rank := func(name string) uint {
		base, _, _ := strings.Cut(name, " (")
		return uint(indexIn(fixed, base)) // -1 goes last
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}
