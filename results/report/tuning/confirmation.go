// Package tuning holds what a tuning found, as plain data, and writes its sentences, tables and charts.
package tuning

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Figure names something that a tuning measures.
type Figure struct {
	Label string
	Unit  page.Unit
}

// Confirmation compares the best candidate with the start on fresh, interleaved trials.
type Confirmation struct {
	Engine results.Engine `json:"engine"`
	JDK    string         `json:"jdk,omitempty"`
	Rounds int            `json:"rounds"`
	// Figures are by each figure's key, and Order has the keys as they are shown.
	Figures map[string]Comparison `json:"figures"`
	Order   []string              `json:"-"`
}

// Comparison is one figure at the start and under the best candidate.
type Comparison struct {
	Figure `json:"-"`
	Before sample.Estimate `json:"before"`
	After  sample.Estimate `json:"after"`
	// Ratio is after over before, with its 95% interval.
	Ratio       sample.Estimate `json:"ratio,omitzero"`
	Significant bool            `json:"significant"`
	// P is 0 for a count that repeats, which needs no test.
	P float64 `json:"-"`
}

// Factor returns the change that the table shows, as after over before.
func (c Comparison) Factor() float64 {
	if c.Ratio.N > 0 {
		return c.Ratio.Value
	}
	return (c.After.Value + 1) / (c.Before.Value + 1)
}

// Outcome is what fresh trials made of a candidate.
type Outcome int

// The outcomes.
const (
	// Confirmed is a significant gain that is large enough, or a broken limit that is now kept.
	Confirmed Outcome = iota
	// Failed is a trial that did not finish.
	Failed
	// OverLimit is a figure above its limit, and Slower a time that is significantly longer.
	OverLimit
	Slower
	// NoGain is no significant fall, and SmallGain one that is not worth a change.
	NoGain
	SmallGain
	// Unclear is a gain that would be worth a change, if the trials that the budget allowed could tell it
	// from noise. OutOfTime is too few trials to say anything.
	Unclear
	OutOfTime
)

// Bound is a limit on a figure. A relative one is a multiple of the start's.
type Bound struct {
	Comparison
	Most     float64
	Relative bool
}

// Ruling is an outcome with the figures that decided it. Its sentence quotes the same comparisons as the
// table of fresh trials, so the two cannot disagree.
type Ruling struct {
	Outcome   Outcome
	Candidate string
	// Confirmations has one for each engine. Key names the figure that decided, in that of index Engine.
	Confirmations []Confirmation
	Key           string
	Engine        int

	// Broken is the limit of OverLimit. Kept are the limits to mention of a confirmed candidate, and Costs
	// the figures that pay for its gain.
	Broken Bound
	Kept   []Bound
	Costs  []Comparison
	// Unproven is the time that was too noisy to show a gain, where counts do.
	Unproven *Comparison
	// Trial is the one that failed, and OfStart is set if it had the starting flags.
	Trial   results.Trial
	OfStart bool
	// Needed is a budget that would settle an open question.
	Needed time.Duration
}

// Open reports whether more trials could change the outcome.
func (r Ruling) Open() bool { return r.Outcome == Unclear || r.Outcome == OutOfTime }

func (r Ruling) String() string {
	switch r.Outcome {
	case Confirmed:
		return r.gain()
	case Failed:
		subject := r.Candidate
		if r.OfStart {
			subject = "the start"
		}
		return fmt.Sprintf("A fresh trial of %s ended in %s on %s: %s.", subject, r.Trial.Status, r.Trial.Engine,
			r.Trial.Error)
	case OutOfTime:
		return fmt.Sprintf("Setting %s looked best, but the budget left no time to confirm it. Give --budget %v or more.",
			r.Candidate, r.Needed)
	}
	on := r.Confirmations[r.Engine]
	f := on.Figures[r.Key]
	opening := fmt.Sprintf("Setting %s looked best in the search, but in fresh trials on %s", r.Candidate, on.where())
	switch r.Outcome {
	case OverLimit:
		return fmt.Sprintf("%s its %s is %s, over the limit of %s.", opening, f.Label, r.Broken.value(), r.Broken.limit())
	case Slower:
		return fmt.Sprintf("%s its %s rises %s.", opening, f.Label, f.change())
	case SmallGain:
		return fmt.Sprintf("%s its %s falls only %s, too little to be worth a change.", opening, f.Label, f.change())
	case Unclear:
		return fmt.Sprintf("%s its %s varies too much to show a gain in %d rounds. Give --budget %v or more, or use a "+
			"quieter machine.", opening, f.Label, on.Rounds, r.Needed)
	}
	return fmt.Sprintf("%s no gain in %s was found.", opening, f.Label)
}

