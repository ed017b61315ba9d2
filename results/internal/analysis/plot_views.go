package analysis

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// TimeLabel is that of the axes that run from the start of a trial.
const TimeLabel = "time into the run"

var timeAxis = page.Axis{Label: TimeLabel, Unit: page.Nanoseconds}

// overTime makes a series of the points that some events give, but for those without a value. It
// thins as it reads, since a log can hold millions of pauses.
func overTime[T any](t *results.Trial, s page.Series, events []T, of func(*T) []page.Point) page.Series {
	const buckets = 2000
	length := float64(max(t.WallNs, 1))
	if n := len(t.Pauses); n > 0 {
		length = float64(max(t.Pauses[n-1].StartNs, 1))
	}
	s.Points = page.Thin(func(yield func(page.Point) bool) {
		for i := range events {
			for _, p := range of(&events[i]) {
				if timeAxis.Holds(p.Y) && !yield(p) {
					return
				}
			}
		}
	}, func(x float64) int { return int(x / length * buckets) })
	return s
}

func at(x int64, y float64) page.Point { return page.Point{X: float64(x), Y: y} }

// sizes reads each from a heap's state.
var sizes = map[string]func(results.Usage) (bytes int64, known bool){
	"heap in use":    func(u results.Usage) (int64, bool) { return u.UsedBytes, u.Space != results.Space{} },
	"old generation": func(u results.Usage) (int64, bool) { return u.Old.UsedBytes, u.Old != results.Space{} },
	"committed":      func(u results.Usage) (int64, bool) { return u.CommittedBytes, u.CommittedBytes > 0 },
	"capacity":       func(u results.Usage) (int64, bool) { return u.CapacityBytes, u.CapacityBytes > 0 },
}

// usage follows one of the sizes through the collections, in a series for each stretch without a gap.
func usage(t *results.Trial, name string, mark page.Mark) (all []page.Series) {
	points := func(c *results.Collection) (points []page.Point) {
		for i, u := range []results.Usage{c.Before, c.After} {
			if bytes, known := sizes[name](u); known {
				points = append(points, at(c.StartNs+int64(i)*c.DurationNs, float64(bytes)))
			}
		}
		return points
	}
	for rest := t.Collections; len(rest) > 0; {
		end := cmp.Or(1+slices.IndexFunc(rest[1:], func(c results.Collection) bool { return c.AfterGap }), len(rest))
		all, rest = append(all, overTime(t, page.Series{Name: name, Mark: mark}, rest[:end], points)), rest[end:]
	}
	return where(all, func(s page.Series) bool { return len(s.Points) > 0 })
}

func timelineView(t *results.Trial) page.XY {
	concurrent := page.Band{Name: "concurrent work"}
	for _, p := range sortedBy(t.Concurrent, func(p results.Phase) int64 { return p.StartNs }) {
		concurrent.Spans = append(concurrent.Spans, [2]float64{float64(p.StartNs), float64(p.StartNs + p.DurationNs)})
	}
	pauses := page.XY{X: timeAxis, Y: page.Axis{Label: "pause", Unit: page.Nanoseconds}, Bands: []page.Band{concurrent}}
	for _, kind := range tally.Kinds { // the rarer kinds go on top
		spikes := page.Series{Name: string(kind) + " pause", Mark: page.Spikes}
		own := where(t.Pauses, func(p results.Pause) bool { return p.Kind == kind })
		pauses.Series = append(pauses.Series, overTime(t, spikes, own, func(p *results.Pause) []page.Point {
			return []page.Point{at(p.StartNs, float64(p.DurationNs))}
		}))
	}
	used, size := usage(t, "heap in use", page.Line), usage(t, "committed", page.Line)
	if len(used) == 0 {
		return pauses
	}
	if last := &used[len(used)-1]; t.Heap != nil && t.Heap.EndUsedBytes != nil && !t.Truncated && t.WallNs > 0 {
		last.Points = append(last.Points, at(t.WallNs, float64(*t.Heap.EndUsedBytes)))
	}
	if len(size) == 0 {
		size = usage(t, "capacity", page.Guide)
	}
	return page.XY{X: timeAxis, Y: page.Axis{Label: "heap", Unit: page.Bytes}, Bands: pauses.Bands, Under: &pauses,
		Series: slices.Concat(size, used, usage(t, "old generation", page.Line))}
}

// perCollection draws a figure of each collection whose part P is there.
func perCollection[P any](
	t *results.Trial, name string, part func(*results.Collection) *P, of func(*P) float64,
) page.Series {
	line := page.Series{Name: name, Mark: page.Line}
	return overTime(t, line, t.Collections, func(c *results.Collection) []page.Point {
		if part(c) == nil {
			return nil
		}
		return []page.Point{at(c.StartNs, of(part(c)))}
	})
}

func promotionView(t *results.Trial) page.XY {
	line := func(name string, of func(*results.Tenuring) float64) page.Series {
		return perCollection(t, name, func(c *results.Collection) *results.Tenuring { return c.Tenuring }, of)
	}
	view := page.XY{X: timeAxis, Y: page.Axis{Label: "in each collection", Unit: page.Bytes}, Series: []page.Series{
		line("survived", func(n *results.Tenuring) float64 { return float64(n.SurvivedBytes) }),
		line("promoted", func(n *results.Tenuring) float64 { return float64(n.PromotedBytes) }),
	}}
	threshold := line("tenuring threshold", func(n *results.Tenuring) float64 { return float64(n.Threshold) })
	if slices.ContainsFunc(threshold.Points, func(p page.Point) bool { return p.Y > 0 }) { // some logs do not give it
		view.Under = &page.XY{Y: page.Axis{Label: "threshold (age)"}, Series: []page.Series{threshold}}
	}
	return view
}

func tlabView(t *results.Trial) page.XY {
	tlab := func(c *results.Collection) *results.TLAB { return c.TLAB }
	refills := perCollection(t, "refills", tlab, func(b *results.TLAB) float64 { return float64(b.Refills) })
	waste := perCollection(t, "TLAB waste", tlab, func(b *results.TLAB) float64 {
		return float64(b.RefillWasteBytes+b.GCWasteBytes) / float64(b.BufferBytes)
	})
	return page.XY{X: timeAxis, Y: page.Axis{Label: "TLAB waste", Unit: page.Share}, Series: []page.Series{waste},
		Under: &page.XY{Y: page.Axis{Label: "refills"}, Series: []page.Series{refills}}}
}

func threadView(t *results.Trial) page.XY {
	rates := page.Series{Mark: page.Points}
	for _, m := range t.Mutators {
		if m.EndNs > m.StartNs && len(t.Mutators) > 1 {
			rates.Points = append(rates.Points,
				at(int64(m.ID), 1e9*float64(m.AllocatedBytes)/float64(m.EndNs-m.StartNs)))
		}
	}
	return page.XY{X: page.Axis{Label: "thread", Tight: true}, Series: []page.Series{rates},
		Y: page.Axis{Label: "allocation rate", Unit: page.BytesPerSecond}}
}
