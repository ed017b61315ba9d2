package report

import (
	"cmp"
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
func perCollection(
	t *results.Trial, name string, mark page.Mark, of func(*results.Collection) []page.Point,
) page.Series {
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
	const mostTimelines = 18
	var busiest analysis.Group
	most := -1.0
	for _, g := range groups {
		paused := 0.0
		for _, m := range g.Members {
			paused += m.Median(analysis.PausedShare).Value
		}
		if paused > most {
			busiest, most = g, paused
		}
	}
	chart := page.Chart{Name: "timeline", Title: "Heap use and pauses over time",
		HowToRead: "The heap in use before and after each collection, with every pause beneath it. A floor that " +
			"keeps rising is a live set that grows, or garbage that waits for a fuller collection."}
	if busiest.Label != "" {
		chart.Title += ": " + busiest.Label
		chart.HowToRead += " Each panel is the trial of median wall time. Pauses share a scale; time does not."
	}
	members := busiest.Members[:min(len(busiest.Members), mostTimelines)]
	longest := 0.0
	for _, m := range members {
		longest = max(longest, float64(analysis.StopsOf(m.Typical()).Longest))
	}
	for _, m := range members {
		panel := timelinePanel(m.Typical())
		if panel.Under != nil {
			panel.Under.Y.Reach = longest
		}
		if len(busiest.Members) > 1 {
			panel.Title = m.Name + stallNote(m.Median(analysis.Stalled))
		}
		chart.Panels = append(chart.Panels, panel)
	}
	return chart
}

// usageSeries follows a size through the collections, in a series for each stretch without a gap.
func usageSeries(t *results.Trial, name string, mark page.Mark, of func(results.Usage) (int64, bool)) []page.Series {
	var all []page.Series
	for rest := t.Collections; len(rest) > 0; {
		end := 1 + slices.IndexFunc(rest[1:], func(c results.Collection) bool { return c.AfterGap })
		if end == 0 {
			end = len(rest)
		}
		stretch := *t
		stretch.Collections, rest = rest[:end], rest[end:]
		series := perCollection(&stretch, name, mark, func(c *results.Collection) (points []page.Point) {
			for i, u := range []results.Usage{c.Before, c.After} {
				if bytes, ok := of(u); ok {
					points = append(points, page.Point{X: float64(c.StartNs + int64(i)*c.DurationNs),
						Y: float64(bytes)})
				}
			}
			return points
		})
		if len(series.Points) > 0 {
			all = append(all, series)
		}
	}
	return all
}

func timelinePanel(t *results.Trial) page.XY {
	concurrent := []page.Band{{Name: "concurrent work", Spans: mapped(t.Concurrent, func(p results.Phase) [2]float64 {
		return [2]float64{float64(p.StartNs), float64(p.StartNs + p.DurationNs)}
	})}}
	slices.SortFunc(concurrent[0].Spans, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	inUse := func(s results.Space) (int64, bool) { return s.UsedBytes, s != results.Space{} }
	used := usageSeries(t, "heap in use", page.Line, func(u results.Usage) (int64, bool) { return inUse(u.Space) })
	if len(used) == 0 {
		alone := pauseSpikes(t)
		alone.X, alone.Bands = timeAxis, concurrent
		return *alone
	}
	if t.Heap != nil && t.Heap.EndUsedBytes != nil && !t.Truncated && t.WallNs > 0 {
		last := &used[len(used)-1]
		last.Points = append(last.Points, page.Point{X: float64(t.WallNs), Y: float64(*t.Heap.EndUsedBytes)})
	}
	old := usageSeries(t, "old generation", page.Line, func(u results.Usage) (int64, bool) { return inUse(u.Old) })
	size := usageSeries(t, "committed", page.Line,
		func(u results.Usage) (int64, bool) { return u.CommittedBytes, u.CommittedBytes > 0 })
	if len(size) == 0 {
		size = usageSeries(t, "capacity", page.Guide,
			func(u results.Usage) (int64, bool) { return u.CapacityBytes, u.CapacityBytes > 0 })
	}
	return page.XY{X: timeAxis, Y: page.Axis{Label: "heap", Unit: page.Bytes}, Under: pauseSpikes(t),
		Bands: concurrent, Series: slices.Concat(size, used, old)}
}

// agePanels draws a figure of each age that has it. It leaves out ages of next to nothing, whose
// survival would be drawn as boldly as that of megabytes.
func agePanels(groups []analysis.Group, y page.Axis, of func(tally.Age) (float64, bool)) []page.Panel {
	const leastBytes, leastShare = 16 << 10, 0.01
	x := page.Axis{Label: "age, in young collections survived"}
	return panels(groups, func(g analysis.Group) page.XY {
		panel := linePanel(g, x, y, page.LineAndPoints, func(m analysis.Member) (points []page.Point) {
			ages := tally.Ages(mapped(m.Traced(), func(t *results.Trial) []results.Collection {
				return t.Collections
			})...)
			least := float64(leastBytes)
			for _, age := range ages {
				least = max(least, leastShare*age.Bytes)
			}
			for i, age := range ages {
				if v, ok := of(age); ok && age.Bytes >= least {
					points = append(points, page.Point{X: float64(i + 1), Y: v})
				}
			}
			return points
		})
		if !slices.ContainsFunc(panel.Series, func(s page.Series) bool { return len(s.Points) > 1 }) {
			return page.XY{} // one age makes no curve
		}
		return panel
	})
}

const smallAges = " Ages of under 16 KiB, or 1% of the largest, are left out."

func ageChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "ages", Title: "Survivors by age",
		HowToRead: "The mean bytes of each age in the survivor space after a young collection. A line that stops " +
			"early " +
			"is a low tenuring threshold; a long flat one is the same objects copied again and again." + smallAges,
		Panels: agePanels(groups, page.Axis{Label: "survivors", Unit: page.Bytes},
			func(a tally.Age) (float64, bool) { return a.Bytes, true })}
}

