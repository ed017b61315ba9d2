package gclog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/results"
)

// unifiedState gathers the lines of one pause of a JDK 9+ log.
type unifiedState struct {
	event           draft
	active, started bool
	// regions is set when the generations' sizes are still counts of G1 regions.
	regions bool
	// outer is a pause that has started, and inside which the current one runs.
	outer *draft
}

// current returns the event that a line of GC(id) describes.
func (u *unifiedState) current(id int64) *draft {
	switch {
	case u.active && u.event.id == id:
	case u.outer != nil && u.outer.id == id:
		*u = unifiedState{event: *u.outer, active: true, started: true}
	default:
		var outer *draft
		if u.started {
			outer = new(u.event)
		}
		*u = unifiedState{event: draft{id: id}, active: true, outer: outer}
	}
	return &u.event
}

// unifiedEvent reads a line that carries "GC(n) ".
func (p *parser) unifiedEvent(text string) bool {
	head, rest, found := strings.Cut(text, "GC(")
	c := cursor{rest: rest}
	id := c.count()
	if c.need(")"); !found || c.bad {
		return false
	}
	p.jvm.Unified = true
	message := strings.TrimLeft(c.rest, " ")
	if len(message) > 3 && message[1] == ':' { // generational ZGC's "Y: ", "y: " and "O: "
		message = message[3:]
	}
	word, _, _ := strings.Cut(message, " ")
	switch word {
	case "Pause":
		p.unifiedPause(head, id, message[len(word):])
	case "Desired", "-", "Age":
		tenuringLine(p.unified.current(id), message)
	case "TLAB":
		if strings.HasPrefix(message, "TLAB totals:") {
			p.tlabLine(message)
		}
	case "DefNew:", "ParNew:", "PSYoungGen:", "Tenured:", "CMS:", "ParOldGen:", "PSOldGen:":
		p.generationLine(p.unified.current(id), word[:len(word)-1], message[len(word):])
	case "Eden", "Survivor", "Old", "Humongous", "Archive":
		if counts, ok := strings.CutPrefix(message[len(word):], " regions:"); ok {
			p.regionLine(p.unified.current(id), word, counts)
		}
	case "To-space":
		p.unified.current(id).Failure = results.EvacuationFailure
	case "Promotion":
		if message == "Promotion failed" {
			p.unified.current(id).Failure = results.PromotionFailure
		}
	case "Concurrent":
		p.unifiedConcurrent(head, id, message)
	case "Garbage", "Major":
		if strings.Contains(message, "Collection (") {
			p.suggest(family.ZGC.Name)
			if strings.Contains(message, "->") {
				p.cycle()
			}
		}
	case "Phase", "Marking", "Summary", "Adjust", "Compaction", "Forward", "Pre", "Merge", "Evacuate", "Post":
		// Deeper levels of logging indent their phases further.
		nested := strings.HasPrefix(c.rest, "    ")
		if title, ns, ok := cutDuration(message, "ms", time.Millisecond); ok && !nested && p.unified.started && p.unified.event.id == id {
			const maxPhases = 8
			if e := &p.unified.event; len(e.Phases) < maxPhases {
				e.Phases = append(e.Phases, results.Phase{Name: strings.TrimSuffix(name(title), ":"), DurationNs: ns})
			}
		}
	default:
		if c.rest = message; c.take("User=") {
			user := c.duration(time.Second)
			if system := c.past("Sys=").duration(time.Second); !c.bad && p.newest() != nil && p.newest().id == id {
				p.newest().UserNs, p.newest().SystemNs = user, system
			}
		}
	}
	return true
}

