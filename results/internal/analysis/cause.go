package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/results"
)

// side is a cell as a sentence names it. The better side of a sweep needs no name.
type side struct {
	name string
	*Cell
}

func (c *Cell) figure(m *Metric) float64 { return c.Median(m).Value }

// contrast is two cells, of which the first did better.
type contrast struct{ better, worse side }

// exceeds reports whether the worse side has so many times as much of a metric.
func (c contrast) exceeds(m *Metric, factor float64) bool {
	return c.worse.figure(m) > factor*c.better.figure(m)
}

// against fills a phrase with the worse side's figure, and adds the better side's.
func (c contrast) against(phrase string, m *Metric) string {
	return fmt.Sprintf(phrase+" (against %s)", c.worse.shown(m), c.better.shown(m))
}

// cause says what in the counts explains a difference in a metric, or nothing.
func cause(m *Metric, better, worse side) string {
	c := contrast{better, worse}
	var reasons []string
	switch {
	case m == Wall || m == Throughput || m == CPU || m == Paused:
		reasons = c.ofTime(m)
	case m.Topic == LatencyP99.Topic:
		reasons = c.ofLatency()
	case m == PauseP50 || m == PauseP99 || m == PauseMax:
		reasons = c.ofPauses(m)
	default:
		return "" // a count is itself a cause
	}
	if len(reasons) == 0 {
		return ""
	}
	sentence := worse.name + " " + listed(reasons, 3)
	if price := c.price(m); price != "" && better.name != "" {
		sentence += "; " + better.name + " " + price
	}
	return sentence + "."
}

// ofTime looks for the part of the time that holds most of the difference.
func (c contrast) ofTime(m *Metric) []string {
	// Times are taken for each operation, since the work may differ.
	extra := func(m *Metric) float64 {
		each := func(s side) float64 { return s.figure(m) / float64(max(s.OK[0].Ops, 1)) }
		return each(c.worse) - each(c.better)
	}
	total, paused := extra(Wall), extra(Paused)
	stalled := extra(Stalled) / float64(max(c.worse.First().Threads, 1))
	switch m {
	case CPU:
		total, paused = extra(CPU), extra(PausedCPU)
	case Paused:
		total = paused
	}
	// Trips explain the difference only if they are many enough to, at a generous price for each.
	const dearestTripNs = 200
	switch {
	case stalled > total/2:
		return []string{c.against("stalls its mutators for %s", Stalled)}
	case paused > total/2:
	case c.exceeds(Trips, 10) && dearestTripNs*extra(Named("trip-count")) > total:
		return []string{c.against("makes %s shared allocations per MiB", Trips)}
	case extra(ConcurrentCPU) > total/2 && (m == CPU || c.worse.First().Threads >= c.worse.First().Machine.Cores):
		return []string{"shares the cores with " + c.worse.shown(ConcurrentCPU) + " of concurrent work"}
	case paused+stalled < total/3 && c.worse.First().Threads == c.better.First().Threads:
		return []string{"loses most of the time outside pauses: in allocation, barriers or locality"}
	case paused < total/3:
		return nil
	}
	return append([]string{c.against("spends %s of its time in pauses", PausedShare)}, c.ofWork()...)
}

// ofWork names the count that best shows why one side collects more.
func (c contrast) ofWork() []string {
	switch {
	case c.exceeds(Allocated, 1+Margin) && c.worse.OK[0].Ops == c.better.OK[0].Ops:
		return []string{c.against("allocates %s", Allocated)}
	case c.better.Median(MarkCons).N > 0 && c.exceeds(MarkCons, 1.3):
		return []string{c.against("has a mark/cons of %s", MarkCons)}
	case c.exceeds(Full, 1.5):
		return []string{c.against("makes %s full collections", Full)}
	case c.exceeds(Pauses, 1.5):
		return []string{c.against("pauses %s times", Pauses)}
	}
	return nil
}

func (c contrast) ofPauses(m *Metric) []string {
	t := c.worse.Typical()
	if m != PauseMax || len(t.Pauses) == 0 {
		return nil
	}
	longest := slices.MaxFunc(t.Pauses, func(a, b results.Pause) int { return cmp.Compare(a.DurationNs, b.DurationNs) })
	reason := map[results.Kind]string{
		results.Young: "stops to copy all that survives a young collection",
		results.Mixed: "stops for a mixed collection",
		results.Old:   "stops for a step of its old cycle",
		results.Full:  "stops to collect the whole heap",
	}[longest.Kind]
	for _, collection := range t.Collections {
		within := collection.StartNs >= longest.StartNs && collection.StartNs < longest.StartNs+longest.DurationNs
		if within && collection.Failure != "" {
			return []string{reason + " (" + strings.ReplaceAll(string(collection.Failure), "_", " ") + ")"}
		}
	}
	return without([]string{reason}, "")
}

func (c contrast) ofLatency() []string {
	switch {
	case c.worse.overloaded():
		return []string{"serves requests more slowly than they arrive"}
	case c.worse.figure(Stalled) > c.worse.figure(Paused):
		return []string{c.against("stalls its mutators for %s", Stalled)}
	case c.exceeds(PauseMax, 1.5):
		return []string{c.against("makes requests wait out pauses of up to %s", PauseMax)}
	case c.exceeds(PausedShare, 1.5):
		return []string{c.against("spends %s of its time in pauses", PausedShare)}
	}
	return nil
}

// price says how the better side keeps its pauses short, and what that costs it.
func (c contrast) price(m *Metric) string {
	if m.Topic != PauseMax.Topic && m.Topic != LatencyP99.Topic {
		return ""
	}
	var parts []string
	switch b := c.better; {
	case b.figure(ConcurrentCPU) > 0:
		parts = append(parts, "does "+b.shown(ConcurrentCPU)+" of its work beside the mutators")
	case b.figure(Pauses) > 2*c.worse.figure(Pauses):
		parts = append(parts, "spreads its work over "+b.shown(Pauses)+" pauses")
	case c.worse.figure(Full) > 0 && b.figure(Young) > 0 && b.figure(Full)+b.figure(Old)+b.figure(Mixed) == 0:
		parts = append(parts, "needed only young collections")
	}
	if c.better.figure(Stalled) > 0 {
		parts = append(parts, "stalls them for "+c.better.shown(Stalled)+" in all")
	}
	slower := gapOf(c.worse.Values(Wall), c.better.Values(Wall))
	if !slower.tied() && slower.to > slower.from {
		parts = append(parts, "takes "+times(slower.factor())+" the wall time")
	}
	return listed(parts, 3)
}
