package report

import (
	"iter"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

var timeAxis = page.Axis{Label: "time", Unit: page.Nanoseconds}

// overTime thins as it reads, since a log can hold millions of pauses.
func overTime(t *results.Trial, points iter.Seq[page.Point]) []page.Point {
	const buckets = 2000
	length := max(t.WallNs, 1)
	if n := len(t.Pauses); n > 0 && analysis.PausesCut(t) {
		length = max(t.Pauses[n-1].StartNs, 1)
	} else if n > 0 {
		length = max(length, t.Pauses[n-1].StartNs)
	}
	return page.Thin(points, func(x float64) int { return int(x / float64(length) * buckets) })
}

// perCollection draws a figure of each collection that has it.
func perCollection(t *results.Trial, name string, mark page.Mark, of func(*results.Collection) []page.Point) page.Series {
	return page.Series{Name: name, Mark: mark, Points: overTime(t, func(yield func(page.Point) bool) {
		for i := range t.Collections {
			for _, p := range of(&t.Collections[i]) {
				if !yield(p) {
					return
				}
			}
		}
	})}
}

// timelineChart shows the group in which the most collectors paused the most.
func timelineChart(groups []analysis.Group) page.Chart {
	var busiest analysis.Group
	most := -1.0
	for _, g := range groups {
		paused := 0.0
		for _, m := range g.Members {
			if outside := m.Median(analysis.Named("outside-pauses")); outside.N > 0 {
				paused += 1 - outside.Value
			}
		}
		if paused > most {
			busiest, most = g, paused
		}
	}
	chart := page.Chart{Name: "timeline", Title: "Heap use and pauses over time",
		HowToRead: "The heap in use before and after each collection, with every pause beneath it. A floor that keeps rising is a live set that grows, or garbage that waits for a fuller collection."}
	if busiest.Label != "" {
		chart.Title += ": " + busiest.Label
		chart.HowToRead += " Each panel is the trial of median wall time."
	}
	for _, m := range busiest.Members[:min(len(busiest.Members), mostPanels)] {
		panel := timelinePanel(m.Typical())
		if len(busiest.Members) > 1 {
			panel.Title = m.Name
		}
		chart.Panels = append(chart.Panels, panel)
	}
	return chart
}

func timelinePanel(t *results.Trial) page.XY {
	usage := func(name string, mark page.Mark, of func(results.Usage) (bytes, capacity int64)) page.Series {
		return perCollection(t, name, mark, func(c *results.Collection) (points []page.Point) {
			for i, u := range []results.Usage{c.Before, c.After} {
				if bytes, capacity := of(u); bytes+capacity > 0 {
					points = append(points, page.Point{X: float64(c.StartNs + int64(i)*c.DurationNs), Y: float64(bytes)})
				}
			}
			return points
		})
	}
	used := usage("heap in use", page.Line, func(u results.Usage) (int64, int64) { return u.UsedBytes, u.CapacityBytes })
	if len(used.Points) == 0 {
		alone := pauseSpikes(t)
		alone.X = timeAxis
		return *alone
	}
	if t.Heap != nil && t.Heap.EndUsedBytes != nil && !t.Truncated && t.WallNs > 0 {
		used.Points = append(used.Points, page.Point{X: float64(t.WallNs), Y: float64(*t.Heap.EndUsedBytes)})
	}
	return page.XY{X: timeAxis, Y: page.Axis{Label: "heap", Unit: page.Bytes}, Under: pauseSpikes(t), Series: []page.Series{
		usage("capacity", page.Guide, func(u results.Usage) (int64, int64) { return u.CapacityBytes, 0 }),
		used,
		usage("old generation", page.Line, func(u results.Usage) (int64, int64) { return u.Old.UsedBytes, u.Old.CapacityBytes }),
	}}
}

// agePanels draws a figure of each age that has it.
func agePanels(groups []analysis.Group, y page.Axis, of func(tally.Age) (float64, bool)) []page.Panel {
	x := page.Axis{Label: "age, in young collections survived"}
	return panels(groups, func(g analysis.Group) page.XY {
		return linePanel(g, x, y, page.LineAndPoints, func(m analysis.Member) (points []page.Point) {
			var runs [][]results.Collection
			for _, t := range m.Traced() {
				runs = append(runs, t.Collections)
			}
			for i, age := range tally.Ages(runs...) {
				if v, ok := of(age); ok {
					points = append(points, page.Point{X: float64(i + 1), Y: v})
				}
			}
			return points
		})
	})
}

func ageChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "ages", Title: "Survivors by age",
		HowToRead: "The mean bytes of each age in the survivor space after a young collection. A line that stops early is a low tenuring threshold; a long flat one is the same objects copied again and again.",
		Panels:    agePanels(groups, page.Axis{Label: "survivors", Unit: page.Bytes}, func(a tally.Age) (float64, bool) { return a.Bytes, true })}
}

func survivalChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "survival", Title: "Survival by age",
		HowToRead: "The share of each age still alive one young collection later, where the threshold let it stay. From where it nears 100%, copying frees nothing and promotion is cheaper.",
		Panels:    agePanels(groups, page.Axis{Label: "survive the next collection", Unit: page.Share}, func(a tally.Age) (float64, bool) { return a.Survival, a.Known })}
}

// runCharts look inside a run, when there is only one configuration.
func runCharts(s *analysis.Set) []page.Block {
	if len(s.Cells) != 1 {
		return nil
	}
	t := s.Cells[0].Typical()
	tenuring := func(name string, of func(*results.Tenuring) int64) page.Series {
		return perCollection(t, name, page.Line, func(c *results.Collection) []page.Point {
			if c.Tenuring == nil {
				return nil
			}
			return []page.Point{{X: float64(c.StartNs), Y: float64(of(c.Tenuring))}}
		})
	}
	threshold := tenuring("tenuring threshold", func(n *results.Tenuring) int64 { return int64(n.Threshold) })
	if !slices.ContainsFunc(threshold.Points, func(p page.Point) bool { return p.Y > 0 }) {
		threshold.Points = nil // a log that does not give it
	}
	waste := perCollection(t, "TLAB waste", page.Line, func(c *results.Collection) []page.Point {
		if c.TLAB == nil || c.TLAB.BufferBytes == 0 {
			return nil
		}
		return []page.Point{{X: float64(c.StartNs), Y: float64(c.TLAB.RefillWasteBytes+c.TLAB.GCWasteBytes) / float64(c.TLAB.BufferBytes)}}
	})
	refills := perCollection(t, "refills", page.Line, func(c *results.Collection) []page.Point {
		if c.TLAB == nil {
			return nil
		}
		return []page.Point{{X: float64(c.StartNs), Y: float64(c.TLAB.Refills)}}
	})
	return []page.Block{
		page.Chart{Name: "promotion", Title: "Survival and promotion over time",
			HowToRead: "What each young collection kept in the survivor space and what it promoted. The threshold falls when survivors fill more than their target share of that space.",
			Panels: []page.Panel{page.XY{X: timeAxis, Y: page.Axis{Label: "bytes a collection", Unit: page.Bytes},
				Series: []page.Series{
					tenuring("survived", func(n *results.Tenuring) int64 { return n.SurvivedBytes }),
					tenuring("promoted", func(n *results.Tenuring) int64 { return n.PromotedBytes })},
				Under: &page.XY{Y: page.Axis{Label: "threshold"}, Series: []page.Series{threshold}}}}},
		page.Chart{Name: "tlab-over-time", Title: "TLABs over time",
			HowToRead: "The share of TLAB bytes never used for objects between two collections, and the refills in that time. Larger buffers trade refills for waste.",
			Panels: []page.Panel{page.XY{X: timeAxis, Y: page.Axis{Label: "waste", Unit: page.Share}, Series: []page.Series{waste},
				Under: &page.XY{Y: page.Axis{Label: "refills"}, Series: []page.Series{refills}}}}},
		threadChart(t),
	}
}

func threadChart(t *results.Trial) page.Chart {
	chart := page.Chart{Name: "threads", Title: "Allocation by thread", HowToRead: "Each mutator's allocation rate while it ran. Equal work should give equal points."}
	rates := page.Series{Mark: page.Points}
	x := page.Axis{Label: "mutator", Tight: true}
	for _, m := range t.Mutators {
		if m.EndNs > m.StartNs {
			rates.Points = append(rates.Points, page.Point{X: float64(m.ID), Y: 1e9 * float64(m.AllocatedBytes) / float64(m.EndNs-m.StartNs)})
		}
	}
	if len(rates.Points) > 1 {
		chart.Panels = []page.Panel{page.XY{X: x,
			Y: page.Axis{Label: "allocation rate", Unit: page.BytesPerSecond}, Series: []page.Series{rates}}}
	}
	return chart
}
