package tune

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// survivorMap is survivor ratio against tenuring threshold, with all else as in one candidate.
type survivorMap struct {
	around             *candidate
	ratios, thresholds []int64
	cells              map[[2]int64]*candidate
}

func (s *search) mapSurvivors() {
	around, before := s.simplest(), len(s.tried)
	axis := func(info *settings.Info) []int64 {
		values := []int64{number(s.space.effective(around.settings, info))}
		if k := s.space.knob(info); k != nil {
			last := len(k.ladder) - 1
			values = append(values, k.ladder[0], k.ladder[last/3], k.ladder[2*last/3], k.ladder[last])
		}
		slices.Sort(values)
		return slices.Compact(values)
	}
	ratio, tenuring := settings.SurvivorRatio.Info, settings.MaxTenuring.Info
	m := survivorMap{around, axis(ratio), axis(tenuring), map[[2]int64]*candidate{}}
	best := number(s.space.effective(around.settings, ratio))
	nearestFirst := func(a, b int64) int { return cmp.Compare(max(a, best)/min(a, best), max(b, best)/min(b, best)) }
	for _, r := range slices.SortedStableFunc(slices.Values(m.ratios), nearestFirst) { // the budget may end first
		for _, t := range m.thresholds {
			v := around.settings
			if k := s.space.knob(ratio); k != nil {
				v = s.space.move(v, k, r)
			}
			if k := s.space.knob(tenuring); k != nil {
				v = s.space.move(v, k, t)
			}
			m.cells[[2]int64{r, t}] = s.try(v)
		}
	}
	if s.survivors = m; !s.tunesGenerations() {
		for _, c := range s.tried[before:] {
			c.aside = "only for the map"
		}
	}
}

// bufferMap is TLAB size against threads, with all else as at the start. Size 0 is HotSpot's own sizing.
type bufferMap struct {
	sizes, threads []int64
	cells          map[[2]int64]figures
}

// mapBuffers runs short trials, since TLAB counts settle within a few collections.
func (s *search) mapBuffers() {
	const collections = 4
	if s.start.trial.TLAB == nil {
		return
	}
	m := bufferMap{sizes: []int64{16 * units.KiB, 64 * units.KiB, 256 * units.KiB, units.MiB, 0},
		threads: []int64{1, 2, 8, int64(s.Start.Threads)}, cells: map[[2]int64]figures{}}
	slices.Sort(m.threads)
	m.threads = slices.Compact(m.threads)
	share, expected := min(1, collections/max(1, s.start.young)), s.typical()
	for _, threads := range m.threads {
		for _, size := range m.sizes {
			v := s.start.settings.With(settings.Values{settings.TLAB.Name: "true",
				settings.TLABSize.Name: units.ExactSize(size), settings.ResizeTLAB.Name: strconv.FormatBool(size == 0)})
			delete(v, settings.TLABPercent.Name)
			cfg := s.config(results.EngineHeaplab, v)
			cfg.Threads, cfg.Warmup, cfg.Params = int(threads), 0, maps.Clone(cfg.Params)
			if ops, err := strconv.ParseFloat(cfg.Params["ops"], 64); err == nil {
				cfg.Params["ops"] = strconv.FormatInt(max(1, int64(ops*share)*int64(s.Start.Threads)/threads), 10)
			}
			if !s.runnable(cfg) || !s.affords(expected) {
				continue
			}
			if trial, ok := s.clock.run("TLAB map", cfg, 1, 2*s.typical()+time.Second); ok && trial.Status == results.OK {
				m.cells[[2]int64{size, threads}], expected = measure(trial), elapsed(trial)
			}
		}
	}
	s.buffers = m
}
