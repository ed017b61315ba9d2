package figure

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/page"
)

func TestEachCollectorHasItsOwnColourAndMarker(t *testing.T) {
	var p palette
	for i := range 16 {
		p.collectors = append(p.collectors, fmt.Sprint("c", i))
	}
	seen := map[string]bool{}
	for _, name := range p.collectors {
		own, peer := p.style(name), p.style(name+" (hotspot)")
		color, marker := fmt.Sprint(own.color), fmt.Sprint(own.marker)
		if seen[color] || seen[marker] || own.hollow || !peer.hollow || peer.color != own.color {
			t.Errorf("%s: %v beside %v", name, own, peer)
		}
		seen[color], seen[marker] = true, true
	}
}

func TestTicksAreRoundAndCarryTheirUnit(t *testing.T) {
	for _, c := range []struct {
		axis      page.Axis
		low, high float64
		want      string
	}{
		{page.Axis{Unit: page.Nanoseconds}, 2e6, 9e6, "0|2 ms|4 ms|6 ms|8 ms"},
		{page.Axis{Unit: page.Nanoseconds, Log: true}, 2e4, 8e4, "20 µs|30 µs|50 µs|70 µs"},
		{page.Axis{Unit: page.Bytes, Log: true}, 1 << 20, 16 << 20, "1 MiB|2 MiB|4 MiB|8 MiB|16 MiB"},
		{page.Axis{}, 0, 2, "0|1|2"},
	} {
		e := newScale(c.axis)
		e.add(c.low, c.high)
		var labels []string
		for _, tick := range e.ticked(5).ticks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, "|"); got != c.want {
			t.Errorf("%v to %v: ticks %s, want %s", c.low, c.high, got, c.want)
		}
	}
}

func TestAwkwardDataIsDrawn(t *testing.T) {
	log := page.Axis{Label: "log", Unit: page.Nanoseconds, Log: true}
	xy := func(axis page.Axis, points ...page.Point) page.XY {
		return page.XY{X: axis, Y: axis, Series: []page.Series{{Name: "<a>", Points: points}}}
	}
	f := New(page.Chart{Title: "日本語 × 🙂", Panels: []page.Panel{
		xy(log, page.Point{X: 0.5, Y: 0.5, High: 2}, page.Point{X: -1}, page.Point{X: math.NaN(), Y: math.Inf(1)}),
		xy(page.Axis{}, page.Point{}),
		xy(page.Axis{Tight: true}, page.Point{X: 1e18, Y: -3}),
		page.Bars{Axis: log, Categories: []string{"a", "b", "c"},
			Series: []page.BarSeries{{Bars: []page.Bar{{Value: 1}, {}}}}},
		page.HeatMap{Columns: []string{"a", "b"}, Rows: []string{"c", "d"}, Values: [][]float64{{1, math.NaN()}}},
	}}, nil)
	for start, extension := range map[string]string{"<svg": ".svg", "\x89PNG": ".png", "%PDF": ".pdf"} {
		if file, err := f.Screen().File(extension); err != nil || !strings.HasPrefix(string(file), start) {
			t.Errorf("no file that starts with %q: %v", start, err)
		}
	}
	_, panels := f.Parts()
	for _, panel := range panels {
		if err := xml.Unmarshal([]byte(panel), new(struct{})); err != nil || strings.Contains(panel, "NaN") {
			t.Errorf("bad SVG: %v", err)
		}
	}
}

func TestTheLegendFollowsTheListOfCollectors(t *testing.T) {
	at := []page.Point{{X: 1, Y: 1}}
	panel := page.XY{Series: []page.Series{{Name: "a", Points: at}, {Name: "empty"}, {Name: "z", Points: at}}}
	keys, _ := New(page.Chart{Panels: []page.Panel{panel}}, []string{"z", "a"}).Parts()
	if len(keys) != 2 || keys[0].Name != "z" {
		t.Errorf("legend %q", keys)
	}
}

func TestALongLabelKeepsItsEnds(t *testing.T) {
	got := plain.fit("cache "+strings.Repeat("x", 100)+" heap=64m", 150)
	if plain.Width(got) > 150 || !strings.HasPrefix(got, "cache") || !strings.HasSuffix(got, "heap=64m") {
		t.Errorf("got %q", got)
	}
}

func TestAPDFHoldsAnyLetterOfItsFont(t *testing.T) {
	const label = "Δ µs ÷ − ≤ Łódź сборка"
	panel := page.XY{Title: label, Y: page.Axis{Label: label}, Series: []page.Series{{Points: []page.Point{{X: 1, Y: 1}}}}}
	file, err := New(page.Chart{Panels: []page.Panel{panel}}, nil).Screen().File(".pdf")
	if err != nil || bytes.Count(file, []byte("/FontFile2")) != 2 {
		t.Fatalf("the plain and the bold font are not both embedded: %v", err)
	}
	if _, err := exec.LookPath("pdftotext"); err != nil {
		t.Skip("needs pdftotext on PATH")
	}
	read := exec.Command("pdftotext", "-", "-")
	read.Stdin = bytes.NewReader(file)
	if text, err := read.Output(); err != nil || strings.Count(string(text), label) != 2 {
		t.Errorf("it reads %q: %v", text, err)
	}
}
