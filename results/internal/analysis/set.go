// Package analysis works out from trial records alone what a suite varied, and what it found.
//
// Trials of one configuration on one kind of machine make a Cell. Cells that differ only in their
// collector make a Case, and a collector's cells that differ in one other thing make a sweep. None of
// these spans two kinds of machine, so absolute times from different CPUs never meet.
package analysis

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
)

// Set is a collection of trials, arranged.
type Set struct {
	// Cells are ordered by case, then by collector.
	Cells []*Cell
	Cases []*Case
	// Collectors holds every Cell.Collector, in order.
	Collectors []string
	// Corrupt holds those that gave a wrong checksum, or one that is in doubt.
	Corrupt []string
	// Swept holds the dimensions that have sweeps.
	Swept []Dim

	varied   []Dim // among the cases
	sweeps   []sweep
	disputes page.Findings
	places   []datum // for plots
}

// Case is one job given to one or more collectors.
type Case struct {
	// Label is the workload and whatever tells this case from its others.
	Label string
	Cells []*Cell

	dims   dims
	labels []Dim
	plan   results.Plan
	// uneven is a setting that handicaps only some of its collectors, if there is one.
	uneven Dim
}

// sweep is the cells of one collector that differ in one thing. The first is the one to start from:
// the default, the least number, or the largest heap, since the question is what less room costs.
type sweep struct {
	dim   Dim
	cells []*Cell
}

// Known lists heaplab's collectors. It gives the order of tables, and each collector its colour.
func Known() []string {
	return mapped(collectors.All(), func(c collectors.Info) string { return c.Name })
}

// New arranges trials, and keeps pointers into the slice. Known collectors come first, each before
// its namesakes on other engines, and then the others by name.
func New(trials []results.Trial) *Set {
	known := Known()
	var all []*results.Trial
	for i := range trials {
		all = append(all, &trials[i])
	}
	reference := func(t *results.Trial) bool { return t.Plan != nil && t.Plan.Reference }
	cells := cellsOf(preferring(all, func(t *results.Trial) bool { return !reference(t) }))
	place := func(c *Cell) uint { return uint(slices.Index(known, c.First().Collector)) } // -1 goes last
	cells = sortedBy(sortedBy(cells, (*Cell).collector), place)
	for i, c := range cells {
		c.order, c.unheeded = i, Unheeded(c.typical())
	}
	s := &Set{Collectors: collectorsOf(cells), Cases: casesOf(cells)}
	for _, c := range s.Cases {
		for _, cell := range where(c.Cells, func(cell *Cell) bool { return cell.Case == nil }) {
			cell.Case, s.Cells = c, append(s.Cells, cell)
		}
	}
	s.varied = varying(mapped(s.Cases, (*Case).place))
	s.sweeps = sweepsOf(where(s.Cells, func(c *Cell) bool { return !c.Guest }))
	s.Swept = inOrder(mapped(s.sweeps, func(w sweep) Dim { return w.dim }))
	s.distrust(where(all, reference))
	s.markUneven()
	setOverheads(s.Cells)
	return s
}

func collectorsOf(cells []*Cell) []string { return kinds(cells, (*Cell).collector) }

func cellsIn(cases []*Case) []*Cell { return flat(cases, func(c *Case) []*Cell { return c.Cells }) }

func casesIn(sweeps []sweep) []*Case {
	cells := flat(sweeps, func(w sweep) []*Cell { return w.cells })
	return kinds(cells, func(c *Cell) *Case { return c.Case })
}

// Workload returns the name of the case's workload.
func (c *Case) Workload() string { return c.dims[dimWorkload] }

// Crowded reports whether the case has more threads than cores.
func (c *Case) Crowded() bool { return c.Cells[0].crowded() }

func (c *Case) place() dims { return c.dims }

// openLoop reports whether the workload serves requests at a set rate. The rate then sets its wall
// time, and it is judged by latency.
func (c *Case) openLoop() bool {
	return slices.ContainsFunc(c.Cells, func(cell *Cell) bool { return cell.finished() && cell.OK[0].Latency != nil })
}

