package g1

import (
	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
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
	p := g.planner
	kind, name := g.cycle.nextYoung()
	event := g.rt.Begin(kind, cause)
	event.Name = name
	start := host.Now()

	var groups []policy.G1Group
	if kind == results.Mixed {
		groups = g.takeCandidates(event.Before.Eden.UsedBytes)
	}
	done := policy.G1Pause{G1Work: p.work(event.Before.Eden.UsedBytes, groups), Mixed: kind == results.Mixed}
	set := g.chooseRegions(groups)
	runs := g.takeDirtyCards()
	for _, run := range runs {
		done.Cards += int64(len(g.rememberedIn(run)))
	}
	oldBefore := g.usedBytes(old)
	event.Phase("Merge Heap Roots", 1)

	outcome := g.evacuate(runs, &done)
	event.Phase("Evacuate Collection Set", g.gang.Size())

	promotedBytes := max(0, g.usedBytes(old)-oldBefore-outcome.OldBytes)
	for _, r := range set {
		if r.failed.Swap(false) {
			event.Failure = results.EvacuationFailure
			g.keepInPlace(r)
		} else {
			g.release(r)
		}
	}
	g.reclaimHumongous()
	event.Phase("Post Evacuate Collection Set", 1)
	// Eager reclaim may have freed what called for marking, and then the cycle is undone.
	if name == nameConcurrentStart && (cause != causeHumongous || g.wantsMarking(0)) {
		g.takeSnapshot()
		event.Phase("Scan Root Regions", 1)
	}

	mutated, paused := p.endPause(start)
	done.Duration = paused
	p.learn(done, promotedBytes)
	p.ages = outcome.Ages
	p.survivorBytes = g.usedBytes(survivor)
	g.resize(event, p.growth.AfterYoung(mutated, paused, g.committed()), "gc-time-ratio")
	g.advanceCycle(name)
	g.planYoung(event)

	event.CopiedBytes = outcome.CopiedBytes
	event.Tenuring = &results.Tenuring{
		Threshold:     p.threshold,
		SurvivedBytes: p.survivorBytes,
		PromotedBytes: promotedBytes,
		Overflow:      outcome.Overflow,
		AgeBytes:      outcome.Ages.Rows(),
	}
	event.End()
}

func (g *collector) usedBytes(k kind) (bytes int64) {
	for i := range g.regions {
		if r := &g.regions[i]; r.kind == k {
			bytes += r.Used().Bytes()
		}
	}
	return bytes
}

// chooseRegions returns the collection set: young, and the regions of some groups.
func (g *collector) chooseRegions(groups []policy.G1Group) []*region {
	g.eden.Reset()
	g.survivor.Reset()
	var roles role
	for _, group := range groups {
		for _, r := range group.Regions {
			roles |= g.ByRegion[r.Number]
			g.ByRegion[r.Number] = evacuating
		}
	}
	g.set = g.set[:0]
	for i := range g.regions {
		r := &g.regions[i]
		if r.kind.isYoung() {
			g.ByRegion[r.number] |= evacuating
		}
		if g.ByRegion[r.number]&evacuating != 0 {
			g.set = append(g.set, r)
		}
	}
	if roles != 0 {
		g.gang.Each(len(g.regions), func(_, i int) { g.dirtyRemembered(&g.regions[i], roles) })
	}
	return g.set
}

// dirtyRemembered dirties a region's cards that may refer into groups with some roles.
func (g *collector) dirtyRemembered(r *region, roles role) {
	switch {
	case r.kind < old:
	case g.ByRegion[r.number]&roles != 0:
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
	for r := range g.tenured() {
		if g.ByRegion[r.number]&evacuating != 0 {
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
		g.filter.Clean(r.Span)
	}
	return g.runs
}

// keepInPlace makes an old region of one that could not be emptied. All its cards become dirty,
// which has the next pause put its references in the remembered sets.
func (g *collector) keepInPlace(r *region) {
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
	g.assign(r.number, old)
	g.dirty.DirtyAll(used)
}

// reclaimHumongous frees the watched objects that the evacuation met no reference to.
func (g *collector) reclaimHumongous() {
	for r := range g.tenured() {
		if g.ByRegion[r.number] != watched {
			continue
		}
		if !r.referenced.Swap(false) {
			for number, last := r.number, g.number(g.object(r).End-1); number <= last; number++ {
				g.release(g.region(number))
				g.planner.humongousRegions--
			}
		}
		if r.oldSlots.Swap(0) > maxWatchedSlots {
			g.ByRegion[r.number] = 0
		}
	}
}
