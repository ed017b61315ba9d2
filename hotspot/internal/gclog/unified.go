package gclog

import (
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
	// archive counts the regions, before and after, that are old and listed apart.
	archive [2]int64
	// outer is a pause that has started, and inside which the current one runs.
	outer *draft
}

// current returns the event that a line of GC(id) describes.
func (p *parser) current(id int64) *draft {
	u := &p.unified
	switch {
	case u.active && u.event.id == id:
	case u.outer != nil && u.outer.id == id:
		*u = unifiedState{event: *u.outer, active: true, started: true}
	default:
		if u.outer != nil {
			p.lose()
		}
		var outer *draft
		if u.started {
			outer = new(u.event)
		}
		*u = unifiedState{active: true, outer: outer}
		u.event.id = id
	}
	return &u.event
}

// cutID splits a line at its first "GC(n)".
func cutID(text string) (head string, id int64, rest string, found bool) {
	for from := 0; ; {
		at := strings.Index(text[from:], "GC(")
		if at < 0 {
			return "", 0, "", false
		}
		from += at + len("GC(")
		c := cursor{rest: text[from:]}
		id = c.count()
		if !c.need(")").bad {
			return text[:from-len("GC(")], id, c.rest, true
		}
	}
}

// unifiedEvent reads a line that carries "GC(n) ".
func (p *parser) unifiedEvent(text string) bool {
	head, id, rest, found := cutID(text)
	if !found {
		return false
	}
	p.jvm.Unified = true
	for {
		// Where a line break was lost, the next line follows with its decorators.
		message, nextID, nextRest, more := cutID(rest)
		if !more {
			p.unifiedMessage(head, id, rest)
			return true
		}
		start := strings.IndexByte(message, '[')
		if start < 0 {
			start = len(message)
		}
		p.unifiedMessage(head, id, strings.TrimRight(message[:start], " "))
		head, id, rest = message[start:], nextID, nextRest
	}
}

func (p *parser) unifiedMessage(head string, id int64, indented string) {
	message := strings.TrimLeft(indented, " ")
	old := strings.HasPrefix(message, "O:")
	if len(message) > 3 && message[1] == ':' { // generational ZGC's "Y: ", "y: " and "O: "
		message = strings.TrimLeft(message[3:], " ")
	}
	word, _, _ := strings.Cut(message, " ")
	rest := message[len(word):]
	switch word {
	case "Pause":
		p.unifiedPause(head, id, rest)
	case "Desired", "-", "Age":
		tenuringLine(p.current(id), message)
	case "TLAB":
		if strings.HasPrefix(rest, " totals:") {
			p.tlabLine(rest)
		}
	case "DefNew:", "ParNew:", "PSYoungGen:", "Tenured:", "CMS:", "ParOldGen:", "PSOldGen:":
		p.generationLine(p.current(id), word[:len(word)-1], rest)
	case "Eden", "Survivor", "Old", "Humongous", "Archive":
		if counts, ok := strings.CutPrefix(rest, " regions:"); ok {
			p.regionLine(p.current(id), word, counts)
		}
	case "Metaspace:":
		p.metaspace(rest)
	case "To-space":
		p.current(id).Failure = results.EvacuationFailure
	case "Promotion":
		if rest == " failed" {
			p.current(id).Failure = results.PromotionFailure
		}
	case "Concurrent":
		if strings.EqualFold(rest, " mode failure") {
			p.current(id).Failure = results.ConcurrentModeFailure
		} else if text, ns, ok := cutDuration(message, "ms", time.Millisecond); ok {
			p.concurrentPhase(id, stampOf(head), text, ns)
		}
	case "Garbage", "Major", "Minor":
		if text, ok := strings.CutPrefix(rest, " Collection"); ok {
			p.zgcCycle(head, id, name(word), text)
		}
	case "Young":
		if text, ok := strings.CutPrefix(rest, " Generation "); ok && strings.Contains(text, "->") {
			p.zgcCycle(head, id, "Young", text)
		}
	case "Live:", "Allocated:":
		p.heapRow(word, rest, old)
		p.log.Detailed = true
	case "Soft":
		if c := (cursor{rest: rest}); c.take(" Max Capacity: ") {
			p.jvm.SoftMaxHeapBytes = c.size()
		}
	case "Using": // so many workers
		p.log.Detailed = true
	case "Phase", "Marking", "Summary", "Adjust", "Compaction", "Forward", "Pre", "Merge", "Evacuate", "Post", "Other:",
		"Rescan", "Finalize", "Reference", "Class", "Heap":
		// Deeper levels of logging indent their phases further.
		p.unifiedPhase(id, message, strings.HasPrefix(indented, "    "))
	default:
		c := cursor{rest: message}
		if c.take("User=") {
			user, system := c.duration(time.Second), c.past("Sys=").duration(time.Second)
			if e := p.newest(); !c.bad && e != nil && e.id == id {
				e.setCPU(user, system)
			}
		} else if strings.HasSuffix(rest, "ms") && strings.Contains(rest, "M->") && strings.Contains(rest, "M)") {
			p.unread()
		}
	}
}

