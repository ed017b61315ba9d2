package analysis

import (
	"cmp"
	"iter"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// TimeAxis runs from the start of a trial.
var TimeAxis = page.Axis{Label: "time into the run", Unit: page.Nanoseconds}

// overTime thins as it reads, since a log can hold millions of pauses.
func overTime(t *results.Trial, points iter.Seq[page.Point]) []page.Point {
	const buckets = 2000
	length := max(t.WallNs, 1)
	if n := len(t.Pauses); n > 0 && PausesCut(t) {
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

func timelineView(t *results.Trial) page.XY {
	concurrent := []page.Band{{Name: "concurrent work", Spans: mapped(t.Concurrent, func(p results.Phase) [2]float64 {
		return [2]float64{float64(p.StartNs), float64(p.StartNs + p.DurationNs)}
	})}}
	slices.SortFunc(concurrent[0].Spans, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	inUse := func(s results.Space) (int64, bool) { return s.UsedBytes, s != results.Space{} }
	used := usageSeries(t, "heap in use", page.Line, func(u results.Usage) (int64, bool) { return inUse(u.Space) })
	if len(used) == 0 {
		alone := pauseSpikes(t)
		alone.X, alone.Bands = TimeAxis, concurrent
		return *alone
	}
	if t.Heap != nil && t.Heap.EndUsedBytes != nil && !t.Truncated && t.WallNs > 0 {
		last := &used[len(used)-1]
		last.Points = append(last.Points, page.Point{X: float64(t.WallNs), Y: float64(*t.Heap.EndUsedBytes)})
	}
	old := usageSeries(t, "old generation", page.Line, func(u results.Usage) (int64, bool) { return inUse(u.Old) })
	size := usageSeries(t, "committed", page.Line, committed)
	if len(size) == 0 {
		size = usageSeries(t, "capacity", page.Guide,
			func(u results.Usage) (int64, bool) { return u.CapacityBytes, u.CapacityBytes > 0 })
	}
	return page.XY{X: TimeAxis, Y: page.Axis{Label: "heap", Unit: page.Bytes}, Under: pauseSpikes(t),
		Bands: concurrent, Series: slices.Concat(size, used, old)}
}

func committed(u results.Usage) (int64, bool) { return u.CommittedBytes, u.CommittedBytes > 0 }

// pauseSpikes draws every pause of a trial at its time, the rarer kinds on top.
func pauseSpikes(t *results.Trial) *page.XY {
	panel := &page.XY{Y: page.Axis{Label: "pause", Unit: page.Nanoseconds}}
	for _, kind := range tally.Kinds {
		points := overTime(t, func(yield func(page.Point) bool) {
			for _, p := range t.Pauses {
				if p.Kind == kind && !yield(page.Point{X: float64(p.StartNs), Y: float64(p.DurationNs)}) {
					return
				}
			}
		})
		panel.Series = append(panel.Series, page.Series{Name: string(kind) + " pause", Mark: page.Spikes, Points: points})
	}
	return panel
}

func promotionView(t *results.Trial) page.XY {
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
	return page.XY{X: TimeAxis, Y: page.Axis{Label: "in each collection", Unit: page.Bytes},
		Series: []page.Series{
			tenuring("survived", func(n *results.Tenuring) int64 { return n.SurvivedBytes }),
			tenuring("promoted", func(n *results.Tenuring) int64 { return n.PromotedBytes })},
		Under: &page.XY{Y: page.Axis{Label: "threshold (age)"}, Series: []page.Series{threshold}}}
}

func tlabView(t *results.Trial) page.XY {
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
	return page.XY{X: TimeAxis, Y: page.Axis{Label: "TLAB waste", Unit: page.Share}, Series: []page.Series{waste},
		Under: &page.XY{Y: page.Axis{Label: "refills"}, Series: []page.Series{refills}}}
}

func threadView(t *results.Trial) page.XY {
	rates := page.Series{Mark: page.Points}
	for _, m := range t.Mutators {
		if m.EndNs > m.StartNs && len(t.Mutators) > 1 {
			rate := 1e9 * float64(m.AllocatedBytes) / float64(m.EndNs-m.StartNs)
			rates.Points = append(rates.Points, page.Point{X: float64(m.ID), Y: rate})
		}
	}
	return page.XY{X: page.Axis{Label: "thread", Tight: true},
		Y: page.Axis{Label: "allocation rate", Unit: page.BytesPerSecond}, Series: []page.Series{rates}}
}
