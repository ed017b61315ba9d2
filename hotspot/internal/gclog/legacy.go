package gclog

import (
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/results"
)

// legacyState follows the brackets of a JDK 6 to 8 log. A pause may span many lines, with the
// output of other threads in between, so only brackets of known kinds outlive the line that
// opened them.
type legacyState struct {
	event draft
	// head is the start of the line on which the pause opened.
	head string
	// frames are the open brackets, outermost first.
	frames []frame
	// remarking is set from the start of a CMS remark until its closing figures.
	remarking bool
	// awaitsTimes is set from the end of a pause until its processor times.
	awaitsTimes bool
	// permanentFull is set when the pause found the permanent generation full.
	permanentFull bool
	// announced is set when Shenandoah logged the start of a phase, and so stamps its end.
	announced bool
	// unopenedLine is the last line that closed a pause which had not opened.
	unopenedLine int64
	// rotated is set when the file says that it continues another.
	rotated bool
}

type frame struct {
	kind frameKind
	name string
	at   stamp
}

type frameKind int

const (
	otherFrame frameKind = iota
	pauseFrame
	generationFrame
	phaseFrame
)

func (l *legacyState) open() bool { return len(l.frames) > 0 && l.frames[0].kind == pauseFrame }

func (l *legacyState) top() frame {
	if len(l.frames) == 0 {
		return frame{}
	}
	return l.frames[len(l.frames)-1]
}

func (l *legacyState) drop(kind frameKind) {
	for len(l.frames) > 0 && l.top().kind == kind {
		l.frames = l.frames[:len(l.frames)-1]
	}
}

func (p *parser) legacyLine(text string) (known bool) {
	const maxFrames = 16
	l := &p.legacy
	if l.top().name == ClassHistogram && !strings.Contains(text, "secs]") && !strings.Contains(text, "GC") {
		return true // the names of array classes open brackets
	}
	if at := strings.Index(text, "TLAB totals:"); at >= 0 {
		p.tlabLine(text[at:])
		text, known = text[:at], true
	}
	// Nothing that a mark opens is long, and a line of many marks must not be searched once for each.
	from := func(i int) string { return text[i:min(len(text), i+maxPrefixBytes)] }
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '[':
			if len(l.frames) < maxFrames {
				known = p.openBracket(text[:i], from(i+1)) || known
			}
		case ']':
			known = p.closeBracket(text[:i]) || known
		case '-':
			known = l.open() && p.dash(text, i) || known
		case '(':
			known = l.open() && p.remark(text[i:]) || known
		case 'D':
			known = strings.HasPrefix(text[i:], "Desired") && tenuringLine(&l.event, from(i)) || known
		}
	}
	l.drop(otherFrame)
	return known || !strings.HasSuffix(text, "]") && p.legacyHeader(text)
}

// legacyPhases are the parts of a pause that have brackets of their own.
var legacyPhases = []string{
	HeapDump, ClassHistogram, "weak refs processing", "GC ref-proc", "Rescan", "class unloading", "Unloading,",
	"scrub symbol", "scrub string", "Finalize Marking",
}

// referenceKinds are timed one by one under PrintReferenceGC.
var referenceKinds = []string{"SoftReference", "WeakReference", "FinalReference", "PhantomReference", "JNI Weak"}

// gluedMarks start the diagnostic output that the JVM prints straight after "[GC".
var gluedMarks = []string{"Adaptive", "PSAdaptive", "Before GC", "TLAB", "CMS: ", "Desired", "Statistics", "Heap"}

// leading returns the first of some names that text starts with, or "".
func leading(text string, names []string) string {
	for _, name := range names {
		if text != "" && text[0] == name[0] && strings.HasPrefix(text, name) {
			return name
		}
	}
	return ""
}

var generationNames = slices.Concat(family.Serial.Young, family.Serial.Old, family.Parallel.Young, family.Parallel.Old,
	family.CMS.Young, family.CMS.Old)

