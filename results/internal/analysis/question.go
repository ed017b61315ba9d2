package analysis

import (
	"slices"

	"github.com/heaplab/heaplab/internal/settings"
)

// Question is cases that are answered together: those for which a suite states one question, or
// the rest.
type Question struct {
	Text string
	// angles are the ways to look at it, the most telling first.
	angles []angle
}

// angle compares the values of one dimension, which may be the collector or the engine, in some cases.
type angle struct {
	dim    Dim
	metric *Metric
	cases  []*Case
	sweeps []sweep
}

// Questions returns what the trials can answer, in the order of the suite. A metric, if given,
// leads wherever it applies.
func (s *Set) Questions(chosen *Metric) (questions []Question) {
	asked := sortedBy(s.Cases, func(c *Case) int { return c.plan.Place })
	topic := func(c *Case) [2]string { return [2]string{c.plan.Question, c.JudgedBy(chosen).Name} }
	for _, cases := range groupBy(asked, topic) {
		q, m := Question{Text: cases[0].plan.Question}, cases[0].JudgedBy(chosen)
		for _, d := range s.Swept {
			a := angle{dim: d, metric: m}
			a.sweeps = where(s.over(d), func(w sweep) bool { return slices.Contains(cases, w.cells[0].Case) })
			if m == Wall && (d == dimThreads || d.isParam()) {
				a.metric = Throughput // the work itself may differ
			}
			if a.cases = casesIn(a.sweeps); len(a.cases) > 0 {
				q.angles = append(q.angles, a)
			}
		}
		// Where most collectors ran on both engines, it is the engines that are being compared.
		if field := fitting(contested(cases)); len(field) > 0 && 4*len(Twinned(cellsIn(cases))) > len(field[0].Cells) {
			q.angles = append(q.angles, angle{dim: dimEngine, metric: m, cases: cases})
		} else if len(field) > 0 {
			q.angles = append(q.angles, angle{dim: dimCollector, metric: m, cases: field})
		}
		q.angles = sortedBy(q.angles, q.remoteness)
		if len(q.angles) > 0 {
			questions = append(questions, q)
		}
	}
	return questions
}

// Twinned returns, for each of HotSpot's collectors, those of the cells that heaplab ran too.
func Twinned(cells []*Cell) [][]*Cell {
	return groupBy(where(distinct(cells), func(c *Cell) bool { return c.Twin() != nil }), (*Cell).collector)
}

// remoteness orders angles. A setting is swept for its own sake. Threads and heaps are often swept
// only to compare collectors more widely, unless a question says otherwise.
func (q Question) remoteness(a angle) int {
	if a.dim == dimCollector && q.Text == "" {
		return 1
	}
	return map[Dim]int{dimHeap: 2, dimThreads: 3, dimCollector: 4}[a.dim]
}

// ComparesCollectors is false for a question that a suite asks about a setting, or about the engines.
func (q Question) ComparesCollectors() bool { return q.Text == "" || q.remoteness(q.angles[0]) > 0 }

// counterweight returns the figure that the angle's collectors trade against its metric, or nil.
func (a angle) counterweight() *Metric {
	other := map[*Metric]*Metric{Wall: PauseMax, Throughput: PauseMax, CPU: PauseMax, PauseP50: Wall, PauseP99: Wall,
		PauseMax: Wall}[a.metric]
	if other == nil || !a.cases[0].Has(other) {
		return nil
	}
	return other
}

// Counts returns the figures that show what a dimension does, and that repeat on a busy machine.
func (d Dim) Counts() []*Metric {
	switch d {
	case dimTLAB, "allocator":
		return []*Metric{Trips}
	case dimHeap:
		return []*Metric{MarkCons}
	}
	switch d.setting().Group {
	case settings.GroupTLAB:
		return []*Metric{Waste, Trips}
	case settings.GroupGenerations, settings.GroupAges, settings.GroupTenuring, settings.GroupPretenure:
		return []*Metric{Promoted, Copied}
	case settings.GroupGrowth:
		return []*Metric{Pauses, Named("end-heap")}
	case settings.GroupHeap: // the layout of objects
		return []*Metric{Allocated, Named("traced"), Pauses}
	}
	return nil
}
