package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/settings"
)

const (
	// wasteLimit is the tuner's default limit too.
	wasteLimit  = 0.02
	mostCounted = 6
)

// Counted tells what counts show. They repeat almost exactly, so unlike times they give an
// answer from one trial on a busy machine.
func (s *Set) Counted() []string {
	tlabs, survivors := s.tlabFindings(), s.promotionFindings()
	return slices.Concat(tlabs[:min(len(tlabs), mostCounted)], survivors[:min(len(survivors), mostCounted)])
}

func (c *Cell) shown(m *Metric) string { return m.Format(c.Median(m).Value) }

// counts reports whether the cell's counts may bear advice on a setting.
func (c *Cell) counts(d Dim) bool { return c.distrusted == "" && !c.Ignores(d) && c.Capped(d) == "" }

// lowest orders cells by one metric, and breaks ties by another.
func lowest(first, then *Metric) func(a, b *Cell) int {
	return func(a, b *Cell) int {
		return cmp.Or(cmp.Compare(a.figure(first), b.figure(first)), cmp.Compare(a.figure(then), b.figure(then)))
	}
}

// tlabFindings names the size that makes fewest trips within the limit on waste.
func (s *Set) tlabFindings() (findings []string) {
	for _, sweep := range slices.Concat(s.Over(Dim(settings.TLABSize.Name)), s.Over(Dim(settings.TLABPercent.Name))) {
		for _, collector := range sweep.Collectors {
			cells := slices.DeleteFunc(mapped(sweep.Steps, func(step Step) *Cell { return step.Case.Cell(collector) }),
				func(c *Cell) bool { return c == nil || c.Guest || c.Median(Waste).N == 0 || !c.counts(sweep.Dim) })
			if len(cells) < 2 {
				continue
			}
			best := slices.MinFunc(cells, lowest(Waste, Trips))
			verdict := "always wastes over %s of its TLABs, and least"
			within := where(cells, func(c *Cell) bool { return c.figure(Waste) <= wasteLimit })
			if len(within) > 0 {
				best = slices.MinFunc(within, lowest(Trips, Waste))
				verdict = "makes fewest shared allocations within %s of TLAB waste"
			}
			finding := fmt.Sprintf("On %s, %s "+verdict+" with %s=%s: %s waste and %s shared allocations per MiB.", sweep.Label,
				collector,
				fmt.Sprint(100*wasteLimit, "%"), sweep.Dim, best.dims.value(sweep.Dim), best.shown(Waste),
				best.shown(Trips))
			if best.crowded() {
				finding += " With a core for each thread, expect more waste."
			}
			findings = append(findings, finding)
		}
	}
	return distinct(findings)
}

// promotionFindings names the settings of the generations that promote least, and that copy least.
func (s *Set) promotionFindings() (findings []string) {
	swept := where(s.Swept(), Dim.steersSurvivors)
	counted := where(s.Cells, func(c *Cell) bool {
		return c.Median(Promoted).N > 0 && c.Median(Copied).N > 0 && c.distrusted == ""
	})
	heeded := func(c *Cell) []Dim { return where(swept, c.counts) }
	unswept := func(c *Cell) string { return c.Collector + "\x00" + c.dims.key(heeded(c)...) }
	for _, cells := range groupBy(counted, unswept) {
		if len(cells) < 2 {
			continue
		}
		swept := heeded(cells[0])
		describe := func(c *Cell) string {
			name := cmp.Or(c.dims.label(swept), "the defaults")
			equal := func(other *Cell) bool { return other != c && lowest(Promoted, Copied)(other, c) == 0 }
			if i := slices.IndexFunc(cells, equal); i >= 0 {
				name += ", or equally " + cmp.Or(cells[i].dims.label(swept), "the defaults")
			}
			return fmt.Sprintf("%s (%s promoted, %s copied)", name, c.shown(Promoted), c.shown(Copied))
		}
		keeps := slices.MinFunc(cells, lowest(Promoted, Copied))
		copies := slices.MinFunc(cells, lowest(Copied, Promoted))
		if lowest(Promoted, Copied)(keeps, slices.MaxFunc(cells, lowest(Promoted, Copied))) == 0 {
			continue // the settings changed nothing
		}
		shared := without(keeps.Case.labels, swept...)
		lead := fmt.Sprintf("On %s, %s promotes", keeps.dims.label(shared), keeps.Collector)
		if keeps == copies {
			findings = append(findings, fmt.Sprintf("%s and copies least with %s.", lead, describe(keeps)))
		} else {
			findings = append(findings, fmt.Sprintf("%s least with %s, and copies least with %s.", lead,
				describe(keeps), describe(copies)))
		}
	}
	return findings
}
