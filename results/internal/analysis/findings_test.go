package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// noisy returns trials of one case. Each collector, named by a letter, takes its time in ms with so
// much noise, and all that it takes over 100 ms is pauses.
func noisy(seed uint64, rounds int, noise float64, times ...float64) []results.Trial {
	random := rand.New(rand.NewPCG(seed, 0))
	var trials []results.Trial
	for range rounds {
		for i, ms := range times {
			scale := 1e6 * math.Exp(noise*random.NormFloat64())
			t := trial(string(rune('a'+i)), "1g", int64(ms*scale), int64((ms-99)*scale))
			t.Checksum, t.AllocatedBytes, t.Plan = "42", 1000, &results.Plan{}
			t.GC.TracedBytes = new(int64(ms))
			trials = append(trials, t)
		}
	}
	return trials
}

func findingsOf(trials []results.Trial) page.Findings {
	findings, _ := New(trials).Findings(nil)
	return findings
}

func ranksOf(r Ranking) [][]string {
	return mapped(r.Ranks, func(rank []*Group) []string { return mapped(rank, func(g *Group) string { return g.Name }) })
}

func wantIn(t *testing.T, got any, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("no %q in %v", want, got)
		}
	}
}

func TestNoiseIsNoFinding(t *testing.T) {
	found := 0
	for seed := range uint64(200) {
		variants := noisy(seed, 20, 0.1, 200)
		for i := range variants {
			variants[i].Plan.Variant = []string{"a", "b"}[i%2]
		}
		found += len(findingsOf(variants))
		found += len(findingsOf(noisy(seed, 6, 0.05, slices.Repeat([]float64{200}, 14)...)))
	}
	if found > 2 {
		t.Errorf("%d findings in 400 runs of noise", found)
	}
}

func TestAFindingNamesTheTieAndTheCause(t *testing.T) {
	trials := noisy(1, 6, 0.01, 202, 200, 300, 600)
	wantIn(t, findingsOf(trials), "a and b tie for the lowest wall time", "for d (3.0×)",
		"d spends 83.5% of its time in pauses (against 50.", "traces 0.60 bytes for each byte allocated (against 0.20)")
	wantIn(t, ranksOf(New(trials).Overall(nil)), "[[b a] [c] [d]]")
}

func TestACauseNamesTheCaseThatItIsReadFrom(t *testing.T) {
	tight := noisy(2, 6, 0.01, 200, 900)
	for i := range tight {
		tight[i].Settings["heap"] = "16m"
	}
	wantIn(t, findingsOf(append(noisy(1, 6, 0.01, 200, 300), tight...))[0].Cause, "On w heap=16m, b spends 89.0%")
}

func TestAnErraticLeaderHidesNoOtherGap(t *testing.T) {
	trials := noisy(1, 7, 0.01, 150, 200, 600)
	trials[0].WallNs, trials[3].WallNs = 2e9, 3e9 // two of a's
	wantIn(t, findingsOf(trials), "No collector clearly has the lowest wall time on w, but b has 20", "for c (3.0×)")
	if leaders := New(trials).Overall(nil).Leaders(); len(leaders) != 2 {
		t.Errorf("%d tie for the lead, though c is far behind b", len(leaders))
	}
}

func TestTheLeadersOfOneRunAreNeverBeatenInAnother(t *testing.T) {
	led, beaten := map[string]bool{}, map[string]bool{}
	for seed := range uint64(40) {
		r := New(noisy(seed, 6, 0.05, 200, 204, 208, 300, 310, 600)).Overall(nil)
		for _, name := range r.Leaders() {
			led[name] = true
		}
		beaten[widest(r.beaten).to.Name] = true
	}
	if fmt.Sprint(led, beaten) != "map[a:true b:true c:true] map[f:true]" {
		t.Errorf("leaders %v, named as behind %v", led, beaten)
	}
}

