package sample

import (
	"math"
	"math/rand/v2"
	"testing"
)

// These are HSQLDB's pause times under two thresholds, by turns, on a machine whose speed drifted.
func TestPairsShowAGainThatDriftHides(t *testing.T) {
	before := []float64{379, 427, 449, 434, 427, 412, 356, 361}
	after := []float64{363, 354, 423, 450, 325, 342, 305, 299}
	if Compare(before, after).Significant() {
		t.Error("the samples differ even without their pairs")
	}
	d := ComparePairs(before, after)
	if !d.Significant() || math.Abs(d.Ratio.Value-0.876) > 0.001 || d.Ratio.High >= 1 {
		t.Errorf("got %+v", d)
	}
}

func TestPairsOfNoiseSeldomDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var differed int
	for range 1000 {
		var sides [2][]float64
		for range 8 {
			drift := 1 + random.Float64()
			for i := range sides {
				sides[i] = append(sides[i], drift*(1+random.ExpFloat64()/5))
			}
		}
		if ComparePairs(sides[0], sides[1]).Significant() {
			differed++
		}
	}
	if differed < 20 || differed > 60 {
		t.Errorf("%d of 1000 differed, want about 50", differed)
	}
}
