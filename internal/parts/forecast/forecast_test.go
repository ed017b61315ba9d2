package forecast

import "testing"

func TestTheFirstSampleIsTheMeanAndLaterOnesHaveTheirWeight(t *testing.T) {
	d := Decaying{Weight: 0.5}
	if d.Add(10); d.Bound(3) != 10 {
		t.Errorf("after one sample the bound is %v", d.Bound(3))
	}
	if d.Add(14); d.Mean != 12 || d.Bound(3) != 18 {
		t.Errorf("after two the mean is %v, and the bound %v", d.Mean, d.Bound(3))
	}
}