func (p *parser) unifiedPhase(id int64, message string, nested bool) {
	title, ns, ok := cutDuration(message, "ms", time.Millisecond)
	references := strings.HasPrefix(title, "Reference Processing")
	if !ok || nested && !references || p.jvm.Family().MovesConcurrently {
		return
	}
	if dumps(title) == "" && !(p.unified.active && p.unified.event.id == id) && p.unified.outer != nil {
		return
	}
	e := p.current(id)
	if nested && len(e.Phases) > 0 { // it is a part of the phase before
		around := &e.Phases[len(e.Phases)-1]
		around.DurationNs -= min(ns, around.DurationNs)
	}
	e.addPhase(name(strings.TrimRight(title, ": ")), ns)
}

// pauseLine is "Young (Normal) (G1 Evacuation Pause) 24M->15M(256M) 3.129ms", in parts.
type pauseLine struct {
	title, groups string
	before, after results.Space
	ns            int64
	// A line that starts a pause has neither sizes nor a length, and is not bad.
	sized, ended, bad bool
}

// titleEnd returns where the words that name a pause or a phase end.
func titleEnd(text string) (end int) {
	for end < len(text) && text[end] != '(' && text[end] != ',' && !isDigit(text[end]) {
		end++
	}
	return end
}

// parsePause reads from the left, so that whatever was run into the end of the line does no harm.
func parsePause(text string) (line pauseLine) {
	end := titleEnd(text)
	line.title, line.groups = strings.TrimSpace(text[:end]), text[end:]
	c := cursor{rest: text[end:]}
	for more := true; more; {
		_, c.rest, more = cutParenthesis(c.rest)
	}
	if c.rest == "" || c.take(", start") {
		return line
	}
	sizes := c
	line.before, line.after = sizes.change()
	if !sizes.bad {
		c, line.sized = sizes, true
	}
	c.take(",")
	line.ns = c.duration(time.Millisecond)
	c.take(" ")
	line.ended = !c.need("ms").bad
	line.bad = !line.ended && (line.sized || strings.Contains(text, "->") || strings.HasSuffix(text, "ms"))
	return line
}

