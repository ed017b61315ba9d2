package analysis

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// contrast is two cells, of which the first did better.
type contrast struct{ better, worse *Cell }

// cause says what in the counts explains a gap along a dimension, or "" for one between collectors.
// It reads the case in which the two are furthest apart, which shows it best. A count is itself a cause.
func (g gap) cause(along Dim) string {
	m, better, worse := g.from.metric, g.from, g.to
	if worse.cost() < better.cost() {
		better, worse = worse, better
	}
	lag := func(i int) float64 { return better.Cells[i].figure(m) / worse.Cells[i].figure(m) * float64(m.Better) }
	furthest := 0
	for i := range better.Cells {
		if lag(i) > lag(furthest) {
			furthest = i
		}
	}
	c := contrast{better.Cells[furthest], worse.Cells[furthest]}
	var reason, price string
	switch {
	case m == Wall || m == Throughput || m == CPU || m == Paused:
		reason = c.ofTime(m)
	case m.Topic == LatencyP99.Topic:
		reason, price = c.ofLatency(), c.price()
	case m == PauseMax:
		reason, price = c.ofLongestPause(), c.price()
	}
	sentence := worse.Name + " " + reason
	switch {
	case reason == "":
		return ""
	case along != "":
		return "With " + c.worse.dims.say(along) + ", " + sentence + "."
	case len(worse.Cells) > 1:
		sentence = "On " + c.worse.Case.Label + ", " + sentence
	}
	if price != "" {
		sentence += "; " + better.Name + " " + price
	}
	return sentence + "."
}

// exceeding fills a phrase with the worse side's figure, if that is so many times the better side's.
func (c contrast) exceeding(factor float64, m *Metric, phrase string) string {
	if !c.better.has(m) && m != Stalled || c.worse.figure(m) <= factor*c.better.figure(m) {
		return ""
	}
	return fmt.Sprintf(phrase+" (against %s)", c.worse.shown(m), c.better.shown(m))
}

const stalling, pausing = "makes its threads wait %s for memory", "spends %s of its time in pauses"

// ofTime looks for the part of the time that holds most of the difference.
func (c contrast) ofTime(m *Metric) string {
	// Times are taken for each operation, since the work may differ.
	extra := func(m *Metric) float64 {
		each := func(c *Cell) float64 { return c.figure(m) / float64(max(c.First().Ops, 1)) }
		return each(c.worse) - each(c.better)
	}
	t := c.worse.First()
	total, paused, stalled := extra(Wall), extra(Paused), extra(Stalled)/float64(max(t.Threads, 1))
	switch m {
	case CPU:
		total, paused = extra(CPU), extra(PausedCPU)
	case Paused:
		total = paused
	}
	// Shared allocations explain the difference only if they are many enough to, at a generous price for each.
	const dearestNs = 200
	switch shared := c.exceeding(10, Trips, "makes %s shared allocations per MiB"); {
	case stalled > total/2:
		return c.exceeding(1, Stalled, stalling)
	case paused > total/2:
	case shared != "" && dearestNs*extra(Named("trip-count")) > total:
		return shared
	case extra(ConcurrentCPU) > total/2 && (m == CPU || t.Threads >= t.Machine.Cores):
		return "shares the cores with " + c.worse.shown(ConcurrentCPU) + " of concurrent work"
	case paused+stalled < total/3 && t.Threads == c.better.First().Threads:
		return "is slower mostly between its pauses: in allocation, barriers or locality"
	case paused < total/3:
		return ""
	}
	// One count shows best why it collects more.
	work := cmp.Or(c.exceeding(1.3, MarkCons, "traces %s bytes for each byte allocated"),
		c.exceeding(1.5, Full, "makes %s full collections"), c.exceeding(1.5, Pauses, "pauses %s times"))
	if t.Ops == c.better.First().Ops {
		work = cmp.Or(c.exceeding(1+Margin, Allocated, "allocates %s"), work)
	}
	return listed(without([]string{c.exceeding(1, PausedShare, pausing), work}, ""), 2)
}

func (c contrast) ofLongestPause() string {
	t := c.worse.typical()
	longest := append(sortedBy(t.Pauses, func(p results.Pause) int64 { return -p.DurationNs }), results.Pause{})[0]
	reason := map[results.Kind]string{
		results.Young: "stops to copy all that survives a young collection",
		results.Mixed: "stops for a mixed collection",
		results.Old:   "stops for a step of its old cycle",
		results.Full:  "stops to collect the whole heap",
	}[longest.Kind]
	for _, collection := range t.Collections {
		into := collection.StartNs - longest.StartNs
		if 0 <= into && into < longest.DurationNs && collection.Failure != "" {
			return reason + " (" + strings.ReplaceAll(string(collection.Failure), "_", " ") + ")"
		}
	}
	return reason
}

func (c contrast) ofLatency() string {
	switch {
	case c.worse.overloaded():
		return "serves requests more slowly than they arrive"
	case c.worse.figure(Stalled) > c.worse.figure(Paused):
		return c.exceeding(1, Stalled, stalling)
	}
	return cmp.Or(c.exceeding(1.5, PauseMax, "makes requests wait out pauses of up to %s"),
		c.exceeding(1.5, PausedShare, pausing))
}

// price says how the better side keeps its pauses short, and what that costs it.
func (c contrast) price() string {
	var parts []string
	switch b := c.better; {
	case b.figure(ConcurrentCPU) > 0:
		parts = append(parts, "does "+b.shown(ConcurrentCPU)+" of its work while the program runs")
	case b.figure(Pauses) > 2*c.worse.figure(Pauses):
		parts = append(parts, "spreads its work over "+b.shown(Pauses)+" pauses")
	case c.worse.figure(Full) > 0 && b.onlyYoung():
		parts = append(parts, "needed only young collections")
	}
	if c.better.figure(Stalled) > 0 {
		parts = append(parts, fmt.Sprintf(stalling, c.better.shown(Stalled)))
	}
	if slower := between(Wall, []*Cell{c.worse}, []*Cell{c.better}); slower.p < sample.Alpha && slower.ratio() > 1 {
		parts = append(parts, "takes "+times(slower.ratio())+" the wall time")
	}
	return listed(parts, 3)
}
