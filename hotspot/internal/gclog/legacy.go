package gclog

import (
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/results"
)

// legacyState follows the brackets of a JDK 6 to 8 log. A pause may span many lines, with the
// output of other threads in between, so only the brackets of a pause and of its generations
// outlive the line that opened them.
type legacyState struct {
	event draft
	// frames are the open brackets, outermost first: pauseFrame, a generation's name, or otherFrame.
	frames []string
	// remarking is set from the start of a CMS remark until its closing figures.
	remarking bool
}

const (
	pauseFrame = "GC"
	otherFrame = ""
	maxFrames  = 16
)

func (l *legacyState) open() bool { return len(l.frames) > 0 && l.frames[0] == pauseFrame }

func (l *legacyState) top() string {
	if len(l.frames) == 0 {
		return otherFrame
	}
	return l.frames[len(l.frames)-1]
}

func (p *parser) legacyLine(text string) (known bool) {
	l := &p.legacy
	if at := strings.Index(text, "TLAB totals:"); at >= 0 {
		p.tlabLine(text[at:])
		text, known = text[:at], true
	}
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '[':
			const escape = 0x1b // starts a colour code, whose bracket never closes
			if len(l.frames) < maxFrames && (i == 0 || text[i-1] != escape) {
				known = p.openBracket(text[:i], text[i+1:]) || known
			}
		case ']':
			known = p.closeBracket(text[:i]) || known
		case '-':
			known = l.open() && p.dash(text, i) || known
		case '(':
			known = l.open() && p.remark(text[i:]) || known
		case 'D':
			known = strings.HasPrefix(text[i:], "Desired") && tenuringLine(&l.event, text[i:]) || known
		}
	}
	for len(l.frames) > 0 && l.top() == otherFrame {
		l.frames = l.frames[:len(l.frames)-1]
	}
	return known || !strings.HasSuffix(text, "]") && p.legacyHeader(text)
}

// openBracket reads the text on both sides of a "[".
func (p *parser) openBracket(head, text string) (known bool) {
	l := &p.legacy
	frame, c := otherFrame, cursor{rest: text}
	word := text[:min(len(text), len("PSYoungGen:"))]
	if end := strings.IndexFunc(word, func(r rune) bool { return r|' ' < 'a' || r|' ' > 'z' }); end >= 0 {
		word = word[:end]
	}
	known = true
	switch _, generation := generations[word]; {
	case c.take("GC concurrent-"), c.take("CMS-concurrent-"):
		p.legacyConcurrent(legacyStamp(head), word == "CMS", c.rest)
	case c.take("GC ref-proc"), c.take("GC Worker"), c.take("CMS Perm"):
	case word == "GC" && c.take("GC"), c.take("Full GC"):
		if l.remarking && l.open() && len(l.frames) == 1 && word == "GC" && l.event.Kind == results.Old {
			// CMSScavengeBeforeRemark: one young pause, timed by the remark around it.
			l.event.Kind, frame = results.Young, pauseFrame
			break
		}
		p.beginLegacy(legacyStamp(head), word == "Full", c.rest)
		frame = pauseFrame
	case generation && l.open():
		frame = word
	case c.take("YG occupancy"):
		l.event.Kind, l.event.Name, l.remarking = results.Old, "Remark", true
	case c.take("1 CMS-initial-mark"):
		l.event.Kind, l.event.Name, p.jvm.Collector = results.Old, "Initial Mark", family.CMS.Name
	case c.take("1 CMS-remark"):
		l.remarking, p.jvm.Collector = false, family.CMS.Name
	case c.take("Eden:"):
		p.legacyG1Sizes(c)
	case c.take("Times: user="):
		user := c.duration(time.Second)
		system := c.past("sys=").duration(time.Second)
		// The first such figures after a pause are its own; later ones are of concurrent phases.
		if e := p.newest(); e != nil && !c.bad && p.awaitsTimes && !l.open() {
			e.UserNs, e.SystemNs, p.awaitsTimes = user, system, false
		}
	default:
		known = false
	}
	l.frames = append(l.frames, frame)
	return known
}

// beginLegacy starts a pause from what follows "[GC" or "[Full GC".
func (p *parser) beginLegacy(at stamp, full bool, text string) {
	if p.legacy.open() {
		p.log.Incomplete++
	}
	p.legacy = legacyState{event: draft{id: -1, at: at}, frames: p.legacy.frames[:0]}
	e := &p.legacy.event
	e.Kind = results.Young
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
	if len(l.frames) == 0 {
		return false
	}
	_, ns, timed := cutDuration(head, " secs", time.Second)
	switch top := l.top(); {
	case top == otherFrame:
	case top != pauseFrame && (timed || strings.HasSuffix(head, "K)")):
		known = true
	case top == pauseFrame && timed && len(l.frames) > 1:
		known = true
	case top == pauseFrame && timed && !l.remarking:
		e := &l.event
		if e.Kind == results.Young && !e.Sized && p.jvm.Family().Layout != family.Regions && !e.hasYoung {
			e.Kind = results.Old // without details, JDK 6 and 7 give a CMS pause no name and one size
			p.suggest(family.CMS.Name)
		}
		e.DurationNs, p.awaitsTimes = ns, true
		p.emit(*e)
		l.event, known = draft{}, true
	default:
		return false // someone else's bracket
	}
	l.frames = l.frames[:len(l.frames)-1]
	return known
}

// dash reads what a "-" at text[i] is part of: a change of size, an age row, or a failure.
func (p *parser) dash(text string, i int) bool {
	l := &p.legacy
	e := &l.event
	switch rest := text[i:]; {
	case strings.HasPrefix(rest, "->") && i > 0 && l.top() != otherFrame:
		c := cursor{rest: text[numberStart(text[:i-1]):]}
		before, after := c.change()
		if c.bad || after.CapacityBytes == 0 {
			return false
		}
		if l.top() == pauseFrame {
			e.Before.Space, e.After.Space, e.Sized = before, after, true
			return true
		}
		p.setGeneration(e, l.top(), before, after)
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
	e.Before, e.After, e.Sized, e.hasYoung, e.hasOld = before, after, true, true, true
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
	p.concurrent(name("Concurrent "+strings.ReplaceAll(title, "-", " ")), at, ns)
	if title == "sweep" {
		p.cycle()
	}
}
