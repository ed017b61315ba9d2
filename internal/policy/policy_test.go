package policy

import (
	"testing"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

func TestGuaranteeMatchesAMeasuredJVM(t *testing.T) {
	g := NewGuarantee()
	g.Record(6326760)
	g.Record(8368120)
	if got := g.Expected(); got < 8878459 || got > 8878463 {
		t.Errorf("expects %d, not 8878461", got)
	}
	if g.Holds(8e6, 9e6) || !g.Holds(8e6, 7e6) || !g.Holds(9e6, 20e6) {
		t.Error("the guarantee must hold when old can take either the estimate or all of young")
	}
}

func TestThreshold(t *testing.T) {
	for _, c := range []struct {
		ages      AgeTable
		max, want int
	}{
		{AgeTable{1: 400}, 15, 15},
		{AgeTable{1: 408}, 15, 1},
		{AgeTable{1: 200, 2: 200, 5: 8}, 15, 5},
		{AgeTable{1: 200, 2: 200, 5: 8}, 3, 3},
		{AgeTable{15: 400}, 16, 16},
	} {
		if got := (Tenuring{c.max, 50}).Threshold(&c.ages, 800); got != c.want {
			t.Errorf("%v under %d gives %d, not %d", c.ages, c.max, got, c.want)
		}
	}
}

func TestErgonomics(t *testing.T) {
	for heap, want := range map[string]int64{"2g": 1, "2049m": 2, "5g": 4, "8m": 1} {
		if got := G1RegionBytes(settings.Values{"heap": heap}); got != want*units.MiB {
			t.Errorf("heap %s has regions of %d", heap, got)
		}
	}
	v := CMSDefaults(settings.Values{"heap": "2g"}, 2)
	if settings.Young.In(v)/units.MiB != 166 || settings.MaxTenuring.In(v) != 6 {
		t.Errorf("CMS defaults are %v", v)
	}
	if got := settings.MaxTenuring.In(CMSDefaults(settings.Values{"survivor-ratio": "8"}, 2)); got != 15 {
		t.Errorf("CMS with a survivor ratio tenures at %d", got)
	}
	if sizes, _ := SerialSizes(CMSDefaults(given(t, "heap=32m max-tenuring=0"), 2)); sizes.Survivor != SerialAlignment {
		t.Errorf("CMS that promotes at once has %+v", sizes)
	}
	if got := GCThreads(given(t, "processors=16"), 2); got != 13 {
		t.Errorf("16 processors give %d GC threads", got)
	}
	if GCThreads(nil, 2) != 2 || GCThreads(nil, 64) != 43 {
		t.Errorf("GC threads are %d and %d", GCThreads(nil, 2), GCThreads(nil, 64))
	}
}
