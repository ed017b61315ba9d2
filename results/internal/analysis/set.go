// Package analysis works out from trial records alone what a suite varied, and what it found.
//
// Trials of one configuration on one kind of machine make a Cell. Cells that differ only in their
// collector make a Case, and cells that also differ in one more thing make a Sweep. No cell, case or
// sweep spans two kinds of machine, so absolute times from different CPUs never meet.
package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Set is a collection of trials, arranged.
type Set struct {
	// Cells are ordered by case, then by collector.
	Cells  []*Cell
	Cases  []*Case
	Sweeps []*Sweep
	// Collectors holds every Cell.Collector, in order.
	Collectors []string
	// Corrupt holds those that gave a wrong checksum, or one that is in doubt.
	Corrupt []string

	disputes page.Findings
}

// Cell holds the samples of one thing.
type Cell struct {
	// Collector names the engine too, unless that is heaplab: "serial (hotspot)".
	Collector string
	// Case is its own, or for a guest the first that it joins.
	Case *Case
	// Guest is set for a collector that never collected and was given a heap of its own. It joins
	// every case that differs from it only in heap size.
	Guest bool
	// Trials holds them all, and OK those that finished.
	Trials, OK []*results.Trial

	dims  dims
	order int // by collector
	// baselines are those of the overheads, where there is something to compare with.
	baselines map[*Metric]float64
	// distrusted says why its result cannot be trusted, if it cannot.
	distrusted string
	unheeded   map[string]string
	alone      bool // its one trial is all there is
}

// Case is one job given to one or more collectors.
type Case struct {
	// Label is the workload and whatever tells this case from its others.
	Label string
	Cells []*Cell
	// HeapFactor is the heap as a multiple of the workload's minimum, if it was given that way.
	HeapFactor float64

	dims   dims
	labels []Dim
	sweeps map[Dim]*Sweep // that it is part of
	plan   results.Plan
	// uneven is a setting that handicaps only some of its collectors, if there is one.
	uneven Dim
}

// New arranges trials, and keeps pointers into the slice. Collectors come in the order of known,
// each before its namesakes on other engines, and then the others by name.
func New(trials []results.Trial, known ...string) *Set {
	s := &Set{}
	var timed, references []*results.Trial
	for i, t := range trials {
		if t.Plan != nil && t.Plan.Reference {
			references = append(references, &trials[i])
		} else {
			timed = append(timed, &trials[i])
		}
	}
	if timed == nil {
		timed = references
	}
	cells := cellsOf(timed)
	place := func(c *Cell) uint { return uint(slices.Index(known, c.First().Collector)) } // -1 goes last
	slices.SortStableFunc(cells, func(a, b *Cell) int {
		return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a.Collector, b.Collector))
	})
	for i, c := range cells {
		c.order, c.unheeded = i, Unheeded(c.Typical())
	}
	s.Collectors = slices.Compact(mapped(cells, func(c *Cell) string { return c.Collector }))
	if len(timed) == 1 {
		cells[0].alone = true
	}
	s.Cases = casesOf(cells)
	for _, c := range s.Cases {
		for _, cell := range c.Cells {
			if cell.Case == nil {
				cell.Case = c
				s.Cells = append(s.Cells, cell)
			}
		}
	}
	s.distrust(references)
	s.Sweeps = sweepsOf(s.Cases)
	for _, c := range s.Cases {
		c.markUneven()
	}
	setOverheads(s.Cells)
	return s
}

func byCollector(a, b *Cell) int { return a.order - b.order }

// First returns a trial that stands for the cell's configuration and machine.
func (c *Cell) First() *results.Trial { return c.Trials[0] }

// Values returns a metric from each trial that has it.
func (c *Cell) Values(m *Metric) []float64 {
	var values []float64
	for _, t := range c.OK {
		if v, ok := c.Of(m, t); ok {
			values = append(values, v)
		}
	}
	return values
}

// Median returns a metric's median over the trials, or for an overhead, which means define, its mean.
func (c *Cell) Median(m *Metric) sample.Estimate {
	if costs[m] != nil {
		return sample.MeanInterval(c.Values(m))
	}
	return sample.Median(c.Values(m))
}

