package page

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestFormat(t *testing.T) {
	for _, c := range []struct {
		unit Unit
		v    float64
		want string
	}{
		{Nanoseconds, 1_234_000, "1.23 ms"}, {Nanoseconds, 999_900, "1.00 ms"}, {Nanoseconds, 0, "0"}, {Bytes, 64 << 20, "64 MiB"},
		{Count, 12345, "12345"}, {Count, 1_250_000, "1.25M"}, {Share, 0.125, "12.5%"}, {Share, 0.0001, "0.010%"}, {Ratio, 1, "1.00×"},
	} {
		if got := c.unit.Format(c.v); got != c.want {
			t.Errorf("%v: got %q, want %q", c.v, got, c.want)
		}
	}
}

func TestTextFitsATerminalAndCannotSteerIt(t *testing.T) {
	long := strings.Repeat("word \x1b[31m ", 40)
	table := Table{Columns: []string{"name", "unused", "n"}, Rows: [][]Cell{{Word(long), {}, Count.Cell(7)}}}
	var out strings.Builder
	if err := (Page{Title: long, Sections: []Section{{Blocks: []Block{List{long}, Facts{{"a", long}}, table}}}}).WriteText(&out); err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(out.String(), "\n") {
		if utf8.RuneCountInString(line) > terminalWidth || strings.Contains(line, "\x1b") || strings.Contains(line, "unused") {
			t.Errorf("bad line %q", line)
		}
	}
}

func TestThinKeepsPeaks(t *testing.T) {
	points := []Point{{X: 0, Y: 5}, {X: 1, Y: 9}, {X: 2, Y: 1}, {X: 3, Y: 4}, {X: 10, Y: 2}}
	got := Thin(slices.Values(points), func(x float64) int { return int(x / 10) })
	if want := []Point{points[1], points[2], points[4]}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachCollectorHasItsOwnColourAndMarker(t *testing.T) {
	var palette Palette
	seen := map[any]bool{}
	for _, s := range fixed {
		style, peer := palette.Style(s.name), palette.Style(s.name+" (hotspot)")
		if seen[style.Color] || seen[style.Marker] || peer != (Style{style.Color, style.Marker, true}) {
			t.Errorf("%s: %v beside %v", s.name, style, peer)
		}
		seen[style.Color], seen[style.Marker] = true, true
	}
}