// Distinguishing returns the names and values that tell the case from others of its workload, but
// for the machine and the thread count.
func (c *Case) Distinguishing() [][2]string {
	given := where(without(c.labels, dimWorkload, dimMachine, dimThreads), c.dims.gives)
	return mapped(given, func(d Dim) [2]string { return [2]string{d.String(), c.dims[d]} })
}

func casesOf(cells []*Cell) (cases []*Case) {
	collected := func(c *Cell) bool { return !c.finished() || slices.Max(append(c.Values(Pauses), 0)) > 0 }
	key := func(c *Cell) string { return c.dims.key() }
	for _, alike := range groupBy(cells, func(c *Cell) string { return c.dims.key(dimHeap, "young") }) {
		hosted := kinds(where(alike, collected), key)
		for _, own := range groupBy(alike, (*Cell).collector) {
			own[0].Guest = len(own) == 1 && len(hosted) > 0 && !slices.Contains(hosted, key(own[0]))
		}
		guests := where(alike, func(c *Cell) bool { return c.Guest })
		for _, same := range groupBy(without(alike, guests...), key) {
			own := sortedBy(slices.Concat(same, guests), func(c *Cell) int { return c.order })
			plan := cmp.Or(same[0].First().Plan, &results.Plan{})
			cases = append(cases, &Case{Cells: own, dims: same[0].dims, plan: *plan})
		}
	}
	return flat(groupBy(sortedBy(cases, (*Case).Workload), (*Case).Workload), labelled)
}

// labelled labels and sorts the cases of one workload. Labels stay short by leaving out what the
// rest implies: parameters, and what a variant sets.
func labelled(cases []*Case) []*Case {
	places := mapped(cases, (*Case).place)
	differing, implied := varying(places), setByVariant(places)
	optional := where(differing, func(d Dim) bool {
		return d.isParam() || d == "warmup" || slices.Contains(implied, d)
	})
	labels := needed(places, append([]Dim{dimWorkload}, differing...), optional)
	for _, c := range cases {
		c.labels, c.Label = labels, cmp.Or(c.dims.label(labels...), "run")
	}
	slices.SortFunc(cases, func(a, b *Case) int {
		d := labels[max(0, slices.IndexFunc(labels, func(d Dim) bool { return a.dims[d] != b.dims[d] }))]
		return cmp.Or(cmp.Compare(d.quantity(a.dims[d]), d.quantity(b.dims[d])), cmp.Compare(a.dims[d], b.dims[d]))
	})
	return cases
}

func sweepsOf(cells []*Cell) (sweeps []sweep) {
	subject := func(c *Cell) [2]string { return [2]string{c.Case.Workload(), c.Case.plan.Question} }
	for _, alike := range groupBy(cells, subject) {
		places := mapped(alike, (*Cell).place)
		implied := setByVariant(places) // the sweep of variants covers them
		for _, d := range without(varying(places), append(implied, dimMachine, dimChecked, "seed")...) {
			free := []Dim{d}
			if d == dimVariant {
				free = append(free, implied...)
			}
			for _, line := range groupBy(alike, func(c *Cell) string { return c.key(free...) }) {
				line = sortedBy(line, func(c *Cell) float64 { return c.dims.number(d) })
				if d == dimHeap || d == dimInitialHeap {
					slices.Reverse(line)
				}
				if len(line) > 1 {
					sweeps = append(sweeps, sweep{d, line})
				}
			}
		}
	}
	return sweeps
}

// over returns the sweeps of one dimension.
func (s *Set) over(d Dim) []sweep { return where(s.sweeps, func(w sweep) bool { return w.dim == d }) }

// Twin returns the cell in which heaplab ran the same as HotSpot did in this one, or nil.
func (c *Cell) Twin() *Cell {
	i := slices.IndexFunc(c.Case.Cells, func(other *Cell) bool { return other.Collector == c.First().Collector })
	if i < 0 || c.First().Engine != results.EngineHotSpot {
		return nil
	}
	return c.Case.Cells[i]
}
