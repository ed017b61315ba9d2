package page

import (
	"slices"
	"testing"
)

func TestFormat(t *testing.T) {
	for _, c := range []struct {
		unit Unit
		v    float64
		want string
	}{
		{Nanoseconds, 1_234_000, "1.23 ms"}, {Nanoseconds, 999_900, "1.00 ms"}, {Nanoseconds, 0, "0"},
		{Bytes, 64 << 20, "64 MiB"},
		{Count, 12345, "12345"}, {Count, 1_250_000, "1.25M"}, {Share, 0.125, "12.5%"}, {Share, 0.0001, "0.010%"},
		{Ratio, 1, "1.00×"},
	} {
		if got := c.unit.Format(c.v); got != c.want {
			t.Errorf("%v: got %q, want %q", c.v, got, c.want)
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
