package sample

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// enumerated counts U, pair by pair, for every way to deal the values into two such samples.
func enumerated(a, b []float64) float64 {
	all := slices.Concat(a, b)
	u := func(inFirst uint) (u float64) {
		for i, x := range all {
			for j, y := range all {
				switch {
				case inFirst>>i&1 == 0 || inFirst>>j&1 == 1:
				case x > y:
					u++
				case x == y:
					u += 0.5
				}
			}
		}
		return u
	}
	observed := u(1<<len(a) - 1)
	var below, above, total float64
	for deal := range uint(1) << len(all) {
		if bits.OnesCount(deal) != len(a) {
			continue
		}
		total++
		if u(deal) <= observed {
			below++
		}
		if u(deal) >= observed {
			above++
		}
	}
	return min(1, 2*min(below, above)/total)
}

func TestMannWhitneyMatchesEnumeration(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		levels := 1 + random.IntN(12)
		draw := func(shift int) []float64 {
			values := make([]float64, 1+random.IntN(6))
			for i := range values {
				values[i] = float64(random.IntN(levels) + shift)
			}
			return values
		}
		a, b := draw(0), draw(random.IntN(3))
		want := enumerated(a, b)
		for _, got := range []float64{Compare(a, b).P, Compare(b, a).P} {
			if math.Abs(got-want) > 1e-12 {
				t.Fatalf("%v against %v: p = %v, want %v", a, b, got, want)
			}
		}
	}
}

func TestTiesInUnequalSamples(t *testing.T) {
	a, b := []float64{2, 2, 2, 2}, []float64{1, 1, 1, 1, 1, 2, 2, 2}
	if p, back := Compare(a, b).P, Compare(b, a).P; p != back || math.Abs(p-0.141) > 0.0005 {
		t.Errorf("p = %v one way and %v the other, want 0.141", p, back)
	}
}

func TestTheApproximationIsCloseWhereItTakesOver(t *testing.T) {
	var ranks []int
	for group := range 20 { // 80 values, tied in fours
		ranks = append(ranks, slices.Repeat([]int{8*group + 5}, 4)...)
	}
	for _, observed := range []int{3240 + 200, 3240 + 400, 3240 - 520} {
		if got, want := normalTail(ranks, 40, observed), exactTail(ranks, 40, observed); math.Abs(got/want-1) > 0.1 {
			t.Errorf("a sum of %d has a tail of %v, want %v", observed, got, want)
		}
	}
}