func TestEveryQuestionGetsAFindingBeforeAnyGetsTwo(t *testing.T) {
	var trials []results.Trial
	for q := range 6 {
		for _, t := range noisy(1, 6, 0.01, 200, 200+float64(q)*100) {
			t.Workload, t.Plan.Question = fmt.Sprint("w", q), fmt.Sprint("Q", q, "?")
			t.Plan.Place = 6 - q
			t.GC.PauseMaxNs = &t.GC.PauseTotalNs
			trials = append(trials, t)
		}
	}
	findings, open := New(trials).Findings(nil)
	asked := mapped(findings, func(f page.Finding) string { return f.Question })
	if fmt.Sprint(asked, open) != "[Q5? Q4? Q3? Q2? Q1?] [Q0?]" {
		t.Errorf("answered %q, and not %q", asked, open)
	}
}

func TestTheRankingLeavesOutCrowdedCases(t *testing.T) {
	crowded := noisy(2, 6, 0.01, 9000, 200)
	for i := range crowded {
		crowded[i].Threads = 3
	}
	r := New(append(noisy(1, 6, 0.01, 200, 300), crowded...)).Overall(nil)
	if len(r.Cases) != 1 || r.Ranks[0][0].Name != "a" || !r.Ranks[0][0].Figure.Bounded {
		t.Errorf("%d cases, led by %+v", len(r.Cases), r.Ranks[0][0])
	}
}

func TestASweepFallsBackOnWhatCountsShow(t *testing.T) {
	compact := noisy(2, 6, 0.01, 200, 300)
	for i := range compact {
		compact[i].Settings["compact-headers"], compact[i].AllocatedBytes = "true", 800+100*int64(i%2)
	}
	wantIn(t, findingsOf(append(noisy(1, 6, 0.01, 200, 300), compact...))[0],
		"compact-headers=true instead of false takes the amount allocated of a on w from 1000 B to 800 B (0.80×).",
		"It goes the same way for b (0.90×). It has no clear effect on the wall time.")
}

func TestASmallInitialHeapIsSetAgainstAFixedOne(t *testing.T) {
	small := noisy(2, 6, 0.01, 400)
	for i := range small {
		small[i].Settings["initial-heap"], small[i].GC.Pauses, small[i].GC.TracedBytes = "8m", 997, nil
	}
	wantIn(t, findingsOf(append(noisy(1, 6, 0.01, 200), small...)),
		"initial-heap=8m instead of 1g takes the wall time of a on w from", "pauses 997 times (against 1)")
}

func TestOnlyACheckedTrialSettlesWhoseChecksumIsWrong(t *testing.T) {
	for name, c := range map[string]struct {
		checksums       string // of a, b and c
		reference       results.Trial
		claim, corrupt  string
		rankedElsewhere int
	}{
		"no check":              {"7 42 42", results.Trial{}, "trials of the same work disagree", "[a b c]", 3},
		"the majority is wrong": {"7 42 42", results.Trial{Status: results.OK, Checksum: "7"}, "from b and c", "[b c]", 1},
		"all are wrong":         {"7 42 42", results.Trial{Status: results.OK, Checksum: "1"}, "probably from the workload", "[]", 3},
		"the workload is": {"7 42 42", results.Trial{Status: results.Crash, Error: results.WorkloadError + "a stale Ref"},
			"WRONG WORKLOAD", "[]", 3},
	} {
		trials := noisy(1, 6, 0.01, 100, 200, 300)
		for i := range trials {
			trials[i].Checksum = strings.Fields(c.checksums)[i%3]
			if i%3 == 0 {
				trials[i].Settings["pause-goal"] = "5ms" // a case of its own
			}
		}
		if r := c.reference; r.Status != "" {
			r.Config, r.Plan = trials[0].Config, &results.Plan{Reference: true}
			r.Settings = map[string]string{"verify": "true"}
			trials = append(trials, r)
		}
		for _, sound := range noisy(2, 6, 0.01, 100, 200, 300) {
			sound.Workload = "other"
			trials = append(trials, sound)
		}
		s := New(trials)
		wantIn(t, findingsOf(trials)[0].Claim, c.claim)
		if ranked := len(slices.Concat(Rank(s.Cases[:1], Wall).Ranks...)); fmt.Sprint(s.Corrupt) != c.corrupt || ranked != c.rankedElsewhere {
			t.Errorf("%s: corrupt %v, and %d ranked on other work", name, s.Corrupt, ranked)
		}
		if ranked := Rank(s.Cases[1:2], Wall).Leaders(); len(ranked) > 0 {
			t.Errorf("%s: %s is ranked on the disputed work", name, ranked[0])
		}
	}
}