// unifiedPause reads what follows "Pause" on the line that starts a pause or the one that ends it.
func (p *parser) unifiedPause(head string, id int64, text string) {
	text, ns, ended := cutDuration(text, "ms", time.Millisecond)
	text = strings.TrimSpace(text)
	var before, after results.Space
	sized := false
	if last := strings.LastIndexByte(text, ' '); last >= 0 && strings.Contains(text[last:], "->") {
		c := cursor{rest: text[last:]}
		before, after = c.change()
		text, sized = text[:last], !c.bad
	}
	title, _, _ := strings.Cut(text, " (")
	kind, collector, ok := pauseKind(title)
	if !ok {
		return
	}
	p.suggest(collector)
	e := p.unified.current(id)
	if !ended {
		p.unified.started = true
		return
	}
	e.Kind = kind
	if kind == results.Old || title == "Degenerated GC" {
		e.Name = name(title)
	}
	p.describe(e, strings.TrimPrefix(text[len(title):], " "))
	if title == "Initial Mark" && e.Cause != "" { // G1's young pause of that name, on JDK 9 and 10
		e.Kind, e.Name = results.Young, "Concurrent Start"
	}
	e.Before.Space, e.After.Space, e.Sized = before, after, sized
	if p.unified.regions {
		p.regionsToBytes(e)
	}
	at, _ := decorators(head)
	e.at, e.DurationNs = at.earlier(ns), ns
	outer := p.unified.outer
	e.nested = outer != nil
	if !p.enclose(e) {
		p.emit(*e)
	}
	p.unified = unifiedState{outer: outer}
}

func pauseKind(title string) (kind results.Kind, collector string, ok bool) {
	switch title {
	case "Young":
		return results.Young, "", true
	case "Mixed":
		return results.Mixed, family.G1.Name, true
	case "Full":
		return results.Full, "", true
	case "Remark", "Initial Mark":
		return results.Old, "", true
	case "Cleanup":
		return results.Old, family.G1.Name, true
	case "Mark Start", "Mark End", "Relocate Start":
		return results.Old, family.ZGC.Name, true
	}
	shenandoah := strings.HasPrefix(title, "Init ") || strings.HasPrefix(title, "Final ") || title == "Degenerated GC"
	return results.Old, family.Shenandoah.Name, shenandoah
}

// describe reads the groups in parentheses after a pause's title.
func (p *parser) describe(e *draft, groups string) {
	for {
		group, rest, ok := cutParenthesis(groups)
		if !ok {
			return
		}
		groups = rest
		switch {
		case group == "Normal":
			p.suggest(family.G1.Name)
		case group == "Mixed":
			e.Kind = results.Mixed
		case group == "Concurrent Start", group == "Prepare Mixed", group == "Concurrent End":
			e.Name = name(group)
		case strings.HasPrefix(group, "Evacuation Failure"):
			e.Failure = results.EvacuationFailure
		case e.Cause == "":
			p.setCause(e, group)
		}
	}
}

func (p *parser) setCause(e *draft, cause string) {
	e.Cause = name(cause)
	switch {
	case cause == "System":
		e.Cause = systemGC
	case cause == "Ergonomics":
		p.suggest(family.Parallel.Name)
	case strings.HasPrefix(cause, "G1 "):
		p.suggest(family.G1.Name)
	case strings.HasPrefix(cause, "CMS "):
		p.suggest(family.CMS.Name)
	}
}

// enclose deals with a pause whose time includes that of the one just ended: up to JDK 12, a young
// attempt around the full collection that replaced it, and CMS's remark around a young collection.
func (p *parser) enclose(e *draft) bool {
	inner := p.newest()
	if inner == nil || inner.id <= e.id || inner.DurationNs > e.DurationNs {
		return false
	}
	switch {
	case e.Kind == results.Young && inner.Kind == results.Full && inner.id == e.id+1:
		if !inner.hasOld {
			inner.Before, inner.After = e.Before, e.After
			inner.hasYoung, inner.hasOld, inner.blended = e.hasYoung, e.hasOld, e.blended
		}
		e.DurationNs -= inner.DurationNs
		e.After, inner.joined = e.Before, true
		p.addBeforeNewest(*e)
		return true
	case e.Name == "Remark" && inner.Kind == results.Young && p.jvm.Family().Sweeps && inner.nested:
		inner.DurationNs, inner.at, inner.Name = e.DurationNs, e.at, e.Name
		return true
	}
	return false
}

// generation is what a generation's name in a log reveals.
type generation struct {
	young     bool
	collector string
}

var generations = func() map[string]generation {
	byName := map[string]generation{}
	for _, c := range slices.Backward(family.All()) {
		for _, name := range c.Young {
			byName[name] = generation{true, c.Name}
		}
		for _, name := range c.Old {
			byName[name] = generation{false, c.Name}
		}
	}
	return byName
}()

