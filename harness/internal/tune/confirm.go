package tune

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aclements/go-moremath/stats"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// A tuning keeps time for fewestRounds of confirmation. Runs may take longer than expected, so it still rules
// on one less. Fewer show only a large difference.
const fewestRounds, roundsToRule = 4, 3

// A confirmer runs a winner and the start by turns, and rules on the winner.
type confirmer struct {
	clock  *clock
	goal   goal
	limits []limit
	// decisive is the figure on which the winner stands or falls. It is chosen before the trials. The gain
	// in it must be at least enough.
	decisive *figure
	enough   float64
	// cpuFactor, unless it is 0, is the most CPU time that the winner may take, as a multiple of the start's.
	cpuFactor float64
	// paired is set if runs take so long that the machine changes between rounds.
	paired bool
	// prices, if set, are those that the search found for the counts, before these runs.
	prices totalPrices

	name string // of the winner
	// jobs holds, for each engine, the start's job and the winner's, and trials what they gave.
	jobs   [][2]runner.Job
	trials [][2][]results.Trial
	// After usualRounds there is one early look, which ends the trials if p is at most earlyAlpha, or if
	// the gain is too small to matter.
	usualRounds, mostRounds int
	earlyAlpha              float64
}

// run makes the fresh trials of an attempt, counted from 1.
func (c *confirmer) run(attempt int) tuning.Ruling {
	stage := strings.TrimSuffix(fmt.Sprint("confirm ", attempt), " 1")
	c.trials = make([][2][]results.Trial, len(c.jobs))
	ruling, began := tuning.Ruling{Outcome: tuning.OutOfTime, Candidate: c.name}, c.clock.spent
	for round := 1; round <= c.mostRounds; round++ {
		if round > 1 && c.clock.left() < (c.clock.spent-began)/time.Duration(round-1) {
			break
		}
		for engine, jobs := range c.jobs {
			for _, side := range [2]int{1 - round%2, round % 2} {
				trial, ok := c.clock.run(jobs[side], stage, round)
				if !ok {
					return ruling
				}
				if trial.Status != results.OK {
					return tuning.Ruling{Outcome: tuning.Failed, Candidate: c.name, Trial: trial, OfStart: side == 0}
				}
				c.trials[engine][side] = append(c.trials[engine][side], trial)
			}
		}
		ruling = c.rule()
		if round < roundsToRule && ruling.Outcome != tuning.Confirmed {
			ruling.Outcome = tuning.OutOfTime
		}
		if c.settled(ruling, round) {
			break
		}
	}
	return ruling
}

// settled reports whether more rounds would be wasted.
func (c *confirmer) settled(r tuning.Ruling, round int) bool {
	if r.Outcome == tuning.OverLimit {
		// Times vary too much to give up on a limit that is relative to them, unless it is missed by far.
		return !r.Broken.Relative || r.Broken.Factor() > wellAbove*r.Broken.Most
	}
	inDoubt := slices.ContainsFunc(r.Kept, func(b tuning.Bound) bool { return b.Relative && b.Factor() > b.Most })
	if round < c.usualRounds || inDoubt || round > c.usualRounds && c.cpuFactor == 0 {
		return false
	}
	return !slices.ContainsFunc(r.Confirmations, func(on tuning.Confirmation) bool {
		f, wall := on.Figures[c.decisive.key], on.Figures[wallTime.key]
		mayBeSlower := c.goal.is(throughput) && wall.Factor() > noticeableRise
		gain := f.Before.Value - f.After.Value
		if c.paired && f.Ratio.Bounded && !f.Significant { // so few runs that even a large gain may not show
			gain = max(gain, (1-f.Ratio.Low)*f.Before.Value/2)
		}
		return (f.P > c.earlyAlpha || mayBeSlower) && gain >= c.enough
	})
}

// rule judges the trials so far. Every engine must bear the winner out.
func (c *confirmer) rule() tuning.Ruling {
	r := tuning.Ruling{Candidate: c.name, Key: c.decisive.key}
	for _, sides := range c.trials {
		r.Confirmations = append(r.Confirmations, c.compare(sides[0], sides[1]))
	}
	for engine, on := range r.Confirmations {
		r.Engine = engine
		key, broken, kept, repaired := c.checkLimits(on)
		if key != "" {
			r.Outcome, r.Key, r.Broken = tuning.OverLimit, key, broken
			return r
		}
		r.Kept = kept
		if !repaired { // which would be gain enough
			if r.Outcome, r.Key = c.checkGain(on); r.Outcome != tuning.Confirmed {
				return r
			}
		}
	}
	if r.Key == gcByCounts.key {
		r.Unproven = new(r.Confirmations[r.Engine].Figures[gcTime.key])
	}
	for _, figure := range []*figure{wallTime, cpuTime, resident, p99, stalled} {
		f := r.Confirmations[r.Engine].Figures[figure.key]
		limited := slices.ContainsFunc(r.Kept, func(b tuning.Bound) bool { return b.Label == f.Label })
		if f.Significant && f.Factor() > noticeableRise && figure != c.decisive && !limited {
			r.Costs = append(r.Costs, f)
		}
	}
	return r
}

// A figure that rises by this factor is named beside the gain.
const noticeableRise = 1.15

