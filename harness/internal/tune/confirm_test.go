package tune

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

func timed(wallMs, gcMs, p99Ms int64) results.Trial {
	return results.Trial{Status: results.OK, Config: results.Config{Engine: "test"}, WallNs: wallMs * 1e6,
		CPUNs: new(wallMs * 1e6), GC: &results.GC{Pauses: 9, PauseTotalNs: gcMs * 1e6, PauseP99Ns: new(p99Ms * 1e6)}}
}

func ruleOn(c confirmer, before, after []results.Trial) tuning.Ruling {
	c.name, c.usualRounds, c.mostRounds = "this", fewestRounds, 6
	c.trials = [][2][]results.Trial{{before, after}}
	return c.rule()
}

func TestFreshTrialsOverruleTheCounts(t *testing.T) {
	pauses := func(ms ...int64) (trials []results.Trial) {
		for _, n := range ms {
			trials = append(trials, timed(1000, 100, n))
		}
		return trials
	}
	c := confirmer{goal: pause, decisive: p99, enough: 2e6, limits: []limit{{figure: p99, most: 30e6}}}
	for want, after := range map[string][]results.Trial{
		"takes p99 pause from 22.5 ms to 12.5 ms":         pauses(10, 11, 12, 13, 14, 15),
		"no gain in p99 pause was found":                  pauses(10, 11, 12, 26, 27, 28),
		"its p99 pause is 40 ms, over the limit of 30 ms": pauses(40, 40, 40, 40, 40, 40),
	} {
		if got := ruleOn(c, pauses(20, 21, 22, 23, 24, 25), after).String(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAGainNamesWhatPaysForIt(t *testing.T) {
	runs := func(gcMs, p99Ms, residentMiB int64) (trials []results.Trial) {
		for i := range int64(4) {
			trial := timed(1000, gcMs+i, p99Ms+i)
			trial.PeakRSSBytes = new((residentMiB + i) << 20)
			trials = append(trials, trial)
		}
		return trials
	}
	c := confirmer{goal: throughput, decisive: gcTime}
	if got := ruleOn(c, runs(300, 20, 100), runs(100, 21, 101)).String(); strings.Contains(got, "raises") {
		t.Errorf("got %q", got)
	}
	got := ruleOn(c, runs(300, 20, 100), runs(100, 50, 200)).String()
	if !strings.Contains(got, "raises peak resident size from 102 MiB to 202 MiB, and p99 pause from 21.5 ms") {
		t.Errorf("got %q", got)
	}
}

// A headline may say that a figure moved only if its row has no "no difference", and the other way round.
func TestTheHeadlineAgreesWithTheTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rounds := rapid.IntRange(2, 8).Draw(t, "rounds")
		side := func() (trials []results.Trial) {
			wall, gc := rapid.Int64Range(900, 1200).Draw(t, "wall"), rapid.Int64Range(50, 300).Draw(t, "gc")
			for range rounds {
				noise := rapid.Int64Range(0, 100).Draw(t, "noise")
				trials = append(trials, timed(wall+2*noise, gc+noise, gc/5+noise/5))
			}
			return trials
		}
		c := confirmer{goal: throughput, paired: true, enough: 10e6,
			decisive:  rapid.SampledFrom([]*figure{gcTime, wallTime}).Draw(t, "decisive"),
			cpuFactor: rapid.SampledFrom([]float64{0, 1.1}).Draw(t, "cpu")}
		r := ruleOn(c, side(), side())
		headline := r.String()
		for _, row := range tuning.FreshTrials(r.Confirmations, true)[0].Blocks[0].(page.Table).Rows {
			label, differs := row[0].Text, row[5].Text == ""
			moved := strings.Contains(headline, fmt.Sprintf("from %s to %s", row[1].Text, row[2].Text)) &&
				strings.Contains(headline, label+" ") && !strings.Contains(headline, "in "+label)
			denied := strings.Contains(headline, "in "+label+" was found")
			if moved && !differs && label != cpuTime.Label || denied && differs {
				t.Fatalf("%q stands over %v", headline, row)
			}
		}
		if decisive := r.Confirmations[0].Figures[c.decisive.key]; verdictOf(r) == DoChange && decisive.Factor() >= 1 {
			t.Fatalf("%q advises a loss", headline)
		}
	})
}

// The pauses are HSQLDB's under G1, by turns with -Xmn60m -XX:SurvivorRatio=4, on a busy machine.
func TestCountsDecideOnlyWhereTheClockCannot(t *testing.T) {
	runs := func(pauses int64, gcMs ...int64) (trials []results.Trial) {
		for _, ms := range gcMs {
			trial := timed(5000, ms, 20)
			trial.GC.Pauses = pauses
			trials = append(trials, trial)
		}
		return trials
	}
	start := runs(30, 643, 430, 363, 533, 401, 446)
	c := confirmer{goal: throughput, decisive: gcTime, enough: 20e6, paired: true, prices: totalPrices{14e6, 0, 0}}
	for name, test := range map[string]struct {
		after []results.Trial
		want  Verdict
	}{
		"fewer collections":        {runs(24, 590, 540, 340, 414, 377, 371), DoChange},
		"as many":                  {runs(30, 590, 540, 340, 414, 377, 371), ChangeNothing},
		"fewer, in more time":      {runs(24, 690, 540, 340, 514, 477, 471), ChangeNothing},
		"fewer, in surely no less": {runs(24, 640, 431, 360, 535, 398, 445), ChangeNothing},
	} {
		r := ruleOn(c, start, test.after)
		if verdictOf(r) != test.want || test.want == DoChange && !strings.Contains(r.String(), "the change measured -7%") {
			t.Errorf("%s: %s: %s", name, verdictOf(r), r)
		}
	}

	// Derby's under Parallel: the counts overstate a gain that the clock shows too.
	c.enough, c.mostRounds, c.prices = 7.8e6, mostAppRounds, totalPrices{3e6, 0, 0}
	if r := ruleOn(c, runs(26, 88, 73, 84, 64), runs(9, 75, 54, 57, 65)); verdictOf(r) != DoChange {
		t.Errorf("%s: %s", verdictOf(r), r)
	}
}