func (r Ruling) gain() string {
	var sentences, gains []string
	var label string
	for _, c := range r.Confirmations {
		if f, measured := c.Figures[r.Key]; measured && f.Significant {
			gains, label = append(gains, f.change()+" on "+c.where()), f.Label
		}
	}
	if len(gains) > 0 {
		sentences = append(sentences, fmt.Sprintf("Setting %s takes %s %s.", r.Candidate, label, strings.Join(gains, ", and ")))
	} else {
		sentences = append(sentences, fmt.Sprintf("Set %s.", r.Candidate))
	}
	if f := r.Unproven; f != nil {
		sentences = append(sentences, fmt.Sprintf("By the clock the change measured %s, which runs as noisy as these "+
			"cannot prove alone.", Percent(f.Factor())))
	}
	for _, b := range r.Kept {
		if b.Relative && b.Factor() > b.Most {
			sentences = append(sentences, fmt.Sprintf("The %s measured %s (95%% interval %s), which these runs cannot tell "+
				"from the limit of %s; the time spent collecting, which varies less, keeps within it.",
				b.Label, b.value(), b.interval(), b.limit()))
		} else if b.Significant {
			sentences = append(sentences, fmt.Sprintf("The %s goes %s, within the limit of %s.", b.Label, b.change(), b.limit()))
		} else {
			sentences = append(sentences, fmt.Sprintf("No difference in %s was found: it measured %s, against a limit of %s.",
				b.Label, b.value(), b.limit()))
		}
	}
	var costs []string
	for _, f := range r.Costs {
		costs = append(costs, f.Label+" "+f.moved())
	}
	if len(costs) > 0 {
		sentences = append(sentences, "In return it raises "+strings.Join(costs, ", and ")+".")
	}
	return strings.Join(sentences, " ")
}

func (b Bound) value() string {
	if b.Relative {
		return Percent(b.Factor())
	}
	return b.Unit.Format(b.After.Value)
}

func (b Bound) limit() string {
	if b.Relative {
		return Percent(b.Most)
	}
	return b.Unit.Format(b.Most)
}

func (c Confirmation) where() string {
	if c.JDK != "" {
		return "JDK " + c.JDK
	}
	return string(c.Engine)
}

func (c Comparison) moved() string {
	return "from " + c.Unit.Format(c.Before.Value) + " to " + c.Unit.Format(c.After.Value)
}

func (c Comparison) change() string {
	switch {
	case c.Ratio.Bounded && c.Ratio.Low != c.Ratio.High:
		return fmt.Sprintf("%s (%s; 95%% interval %s)", c.moved(), Percent(c.Ratio.Value), c.interval())
	case c.Ratio.N > 0:
		return fmt.Sprintf("%s (%s)", c.moved(), Percent(c.Ratio.Value))
	}
	return c.moved()
}

func (c Comparison) interval() string {
	switch {
	case !c.Ratio.Bounded:
		return ""
	case c.Ratio.Low == c.Ratio.High:
		return "exact"
	}
	return Percent(c.Ratio.Low) + " to " + Percent(c.Ratio.High)
}

// Percent writes a ratio as a change. Only all the way is -100%.
func Percent(ratio float64) string {
	switch change := (ratio - 1) * 100; {
	case change < -99 && ratio > 0:
		return fmt.Sprintf("%.1f%%", max(change, -99.9))
	case math.Abs(change) < 0.5:
		return "0%"
	default:
		return fmt.Sprintf("%+.0f%%", change)
	}
}

// BestName is what the best candidate is called in tables and charts.
func BestName(advised bool) string {
	if advised {
		return "advised"
	}
	return "best tried"
}

// FreshTrials returns a table for each confirmation.
func FreshTrials(confirmations []Confirmation, advised bool) (sections []page.Section) {
	for _, c := range confirmations {
		t := page.Table{Columns: []string{"Median", "start", BestName(advised), "change", "95% interval", "note"}}
		for _, key := range c.Order {
			f := c.Figures[key]
			if f.Before.Value == 0 && f.After.Value == 0 {
				continue
			}
			var change, note page.Cell
			if f.Ratio.N > 0 {
				change = page.Cell{Text: Percent(f.Ratio.Value), Value: f.Ratio.Value, Numeric: true}
			}
			if !f.Significant && c.Rounds < sample.RoundsNeeded(1) {
				note = page.Word("too few trials to tell")
			} else if !f.Significant {
				note = page.Word("no difference found")
			}
			t.Rows = append(t.Rows, []page.Cell{page.Word(f.Label), f.Unit.Median(f.Before), f.Unit.Median(f.After),
				change, page.Word(f.interval()), note})
		}
		title := fmt.Sprintf("Fresh trials on %s, %d of each", c.where(), c.Rounds)
		sections = append(sections, page.Section{Title: title, Blocks: []page.Block{t}})
	}
	return sections
}