// checkLimits returns the key of a figure that the winner takes over its limit, if there is one. Otherwise
// it returns the limits to mention, and whether the start breaks one of them.
func (c *confirmer) checkLimits(on tuning.Confirmation) (key string, broken tuning.Bound, kept []tuning.Bound, repaired bool) {
	for _, l := range c.limits {
		f := on.Figures[l.key]
		bound := tuning.Bound{Comparison: f, Most: l.most}
		tolerated := l.soft && (!f.Significant || f.After.Value*margin <= f.Before.Value*(1+l.slack))
		if f.After.Value > l.most && !tolerated {
			return l.key, bound, nil, false
		}
		if !l.soft && f.Significant && f.Before.Value > l.most {
			kept, repaired = append(kept, bound), true
		}
	}
	if f := on.Figures[cpuTime.key]; c.cpuFactor > 0 {
		bound := tuning.Bound{Comparison: f, Most: c.cpuFactor, Relative: true}
		// The search went by the share of each run that was collection, which repeats. Whole times vary by more
		// than the limit, so a small excess must be beyond doubt to overrule that.
		const small = 1.1
		if f.Factor() > c.cpuFactor && (!f.Ratio.Bounded || f.Ratio.Low > c.cpuFactor || f.Factor() > small*c.cpuFactor) {
			return cpuTime.key, bound, nil, false
		}
		kept, repaired = append(kept, bound), repaired || c.cpuFactor < 1 && f.Significant
	}
	return "", broken, kept, repaired
}

// checkGain returns the outcome for a winner that keeps the limits, and the key of the figure that decides it.
func (c *confirmer) checkGain(on tuning.Confirmation) (tuning.Outcome, string) {
	if wall := on.Figures[wallTime.key]; c.goal.is(throughput) && wall.Significant && wall.Factor() > 1 {
		return tuning.Slower, wallTime.key
	}
	f, measured := on.Figures[c.decisive.key]
	gain := f.Before.Value - f.After.Value
	outcome := tuning.NoGain
	switch {
	case !measured: // by this engine
		outcome = tuning.Confirmed
	case f.Significant && f.Factor() > 1:
		outcome = tuning.Slower
	case f.Significant && gain >= c.enough:
		outcome = tuning.Confirmed
	case f.Significant:
		outcome = tuning.SmallGain
	case c.countsShowGain(on):
		return tuning.Confirmed, gcByCounts.key
	case gain >= 2*c.enough && on.Rounds < c.mostRounds:
		outcome = tuning.Unclear
	}
	return outcome, c.decisive.key
}

// countsShowGain decides where the clock is too noisy to. The counts must be lower beyond doubt, and the time
// must have fallen too: by a large amount, or by one that does not rule out what they are worth.
func (c *confirmer) countsShowGain(on tuning.Confirmation) bool {
	counted, timed := on.Figures[gcByCounts.key], on.Figures[gcTime.key]
	large := func(f tuning.Comparison) bool { return f.Before.Value-f.After.Value >= 2*c.enough }
	agrees := timed.Factor() < 1 && (large(timed) || !timed.Ratio.Bounded || timed.Ratio.Low <= counted.Factor())
	return on.Rounds >= roundsToRule && counted.Significant && large(counted) && agrees
}

func (c *confirmer) compare(before, after []results.Trial) tuning.Confirmation {
	first := before[0]
	on := tuning.Confirmation{Engine: first.Engine, JDK: first.Machine.JDK, Rounds: len(before),
		Figures: map[string]tuning.Comparison{}}
	ofStart, ofWinner := figuresOfEach(before), figuresOfEach(after)
	for i := range before {
		if c.prices != nil {
			ofStart[i][gcByCounts], ofWinner[i][gcByCounts] = c.prices.of(before[i]), c.prices.of(after[i])
		}
	}
	for _, f := range allFigures {
		a, b := valuesOf(f, ofStart), valuesOf(f, ofWinner)
		if f == allocated || a == nil || b == nil {
			continue
		}
		found := sample.Compare(a, b)
		if c.paired {
			found = comparePairs(a, b)
		}
		comparison := tuning.Comparison{Figure: f.shown(), Before: sample.Median(a), After: sample.Median(b),
			Ratio: found.Ratio, Significant: found.Significant(), P: found.P}
		if len(a) > 1 && slices.Min(a) == slices.Max(a) && slices.Min(b) == slices.Max(b) {
			comparison.Significant, comparison.P = found.Apart, 0
		}
		on.Figures[f.key], on.Order = comparison, append(on.Order, f.key)
	}
	return on
}

func figuresOfEach(trials []results.Trial) (each []figures) {
	for _, t := range trials {
		each = append(each, figuresOf(t))
	}
	return each
}

// valuesOf returns a figure of each trial that has it. A run without stalls or pauses lost no time to them.
func valuesOf(f *figure, trials []figures) (values []float64) {
	for _, t := range trials {
		if value, applies := t[f]; applies || f == stalled || f == p99 {
			values = append(values, value)
		}
	}
	return values
}

// comparePairs lets a large gain show in a few long runs, where no rank test can: if the two sides do not
// overlap, it applies Student's test to the logarithms of the pairs' ratios.
func comparePairs(a, b []float64) sample.Difference {
	found := sample.ComparePairs(a, b)
	if len(a) != len(b) || len(a) >= fewestRounds || !found.Apart || min(slices.Min(a), slices.Min(b)) <= 0 {
		return found
	}
	var logs stats.Sample
	for i := range a {
		logs.Xs = append(logs.Xs, math.Log(b[i]/a[i]))
	}
	if test, err := stats.OneSampleTTest(logs, 0, stats.LocationDiffers); err == nil {
		found.P = test.P
	}
	return found
}

func (f *figure) shown() tuning.Figure { return tuning.Figure{Label: f.Label, Unit: f.unit()} }

// verdictOf returns the verdict that a ruling stands for.
func verdictOf(r tuning.Ruling) Verdict {
	switch {
	case r.Outcome == tuning.Confirmed:
		return DoChange
	case r.Open(), r.OfStart:
		return CannotDecide
	}
	return ChangeNothing
}

func (r *Result) freshTrials() []page.Section { return tuning.FreshTrials(r.Confirmations, r.Changed) }