// startsPause reports whether a "[GC" is a pause, and not the application's "[GCP]".
func startsPause(head, rest string) bool {
	return rest == "" || !isLetter(rest[0]) || leading(rest, gluedMarks) != "" || legacyStamp(head).known()
}

// openBracket reads the text on both sides of a "[".
func (p *parser) openBracket(head, text string) (known bool) {
	l := &p.legacy
	opened, c := frame{}, cursor{rest: text}
	phase := leading(text, legacyPhases)
	known = true
	switch {
	case c.take("GC concurrent-"), c.take("CMS-concurrent-"):
		p.legacyConcurrent(legacyStamp(head), text[0] == 'C', c.rest)
	case phase != "" && (l.open() || dumps(phase) != ""):
		opened = frame{phaseFrame, strings.TrimSuffix(phase, ","), legacyStamp(head)}
	case c.take("GC Worker"), c.take("GC ref-proc"):
	case c.take("CMS Perm"), c.take("PSPermGen"), c.take("Perm"):
		before, _ := c.past(":").change()
		l.permanentFull = !c.bad && before.UsedBytes >= before.CapacityBytes/100*99
	case c.take("Metaspace:"):
		p.metaspace(c.rest)
	case strings.HasPrefix(text, "GC") && !startsPause(head, text[len("GC"):]):
		known = false
	case c.take("GC"), c.take("Full GC"):
		opened.kind = pauseFrame
		if l.remarking && len(l.frames) == 1 && text[0] == 'G' && l.event.Kind == results.Old {
			l.event.Kind = results.Young // CMSScavengeBeforeRemark: one young pause, timed by the remark around it
		} else {
			p.beginLegacy(head, text[0] == 'F', c.rest)
		}
	case l.open() && leading(text, generationNames) != "":
		// Diagnostic output may follow the name without a space.
		opened = frame{kind: generationFrame, name: leading(text, generationNames)}
	case l.open() && leading(text, referenceKinds) != "":
		if l.top().kind != phaseFrame {
			opened = frame{kind: phaseFrame, name: leading(text, referenceKinds)}
		}
	case c.take("YG occupancy"):
		if l.open() && len(l.frames) == 1 && l.event.Kind != results.Full { // else a full collection does the remark
			l.event.Kind, l.event.Name, l.remarking = results.Old, "Remark", true
		}
	case c.take("1 CMS-initial-mark"):
		l.event.Kind, l.event.Name, p.jvm.Collector = results.Old, "Initial Mark", family.CMS.Name
	case c.take("1 CMS-remark"):
		l.drop(phaseFrame)
		l.remarking, p.jvm.Collector = false, family.CMS.Name
	case c.take("Eden:"):
		p.legacyG1Sizes(c)
	case c.take("Times: user="):
		user, system := c.duration(time.Second), c.past("sys=").duration(time.Second)
		// The first such figures after a pause are its own; later ones are of concurrent phases.
		if e := p.newest(); e != nil && !c.bad && l.awaitsTimes && !l.open() {
			e.setCPU(user, system)
			l.awaitsTimes = false
		}
	case strings.HasPrefix(text, "Pause "), strings.HasPrefix(text, "Concurrent "):
		known = p.legacyShenandoah(head, text)
	default:
		known = l.awaitsTimes && p.legacyG1Phase(text)
	}
	l.frames = append(l.frames, opened)
	return known
}

// legacyShenandoah reads "Pause Full 250M->200M(256M), 4000.000 ms]" and "Concurrent marking, 1.5 ms]".
func (p *parser) legacyShenandoah(head, text string) bool {
	text, _, _ = strings.Cut(text, "]")
	if strings.HasSuffix(text, ", start") {
		p.legacy.announced = true
		return true
	}
	title, ns, timed := cutDuration(text, " ms", time.Millisecond)
	if !timed {
		return false
	}
	end := legacyStamp(head)
	if !p.legacy.announced {
		end = end.earlier(-ns)
	}
	p.legacy.announced = false
	p.suggest(family.Shenandoah.Name)
	if !strings.HasPrefix(text, "Pause ") {
		p.concurrentPhase(-1, end, title, ns)
		return true
	}
	line := parsePause(text[len("Pause "):])
	kind, _, ok := pauseKind(line.title)
	if !ok || !line.ended {
		p.unread()
		return true
	}
	e := draft{id: -1, at: end.earlier(ns)}
	p.describe(&e, kind, line)
	p.emit(&e, head)
	return true
}

