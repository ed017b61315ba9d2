package cost

import (
	"testing"
	"time"

	"github.com/heaplab/heaplab/results"
)

func TestTheGate(t *testing.T) {
	const ms, s, day = int64(time.Millisecond), int64(time.Second), int64(24 * time.Hour)
	for name, c := range map[string]struct {
		Account
		matters, heavy bool
	}{
		"an idle service":           {Account{SpanNs: day, StoppedNs: s, LongestNs: 100 * ms}, false, false},
		"an idle service that died": {Account{SpanNs: day, StoppedNs: s, OutOfMemory: true}, true, true},
		"2% in pauses":              {Account{SpanNs: 100 * s, StoppedNs: 2 * s}, true, false},
		"stalls alone":              {Account{SpanNs: 100 * s, StalledNs: 20 * s}, true, true},
		"one long stop":             {Account{SpanNs: day, StoppedNs: s, LongestNs: s}, true, true},
		"one bad minute":            {Account{SpanNs: day, StoppedNs: 20 * s, WorstMinuteNs: 10 * s}, true, true},
		"cycles now and then":       {Account{SpanNs: 100 * s, CyclingNs: 20 * s}, false, false},
		"cycles back to back":       {Account{SpanNs: 100 * s, CyclingNs: 90 * s}, true, true},
		"an excerpt":                {Account{StoppedNs: 4 * ms, LongestNs: 4 * ms}, false, false},
		"a long log with no clock":  {Account{StoppedNs: 9 * s, LongestNs: 40 * ms}, true, true},
	} {
		if c.Matters() != c.matters || c.Heavy() != c.heavy {
			t.Errorf("%s: matters %v, heavy %v", name, c.Matters(), c.Heavy())
		}
	}
}

func TestATrialsStallsAreSharedAmongItsThreads(t *testing.T) {
	trial := results.Trial{WallNs: 1000, GC: &results.GC{PauseTotalNs: 10, StallNs: new(int64(2000))}}
	trial.Threads = 4
	if got := Of(trial).LostNs(); got != 510 {
		t.Errorf("lost %d ns of 1000", got)
	}
}
