package g1

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/region"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// A humongous array that more slots of old refer to is no longer watched, so that their cards need not stay dirty.
const maxWatchedSlots = 8

// nextYoung returns the kind and name of the young collection that the cycle calls for.
func (c *cycle) nextYoung() (results.Kind, string) {
	switch {
	case c.stage == idle && c.requested:
		return results.Young, nameConcurrentStart
	case c.stage == preparing:
		return results.Young, namePrepareMixed
	case c.stage == mixing:
		return results.Mixed, nameMixed
	}
	return results.Young, nameNormal
}

// collectYoung empties Eden and the survivor regions, and in a mixed collection some old ones too.
func (g *collector) collectYoung(cause string) {
	kind, name := g.cycle.nextYoung()
	g.rt.Collect(kind, cause, func(event *vm.Collection) {
		event.Name = name
		g.emptyCollectionSet(event)
	})
}

func (g *collector) emptyCollectionSet(event *vm.Collection) {
	p, kind, name := g.planner, event.Kind, event.Name
	start := host.Now()

	var groups []policy.G1Group
	if kind == results.Mixed {
		groups = g.takeCandidates(event.Before.Eden.UsedBytes)
	}
	done := policy.G1Pause{G1Work: p.Work(event.Before.Eden.UsedBytes, groups), Mixed: kind == results.Mixed}
	set := g.chooseRegions(groups)
	runs := g.takeDirtyCards()
	for _, run := range runs {
		done.Cards += int64(len(g.rememberedIn(run)))
	}
	oldBefore := g.usedBytes(region.Regular)
	event.Phase("Merge Heap Roots", 1)

	outcome := g.evacuate(runs, &done)
	event.Phase("Evacuate Collection Set", g.gang.Size())

	promotedBytes := max(0, g.usedBytes(region.Regular)-oldBefore-outcome.OldBytes)
	for _, r := range set {
		if g.states[r.Number].failed.Swap(false) {
			event.Failure = results.EvacuationFailure
			g.keepInPlace(r)
		} else {
			g.Release(r)
		}
	}
	g.reclaimHumongous()
	event.Phase("Post Evacuate Collection Set", 1)
	// Eager reclaim may have freed what called for marking, and then the cycle is undone.
	if name == nameConcurrentStart && (event.Cause != causeHumongous || g.wantsMarking(0)) {
		g.takeSnapshot()
		event.Phase("Scan Root Regions", 1)
	}

	mutated, paused := p.endPause(start)
	done.Duration = paused
	p.Learn(done, p.mutated, promotedBytes+p.Bytes(max(0, p.humongousRegions)))
	p.mutated, p.humongousRegions = 0, 0
	p.ages = outcome.Ages
	p.SurvivorBytes = g.usedBytes(region.Survivor)
	g.resize(event, p.Growth.AfterYoung(mutated, paused, g.Committed()), "gc-time-ratio")
	g.advanceCycle(name)
	g.planYoung(event)

	event.CopiedBytes = outcome.CopiedBytes
	event.Tenuring = &results.Tenuring{
		Threshold:     p.threshold,
		SurvivedBytes: p.SurvivorBytes,
		PromotedBytes: promotedBytes,
		Overflow:      outcome.Overflow,
		AgeBytes:      outcome.Ages.Rows(),
	}
}

func (g *collector) usedBytes(k region.Kind) (bytes int64) {
	for r := range g.Each(k, k) {
		bytes += r.Used().Bytes()
	}
	return bytes
}

// chooseRegions returns the collection set: young, and the regions of some groups.
func (g *collector) chooseRegions(groups []policy.G1Group) []*region.Region {
	g.eden.Reset()
	g.survivor.Reset()
	var roles role
	for _, group := range groups {
		for _, r := range group.Regions {
			roles |= g.roles.ByRegion[r.Number]
			g.roles.ByRegion[r.Number] = evacuating
		}
	}
	g.set = g.set[:0]
	for r := range g.Each(region.Eden, region.Regular) {
		if r.Kind.IsYoung() {
			g.roles.ByRegion[r.Number] |= evacuating
		}
		if g.roles.ByRegion[r.Number]&evacuating != 0 {
			g.set = append(g.set, r)
		}
	}
	if roles != 0 {
		g.gang.Each(len(g.Regions), func(_, i int) { g.dirtyRemembered(&g.Regions[i], roles) })
	}
	return g.set
}

// dirtyRemembered dirties a region's cards that may refer into groups with some roles.
func (g *collector) dirtyRemembered(r *region.Region, roles role) {
	switch {
	case r.Kind < region.Regular:
	case g.roles.ByRegion[r.Number]&roles != 0:
		g.dirty.DirtyAll(r.Used()) // references between regions of one role are not remembered
	default:
		for card, into := range g.rememberedIn(r.Used()) {
			if into&roles != 0 {
				g.dirty.Dirty((r.Start + heap.Ref(card*cards.Cells)).Slot())
			}
		}
	}
}

// takeDirtyCards cleans and returns the dirty cards outside the collection set. They are all cleaned
// before any is dirtied again, so workers need no order between them.
func (g *collector) takeDirtyCards() []heap.Span {
	g.runs = g.runs[:0]
	for r := range g.Tenured() {
		if g.roles.ByRegion[r.Number]&evacuating != 0 {
			continue
		}
		before := len(g.runs)
		g.runs = g.dirty.AppendRuns(g.runs, r.Used())
		if len(g.runs) == before {
			continue
		}
		if g.cycle.stage != marking {
			g.scrub(r) // its dead objects may refer to regions that Remark freed
		}
		g.dirty.Clean(r.Span)
	}
	return g.runs
}

// keepInPlace makes an old region of one that could not be emptied. All its cards become dirty,
// which has the next pause put its references in the remembered sets.
func (g *collector) keepInPlace(r *region.Region) {
	h, used := g.rt.Heap, r.Used()
	gap := heap.Span{Start: used.Start}
	cover := func(end heap.Ref) {
		gap.End = end
		g.rt.Freed(gap)
		h.Fill(gap)
	}
	g.objectsIn(r, func(object heap.Ref) {
		if mark := h.Mark(object); *mark&heap.Stayed != 0 {
			*mark &^= heap.Stayed
			cover(object)
			gap.Start = object.Plus(h.Size(object))
		}
	})
	cover(used.End)
	g.index.Starts.Clear(used)
	g.index.Record(used)
	g.Assign(r.Number, region.Regular)
	g.dirty.DirtyAll(used)
}

// reclaimHumongous frees the watched objects that the evacuation met no reference to.
func (g *collector) reclaimHumongous() {
	for r := range g.Tenured() {
		if g.roles.ByRegion[r.Number] != watched {
			continue
		}
		state := &g.states[r.Number]
		if !state.referenced.Swap(false) {
			for number, last := r.Number, g.Number(r.Object.End-1); number <= last; number++ {
				g.Release(g.At(number))
				g.planner.humongousRegions--
			}
		}
		if state.oldSlots.Swap(0) > maxWatchedSlots {
			g.roles.ByRegion[r.Number] = 0
		}
	}
}
