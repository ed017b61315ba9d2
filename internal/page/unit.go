package page

import (
	"math"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/internal/sample"
)

// Unit says what a number measures, and so how it is written.
type Unit string

// The units.
const (
	Count          Unit = ""        // 1.25M
	Nanoseconds    Unit = "ns"      // 1.25 ms
	Bytes          Unit = "bytes"   // 1.25 MiB
	BytesPerSecond Unit = "bytes/s" // 1.25 GiB/s
	PerSecond      Unit = "/s"      // 1.25M ops/s
	Share          Unit = "share"   // 12.5%, of 0.125
	Ratio          Unit = "ratio"   // 1.25×
)

type multiple struct {
	size   float64
	suffix string
}

var multiples = map[Unit][]multiple{
	Count:          {{1, ""}, {1e3, "k"}, {1e6, "M"}, {1e9, "G"}},
	Nanoseconds:    {{1, " ns"}, {1e3, " µs"}, {1e6, " ms"}, {1e9, " s"}},
	Bytes:          {{1, " B"}, {1 << 10, " KiB"}, {1 << 20, " MiB"}, {1 << 30, " GiB"}, {1 << 40, " TiB"}},
	BytesPerSecond: {{1, " B/s"}, {1 << 10, " KiB/s"}, {1 << 20, " MiB/s"}, {1 << 30, " GiB/s"}},
	PerSecond:      {{1, " ops/s"}, {1e3, "k ops/s"}, {1e6, "M ops/s"}, {1e9, "G ops/s"}},
	Share:          {{0.01, "%"}},
	Ratio:          {{1, "×"}},
}

// Scale returns the multiple of the unit in which v is written, and its suffix.
func (u Unit) Scale(v float64) (size float64, suffix string) {
	chosen := multiples[u][0]
	for _, m := range multiples[u][1:] {
		if math.Abs(v) >= m.size*0.9995 { // what rounds up to it too
			chosen = m
		}
	}
	return chosen.size, chosen.suffix
}

// Format writes v to three digits, and counts below 100,000 in full.
func (u Unit) Format(v float64) string {
	if u == Count && math.Abs(v) < 1e5 && (v == math.Trunc(v) || math.Abs(v) >= 1e3) {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	if v == 0 && u != Share {
		return "0"
	}
	size, suffix := u.Scale(v)
	text := digits(v / size)
	if u != Ratio && strings.Trim(text[strings.IndexByte(text, '.')+1:], "0") == "" && v/size == math.Trunc(v/size) {
		text, _, _ = strings.Cut(text, ".")
	}
	return text + suffix
}

func digits(v float64) string {
	decimals := 2
	switch size := math.Abs(v); {
	case size >= 99.95:
		decimals = 0
	case size >= 9.995:
		decimals = 1
	case size < 0.0995 && size > 0:
		return strconv.FormatFloat(v, 'f', min(1-int(math.Floor(math.Log10(size))), 6), 64)
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// Cell returns the table cell of a value.
func (u Unit) Cell(v float64) Cell { return Cell{Text: u.Format(v), Value: v, Numeric: true} }

// Median returns the cell of an estimate without its interval, blank when there is none.
func (u Unit) Median(e sample.Estimate) Cell {
	if e.N == 0 {
		return Cell{}
	}
	return u.Cell(e.Value)
}

// Interval returns the cell of an estimate's interval, as "1.20–1.31 ms". It sorts by relative width.
func (u Unit) Interval(e sample.Estimate) Cell {
	if !e.Bounded {
		return Cell{}
	}
	cell := Cell{Text: u.Range(e.Low, e.High), Numeric: true}
	if e.Value != 0 {
		cell.Value = (e.High - e.Low) / e.Value
	}
	return cell
}

// Range writes two values with one suffix, as "1.20–1.31 ms".
func (u Unit) Range(low, high float64) string {
	if u.Format(low) == u.Format(high) {
		return u.Format(low)
	}
	size, suffix := u.Scale(high)
	return digits(low/size) + "–" + digits(high/size) + suffix
}

// Pair writes two estimates with one suffix, as "1.20 / 0.95 ms".
func (u Unit) Pair(a, b sample.Estimate) string {
	size, suffix := u.Scale(max(a.Value, b.Value))
	if u == Count {
		size, suffix = 1, ""
	}
	side := func(e sample.Estimate) string {
		switch {
		case e.N == 0:
			return "–"
		case u == Count || e.Value == 0:
			return Count.Format(e.Value)
		}
		return digits(e.Value / size)
	}
	return side(a) + " / " + side(b) + suffix
}
