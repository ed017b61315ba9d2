package predict

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

const (
	// worthwhile is the least likely gain that justifies a change, and tolerated the loss that
	// still counts as none under another curve.
	worthwhile, tolerated = 0.15, 0.02
	// perChange is the gain that each further flag must bring.
	perChange = 0.05
)

// search looks for flags on a grid that depends on the heap alone. So it finds the same from any
// start, and from its own result nothing.
type search struct {
	*Model
	request Request
	// ceiling is the most work that may be spent on a goal other than throughput.
	ceiling float64
	replays map[string][]outcome
}

// differences returns the settings of v, among some groups, that differ from start.
func differences(start, v settings.Values, groups ...settings.Group) settings.Values {
	changed := settings.Values{}
	for _, info := range settings.All() {
		if info.Given(v) && slices.Contains(groups, info.Group) && v[info.Name] != cmp.Or(start[info.Name], info.Default) {
			changed[info.Name] = v[info.Name]
		}
	}
	return changed
}

// grid returns every combination of the generations' settings that is open to change.
func (s *search) grid(start jvmflags.Options) []settings.Values {
	l, _ := s.layoutOf(start)
	heap, now := policy.HeapBytes(start.Settings), s.effective(start)
	grid := []settings.Values{{}}
	axis := func(info *settings.Info, values ...string) {
		if slices.Contains(s.request.Pinned, info) {
			return
		}
		for _, v := range slices.Clone(grid) {
			for _, value := range values {
				if value != cmp.Or(now[info.Name], info.Default) {
					grid = append(grid, v.With(settings.Values{info.Name: value}))
				}
			}
		}
	}
	// A fixed size would switch off G1's pause goal.
	if start.Collector != "g1" || !l.adaptive {
		var sizes []string
		for _, share := range []float64{1. / 32, 1. / 16, 1. / 8, 1. / 4, 3. / 8, 1. / 2} {
			if size := policy.Down(int64(share*float64(heap)), units.MiB); size > 0 {
				sizes = append(sizes, units.ExactSize(size))
			}
		}
		axis(settings.Young.Info, sizes...)
	}
	// Parallel's adaptive policy overrides both, and its own choices are in the log.
	if start.Collector != "parallel" || !l.adaptive {
		axis(settings.SurvivorRatio.Info, "2", "4", "8", "16")
		axis(settings.MaxTenuring.Info, "1", "2", "4", "15")
	}
	if start.Collector != "parallel" {
		axis(settings.TargetSurvivorRatio.Info, "90")
	}
	if start.Collector == "parallel" && l.adaptive && !slices.Contains(s.request.Pinned, settings.Adaptive.Info) {
		fixed := s.grid(s.change(start, settings.Values{settings.Adaptive.Name: "false"}))
		for _, v := range fixed {
			set(v, settings.Adaptive, false)
		}
		grid = append(grid, fixed...)
	}
	return grid
}

// change returns flags with some settings changed.
func (m *Model) change(o jvmflags.Options, changes settings.Values) jvmflags.Options {
	changed := jvmflags.Options{Collector: o.Collector, Settings: o.Settings.With(changes), Unmodelled: o.Unmodelled}
	v := changed.Settings
	if settings.Young.Given(changes) {
		delete(v, settings.NewRatio.Name)
	}
	if settings.Young.Given(changes) || settings.SurvivorRatio.Given(changes) || settings.Adaptive.Given(changes) {
		// The replay is of a heap that has its full size from the start.
		changed.Unmodelled = slices.DeleteFunc(slices.Clone(o.Unmodelled), startingSize.MatchString)
	}
	if settings.SurvivorRatio.Given(changes) {
		delete(v, settings.InitialSurvivorRatio.Name)
		if o.Collector == "cms" { // where giving it would change the default threshold
			set(v, settings.MaxTenuring, settings.MaxTenuring.Or(changes, settings.MaxTenuring.In(m.effective(o))))
		}
	}
	if settings.ResizeTLAB.Given(changes) {
		delete(v, settings.TLABSize.Name)
	}
	if settings.InitialTenuring.Given(v) && settings.InitialTenuring.In(v) > settings.MaxTenuring.In(v) {
		delete(v, settings.InitialTenuring.Name)
	}
	return changed
}

// outcome replays flags under the nth plausible scenario.
func (s *search) outcome(o jvmflags.Options, p plan, n int) outcome {
	key := jvmflags.Join(o.Settings.Flags())
	for len(s.replays[key]) <= n {
		s.replays[key] = append(s.replays[key], s.replay(p, plausible[len(s.replays[key])]))
	}
	return s.replays[key][n]
}

