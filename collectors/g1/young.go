package g1

import (
	"fmt"

	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// A humongous array that more slots of old refer to is no longer watched, so that their cards need not stay dirty.
const maxWatchedSlots = 8

// collectYoung empties Eden and the survivor regions, and in a mixed collection some old ones too.
func (g *collector) collectYoung(cause string) {
	c, p := &g.cycle, g.planner
	kind, name := results.Young, nameNormal
	switch {
	case c.stage == idle && c.requested:
		name = nameConcurrentStart
	case c.stage == preparing:
		name = namePrepareMixed
	case c.stage == mixing:
		kind, name = results.Mixed, nameMixed
	}
	event := g.rt.Begin(kind, cause)
	event.Name = name
	done := pause{start: host.Now(), mixed: kind == results.Mixed,
		edenBytes: event.Before.Eden.UsedBytes, survivorBytes: event.Before.Survivor.UsedBytes}

	var chosen []group
	if kind == results.Mixed {
		n := p.groupsThatFit(c.candidates, done.edenBytes, g.pool.Free())
		chosen, c.candidates = c.candidates[:n], c.candidates[n:]
	}
	done.predicted = p.predict(done.edenBytes, chosen)
	set := g.chooseRegions(chosen)
	runs := g.takeDirtyCards(&done)
	oldBefore := g.usedBytes(old)
	event.Phase("Merge Heap Roots", 1)

	evacuation := host.Now()
	done.Outcome = g.evacuate(runs)
	done.evacuation = host.Now() - evacuation
	event.Phase("Evacuate Collection Set", g.gang.Size())

	done.promotedBytes = max(0, g.usedBytes(old)-oldBefore-done.OldBytes)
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

	done.survivedBytes, done.end = g.usedBytes(survivor), host.Now()
	p.learn(&done)
	g.advanceCycle(name)
	g.resize(event)
	event.CopiedBytes = done.CopiedBytes
	event.Tenuring = &results.Tenuring{Threshold: p.threshold, SurvivedBytes: done.survivedBytes,
		PromotedBytes: done.promotedBytes, Overflow: done.Overflow, AgeBytes: done.Ages.Rows()}
	event.End()
}

// resize plans the next collection, and notes any change in the event.
func (g *collector) resize(event *vm.Collection) {
	p, c := g.planner, &g.cycle
	var due []group
	if c.stage == mixing {
		due = c.candidates[:min(len(c.candidates), p.leastGroups)]
	}
	before := p.edenRegions
	reason := p.plan(g.pool.Free(), g.counts[survivor], due, c.stage == mixing)
	if p.edenRegions != before && reason != "" {
		event.Decisions = append(event.Decisions, fmt.Sprintf("Eden from %d to %d regions: %s", before, p.edenRegions, reason))
	}
}

func (g *collector) usedBytes(k kind) (bytes int64) {
	for i := range g.regions {
		if r := &g.regions[i]; r.kind == k {
			bytes += r.Used().Bytes()
		}
	}
	return bytes
}

// chooseRegions returns the collection set, and dirties the cards in the remembered sets of its groups.
func (g *collector) chooseRegions(chosen []group) []*region {
	g.eden.Reset()
	g.survivor.Reset()
	var groups role
	for _, group := range chosen {
		groups |= group.role
	}
	set := g.set[:0]
	for i := range g.regions {
		r := &g.regions[i]
		if role := &g.ByRegion[r.number]; *role&(young|groups) != 0 {
			*role = *role&young | evacuating
			set = append(set, r)
		}
	}
	g.set = set
	if groups != 0 {
		g.gang.Each(len(g.regions), func(_, i int) {
			if r := &g.regions[i]; r.kind >= old {
				for card, into := range g.rememberedIn(r.Used()) {
					if into&groups != 0 {
						g.dirty.Dirty((r.Start + heap.Ref(card*cards.Cells)).Slot())
					}
				}
			}
		})
	}
	return set
}

// takeDirtyCards cleans and returns the dirty cards outside the collection set. They are all cleaned
// before any is dirtied again, so workers need no order between them.
func (g *collector) takeDirtyCards(done *pause) []heap.Span {
	runs := g.runs[:0]
	for r := range g.tenured() {
		if g.ByRegion[r.number]&evacuating != 0 {
			continue
		}
		before := len(runs)
		if runs = g.dirty.AppendRuns(runs, r.Used()); len(runs) == before {
			continue
		}
		if g.cycle.stage != marking {
			g.scrub(r) // its dead objects may refer to regions that Remark freed
		}
		g.dirty.Clean(r.Span)
		g.filter.Clean(r.Span)
	}
	for _, run := range runs {
		done.cards += int64(len(g.rememberedIn(run)))
	}
	g.runs = runs
	return runs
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