// Failed says how trials failed, as "out of memory" or "timeout in 2 of 10", or is empty.
func (c *Cell) Failed() string {
	var parts []string
	for _, same := range groupBy(c.Trials[len(c.OK):], func(t *results.Trial) results.Status { return t.Status }) {
		part := strings.ReplaceAll(string(same[0].Status), "_", " ")
		if len(same) < len(c.Trials) {
			part += fmt.Sprintf(" in %d of %d", len(same), len(c.Trials))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

// Cause returns the first line of the error of a trial that failed.
func (c *Cell) Cause() string {
	const longest = 200
	cause, _, _ := strings.Cut(c.Trials[len(c.OK)].Error, "\n")
	return fmt.Sprintf("%.*s", longest, cmp.Or(cause, c.Failed()))
}

// Typical returns the finished trial of median wall time, or else one that failed.
func (c *Cell) Typical() *results.Trial {
	if len(c.OK) == 0 {
		return c.First()
	}
	byWall := slices.SortedFunc(slices.Values(c.OK), func(a, b *results.Trial) int {
		return cmp.Compare(a.WallNs, b.WallNs)
	})
	return byWall[(len(byWall)-1)/2]
}

// Traced returns the trials whose timelines describe the cell: those that finished or, if a report
// is about nothing else, the one that failed.
func (c *Cell) Traced() []*results.Trial {
	if c.alone {
		return c.Trials
	}
	return c.OK
}

func (c *Cell) crowded() bool {
	t := c.First()
	return t.Machine.Cores > 0 && t.Threads > t.Machine.Cores
}

// String names the cell in a sentence.
func (c *Cell) String() string { return c.Collector + " on " + c.Case.Label }

// sound reports whether every trial finished and its times mean something.
func (c *Cell) sound() bool {
	return len(c.OK) == len(c.Trials) && c.dims[dimChecked] == "" && c.distrusted == ""
}

func (c *Cell) neverCollected() bool {
	return len(c.OK) > 0 && !slices.ContainsFunc(c.OK, func(t *results.Trial) bool {
		return t.GC != nil && t.GC.Pauses > 0
	})
}

// Cell returns the case's cell for a collector, or nil.
func (c *Case) Cell(collector string) *Cell {
	for _, cell := range c.Cells {
		if cell.Collector == collector {
			return cell
		}
	}
	return nil
}

// Crowded reports whether the case has more threads than cores.
func (c *Case) Crowded() bool { return c.Cells[0].crowded() }

// OpenLoop reports whether the workload serves requests at a set rate. The rate then sets its wall
// time, and it is judged by latency.
func (c *Case) OpenLoop() bool {
	return slices.ContainsFunc(c.Cells, func(cell *Cell) bool { return len(cell.OK) > 0 && cell.OK[0].Latency != nil })
}

// Workload returns the name of the case's workload.
func (c *Case) Workload() string { return c.dims[DimWorkload] }

// Given writes all that the cell's configuration gives, but for the workload and the machine.
func (c *Cell) Given() string { return c.dims.label(without(c.dims.names(), DimWorkload, dimMachine)) }

// Given is that of the cells that are not guests.
func (c *Case) Given() string { return c.dims.label(without(c.dims.names(), DimWorkload, dimMachine)) }

// Distinguishing yields the names and values that tell the case from others of its workload, but
// for the machine and the thread count.
func (c *Case) Distinguishing() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, d := range c.labels[1:] {
			if value := c.dims[d]; value != "" && d != dimMachine && d != DimThreads && !yield(d.String(), value) {
				return
			}
		}
	}
}

// MachineName tells apart machines whose times must not be pooled.
func MachineName(m results.Machine) string {
	var parts []string
	if m.CPU != "" {
		parts = append(parts, m.CPU)
	}
	if m.Cores > 0 {
		parts = append(parts, Plural(m.Cores, "core"))
	}
	if m.OS != "" {
		parts = append(parts, m.OS+"/"+m.Arch)
	}
	return strings.Join(parts, ", ")
}

func collectorName(t *results.Trial, jdk string) string {
	switch {
	case t.Engine == "" || t.Engine == results.EngineHeaplab:
		return t.Collector
	case t.Collector == "" || t.Collector == string(t.Engine):
		return string(t.Engine)
	}
	return t.Collector + " (" + strings.TrimSpace(string(t.Engine)+" "+jdk) + ")"
}

func cellsOf(trials []*results.Trial) []*Cell {
	var finished, failed []*results.Trial
	jdks := map[string]bool{}
	var usual results.Machine
	for _, t := range trials {
		if t.Status != results.OK {
			failed = append(failed, t)
			continue
		}
		finished = append(finished, t)
		usual = t.Machine
		if t.Machine.JDK != "" {
			jdks[t.Machine.JDK] = true
		}
	}
	var cells []*Cell
	byKey, origins := map[string]*Cell{}, map[string]results.Machine{}
	for _, t := range slices.Concat(finished, failed) {
		d := dimsOf(t)
		config, machine := collectorName(t, "")+"\x00"+d.key(), t.Machine
		// A trial that died may not have said where it ran, or how: it counts with its fellows.
		origin, known := origins[config]
		switch name := MachineName(machine); {
		case t.Status == results.OK:
			origins[config] = machine
		case known && (name == "" || name == MachineName(origin)):
			machine = origin
		case name == "":
			machine = usual
		}
		d[dimMachine] = MachineName(machine)
		if machine.Checked {
			d[dimChecked] = "true"
		}
		if len(jdks) < 2 {
			machine.JDK = ""
		}
		collector := collectorName(t, machine.JDK)
		key := collector + "\x00" + d.key()
		cell := byKey[key]
		if cell == nil {
			cell = &Cell{Collector: collector, dims: d}
			byKey[key] = cell
			cells = append(cells, cell)
		}
		cell.Trials = append(cell.Trials, t)
		if t.Status == results.OK {
			cell.OK = append(cell.OK, t)
		}
	}
	return cells
}

func casesOf(cells []*Cell) []*Case {
	var cases []*Case
	for _, alike := range groupBy(cells, func(c *Cell) string { return c.dims.key(DimHeap, dimYoung) }) {
		guests := takeGuests(alike)
		residents := slices.DeleteFunc(alike, func(c *Cell) bool { return c.Guest })
		for _, same := range groupBy(residents, func(c *Cell) string { return c.dims.key() }) {
			c := &Case{Cells: slices.Concat(same, guests), dims: same[0].dims, sweeps: map[Dim]*Sweep{}}
			if plan := same[0].First().Plan; plan != nil {
				c.plan, c.HeapFactor = *plan, plan.HeapFactor
			}
			slices.SortFunc(c.Cells, byCollector)
			cases = append(cases, c)
		}
	}
	slices.SortStableFunc(cases, func(a, b *Case) int { return cmp.Compare(a.Workload(), b.Workload()) })
	return slices.Concat(mapped(groupBy(cases, (*Case).Workload), arrange)...)
}

// takeGuests marks and returns the guests among cells that differ only in collector and heap size.
func takeGuests(alike []*Cell) []*Cell {
	hosted := map[string]bool{} // heaps in which something was collected, or failed
	for _, c := range alike {
		if !c.neverCollected() {
			hosted[c.dims.key()] = true
		}
	}
	var guests []*Cell
	for _, own := range groupBy(alike, func(c *Cell) string { return c.Collector }) {
		if c := own[0]; len(own) == 1 && len(hosted) > 0 && c.neverCollected() && !hosted[c.dims.key()] {
			c.Guest = true
			guests = append(guests, c)
		}
	}
	return guests
}

// arrange sorts and labels the cases of one workload.
func arrange(cases []*Case) []*Case {
	differing := varying(cases)
	// Labels stay short by leaving out what the rest implies: parameters, and what a variant sets.
	labels, implied := append([]Dim{DimWorkload}, differing...), setByVariant(cases)
	for _, d := range differing {
		shorter := slices.DeleteFunc(slices.Clone(labels), func(other Dim) bool { return other == d })
		if (d.isParam() || d == dimWarmup || slices.Contains(implied, d)) &&
			len(groupBy(cases, func(c *Case) string { return c.dims.label(shorter) })) == len(cases) {
			labels = shorter
		}
	}
	for _, c := range cases {
		c.labels, c.Label = labels, cmp.Or(c.dims.label(labels), "run")
	}
	levels := map[*Case][]level{}
	for _, c := range cases {
		levels[c] = mapped(labels, func(d Dim) level { return levelOf(d, c.dims[d]) })
	}
	slices.SortFunc(cases, func(a, b *Case) int { return slices.CompareFunc(levels[a], levels[b], compareLevels) })
	return cases
}

// setByVariant returns the dims that differ between the variants of a workload and within none.
func setByVariant(cases []*Case) []Dim {
	labelled := slices.DeleteFunc(slices.Clone(cases), func(c *Case) bool { return c.dims[DimVariant] == "" })
	set := varying(labelled)
	for _, variant := range groupBy(labelled, func(c *Case) string { return c.dims[DimVariant] }) {
		free := varying(variant)
		set = without(set, append(free, DimVariant, dimMachine)...)
	}
	return set
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// where returns the items that pass a test.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func without[T comparable](items []T, unwanted ...T) []T {
	return where(items, func(item T) bool { return !slices.Contains(unwanted, item) })
}

// distinct keeps the first of equal items.
func distinct[T comparable](items []T) []T {
	return mapped(groupBy(items, func(item T) T { return item }), func(same []T) T { return same[0] })
}