func (p *parser) generationLine(e *draft, generation, text string) {
	c := cursor{rest: text}
	before, after := c.change()
	if c.bad {
		return
	}
	p.setGeneration(e, generation, before, after)
	if c.take(" Eden:") {
		edenBefore, edenAfter := c.change()
		if fromBefore, fromAfter := c.need(" From:").change(); !c.bad {
			e.Before.Eden, e.After.Eden, e.blended = edenBefore, edenAfter, false
			e.Before.Survivor, e.After.Survivor = fromBefore, fromAfter
		}
	}
}

func (p *parser) setGeneration(e *draft, generation string, before, after results.Space) {
	g := generations[generation]
	p.suggest(g.collector)
	if g.young {
		e.Before.Eden, e.After.Eden, e.hasYoung, e.blended = before, after, true, true
		p.parNew = slices.Contains(family.ParNew.Young, generation)
		return
	}
	e.Before.Old, e.After.Old, e.hasOld = before, after, true
	if p.parNew && slices.Contains(family.ParNew.Old, generation) {
		p.jvm.Collector = family.ParNew.Name
	} else if g.collector == family.CMS.Name {
		p.jvm.Collector = family.CMS.Name
	}
}

// regionLine reads "18->0(18)" as counts of regions.
func (p *parser) regionLine(e *draft, space, text string) {
	const maxRegions = 1 << 20
	c := cursor{rest: text}
	before := c.integer()
	after, limit := c.need("->").integer(), int64(0)
	if c.take("(") {
		limit = c.integer()
	}
	if c.bad || max(before, after, limit) > maxRegions {
		return
	}
	p.suggest(family.G1.Name)
	p.unified.regions = true
	switch space {
	case "Eden":
		e.Before.Eden = results.Space{UsedBytes: before, CapacityBytes: before}
		e.After.Eden, e.hasYoung = results.Space{UsedBytes: after, CapacityBytes: limit}, true
	case "Survivor":
		e.Before.Survivor = results.Space{UsedBytes: before, CapacityBytes: limit}
		e.After.Survivor = results.Space{UsedBytes: after, CapacityBytes: limit}
	case "Humongous":
		e.Before.HumongousBytes, e.After.HumongousBytes = before, after
		fallthrough
	default:
		e.Before.Old.UsedBytes += before
		e.After.Old.UsedBytes += after
		e.hasOld = true
	}
}

func (p *parser) regionsToBytes(e *draft) {
	region := p.jvm.RegionBytes
	if region == 0 {
		// The header is in another file. Regions are a power of two, and mostly full before a pause.
		count := max(1, e.Before.Eden.UsedBytes+e.Before.Survivor.UsedBytes+e.Before.Old.UsedBytes)
		for region = 1 << 20; region*count < e.Before.UsedBytes && region < maxRegionBytes; region *= 2 {
		}
	}
	for _, u := range []*results.Usage{&e.Before, &e.After} {
		for _, s := range []*results.Space{&u.Eden, &u.Survivor, &u.Old} {
			s.UsedBytes *= region
			s.CapacityBytes *= region
		}
		u.HumongousBytes *= region
	}
}

const maxRegionBytes = 512 << 20

func (p *parser) unifiedConcurrent(head string, id int64, message string) {
	if strings.EqualFold(message, "Concurrent mode failure") {
		p.unified.current(id).Failure = results.ConcurrentModeFailure
	}
	title, ns, ok := cutDuration(message, "ms", time.Millisecond)
	if !ok {
		return
	}
	title = name(title[:cmp.Or(max(0, strings.IndexAny(title, "(0123456789")), len(title))])
	// These span other phases, or are part of one.
	if strings.HasSuffix(title, "Cycle") || p.jvm.Family().Layout == family.Regions && (title == "Concurrent Mark From Roots" || title == "Concurrent Preclean") {
		return
	}
	at, _ := decorators(head)
	p.concurrent(title, at, ns)
	if title == "Concurrent Sweep" && p.jvm.Family().Sweeps {
		p.cycle()
	}
}