func survivalChart(groups []analysis.Group) page.Chart {
	return page.Chart{Name: "survival", Title: "Survival by age",
		HowToRead: "The share of each age still alive one young collection later, where the threshold let it stay. " +
			"From where it nears 100%, copying frees nothing and promotion is cheaper." + smallAges,
		Panels: agePanels(groups, page.Axis{Label: "survive the next collection", Unit: page.Share, Reach: 1},
			func(a tally.Age) (float64, bool) { return a.Survival, a.Known })}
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
		wasted := float64(c.TLAB.RefillWasteBytes + c.TLAB.GCWasteBytes)
		return []page.Point{{X: float64(c.StartNs), Y: wasted / float64(c.TLAB.BufferBytes)}}
	})
	refills := perCollection(t, "refills", page.Line, func(c *results.Collection) []page.Point {
		if c.TLAB == nil {
			return nil
		}
		return []page.Point{{X: float64(c.StartNs), Y: float64(c.TLAB.Refills)}}
	})
	return []page.Block{
		page.Chart{Name: "promotion", Title: "Survival and promotion over time",
			HowToRead: "What each young collection kept in the survivor space and what it promoted. The threshold " +
				"falls when survivors fill more than their target share of that space.",
			Panels: []page.Panel{page.XY{X: timeAxis, Y: page.Axis{Label: "bytes a collection", Unit: page.Bytes},
				Series: []page.Series{
					tenuring("survived", func(n *results.Tenuring) int64 { return n.SurvivedBytes }),
					tenuring("promoted", func(n *results.Tenuring) int64 { return n.PromotedBytes })},
				Under: &page.XY{Y: page.Axis{Label: "threshold"}, Series: []page.Series{threshold}}}}},
		page.Chart{Name: "tlab-over-time", Title: "TLABs over time",
			HowToRead: "The share of TLAB bytes never used for objects between two collections, and the refills in " +
				"that time. Larger buffers trade refills for waste.",
			Panels: []page.Panel{page.XY{X: timeAxis, Y: page.Axis{Label: "waste", Unit: page.Share},
				Series: []page.Series{waste},
				Under:  &page.XY{Y: page.Axis{Label: "refills"}, Series: []page.Series{refills}}}}},
		threadChart(t),
	}
}

func threadChart(t *results.Trial) page.Chart {
	chart := page.Chart{Name: "threads", Title: "Allocation by thread",
		HowToRead: "Each mutator's allocation rate while it ran. Equal work should give equal points."}
	rates := page.Series{Mark: page.Points}
	x := page.Axis{Label: "mutator", Tight: true}
	for _, m := range t.Mutators {
		if m.EndNs > m.StartNs {
			rate := 1e9 * float64(m.AllocatedBytes) / float64(m.EndNs-m.StartNs)
			rates.Points = append(rates.Points, page.Point{X: float64(m.ID), Y: rate})
		}
	}
	if len(rates.Points) > 1 {
		chart.Panels = []page.Panel{page.XY{X: x,
			Y: page.Axis{Label: "allocation rate", Unit: page.BytesPerSecond}, Series: []page.Series{rates}}}
	}
	return chart
}
