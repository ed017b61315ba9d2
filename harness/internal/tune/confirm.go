package tune

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Fewer rounds of confirmation cannot show a difference.
const fewestRounds = 4

// Confirmation compares the best candidate with the start on fresh, interleaved trials.
type Confirmation struct {
	Engine results.Engine `json:"engine"`
	JDK    string         `json:"jdk,omitempty"`
	Rounds int            `json:"rounds"`
	// Figures are by each figure's key.
	Figures map[string]Comparison `json:"figures"`
}

// Comparison is one figure at the start and under the best candidate.
type Comparison struct {
	Before sample.Estimate `json:"before"`
	After  sample.Estimate `json:"after"`
	// Ratio is after over before, with its 95% interval.
	Ratio       sample.Estimate `json:"ratio,omitzero"`
	Significant bool            `json:"significant"`

	p float64 // 0 for a count that repeats, which needs no test
}

// A duel runs a winner and the start by turns.
type duel struct {
	*search
	clock  *clock
	winner *candidate
	name   string // of the winner
	// Another collector may move work out of its pauses, so any loss in wall time counts against it.
	changesCollector bool
	// drifts is set if runs take so long that the machine changes between rounds.
	drifts bool
	// jobs holds, for each engine, the start's job and the winner's.
	jobs [][2]runner.Job
	// After usualRounds there is one early look, which ends the duel if p is at most earlyAlpha,
	// or if the gain is too small to matter.
	usualRounds, mostRounds int
	earlyAlpha              float64

	confirmations []Confirmation
	// hurried is set if the budget ended before the duel could tell.
	hurried bool
}

// decisive returns the figure on which the winner stands or falls. It is chosen before the trials.
// A gain in throughput is looked for where the counts put it, since wall time is far noisier.
func (d *duel) decisive() *figure {
	gain := func(f *figure) float64 { return d.start.figures[f] - d.winner.figures[f] }
	switch {
	case !d.goal.is(throughput):
		return d.goal.figure
	case gain(gcTime) >= min(gain(wallTime)/2, d.goal.worthwhile(d.start.figures)):
		return gcTime
	}
	return wallTime
}

// run returns why fresh trials do not bear the winner out, or "".
func (d *duel) run(attempt int) (doubt string) {
	stage := strings.TrimSuffix(fmt.Sprint("confirm ", attempt), " 1")
	blame := func(c Confirmation, fault string) string {
		return fmt.Sprintf("setting %s looked best by its counts, but on %s %s", d.name, c.where(), fault)
	}
	trials := make([][2][]results.Trial, len(d.jobs))
	rounds, began := 0, d.clock.spent
rounds:
	for rounds < d.mostRounds && d.clock.left()*time.Duration(rounds) >= d.clock.spent-began {
		for engine, jobs := range d.jobs {
			for _, side := range [2]int{rounds % 2, 1 - rounds%2} {
				trial, ok := d.clock.run(jobs[side], stage, rounds+1)
				if !ok {
					break rounds
				}
				if trial.Status != results.OK {
					return d.failure(trial, side == 1)
				}
				trials[engine][side] = append(trials[engine][side], trial)
			}
		}
		rounds++
		d.confirmations = nil
		open := false
		for _, sides := range trials {
			c := d.compare(sides[0], sides[1])
			d.confirmations = append(d.confirmations, c)
			f := c.Figures[d.decisive().key]
			open = open || f.p > d.earlyAlpha && d.isEnough(f)
		}
		for _, c := range d.confirmations {
			if rounds < fewestRounds-1 {
				break
			}
			if breach := d.breach(c); breach != "" {
				return blame(c, breach)
			}
		}
		if rounds == d.usualRounds && !open {
			break
		}
	}
	for _, c := range slices.Backward(d.confirmations) {
		if fault := d.fault(c); fault != "" {
			doubt = blame(c, fault)
		}
	}
	d.hurried = rounds < fewestRounds-1 || doubt != "" && rounds < fewestRounds
	if d.hurried {
		return "setting " + d.name + " looked best, but the budget left no time to confirm it"
	}
	return doubt
}

func (d *duel) failure(trial results.Trial, ofWinner bool) string {
	name := "the start"
	if ofWinner {
		name, d.winner.aside = d.name, "failed on fresh trials"
	}
	d.confirmations = nil
	return fmt.Sprintf("a trial of %s ended in %s on %s: %s", name, trial.Status, trial.Engine, trial.Error)
}

func (c Confirmation) where() string {
	if c.JDK != "" {
		return "JDK " + c.JDK
	}
	return string(c.Engine)
}

func (d *duel) compare(before, after []results.Trial) Confirmation {
	first := before[0]
	c := Confirmation{Engine: first.Engine, JDK: first.Machine.JDK, Rounds: len(before), Figures: map[string]Comparison{}}
	values := func(trials []results.Trial) map[*figure][]float64 {
		all := map[*figure][]float64{}
		for _, t := range trials {
			for f, value := range figuresOf(t) {
				all[f] = append(all[f], value)
			}
		}
		return all
	}
	test := sample.Compare
	if d.drifts {
		test = sample.ComparePairs
	}
	afters := values(after)
	for f, a := range values(before) {
		b := afters[f]
		if len(b) == 0 || f == allocated {
			continue
		}
		found := test(a, b)
		comparison := Comparison{sample.Median(a), sample.Median(b), found.Ratio, found.Significant(), found.P}
		if len(a) > 1 && slices.Min(a) == slices.Max(a) && slices.Min(b) == slices.Max(b) {
			comparison.Significant, comparison.p = found.Apart, 0
		}
		c.Figures[f.key] = comparison
	}
	return c
}

