package analysis

import (
	"cmp"
	"slices"
)

// Group is cells that are worth seeing in one plot.
type Group struct {
	Label   string
	Members []Member
}

// Member is a cell, named by what tells it from the rest of its group.
type Member struct {
	Name string
	*Cell
}

// Group returns the case's cells, named by collector.
func (c *Case) Group() Group {
	return Group{c.Label, mapped(c.Cells, func(cell *Cell) Member { return Member{cell.Collector, cell} })}
}

// Groups picks at most so many groups that cover the workloads: cases of several collectors, or
// where there are none the longest sweeps, or else single cells.
func (s *Set) Groups(most int) []Group {
	if cases := s.highlights(most); len(cases) > 0 {
		return mapped(cases, (*Case).Group)
	}
	var groups []Group
	place := func(c *Case) [2]string { return [2]string{c.Workload(), c.dims[dimMachine]} }
	for _, cases := range groupBy(s.Cases, place) {
		shown := where(cases[0].labels, func(d Dim) bool { return d == DimWorkload || d == dimMachine })
		label := cases[0].dims.label(shown)
		members := mapped(cases, func(c *Case) Member { return Member{c.nameWithin(), c.Cells[0]} })
		sweeps := where(s.Sweeps, func(sweep *Sweep) bool { return slices.Contains(cases, sweep.Steps[0].Case) })
		if len(cases) > most && len(sweeps) > 0 {
			longest := slices.MaxFunc(sweeps, func(a, b *Sweep) int { return len(a.Steps) - len(b.Steps) })
			label = longest.Label
			members = mapped(longest.Steps, func(s Step) Member { return Member{longest.Name(s), s.Case.Cells[0]} })
		}
		groups = append(groups, Group{label, members[:min(len(members), most)]})
	}
	if len(s.Cells) == 1 {
		groups[0].Label = "" // the page's title has it
	}
	return groups[:min(len(groups), most)]
}

// nameWithin names the only cell of a case among those of its workload and machine.
func (c *Case) nameWithin() string {
	name := c.dims.label(without(c.labels, DimWorkload, dimMachine))
	return cmp.Or(name, c.Cells[0].Collector)
}

// highlights picks cases that most of a workload's collectors ran: one for each workload, or four in all if
// that is more, passing over those with more threads than cores where the workload has others.
func (s *Set) highlights(most int) []*Case {
	var workloads [][]*Case
	for _, own := range groupBy(s.Cases, (*Case).Workload) {
		if full := contested(own); len(full) > 0 {
			workloads = append(workloads, where(own, func(c *Case) bool { return 2*len(c.Cells) > len(full[0].Cells) }))
		}
	}
	var chosen []*Case
	most = min(most, max(4, len(workloads)))
	for i, own := range workloads {
		own = fitting(own)
		places := min(len(own), (most-len(chosen)+len(workloads)-i-1)/(len(workloads)-i))
		for place := range places {
			chosen = append(chosen, own[(2*place+1)*len(own)/(2*places)])
		}
	}
	return chosen
}

// Bundle is strands that are worth seeing in one plot.
type Bundle struct {
	Label   string
	Strands []Strand
}

// Strand is one collector's way through a sweep.
type Strand struct {
	Name      string
	Sweep     *Sweep
	Collector string
}

// Bundles arranges sweeps of one dimension. A sweep of several collectors is a bundle; the sweeps
// of one collector on one workload make a bundle together.
func Bundles(sweeps []*Sweep) []Bundle {
	const mostStrands = 12
	var bundles []Bundle
	var lone []*Sweep
	for _, sweep := range sweeps {
		if len(sweep.Collectors) == 1 {
			lone = append(lone, sweep)
			continue
		}
		strands := mapped(sweep.Collectors, func(name string) Strand { return Strand{name, sweep, name} })
		bundles = append(bundles, Bundle{sweep.Label, strands})
	}
	if len(bundles) > 0 && sweeps[0].Dim == DimThreads { // the rest may be there for the sake of Contention
		lone = slices.DeleteFunc(lone, func(sweep *Sweep) bool { return sweep.Steps[0].Case.sweeps[DimTLAB] != nil })
	}
	for _, kin := range groupBy(lone, func(sweep *Sweep) [3]string {
		c := sweep.Steps[0].Case
		return [3]string{c.Workload(), c.dims[dimMachine], sweep.Collectors[0]}
	}) {
		collector := kin[0].Collectors[0]
		differing := varying(mapped(kin, func(sweep *Sweep) *Case { return sweep.Steps[0].Case }))
		same := without(kin[0].labels, differing...)
		workload := kin[0].Steps[0].Case.dims.label(same)
		for part := range slices.Chunk(kin, mostStrands) {
			bundles = append(bundles, Bundle{collector + " on " + workload, mapped(part, func(sweep *Sweep) Strand {
				name := sweep.Steps[0].Case.dims.spelledOut(without(sweep.labels, same...))
				return Strand{cmp.Or(name, collector), sweep, collector}
			})})
		}
	}
	return bundles
}

// Contention returns, for each collector that swept threads both with and without TLABs, those
// sweeps: one with, and one without for each way of advancing the shared pointer.
func Contention(overTLAB []*Sweep) []Bundle {
	var bundles []Bundle
	seen := map[Strand]bool{}
	for _, sweep := range overTLAB {
		on, off := sweep.Steps[0].Case.sweeps[DimThreads], sweep.Steps[1].Case
		bare := []*Case{off}
		if allocators := off.sweeps[dimAllocator]; allocators != nil {
			bare = mapped(allocators.Steps, func(step Step) *Case { return step.Case })
		}
		for _, collector := range sweep.Collectors {
			strands := []Strand{{"with TLABs", on, collector}}
			for _, c := range bare {
				if threads := c.sweeps[DimThreads]; threads != nil {
					strands = append(strands, Strand{"without, by " + c.dims.value(dimAllocator), threads, collector})
				}
			}
			if on != nil && len(strands) > 1 && !seen[strands[0]] {
				seen[strands[0]] = true
				bundles = append(bundles, Bundle{collector + " on " + on.Label, strands})
			}
		}
	}
	return bundles
}
