package tlab

import (
	"testing"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

const eden heap.Cells = 6_717_440

func sizer(v settings.Values) Sizer { return NewRules(v, 1<<30).NewSizer(eden) }

func TestFirstSize(t *testing.T) {
	for _, c := range []struct {
		v    settings.Values
		want heap.Cells
	}{
		{nil, 134348},
		{settings.Values{"tlab-waste-target": "10"}, eden / 5},
		{settings.Values{"tlab-size": "64k"}, 8192},
		{settings.Values{"tlab-size": "2k"}, 328},
		{settings.Values{"tlab-percent": "25"}, eden / 4},
	} {
		if got := sizer(c.v).desired; got != c.want {
			t.Errorf("%v: %d words, not %d", c.v, got, c.want)
		}
	}
}

func TestSlowAllocationsRaiseTheWasteLimitUntilARefill(t *testing.T) {
	s := sizer(settings.Values{"tlab-size": "64k"}) // a limit of 128 words
	for s.Keep(140) {
	}
	if s.Counts.SlowAllocations != 3 {
		t.Errorf("%d slow allocations", s.Counts.SlowAllocations)
	}
	if s.Refilled(8192); !s.Keep(129) {
		t.Error("the refill did not reset the limit")
	}
}

func TestResizeFollowsTheThreadsShare(t *testing.T) {
	full := results.Space{UsedBytes: eden.Bytes(), CapacityBytes: eden.Bytes()}
	resized := func(v settings.Values, refills int64, usage results.Space) heap.Cells {
		s := sizer(v)
		s.Counts.Refills = refills
		s.Sample(eden.Bytes()/2, usage)
		s.Resize(eden)
		return s.desired
	}
	if got := resized(nil, 1, full); got != 100761 { // the mean of shares 1 and 1/2
		t.Errorf("%d words", got)
	}
	for name, got := range map[string]heap.Cells{
		"an idle thread":    resized(nil, 0, full),
		"a half-empty Eden": resized(nil, 1, results.Space{UsedBytes: eden.Bytes() / 2, CapacityBytes: eden.Bytes()}),
		"resizing off":      resized(settings.Values{"resize-tlab": "false"}, 1, full),
	} {
		if got < 134347 || got > 134348 {
			t.Errorf("%s changed the size to %d", name, got)
		}
	}
}