// measure returns what the goal makes least.
func (s *search) measure(o outcome) float64 {
	switch {
	case o.outOfMemory:
		return math.Inf(1)
	case s.request.Goal == Pause:
		return s.costs.pause(o.worstCopy)
	case s.request.Goal == Promotion:
		// Differences below this are noise, however large their ratio.
		return (o.promoted+o.owed)/max(0.01, o.covered) + s.allocated()/1000
	}
	return s.costs.work(o)
}

// admissible reports whether flags leave old its room, start the JDK, and keep to the limits.
func (s *search) admissible(o jvmflags.Options, p plan, likeliest outcome) bool {
	room := p.sizes.Old
	if p.collector == "g1" && !p.adaptive {
		room -= p.sizes.Eden
	}
	logged, _ := s.layoutOf(s.present)
	if p.sizes.Young() > logged.sizes.Young() && float64(room) < 1.25*s.old.peakLive+likeliest.worstCopy {
		return false
	}
	// A log too short to fill this Eden a few times cannot vouch for it.
	if likeliest.young <= fewestCollections {
		return false
	}
	if s.request.Goal != Throughput && s.costs.work(likeliest) > s.ceiling || likeliest.outOfMemory {
		return false
	}
	// A full collection is the longest pause of all.
	if s.request.Goal == Pause && likeliest.full > s.logged().full {
		return false
	}
	if limit := s.request.PauseLimit; limit > 0 && s.costs.pause(likeliest.worstCopy) > float64(limit) {
		return false
	}
	_, _, err := o.Flags(s.jdk)
	return err == nil
}

// gains returns the share by which flags beat the start, under each plausible scenario.
func (s *search) gains(start, o jvmflags.Options) []float64 {
	from, _ := s.planOf(start)
	to, _ := s.planOf(o)
	gains := make([]float64, len(plausible))
	for n := range gains {
		gains[n] = gain(s.measure(s.outcome(start, from, n)), s.measure(s.outcome(o, to, n)))
	}
	return gains
}

func gain(before, after float64) float64 {
	if before == after {
		return 0
	}
	return 1 - after/max(before, 1)
}

// step returns the best change that holds under every curve. If there is none, doubtful is the
// best that holds under some.
func (s *search) step(ctx context.Context, start jvmflags.Options) (best, doubtful settings.Values, err error) {
	from, err := s.planOf(start)
	if err != nil {
		return nil, nil, err
	}
	now := s.measure(s.outcome(start, from, 0))
	type candidate struct {
		changes settings.Values
		merit   float64
	}
	var candidates []candidate
	for _, changes := range s.grid(start) {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		o := s.change(start, changes)
		p, err := s.planOf(o)
		if err != nil {
			continue
		}
		likeliest := s.outcome(o, p, 0)
		if g := gain(now, s.measure(likeliest)); g >= worthwhile && s.admissible(o, p, likeliest) {
			// Judged by what is left, so that a flag which halves a small remainder still counts.
			candidates = append(candidates, candidate{changes, -(1 - g) * math.Pow(1+perChange, float64(len(changes)))})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.merit, a.merit) })
	const mostChecked = 60
	for i, c := range candidates {
		// The further down the list, the more sparsely it is tried.
		if i >= mostChecked && i%(1+len(candidates)/mostChecked) != 0 {
			continue
		}
		if slices.Min(s.gains(start, s.change(start, c.changes))) >= -tolerated {
			return c.changes, nil, nil
		}
	}
	if len(candidates) > 0 {
		return nil, candidates[0].changes, nil
	}
	return nil, s.longShot(start, from), nil
}

// longShot looks for flags that would gain much if objects die soon after the log lost sight of
// them. It returns those with the largest survivor spaces, under which a new log would see furthest.
func (s *search) longShot(start jvmflags.Options, from plan) (best settings.Values) {
	const shortest = 1 // in plausible
	if !from.asLogged || from.rule != policy.NewTenuring(s.effective(s.present)) {
		return nil
	}
	half, largest := s.measure(s.outcome(start, from, shortest))/2, 0.0
	for _, changes := range s.grid(start) {
		o := s.change(start, changes)
		p, err := s.planOf(o)
		if err != nil || p.rule.Max < from.rule.Max {
			continue
		}
		likeliest := s.outcome(o, p, 0)
		if room := likeliest.survivorRoom / max(1, likeliest.young); room > largest && s.admissible(o, p, likeliest) && s.measure(s.outcome(o, p, shortest)) < half {
			best, largest = changes, room
		}
	}
	return best
}

// run takes steps until none is worthwhile.
func (s *search) run(ctx context.Context, start jvmflags.Options) (changes, doubtful settings.Values, err error) {
	changes = settings.Values{}
	for {
		step, doubtful, err := s.step(ctx, s.change(start, changes))
		if step == nil {
			now := s.effective(start)
			maps.DeleteFunc(changes, func(name, value string) bool { return now[name] == value })
			return changes, doubtful, err
		}
		maps.Copy(changes, step)
	}
}
