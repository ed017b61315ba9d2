package tally

import (
	"reflect"
	"testing"

	"github.com/heaplab/heaplab/results"
)

func TestSums(t *testing.T) {
	s := Sums{Pauses: []int64{100, 1, 1, 1}, Reaches: []int64{7, 3}, Thresholds: []int64{15, 1, 2, 15}, Cycles: 1}
	for _, c := range []results.Collection{
		{Kind: results.Young, Tenuring: &results.Tenuring{PromotedBytes: 64}},
		{Kind: results.Young, Idle: true},
		{Kind: results.Full, Failure: results.PromotionFailure},
	} {
		s.Collected(&c)
	}
	n := func(v int64) *int64 { return &v }
	want := &results.GC{
		Young: n(1), Old: n(1), Full: 1, PromotedBytes: n(64), Threshold: n(2),
		Pauses: 4, PauseTotalNs: 103, PauseP50Ns: n(1), PauseP90Ns: n(100), PauseP99Ns: n(100), PauseMaxNs: n(100),
		Failures: map[results.Failure]int64{results.PromotionFailure: 1},
	}
	if got := s.GC(Has{Generations: true, Cycles: true}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v; want %+v", got, want)
	}
	if got := *s.Safepoint(); got != (results.Safepoint{Count: 2, ReachP50Ns: 3, ReachP99Ns: 7, ReachMaxNs: 7}) {
		t.Errorf("got %+v", got)
	}
}

func TestWhatDoesNotApplyIsAbsent(t *testing.T) {
	var s Sums
	if got := s.GC(Has{}); !reflect.DeepEqual(got, &results.GC{}) || s.Safepoint() != nil {
		t.Errorf("got %+v", got)
	}
}

func TestAges(t *testing.T) {
	young := func(threshold int, ages ...int64) results.Collection {
		return results.Collection{Kind: results.Young, Tenuring: &results.Tenuring{Threshold: threshold, AgeBytes: ages}}
	}
	first, second := young(15, 100), young(15, 100, 40)
	want := []Age{{100, 0.4, true}, {20, 0, false}}
	if got := Ages([]results.Collection{first, {Kind: results.Old}, second}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v; want %v", got, want)
	}
	afterGap, overflowed := second, young(15, 100, 40)
	afterGap.AfterGap, overflowed.Tenuring.Overflow = true, true
	for name, run := range map[string][]results.Collection{
		"a gap":             {first, afterGap},
		"overflow":          {first, overflowed},
		"a full collection": {first, {Kind: results.Full}, second},
		"promotion":         {young(1, 100), second},
	} {
		if Ages(run)[0].Known {
			t.Errorf("survival was measured across %s", name)
		}
	}
}
