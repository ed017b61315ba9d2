package g1

import (
	"testing"
	"time"

	"github.com/heaplab/heaplab/collectors/internal/evacuate"
)

// trained returns a planner of 1000 regions that has seen pauses of 1 ms, and 1 ms more for each MiB
// copied. A tenth of Eden survives them and is promoted, and they are a second apart.
func trained(t *testing.T, flags string) *planner {
	p := newPlanner(values(t, flags), 1000, mib)
	for range 30 {
		done := pause{start: p.lastEnd + time.Second, evacuation: 10 * time.Millisecond,
			edenBytes: 100 * mib, promotedBytes: 10 * mib, Outcome: evacuate.Outcome{CopiedBytes: 10 * mib, EdenBytes: 10 * mib}}
		done.end, done.predicted = done.start+11*time.Millisecond, p.predict(done.edenBytes, nil)
		p.learn(&done)
	}
	return p
}

func TestEdenFollowsTheGoalWithinItsBounds(t *testing.T) {
	for _, c := range []struct {
		flags       string
		free        int
		mixing      bool
		least, most int
	}{
		{"pause-goal=21ms", 1000, false, 195, 200},
		{"pause-goal=41ms", 1000, false, 390, 400},
		{"pause-goal=1ms", 1000, false, 50, 50},
		{"pause-goal=1s", 1000, false, 600, 600},
		{"pause-goal=1s", 1000, true, 50, 50},
		{"pause-goal=1s", 400, false, 300, 300}, // the reserve
		{"pause-goal=1s", 700, false, 573, 573}, // 2.2 times the survivors
		{"pause-goal=1ms young=256m", 1000, false, 256, 256},
	} {
		p := trained(t, c.flags)
		if reason := p.plan(c.free, 0, nil, c.mixing); p.edenRegions < c.least || p.edenRegions > c.most {
			t.Errorf("%+v: Eden has %d regions, for %s", c, p.edenRegions, reason)
		}
	}
}

func TestMixedCollectionsTakeWhatTheGoalAllows(t *testing.T) {
	for _, c := range []struct {
		goal       string
		free, want int
	}{{"1ms", 500, 3}, {"18ms", 500, 2}, {"18ms", 50, 3}, {"38ms", 500, 6}, {"1s", 500, 10}} {
		p := trained(t, "pause-goal="+c.goal)
		groups := make([]group, maxGroups)
		for i := range groups {
			groups[i] = group{role: firstGroup << i, regions: 10, liveBytes: 5 * mib}
		}
		p.rank(groups, new(census))
		if got := p.groupsThatFit(groups, 50*mib, c.free); got != c.want {
			t.Errorf("%+v: it takes %d groups", c, got)
		}
	}
}

func TestMarkingThresholdAdaptsAfterThreeCycles(t *testing.T) {
	// 85% of the heap, less young and what is promoted during five seconds of marking.
	for flags, want := range map[string]int64{"": 850 - 100 - 50, "adaptive-ihop=false": 450} {
		p := trained(t, "young=100m "+flags)
		for cycles := range 10 {
			if got := p.markingThreshold() / mib; cycles < adaptiveSamples && got != 450 {
				t.Errorf("after %d cycles the threshold is %d MiB", cycles, got)
			}
			p.markingStarted()
			p.lastEnd += 5 * time.Second
			p.markingEnded()
		}
		if got := (p.markingThreshold() + mib/2) / mib; got != want {
			t.Errorf("%q: the threshold is %d MiB, want %d", flags, got, want)
		}
	}
}

func TestEdenStopsWhileItsSurvivorsStillFit(t *testing.T) {
	p := trained(t, "young=200m")
	if p.plan(1000, 0, nil, false); !p.edenMayGrow(94, 11) || p.edenMayGrow(94, 10) || !p.edenMayGrow(0, 1) {
		t.Error("95 regions of Eden need 10 free ones, and the first needs none")
	}
}
