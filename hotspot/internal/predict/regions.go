package predict

import (
	"sort"
	"time"

	"github.com/heaplab/heaplab/internal/policy"
)

// regions is a heap of regions, with marking, mixed collections and humongous objects.
type regions struct {
	policy.G1Planner
	committed int
	// humongous is the bytes of their regions, of which perByte are taken for each byte of Eden.
	humongous, perByte float64

	// marksNext is set when the next pause starts a cycle.
	marksNext  bool
	cycle      cycle
	candidates policy.G1Candidates
}

func newRegions(r *replay) *regions {
	m, g := r.model, policy.NewG1(r.plan.values)
	h := &regions{G1Planner: g.NewPlanner(), committed: g.InitialRegions}
	first := m.cohorts[0].event
	if m.stretch.FromStart {
		h.Model = g.FirstGuess(m.workers(r.plan.values))
	} else {
		h.committed = min(g.MaxRegions, max(h.committed, g.RegionsFor(first.Before.CapacityBytes)))
	}
	h.humongous, h.perByte = float64(first.After.HumongousBytes), m.humongous
	h.plan(r)
	return h
}

func (h *regions) inUse(r *replay) int {
	return h.RegionsFor(int64(r.old+h.humongous)) + h.RegionsFor(int64(r.survivors))
}

func (h *regions) free(r *replay) int { return max(0, h.committed-h.inUse(r)) }

func (h *regions) idle() bool { return !h.cycle.running && len(h.candidates.Groups) == 0 }

// plan sizes the next Eden, and ends it where a preventive collection would.
func (h *regions) plan(r *replay) {
	h.SurvivorBytes = int64(r.survivors)
	h.Plan(h.committed, h.free(r), h.RegionsFor(h.SurvivorBytes), h.candidates.Due())
	if h.Model.Trained() && h.committed == h.MaxRegions {
		h.Next.Eden = max(1, sort.Search(h.Next.Eden, func(eden int) bool { return h.MustPause(eden, h.free(r)-eden-1) }))
	}
}

// eden ends early if humongous objects fill the heap first, or take old past the start of marking.
func (h *regions) eden(r *replay) float64 {
	bytes := float64(h.Bytes(h.Next.Eden))
	if h.perByte == 0 {
		return bytes
	}
	room := float64(h.Bytes(max(1, h.MaxRegions-h.inUse(r))))
	bytes = min(bytes, room/(1+h.perByte))
	// One allocation takes a region at least, and the next pause is put off until it comes.
	toMarking := max(float64(h.RegionBytes), float64(h.Marking.Threshold(h.committed))-r.old-h.humongous)
	if h.idle() && toMarking/h.perByte < bytes {
		bytes, h.marksNext = toMarking/h.perByte, true
	}
	return bytes
}

func (h *regions) collect(r *replay, s step) {
	allocated := s.size() * r.scenario.pace
	eden := h.RegionsFor(int64(allocated))
	h.humongous += allocated * h.perByte
	prepares := h.cycle.ends(r, s.mutated)
	if prepares {
		h.Growth.Record(0, time.Duration(r.prices.cyclePausesNs))
		use := policy.G1Use{Regions: h.committed, Used: h.inUse(r) + eden/2, Eden: eden / 2, Remark: true}
		h.committed = h.Resized(use)
	}
	room := float64(h.Bytes(h.MaxRegions - h.inUse(r) - eden))
	h.committed = min(h.MaxRegions, max(h.committed, h.inUse(r)+eden))
	h.humongous = float64(s.at.event.After.HumongousBytes) // the rest is reclaimed at once
	if s.forced && s.at.full() || !h.collectYoung(r, s, eden, room) {
		h.collectFull(r, s)
		return
	}
	switch {
	case prepares:
		h.Marking.Ended()
		h.chooseCandidates(r)
	case h.idle() && (h.marksNext || s.forced && s.at.event.Name == "Concurrent Start"):
		h.Marking.Started()
		h.cycle = r.startCycle(s.live - h.humongous)
	}
	h.marksNext = h.idle() && int64(r.old+h.humongous) > h.Marking.Threshold(h.committed)
	h.plan(r)
}

// collectYoung has so many bytes of room to copy into. It reports whether the application can go on.
func (h *regions) collectYoung(r *replay, s step, eden int, room float64) bool {
	var taken []policy.G1Group
	e := r.evacuate(s.fresh, h.Bytes(h.Next.Survivors))
	mixed := len(h.candidates.Groups) > 0
	if mixed {
		taken = h.candidates.Take(h.committed, false, func(groups []policy.G1Group) bool {
			return h.Fits(h.Work(h.Bytes(eden), groups))
		})
		for _, group := range taken {
			r.old -= float64(h.Bytes(len(group.Regions)) - group.LiveBytes)
		}
	}
	work := h.Work(h.Bytes(eden), taken)
	copied := e.copied + float64(work.OldBytes)
	paused := r.youngPause(r.prices.young(s.size(), copied))
	h.Learn(policy.G1Pause{
		G1Work: work, Duration: paused, Copying: time.Duration(r.prices.perByte * copied), Mixed: mixed,
		FromEden: int64(e.fromEden), FromSurvivors: int64(e.copied - e.fromEden), FromOld: work.OldBytes,
	}, s.mutated, int64(e.promoted))
	if copied > room { // the regions of what could not be moved become old
		r.failures++
		r.old += float64(h.Bytes(eden)) * min(1, (copied-room)/max(1, copied))
	}
	h.committed = min(h.MaxRegions, max(h.committed, h.inUse(r)+1))
	h.committed = h.Growth.AfterYoung(s.mutated, paused, h.committed)
	return h.inUse(r) < h.MaxRegions
}

// chooseCandidates spreads the garbage that marking found over old's regions. A log does not say
// how it lies, so it is assumed to fill two thirds of each region that has any.
func (h *regions) chooseCandidates(r *replay) {
	const garbageShare = 2.0 / 3
	share := max(garbageShare, h.cycle.garbage/max(1, r.old))
	old := make([]policy.G1Region, int(h.cycle.garbage/share)/int(h.RegionBytes))
	for i := range old {
		old[i].LiveBytes = int64(max(0, 1-share) * float64(h.RegionBytes))
	}
	h.candidates = h.Candidates(old, h.committed)
}

func (h *regions) collectFull(r *replay, s step) {
	paused := r.compact(s, h.Bytes(h.MaxRegions))
	r.old = max(0, r.old-h.humongous)
	h.cycle, h.candidates, h.marksNext = cycle{}, policy.G1Candidates{}, false
	h.Growth.AfterFull(s.mutated, paused)
	h.committed = min(h.MaxRegions, h.Resized(policy.G1Use{Regions: h.committed, Used: h.inUse(r), Wanted: 1}))
	h.plan(r)
}

func (h *regions) owedNs(r *replay, live float64) float64 {
	garbage := max(0, r.old+h.humongous-live)
	level := float64(h.Marking.Threshold(h.MaxRegions))
	return r.earned(live, level)*r.prices.cyclePausesNs + r.prices.perByte*min(live, garbage/2)
}