// unifiedPause reads what follows "Pause" on the line that starts a pause or the one that ends it.
func (p *parser) unifiedPause(head string, id int64, text string) {
	line := parsePause(text)
	kind, collector, ok := pauseKind(line.title)
	// ZGC calls the parts of its pauses "Pause" too.
	if line.bad || !ok && line.ended && (line.sized || !p.jvm.Family().MovesConcurrently) {
		p.unread()
		p.unified.started = false
	}
	if !ok || line.bad {
		return
	}
	p.suggest(collector)
	e := p.current(id)
	if !line.ended {
		p.unified.started, p.log.Detailed = true, true
		return
	}
	p.describe(e, kind, line)
	if p.unified.regions {
		p.regionsToBytes(e)
	}
	e.at = stampOf(head).earlier(line.ns)
	outer := p.unified.outer
	e.nested = outer != nil
	if !p.enclose(e) {
		p.emit(e, head)
	}
	p.unified.active, p.unified.started, p.unified.regions = false, false, false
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

// describe fills in a pause from the line that ends it.
func (p *parser) describe(e *draft, kind results.Kind, line pauseLine) {
	e.Kind, e.DurationNs = kind, line.ns
	e.Before.Space, e.After.Space, e.sized = line.before, line.after, line.sized
	if kind == results.Old {
		e.Name = name(line.title)
	}
	for groups := line.groups; ; {
		group, rest, ok := cutParenthesis(groups)
		if !ok {
			break
		}
		groups = rest
		p.describeGroup(e, group)
	}
	switch {
	case line.title == "Initial Mark" && e.Cause != "": // G1's young pause of that name, on JDK 9 and 10
		e.Kind, e.Name = results.Young, "Concurrent Start"
	case line.title == "Degenerated GC":
		e.Failure = results.Degenerated
		e.cancels = !strings.Contains(line.groups, "(Mark)") && !strings.Contains(line.groups, "(Outside")
	case kind == results.Full:
		e.cancels = p.cycle.evacuating
	}
	p.cycle.evacuating = line.title == "Init Update Refs"
	if line.title == "Init Mark" && p.cycle.timed {
		e.Cause, p.cycle.timed = Timer, false
	}
}

// describeGroup reads a group in parentheses after a pause's title.
func (p *parser) describeGroup(e *draft, group string) {
	switch {
	case group == "" || isDigit(group[0]): // JDK 9 gives the times of the start and the end
	case e.Kind == results.Old && p.jvm.Family().MovesConcurrently: // these name work, and no cause
	case group == "Normal":
		p.suggest(family.G1.Name)
	case group == "Mixed":
		e.Kind = results.Mixed
	case group == "Prepare Mixed", strings.HasPrefix(group, "Concurrent ") && e.Cause == "" && e.Kind == results.Young:
		e.Name = name(group)
	case group == "Evacuation Failure: Pinned":
		e.Failure = results.Pinned
	case strings.HasPrefix(group, "Evacuation Failure"):
		e.Failure = results.EvacuationFailure
	case e.Cause == "":
		p.setCause(e, group)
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
	if inner == nil || inner.id <= e.id || inner.DurationNs > e.DurationNs || p.repeats.replaying {
		return false
	}
	switch {
	case e.Kind == results.Young && inner.Kind == results.Full && inner.id == e.id+1:
		if !inner.hasOld {
			inner.Before, inner.After = e.Before, e.After
			inner.hasYoung, inner.hasOld, inner.blended = e.hasYoung, e.hasOld, e.blended
		}
		p.repeats.seen(e.fingerprint())
		e.DurationNs -= inner.DurationNs
		e.After, inner.joined = e.Before, true
		p.addBeforeNewest(e)
		return true
	case e.Name == "Remark" && inner.Kind == results.Young && p.jvm.Family().Sweeps && inner.nested:
		p.repeats.seen(e.fingerprint())
		inner.DurationNs, inner.at, inner.Name = e.DurationNs, e.at, e.Name
		return true
	}
	return false
}

func (p *parser) generationLine(e *draft, generation, text string) {
	c := cursor{rest: text}
	before, after := c.change()
	if c.bad {
		return
	}
	p.setGeneration(e, generation, before, after)
	if c.take(" Eden:") {
		edenBefore, edenAfter := c.change()
		fromBefore, fromAfter := c.need(" From:").change()
		if !c.bad {
			e.Before.Eden, e.After.Eden, e.blended = edenBefore, edenAfter, false
			e.Before.Survivor, e.After.Survivor = fromBefore, fromAfter
		}
	} else if e.blended && c.rest == "" {
		p.jvm.before15 = true
	}
}

func (p *parser) setGeneration(e *draft, generation string, before, after results.Space) {
	g := family.Find(func(c *family.Collector) bool {
		return slices.Contains(c.Young, generation) || slices.Contains(c.Old, generation)
	})
	p.suggest(g.Name)
	if slices.Contains(g.Young, generation) {
		e.Before.Eden, e.After.Eden, e.hasYoung, e.blended = before, after, true, true
		p.parNew = slices.Contains(family.ParNew.Young, generation)
		return
	}
	e.Before.Old, e.After.Old, e.hasOld = before, after, true
	if p.parNew && slices.Contains(family.ParNew.Old, generation) {
		p.jvm.Collector = family.ParNew.Name
	} else if g.Name == family.CMS.Name {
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
	case "Archive":
		p.unified.archive = [2]int64{before, after}
	default:
		e.Before.Old.UsedBytes, e.After.Old.UsedBytes, e.hasOld = before, after, true
	}
}

func (p *parser) regionsToBytes(e *draft) {
	e.Before.Old.UsedBytes += e.Before.HumongousBytes + p.unified.archive[0]
	e.After.Old.UsedBytes += e.After.HumongousBytes + p.unified.archive[1]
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