// breach returns which limit the winner breaks, or "". If it breaks one it is set aside, and if
// the prices promised too much, the search aims that much lower.
func (d *duel) breach(c Confirmation) string {
	for i, l := range d.limits {
		f := c.Figures[l.key]
		if f.After.Value <= l.most || l.soft && (!f.Significant || f.After.Value*margin <= f.Before.Value*(1+l.slack)) {
			continue
		}
		if l.figure != waste {
			d.aim[i].most = l.most * min(1, d.winner.figures[l.figure]/f.After.Value/margin)
		}
		d.winner.aside = "over a limit on fresh trials"
		return fmt.Sprintf("its %s is %s, over the limit of %s", l.Label, l.Format(f.After.Value), l.Format(l.most))
	}
	return ""
}

// mended returns the limits that the start breaks, for a winner that keeps them.
func (d *duel) mended(c Confirmation) []limit {
	return slices.DeleteFunc(slices.Clone(d.limits), func(l limit) bool {
		f := c.Figures[l.key]
		return l.soft || !f.Significant || f.Before.Value <= l.most
	})
}

func (d *duel) isEnough(f Comparison) bool {
	return f.Before.Value-f.After.Value >= d.goal.enough(d.start.figures)
}

// fault returns what speaks against a winner that keeps the limits, or "".
func (d *duel) fault(c Confirmation) string {
	wall := c.Figures[wallTime.key]
	f, logged := c.Figures[d.decisive().key]
	switch {
	case len(d.mended(c)) > 0: // which is gain enough
		return ""
	case d.goal.is(throughput) && (wall.Significant || d.changesCollector) && wall.After.Value > wall.Before.Value:
		return "it makes the work slower"
	case logged && (!f.Significant || !d.isEnough(f)):
		return "no clear gain in " + d.decisive().Label + " was found"
	}
	return ""
}

// gain says what a confirmed winner brings.
func (d *duel) gain() string {
	var gains []string
	decisive := d.decisive()
	for _, c := range d.confirmations {
		f, logged := c.Figures[decisive.key]
		if !logged {
			continue
		}
		gain := decisive.moved(f.Before.Value, f.After.Value) + " on " + c.where()
		if f.Ratio.Bounded && f.Ratio.Low != f.Ratio.High {
			gain += fmt.Sprintf(" (%s; 95%% interval %s)", percent(f.Ratio.Value), f.interval())
		} else if f.Ratio.N > 0 {
			gain += fmt.Sprintf(" (%s)", percent(f.Ratio.Value))
		}
		gains = append(gains, gain)
	}
	text := fmt.Sprintf("%s takes %s %s.", d.name, decisive.Label, strings.Join(gains, ", and "))
	last := d.confirmations[len(d.confirmations)-1]
	if f := last.Figures[p99.key]; f.Significant && f.After.Value > wellAbove*f.Before.Value {
		text += fmt.Sprintf(" The %s rises %s.", p99.Label, p99.moved(f.Before.Value, f.After.Value))
	}
	for _, l := range d.mended(last) {
		f := last.Figures[l.key]
		text += fmt.Sprintf(" It brings %s %s, within the limit of %s.",
			l.Label, l.moved(f.Before.Value, f.After.Value), l.Format(l.most))
	}
	return text
}

func (f Comparison) interval() string {
	switch {
	case !f.Ratio.Bounded:
		return ""
	case f.Ratio.Low == f.Ratio.High:
		return "exact"
	}
	return percent(f.Ratio.Low) + " to " + percent(f.Ratio.High)
}

// freshTrials returns a table for each confirmation.
func (r *Result) freshTrials() (sections []page.Section) {
	for _, c := range r.Confirmations {
		t := page.Table{Columns: []string{"Median", "Start", r.bestName(), "Change", "95% interval", "Note"}}
		for _, figure := range allFigures {
			f := c.Figures[figure.key]
			if f.Before.Value == 0 && f.After.Value == 0 {
				continue
			}
			unit := figure.unit()
			row := []page.Cell{page.Word(figure.Label), unit.Median(f.Before), unit.Median(f.After), {}, {}, {}}
			row[4] = page.Word(f.interval())
			if f.Ratio.N > 0 {
				row[3] = page.Cell{Text: percent(f.Ratio.Value), Value: f.Ratio.Value, Numeric: true}
			}
			if !f.Significant {
				row[5] = page.Word("no difference found")
			}
			t.Rows = append(t.Rows, row)
		}
		title := fmt.Sprintf("Fresh trials on %s, %d of each", c.where(), c.Rounds)
		sections = append(sections, page.Section{Title: title, Blocks: []page.Block{t}})
	}
	return sections
}
