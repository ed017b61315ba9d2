package analysis

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/internal/settings"
)

// Question is cases that are answered together: those for which a suite states one question, or
// the rest.
type Question struct {
	Text  string
	Cases []*Case
	// Angles are the ways to look at it, the most telling first.
	Angles []Angle
}

// Angle has one of three things: cases in which collectors compete, the sweeps of one dimension, or
// each collector's pairs with HotSpot.
type Angle struct {
	Metric *Metric
	Cases  []*Case
	Sweeps []*Sweep
	Pairs  [][]Pair
}

// Questions returns what the trials can answer, in the order of the suite. A metric, if given,
// leads wherever it applies.
func (s *Set) Questions(chosen *Metric) []Question {
	type topic struct {
		text   string
		metric *Metric
	}
	var questions []Question
	asked := slices.Clone(s.Cases)
	slices.SortStableFunc(asked, func(a, b *Case) int { return a.plan.Place - b.plan.Place })
	for _, cases := range groupBy(asked, func(c *Case) topic { return topic{c.plan.Question, c.JudgedBy(chosen)} }) {
		q := Question{Text: cases[0].plan.Question, Cases: cases}
		m := cases[0].JudgedBy(chosen)
		sweeps := where(s.Sweeps, func(sweep *Sweep) bool { return slices.Contains(cases, sweep.Steps[0].Case) })
		for _, over := range groupBy(sweeps, func(sweep *Sweep) Dim { return sweep.Dim }) {
			angle := Angle{Metric: m, Sweeps: over}
			if d := over[0].Dim; m == Wall && (d == DimThreads || d.isParam()) {
				angle.Metric = Throughput // the work itself may differ
			}
			q.Angles = append(q.Angles, angle)
		}
		// Where most collectors ran on both engines, it is the engines that are being compared.
		pairs, field := pairsOf(cases), fitting(contested(preferring(cases, (*Case).rankable)))
		if len(field) > 0 && 4*len(pairs) > len(field[0].Cells) {
			q.Angles = append(q.Angles, Angle{Metric: m, Pairs: pairs})
		} else if len(field) > 0 {
			q.Angles = append(q.Angles, Angle{Metric: m, Cases: field})
		}
		slices.SortStableFunc(q.Angles, func(a, b Angle) int { return cmp.Compare(a.remoteness(q), b.remoteness(q)) })
		if len(q.Angles) > 0 {
			questions = append(questions, q)
		}
	}
	return questions
}

// remoteness orders angles. A setting is swept for its own sake. Threads and heaps are often swept
// only to compare collectors more widely, unless a question says otherwise.
func (a Angle) remoteness(q Question) int {
	switch {
	case a.Pairs != nil:
		return 0
	case a.Sweeps == nil && q.Text == "":
		return 1
	case a.Sweeps == nil:
		return 4
	case a.Dim() == DimHeap:
		return 2
	case a.Dim() == DimThreads:
		return 3
	}
	return 0
}

// ComparesCollectors is false for a question that a suite asks about a setting, or about the engines.
func (q Question) ComparesCollectors() bool { return q.Text == "" || q.Angles[0].remoteness(q) > 0 }

// Dim returns what the angle's sweeps vary.
func (a Angle) Dim() Dim { return a.Sweeps[0].Dim }

// Counterweight returns the figure that collectors trade against a metric, or nil.
func Counterweight(m *Metric) *Metric {
	switch m {
	case Wall, Throughput, CPU:
		return PauseMax
	case PauseP50, PauseP99, PauseMax:
		return Wall
	}
	return nil
}

// Counts returns the figures that show what a dimension does, and that repeat on a busy machine.
func (d Dim) Counts() []*Metric {
	switch group := d.Group(); {
	case d == DimTLAB || d == dimAllocator:
		return []*Metric{Trips}
	case group == settings.GroupTLAB:
		return []*Metric{Waste, Trips}
	case d.steersSurvivors():
		return []*Metric{Promoted, Copied}
	case group == settings.GroupGrowth:
		return []*Metric{Pauses, EndHeap}
	case d == DimHeap:
		return []*Metric{MarkCons}
	case group == settings.GroupHeap: // the layout of objects
		return []*Metric{Allocated, Named("traced"), Pauses}
	}
	return nil
}

func (d Dim) steersSurvivors() bool {
	group := d.Group()
	return group == settings.GroupGenerations || group == settings.GroupAges || group == settings.GroupPretenure
}
