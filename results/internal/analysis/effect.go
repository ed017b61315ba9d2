package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// Unheeded returns the settings of a trial that did not run as they were given. Each has the value
// that was used instead, or "" if it had no effect at all.
func Unheeded(t *results.Trial) map[string]string {
	unheeded := map[string]string{}
	for name := range t.Settings {
		if info := Dim(name).setting(); info != nil && !heeds(t, info) {
			unheeded[name] = ""
		} else if used := limits[name]; used != nil && t.Status == results.OK && used(t) > 0 {
			unheeded[name] = units.ExactSize(used(t) / units.KiB * units.KiB)
		}
	}
	return unheeded
}

func heeds(t *results.Trial, info *settings.Info) bool {
	collector, err := collectors.Find(t.Collector)
	switch {
	case t.Engine == results.EngineGo:
		return info.Group == settings.GroupHeap
	case err != nil, t.Engine == results.EngineHotSpot && info.Group == settings.GroupGrowth:
		return true // nothing is known of it, or any JVM does
	case info.Group == settings.GroupTLAB && info != settings.TLAB.Info && !settings.TLAB.In(t.Settings):
		return false
	}
	return collector.Obeys(info.Group)
}

// limits has the sizes that a heap can cut short. Each reads from the record the size that was used
// instead of the one given, or 0.
var limits = map[string]func(*results.Trial) int64{
	settings.TLABSize.Name: func(t *results.Trial) int64 {
		if settings.ResizeTLAB.In(t.Settings) && t.Steady {
			return 0 // the first size was used before the record began
		}
		return largestTLAB(t, settings.TLABSize.In(t.Settings))
	},
	settings.TLABPercent.Name: func(t *results.Trial) int64 {
		eden := int64(0)
		for _, c := range t.Collections {
			eden = min(cmp.Or(eden, c.Before.Eden.CapacityBytes), c.Before.Eden.CapacityBytes)
		}
		return largestTLAB(t, int64(float64(eden)*settings.TLABPercent.In(t.Settings)/100))
	},
}

// largestTLAB returns the size of the trial's largest buffer, if that is clearly less than was asked for.
func largestTLAB(t *results.Trial, asked int64) int64 {
	if t.TLAB == nil || t.TLAB.Refills == 0 {
		return 0
	}
	largest := t.TLAB.LargestBytes
	if largest == 0 && !settings.ResizeTLAB.In(t.Settings) {
		// A JVM's log and early records give only the mean, which the ends of Eden can halve.
		mean, eden := t.TLAB.BufferBytes/t.TLAB.Refills, cmp.Or(t.Heap, &results.Heap{}).EdenBytes
		if 2*mean < asked || eden != nil && *eden < asked {
			largest = mean
		}
	}
	if float64(largest)*(1+Margin) >= float64(asked) {
		return 0
	}
	return largest
}

// Ignores reports whether a setting can have no effect on the cell, whatever its value.
func (c *Cell) Ignores(d Dim) bool { return d.setting() != nil && !heeds(c.First(), d.setting()) }

// Capped returns the value that was used in place of a setting's, or "".
func (c *Cell) Capped(d Dim) string { return c.unheeded[string(d)] }

// markUneven finds the cells that escape what the rest of their case bears: a setting that is swept
// away from its default, or doing without TLABs. A setting that is not swept only tunes those that obey it.
func (c *Case) markUneven() {
	for _, d := range c.dims.names() {
		ignoring := where(c.Cells, func(cell *Cell) bool { return cell.Ignores(d) })
		if len(ignoring) == 0 || len(ignoring) == len(c.Cells) {
			continue
		}
		usual := func(step Step) bool { return step.Case.dims.value(d) == dims{}.value(d) }
		sweep := c.sweeps[d]
		if d == DimTLAB || sweep != nil && !usual(Step{Case: c}) && slices.ContainsFunc(sweep.Steps, usual) {
			c.uneven = d
		}
	}
}

// Unheeded says which of the settings that were given had no effect, or not that of their value.
func (s *Set) Unheeded() (notes []string) {
	ignored := map[string][]*Cell{}
	for _, c := range s.Cells {
		for _, name := range slices.Sorted(maps.Keys(c.unheeded)) {
			if used, d := c.unheeded[name], Dim(name); used != "" {
				notes = append(notes, fmt.Sprintf("%s=%s did not take effect under %s: the heap allowed TLABs of %s.",
					name, c.dims[d], c.Collector, c.shownSize(d)))
			} else if c.Case.sweeps[d] != nil || c.Case.uneven == d {
				ignored[name] = append(ignored[name], c)
			}
		}
	}
	notes = distinct(notes)
	notes = notes[:min(len(notes), mostCounted)]
	for _, name := range slices.Sorted(maps.Keys(ignored)) {
		note := fmt.Sprintf("%s has no effect under %s", name, listed(collectorsOf(ignored[name]), 6))
		if slices.ContainsFunc(ignored[name], func(c *Cell) bool { return c.Case.uneven == Dim(name) }) {
			note += ", so the cases that change it are no part of a ranking against the rest"
		}
		notes = append(notes, note+".")
	}
	return notes
}

func (c *Cell) shownSize(d Dim) string { return page.Bytes.Format(levelOf(d, c.Capped(d)).number) }
