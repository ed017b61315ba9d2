package analysis

import (
	"cmp"
	"fmt"
	"slices"
)

// Sweep is a run of cases that differ in one thing.
type Sweep struct {
	Dim Dim
	// Label says what the cases share.
	Label string
	Steps []Step
	// Collectors are those with more than one step, and guests.
	Collectors []string
	// Numeric is set when every step has a Number.
	Numeric bool

	labels []Dim // that make Label
}

// Step is one value of a sweep. Numbers ascend; among words the default comes first.
type Step struct {
	Value  string
	Number float64
	Case   *Case
}

func (s *Sweep) cases() []*Case { return mapped(s.Steps, func(step Step) *Case { return step.Case }) }

// OpenLoop reports whether its cases are open loops.
func (s *Sweep) OpenLoop() bool {
	return slices.ContainsFunc(s.cases(), (*Case).OpenLoop)
}

// Name names one of the steps in a legend.
func (s *Sweep) Name(step Step) string {
	if s.Dim == DimVariant {
		return step.Value
	}
	return s.Dim.String() + "=" + step.Value
}

// Over returns the sweeps of one dimension.
func (s *Set) Over(d Dim) []*Sweep {
	return slices.DeleteFunc(slices.Clone(s.Sweeps), func(sweep *Sweep) bool { return sweep.Dim != d })
}

// Swept returns the dimensions that have sweeps.
func (s *Set) Swept() []Dim {
	return slices.Compact(mapped(s.Sweeps, func(sweep *Sweep) Dim { return sweep.Dim }))
}

func sweepsOf(cases []*Case) []*Sweep {
	var sweeps []*Sweep
	subject := func(c *Case) [2]string { return [2]string{c.Workload(), c.plan.Question} }
	for _, workload := range groupBy(cases, subject) {
		implied := setByVariant(workload)
		for _, d := range varying(workload) {
			free := []Dim{d}
			switch {
			case d == dimMachine || d == dimChecked || d == dimSeed:
				continue
			case d == DimVariant:
				free = append(free, implied...)
			case slices.Contains(implied, d):
				continue // the sweep of variants covers it
			}
			for _, group := range groupBy(workload, func(c *Case) string { return c.sweepKey(free) }) {
				if sweep := newSweep(d, free, group); sweep != nil {
					sweeps = append(sweeps, sweep)
				}
			}
		}
	}
	slices.SortStableFunc(sweeps, func(a, b *Sweep) int { return compareDims(a.Dim, b.Dim) })
	return sweeps
}

// sweepKey takes heaps at the same multiple of the minimum as equal, since the minimum moves with
// what is swept.
func (c *Case) sweepKey(free []Dim) string {
	if c.HeapFactor == 0 || slices.Contains(free, DimHeap) {
		return c.dims.key(free...)
	}
	return fmt.Sprint(c.HeapFactor, "\x00", c.dims.key(append(slices.Clip(free), DimHeap)...))
}

// newSweep returns nil unless some collector ran more than one of the cases.
func newSweep(d Dim, free []Dim, cases []*Case) *Sweep {
	if len(cases) < 2 {
		return nil
	}
	s := &Sweep{Dim: d, Numeric: d != DimVariant}
	var cells []*Cell
	for _, c := range cases {
		at := c.dims.number(d)
		s.Steps = append(s.Steps, Step{at.text, at.number, c})
		s.Numeric = s.Numeric && at.numeric
		cells = append(cells, c.Cells...)
	}
	slices.SortFunc(cells, byCollector)
	swept := false
	for _, own := range groupBy(cells, func(c *Cell) string { return c.Collector }) {
		if len(own) > 1 {
			s.Collectors = append(s.Collectors, own[0].Collector)
			swept = swept || own[0] != own[1]
		}
	}
	if !swept {
		return nil
	}
	if s.Numeric {
		slices.SortStableFunc(s.Steps, func(a, b Step) int { return cmp.Compare(a.Number, b.Number) })
	}
	for _, c := range cases {
		c.sweeps[d] = s
	}
	s.labels = without(cases[0].labels, varying(cases)...)
	s.Label = cases[0].dims.label(s.labels)
	return s
}
