package sample

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func upTo(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(i + 1)
	}
	return values
}

func TestPercentileIsNearestRank(t *testing.T) {
	for _, c := range []struct {
		values  []float64
		p, want float64
	}{
		{[]float64{1, 1, 1, 100}, 90, 100},
		{upTo(4), 50, 2},
		{upTo(4), 0, 1},
		{upTo(4), 100, 4},
		{upTo(100), 99, 99},
		{upTo(41000), 99.9, 40959},
	} {
		if got := Percentile(c.values, c.p); got != c.want {
			t.Errorf("p%v of %d values = %v, want %v", c.p, len(c.values), got, c.want)
		}
	}
}

func TestMedianIntervalRanks(t *testing.T) {
	for n, want := range map[int]Estimate{
		0:    {},
		5:    {Value: 3, N: 5},
		6:    {3.5, 1, 6, true, 6},
		10:   {5.5, 2, 9, true, 10},
		20:   {10.5, 6, 15, true, 20},
		5000: {2500.5, 2431, 2570, true, 5000},
	} {
		values := upTo(n)
		slices.Reverse(values)
		if got := Median(values); got != want {
			t.Errorf("median of 1..%d = %+v, want %+v", n, got, want)
		}
		if n > 0 && values[0] != float64(n) {
			t.Error("Median reordered its argument")
		}
	}
}

func TestCompare(t *testing.T) {
	d := Compare([]float64{10, 11, 12, 13}, []float64{20, 22, 24, 26})
	if !d.Significant() || !d.Apart || d.Ratio.Value != 2 || math.Abs(d.P-2.0/70) > 1e-12 {
		t.Errorf("doubled sample: %+v", d)
	}
	for _, same := range [][]float64{nil, {0, 0, 0, 0}, {5, 5, 5, 5}, upTo(9)} {
		if d := Compare(same, same); d.Significant() || d.Apart {
			t.Errorf("%v differs from itself: %+v", same, d)
		}
	}
}

func TestRatioIntervalCoversTheTruth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(scale float64) []float64 {
		values := make([]float64, 10)
		for i := range values {
			values[i] = scale * math.Exp(random.NormFloat64()/10)
		}
		return values
	}
	covered := 0
	for range 400 {
		if r := Compare(draw(1), draw(1.15)).Ratio; r.Low <= 1.15 && 1.15 <= r.High {
			covered++
		}
	}
	if covered < 372 || covered > 394 {
		t.Errorf("the interval held the true ratio %d times in 400, want about 380", covered)
	}
}

func TestHolm(t *testing.T) {
	got := Holm([]float64{0.04, 0.01, 0.03, 0.005})
	if want := []float64{0.06, 0.03, 0.06, 0.02}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRoundsNeeded(t *testing.T) {
	for family, want := range map[int]int{1: 4, 6: 5, 10: 6, 60: 7} {
		if got := RoundsNeeded(family); got != want {
			t.Errorf("family of %d: %d rounds, want %d", family, got, want)
		}
	}
}

func TestGeoMean(t *testing.T) {
	if mean, ok := GeoMean([]float64{1, 4, 16}); !ok || math.Abs(mean-4) > 1e-12 {
		t.Errorf("got %v, %v", mean, ok)
	}
	for _, values := range [][]float64{nil, {1, 0}} {
		if _, ok := GeoMean(values); ok {
			t.Errorf("%v has a geometric mean", values)
		}
	}
}