// beginLegacy starts a pause from what follows "[GC" or "[Full GC".
func (p *parser) beginLegacy(head string, full bool, text string) {
	if p.legacy.open() {
		p.lose()
	}
	p.legacy = legacyState{head: head, frames: p.legacy.frames[:0]}
	e := &p.legacy.event
	e.Kind, e.id, e.at = results.Young, -1, legacyStamp(head)
	c := cursor{rest: strings.TrimPrefix(text, " ")}
	switch {
	case full:
		e.Kind = results.Full
	case c.take("pause "):
		p.suggest(family.G1.Name)
	case c.take("remark"):
		e.Kind, e.Name = results.Old, "Remark"
	case c.take("cleanup"):
		e.Kind, e.Name = results.Old, "Cleanup"
	}
	switch cause, _, _ := cutParenthesis(c.rest); cause {
	case "", "young", "mixed", "partial":
	case "CMS Initial Mark":
		e.Kind, e.Name = results.Old, "Initial Mark"
		p.suggest(family.CMS.Name)
	case "CMS Final Remark":
		e.Kind, e.Name = results.Old, "Remark"
	default:
		p.setCause(e, cause)
	}
}

func (p *parser) closeBracket(head string) (known bool) {
	l := &p.legacy
	_, ns, timed := cutDuration(head, " secs", time.Second)
	switch top := l.top(); {
	case len(l.frames) == 0:
		if timed && strings.Contains(head[max(0, len(head)-maxPrefixBytes):], "->") {
			p.unopened()
			return true
		}
		return false
	case top.kind == otherFrame:
	case top.kind == generationFrame && (timed || strings.HasSuffix(head, "K)")):
		known = true
	case !timed, top.kind == pauseFrame && len(l.frames) == 1 && l.remarking:
		return false // someone else's bracket
	case top.kind == phaseFrame && l.open():
		l.event.addPhase(top.name, ns)
		known = true
	case top.kind == phaseFrame:
		p.operation(top.name, top.at.earlier(-ns), ns)
		known = true
	case len(l.frames) == 1:
		p.endLegacy(ns)
		fallthrough
	default:
		known = true
	}
	l.frames = l.frames[:len(l.frames)-1]
	return known
}

// unopened notes the end of a pause whose start was not seen.
func (p *parser) unopened() {
	switch {
	case p.legacy.unopenedLine == p.now.Number:
	case p.newFile:
		p.log.IncompleteEvents++
	default:
		p.unread()
	}
	p.legacy.unopenedLine = p.now.Number
}

func (p *parser) endLegacy(ns int64) {
	l := &p.legacy
	e := &l.event
	if e.Kind == results.Young && !e.sized && p.jvm.Family().Layout != family.Regions && !e.hasYoung {
		e.Kind = results.Old // without details, JDK 6 and 7 give a CMS pause no name and one size
		p.suggest(family.CMS.Name)
	}
	// JDK 6 and 7 log no cause, but a full permanent generation beside a roomy old one shows it.
	if e.Cause == "" && l.permanentFull && e.hasOld && e.Before.Old.UsedBytes < e.Before.Old.CapacityBytes/2 {
		e.Cause = "Permanent Generation Full"
	}
	e.DurationNs = ns
	l.awaitsTimes = p.emit(e, l.head)
	l.event, l.head = draft{}, ""
}

