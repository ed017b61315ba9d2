package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Cell holds the samples of one thing.
type Cell struct {
	// Collector names the engine too, unless that is heaplab: "serial (hotspot)".
	Collector string
	// Case is its own, or for a guest the first that it joins.
	Case *Case
	// Guest is set for a collector that never collected and was given a heap of its own. It joins
	// every case that differs from it only in heap size.
	Guest bool
	// Trials holds them all, and OK those that finished, which come first.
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

// First returns a trial that stands for the cell's configuration and machine.
func (c *Cell) First() *results.Trial { return c.Trials[0] }

// String names the cell in a sentence.
func (c *Cell) String() string { return c.Collector + " on " + c.Case.Label }

// Given writes all that the cell's configuration gives, but for the workload and the machine.
func (c *Cell) Given() string {
	return c.dims.label(without(c.dims.names(), dimWorkload, dimMachine)...)
}

func (c *Cell) collector() string { return c.Collector }

func (c *Cell) place() dims { return c.dims }

// key is equal for the cells of a collector that differ only in some free dims. Heaps at the same
// multiple of the minimum count as equal, since the minimum moves with the rest.
func (c *Cell) key(free ...Dim) string {
	if factor := c.Case.plan.HeapFactor; factor > 0 && !c.Guest && !slices.Contains(free, dimHeap) {
		return fmt.Sprint(c.Collector, factor, c.dims.key(append(slices.Clip(free), dimHeap)...))
	}
	return c.Collector + "\x00" + c.dims.key(free...)
}

// Values returns a metric from each trial that has it.
func (c *Cell) Values(m *Metric) (values []float64) {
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

func (c *Cell) has(m *Metric) bool { return len(c.Values(m)) > 0 }

func (c *Cell) figure(m *Metric) float64 { return c.Median(m).Value }

func (c *Cell) shown(m *Metric) string { return m.Format(c.figure(m)) }

// Failed says how trials failed, as "out of memory" or "timeout in 2 of 10", or is empty.
func (c *Cell) Failed() string {
	byStatus := groupBy(c.Trials[len(c.OK):], func(t *results.Trial) results.Status { return t.Status })
	return strings.Join(mapped(byStatus, func(same []*results.Trial) string {
		status := strings.ReplaceAll(string(same[0].Status), "_", " ")
		if len(same) < len(c.Trials) {
			status += fmt.Sprintf(" in %d of %d", len(same), len(c.Trials))
		}
		return status
	}), ", ")
}

// Cause returns the first line of the error of a trial that failed.
func (c *Cell) Cause() string {
	cause, _, _ := strings.Cut(c.Trials[len(c.OK)].Error, "\n")
	return fmt.Sprintf("%.200s", cmp.Or(cause, c.Failed()))
}

// typical returns the finished trial of median wall time, or else one that failed.
func (c *Cell) typical() *results.Trial {
	byWall := sortedBy(c.OK, func(t *results.Trial) int64 { return t.WallNs })
	return append(byWall, c.First())[(len(byWall)-1)/2]
}

// traced returns the trials whose timelines describe the cell: those that finished or, if a report
// is about nothing else, the one that failed.
func (c *Cell) traced() []*results.Trial {
	if c.alone {
		return c.Trials
	}
	return c.OK
}

func (c *Cell) finished() bool { return len(c.OK) > 0 }

// crowded reports whether there were more threads than cores.
func (c *Cell) crowded() bool {
	return c.First().Machine.Cores > 0 && c.First().Threads > c.First().Machine.Cores
}

// Sound reports whether every trial finished and its times mean something.
func (c *Cell) Sound() bool {
	return len(c.OK) == len(c.Trials) && c.dims[dimChecked] == "" && c.distrusted == ""
}

// MachineName tells apart machines whose times must not be pooled.
func MachineName(m results.Machine) string {
	parts := []string{m.CPU, page.Plural(m.Cores, "core"), m.OS + "/" + m.Arch}
	return strings.Join(without(parts, "", "0 cores", "/"), ", ")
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

func cellsOf(trials []*results.Trial) (cells []*Cell) {
	finished := where(trials, func(t *results.Trial) bool { return t.Status == results.OK })
	failed := where(trials, func(t *results.Trial) bool { return t.Status != results.OK })
	jdks := without(kinds(finished, func(t *results.Trial) string { return t.Machine.JDK }), "")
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
		case name == "" && len(finished) > 0:
			machine = finished[len(finished)-1].Machine
		}
		d[dimMachine] = MachineName(machine)
		if machine.Checked {
			d[dimChecked] = "true"
		}
		if len(jdks) < 2 {
			machine.JDK = ""
		}
		key := fmt.Sprint(config, collectorName(t, machine.JDK), d[dimMachine], machine.Checked)
		if byKey[key] == nil {
			byKey[key] = &Cell{Collector: collectorName(t, machine.JDK), dims: d, alone: len(trials) == 1}
			cells = append(cells, byKey[key])
		}
		c := byKey[key]
		if c.Trials = append(c.Trials, t); t.Status == results.OK {
			c.OK = c.Trials
		}
	}
	return cells
}
