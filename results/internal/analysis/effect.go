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
		if ignores(t, Dim(name)) {
			unheeded[name] = ""
		} else if used := limits[name]; used != nil && t.Status == results.OK && used(t) > 0 {
			unheeded[name] = units.ExactSize(used(t) / units.KiB * units.KiB)
		}
	}
	return unheeded
}

// ignores reports whether a setting can have no effect on a trial, whatever its value.
func ignores(t *results.Trial, d Dim) bool {
	group := d.setting().Group
	if group == "" {
		return false
	}
	collector, err := collectors.Find(t.Collector)
	switch {
	case t.Engine == results.EngineGo:
		return group != settings.GroupHeap
	case err != nil, t.Engine == results.EngineHotSpot && group == settings.GroupGrowth:
		return false // nothing is known of it, or any JVM obeys it
	case group == settings.GroupTLAB && d != dimTLAB && !settings.TLAB.In(t.Settings):
		return true
	}
	return !collector.Obeys(group)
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

func (c *Cell) ignores(d Dim) bool { return ignores(c.First(), d) }

// heeds reports whether a setting, if d is one, took effect as it was given.
func (c *Cell) heeds(d Dim) bool { return !c.ignores(d) && c.unheeded[string(d)] == "" }

// markUneven finds the cases in which some cells escape what the rest bear: a setting that is swept
// away from its default, or doing without TLABs. A setting that is not swept only tunes those that obey it.
func (s *Set) markUneven() {
	mark := func(c *Case, d Dim) {
		if n := len(where(c.Cells, func(cell *Cell) bool { return cell.ignores(d) })); 0 < n && n < len(c.Cells) {
			c.uneven = d
		}
	}
	for _, w := range s.sweeps {
		usual := func(c *Cell) bool { return c.dims[w.dim] == "" || c.dims[w.dim] == w.dim.setting().Default }
		for _, c := range w.cells {
			if !usual(c) && slices.ContainsFunc(w.cells, usual) {
				mark(c.Case, w.dim)
			}
		}
	}
	for _, c := range where(s.Cases, func(c *Case) bool { return c.dims[dimTLAB] != "" }) {
		mark(c, dimTLAB)
	}
}

// Unheeded says which of the settings that were given had no effect, or not that of their value.
func (s *Set) Unheeded() (notes []string) {
	for _, c := range s.Cells {
		for _, name := range slices.Sorted(maps.Keys(c.unheeded)) {
			if d := Dim(name); c.unheeded[name] != "" {
				notes = append(notes, fmt.Sprintf("%s did not take effect under %s: the heap allowed TLABs of %s.",
					c.dims.say(d), c.Collector, page.Bytes.Format(d.quantity(c.unheeded[name]))))
			}
		}
	}
	notes = distinct(notes)
	notes = notes[:min(len(notes), mostCounted)]
	uneven := kinds(s.Cases, func(c *Case) Dim { return c.uneven })
	for _, d := range inOrder(slices.Concat(s.Swept, uneven)) {
		ignoring := where(s.Cells, func(c *Cell) bool { return c.First().Settings[string(d)] != "" && c.ignores(d) })
		note := fmt.Sprintf("%s has no effect under %s", d, listed(collectorsOf(ignoring), 6))
		if slices.Contains(uneven, d) {
			note += ", so the cases that change it are left out of the ranking"
		}
		if len(ignoring) > 0 {
			notes = append(notes, note+".")
		}
	}
	return notes
}