// dash reads what a "-" at text[i] is part of: a change of size, an age row, or a failure.
func (p *parser) dash(text string, i int) bool {
	l := &p.legacy
	e := &l.event
	switch rest := text[i:]; {
	case strings.HasPrefix(rest, "->") && i > 0 && l.top().kind != otherFrame:
		c := cursor{rest: text[numberStart(text[:i-1]):]}
		before, after := c.change()
		if c.bad || after.CapacityBytes == 0 {
			return false
		}
		l.drop(phaseFrame) // whose end was lost, since no phase has sizes
		if l.top().kind == pauseFrame {
			e.Before.Space, e.After.Space, e.sized = before, after, true
			return true
		}
		p.setGeneration(e, l.top().name, before, after)
		if e.hasOld {
			e.Kind = results.Full
		}
		return true
	case strings.HasPrefix(rest, "--"):
		// It marks a failure only right before the sizes.
		c := cursor{rest: strings.TrimPrefix(rest[2:], " ")}
		if !c.take("[PSYoungGen") {
			c.change()
		}
		if !c.bad && p.jvm.Family().Layout == family.Regions {
			e.Failure = results.EvacuationFailure
		} else if !c.bad {
			e.Failure = results.PromotionFailure
		}
		return !c.bad
	default:
		return tenuringLine(e, rest)
	}
}

// remark reads a note in parentheses inside a pause.
func (p *parser) remark(text string) bool {
	e := &p.legacy.event
	switch note, _, _ := cutParenthesis(text); note {
	case "mixed", "partial":
		e.Kind = results.Mixed
	case "initial-mark":
		e.Name = "Concurrent Start"
	case "to-space exhausted", "to-space overflow":
		e.Failure = results.EvacuationFailure
	case "promotion failed":
		e.Failure = results.PromotionFailure
	case "concurrent mode failure":
		// After a failed promotion this is only the consequence.
		if e.Failure == "" {
			e.Failure = results.ConcurrentModeFailure
		}
	default:
		return false
	}
	return true
}

// legacyG1Sizes reads the line of sizes that G1 prints after a pause has closed.
func (p *parser) legacyG1Sizes(c cursor) {
	var before, after results.Usage
	before.Eden, after.Eden = c.change()
	before.Survivor, after.Survivor = c.past("Survivors:").change()
	before.Space, after.Space = c.past("Heap:").change()
	e := p.newest()
	if c.bad || e == nil || e.hasYoung || e.Kind == results.Old {
		return
	}
	for _, u := range []*results.Usage{&before, &after} {
		u.Old.UsedBytes = max(0, u.UsedBytes-u.Eden.UsedBytes-u.Survivor.UsedBytes)
	}
	e.Before, e.After, e.sized, e.hasYoung, e.hasOld = before, after, true, true, true
}

// g1Phases are the parts of a pause that G1 lists after it has closed.
var g1Phases = []string{
	"Ext Root Scanning", "Update RS", "Scan RS", "Code Root Scanning", "Object Copy", "Termination", "Ref Proc",
	"Evacuation Failure", "Free CSet",
}

// legacyG1Phase reads "Ref Proc: 1.5 ms]", or "Object Copy (ms): Min: 1.0, Avg: 1.5, …" over the workers.
func (p *parser) legacyG1Phase(text string) bool {
	e := p.newest()
	if e == nil || e.DurationNs < longPause {
		return false
	}
	phase := leading(text, g1Phases)
	c := cursor{rest: text[len(phase):]}
	if phase == "" {
		return false
	}
	if !c.take(":") {
		c.past("Avg:")
	}
	ns := c.duration(time.Millisecond)
	if !c.bad {
		e.addPhase(phase, ns)
	}
	return !c.bad
}

// legacyConcurrent reads "mark: 0.1/0.2 secs]" of CMS, or "mark-end, 0.2 secs]" of G1.
func (p *parser) legacyConcurrent(at stamp, cms bool, text string) {
	text, _, _ = strings.Cut(text[:min(len(text), maxNameBytes)], "]")
	title, ns, ok := cutDuration(text, " secs", time.Second)
	if cms {
		p.jvm.Collector = family.CMS.Name
	}
	if !ok {
		return
	}
	title = strings.TrimSuffix(title[:max(0, strings.IndexAny(title, ":,"))], "-end")
	if p.concurrent(name("Concurrent "+strings.ReplaceAll(title, "-", " ")), at, ns) && title == "sweep" {
		p.Cycles++
	}
}