func TestAWorkloadWithManyCasesWeighsNoMore(t *testing.T) {
	var trials []results.Trial
	for i, heap := range []string{"1g", "2g", "3g", "4g"} {
		a, b := trial("a", heap, 100, 1), trial("b", heap, 200, 1)
		if i == 0 {
			a.Workload, b.Workload, a.WallNs = "other", "other", 900
		}
		trials = append(trials, a, b)
	}
	if r := New(trials).Overall(nil); r.Ranks[0][0].Name != "b" || math.Round(r.Ranks[0][1].Figure.Value) != 300 {
		t.Errorf("%s leads, and the other has %v", r.Ranks[0][0].Name, r.Ranks[0][1].Figure)
	}
}

func TestStrengthsNameTheirCases(t *testing.T) {
	best, worst := New(noisy(1, 6, 0.01, 200, 300, 600)).Strengths()
	const both = "[wall time on w mark/cons on w]"
	if fmt.Sprint(best, worst) != "map[a:"+both+"] map[c:"+both+"]" {
		t.Errorf("got %v and %v", best, worst)
	}
}

func TestANoisyCollectorStillTiesWithTheBest(t *testing.T) {
	trials := noisy(1, 6, 0.01, 200, 260, 280)
	trials[2].WallNs, trials[5].WallNs = 190e6, 195e6
	wantIn(t, ranksOf(New(trials).Overall(nil)), "[[a c] [b]]")
}

func TestASweepNamesThoseThatItDoesNotClearlyChange(t *testing.T) {
	tight := noisy(2, 6, 0.05, 400, 430, 200)
	for i := range tight {
		tight[i].Settings["heap"], tight[i].Plan.Question = "16m", "Tight?"
	}
	roomy := noisy(1, 6, 0.05, 200, 200, 200)
	for i := range roomy {
		roomy[i].Plan.Question = "Tight?"
	}
	wantIn(t, findingsOf(append(roomy, tight...))[0].Claim, "heap=16m instead of 1g takes the wall time of b on w from",
		"It goes the same way for a (", "There is no clear change for c.")
}

// b's geometric mean is 32, and a's arithmetic mean 50.
func TestAZeroMakesEveryMeanOfARankingArithmetic(t *testing.T) {
	trials := []results.Trial{trial("a", "1g", 9, 1), trial("b", "1g", 9, 1), trial("a", "2g", 9, 1), trial("b", "2g", 9, 1)}
	for i, full := range []int64{0, 1, 100, 1000} {
		trials[i].GC.Full = full
	}
	wantIn(t, ranksOf(New(trials).Overall(Full)), "[[a b]]")
}

func TestPoolingFindsABroadSlowdownAndNoneInNoise(t *testing.T) {
	side := func(seed uint64, ms float64) *Set {
		var trials []results.Trial
		for workload := range uint64(30) {
			for _, t := range noisy(100*seed+workload, 10, 0.15, ms) {
				t.Workload = fmt.Sprint("w", workload)
				trials = append(trials, t)
			}
		}
		return New(trials)
	}
	worse := map[float64]int{}
	for seed := range uint64(5) {
		for _, ms := range []float64{200, 220} {
			matches, _ := Matches(side(2*seed, 200), side(2*seed+1, ms))
			if _, pooled, _ := Changes(matches, Wall, 0.05); pooled[0].Verdict == Worse {
				worse[ms]++
			}
		}
	}
	wantIn(t, worse, "map[220:5]")
}
