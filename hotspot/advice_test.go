package hotspot

import (
	"testing"

	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/results/jvmlog"
)

func TestTheRuleKnowsHowAFlagHarms(t *testing.T) {
	const m = 1 << 20
	flags := func(text string) FlagSet {
		set, err := ReadFlags("-Xms32m -Xmx256m "+text, 17)
		if err != nil {
			t.Fatal(err)
		}
		return set
	}
	for _, c := range []struct {
		rule  Rule
		flags string
		known Candidate
		want  jvmlog.Harm
	}{
		{Rule{Evidence: FromRuns}, "-XX:+DisableExplicitGC", Candidate{}, jvmlog.IgnoresRequests},
		{Rule{Evidence: FromRuns}, "", Candidate{Cost: cost.Account{OutOfMemory: true}}, jvmlog.RanOutOfMemory},

		{Rule{MemoryBytes: 320 * m}, "-Xms256m", Candidate{}, jvmlog.OverMemory}, // which is only 80%
		{Rule{MemoryBytes: 320 * m}, "-Xmn100m", Candidate{}, jvmlog.OverMemory},
		{Rule{MemoryBytes: 320 * m}, "-Xms192m", Candidate{}, ""},
		{Rule{MemoryBytes: 512 * m}, "-Xmx384m", Candidate{}, ""},
		{Rule{MemoryBytes: 512 * m}, "-Xmx400m", Candidate{}, jvmlog.OverMemory},
		{Rule{MemoryBytes: 512 * m, OutsideBytes: 60 * m}, "-Xmx400m", Candidate{}, ""},
		{Rule{MemoryBytes: 512 * m}, "-Xmx1g", Candidate{Cost: cost.Account{ResidentBytes: 500 * m}}, ""},
		{Rule{MemoryBytes: 512 * m}, "", Candidate{Cost: cost.Account{ResidentBytes: 520 * m}}, jvmlog.OverMemory},

		{Rule{NeededOldBytes: 90 * m, StartOldBytes: 170 * m}, "-Xmn192m", Candidate{OldBytes: 64 * m}, jvmlog.CrampedOld},
		{Rule{HeldDown: true}, "-Xmx1g", Candidate{}, jvmlog.HeldDown},

		{Rule{}, "-XX:MaxTenuringThreshold=1", Candidate{}, jvmlog.PromotesSooner},
		{Rule{PromotedAgeBytes: 40 * m}, "-XX:MaxTenuringThreshold=1 -Xmn120m", Candidate{}, ""},
		{Rule{PromotedAgeBytes: 40 * m}, "-XX:MaxTenuringThreshold=1 -Xmn100m", Candidate{}, jvmlog.PromotesSooner},
		{Rule{PromotedAgeBytes: 40 * m}, "-XX:MaxTenuringThreshold=0 -Xmn120m", Candidate{}, jvmlog.PromotesSooner},
		{Rule{Evidence: FromCounts}, "-XX:MaxTenuringThreshold=1", Candidate{}, ""},
		{Rule{StartOldBytes: 170 * m}, "-XX:SurvivorRatio=16", Candidate{OldBytes: 170 * m}, jvmlog.PromotesSooner},
		{Rule{StartOldBytes: 170 * m}, "-XX:SurvivorRatio=16 -Xmn192m", Candidate{OldBytes: 64 * m}, ""},

		{Rule{KeptBytes: 20 * m}, "-XX:G1HeapRegionSize=8m", Candidate{}, ""},
		{Rule{KeptBytes: 20 * m}, "-XX:G1HeapRegionSize=16m", Candidate{}, jvmlog.FewRegions},
		{Rule{KeptBytes: 100 * m, HumongousBytes: 80 * m}, "-XX:G1HeapRegionSize=8m", Candidate{}, jvmlog.FewRegions},
	} {
		c.rule.Start, c.known.Flags = flags(""), flags(c.flags)
		if got := c.rule.Reject(c.known); got != c.want {
			t.Errorf("%q gave %q; want %q", c.flags, got, c.want)
		}
	}
}
