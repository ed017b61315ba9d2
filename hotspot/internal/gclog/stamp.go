package gclog

import (
	"strings"
	"time"
)

// stamp is a moment on whichever clocks a log prints, in nanoseconds.
type stamp struct {
	uptime, wall int64
	// zoneSeconds is how far the wall clock is east of UTC.
	zoneSeconds        int32
	hasUptime, hasWall bool
	// dated is set when the wall clock counts from 1970.
	dated bool
}

func (s stamp) known() bool { return s.hasUptime || s.hasWall }

func (s stamp) earlier(ns int64) stamp {
	s.uptime -= ns
	s.wall -= ns
	return s
}

// since returns the time from another stamp, or 0 if they share no clock.
func (s stamp) since(other stamp) int64 {
	switch {
	case s.hasUptime && other.hasUptime:
		return s.uptime - other.uptime
	case s.hasWall && other.hasWall:
		return s.wall - other.wall
	}
	return 0
}

const dateLayout = "2006-01-02T15:04:05.000-0700"

func (s *stamp) readDate(text string) bool {
	if len(text) != len(dateLayout) || text[10] != 'T' {
		return false
	}
	// With a colon in its zone the date is RFC 3339's, which is read several times faster.
	t, err := time.Parse(time.RFC3339, text[:26]+":"+text[26:])
	if err != nil || t.Year() < 1970 || t.Year() > 2200 {
		return false
	}
	_, zone := t.Zone()
	s.wall, s.zoneSeconds, s.hasWall, s.dated = t.UnixNano(), int32(zone), true, true
	return true
}

// decorators reads the bracketed groups that end head, from right to left, which is how a
// wrapper's prefix is left alone. It reports whether any group is one that only HotSpot writes.
func decorators(head string) (s stamp, found bool) {
	head = strings.TrimRight(head, " ")
	for strings.HasSuffix(head, "]") {
		open := strings.LastIndexByte(head, '[')
		if open < 0 {
			break
		}
		found = s.readDecorator(head[open+1:len(head)-1]) || found
		head = head[:open]
	}
	return s, found
}

func (s *stamp) readDecorator(group string) bool {
	group = strings.TrimSpace(group)
	if group == "" || !isDigit(group[0]) {
		return group == "gc" || strings.HasPrefix(group, "gc,") || strings.HasPrefix(group, "safepoint")
	}
	if s.readDate(group) {
		return true
	}
	c := cursor{rest: group}
	x := c.decimal()
	const millisOf2001 = 1e12
	switch {
	case c.rest == "s":
		x *= 1e9
	case c.rest == "ms" && x < millisOf2001:
		x *= 1e6
	case c.rest == "ms" && x < 7*millisOf2001:
		s.wall, s.hasWall, s.dated = int64(x)*1e6, true, true
		return true
	case c.rest != "ns":
		return false
	case x < 4e18 && !s.hasWall:
		// timenanos and uptimenanos look alike, so only the differences between them can be trusted.
		s.wall, s.hasWall = int64(x), true
		return true
	default:
		return true
	}
	ns := c.bounded(x, maxClockNs)
	if !c.bad && !s.hasUptime {
		s.uptime, s.hasUptime = ns, true
	}
	return true
}

// legacyStamp reads the "date: uptime: " that ends head. Either part may be absent.
func legacyStamp(head string) (s stamp) {
	// PrintGCID puts "#12: " last.
	if text, ok := strings.CutSuffix(head, ": "); ok {
		if start := numberStart(text); start > 0 && text[start-1] == '#' {
			head = text[:start-1]
		}
	}
	for range 2 {
		text, ok := strings.CutSuffix(head, ": ")
		if !ok || s.readDate(text[max(0, len(text)-len(dateLayout)):]) {
			break
		}
		start := numberStart(text)
		if s.hasUptime || runTogether(text[:start]) || len(text)-start < len("0.000") || !isPoint(text[len(text)-4]) {
			break
		}
		c := cursor{rest: text[start:]}
		s.uptime = c.bounded(c.decimal()*1e9, maxClockNs)
		s.hasUptime, head = !c.bad, text[:start]
	}
	return s
}

// runTogether reports whether a number that follows head is the rest of another stamp, as happens
// when two threads print at once. The "file:7:" that grep puts first is no such thing.
func runTogether(head string) bool {
	n := len(head)
	if n < 2 || !isDigit(head[n-2]) {
		return false
	}
	const clock = len("T15:04:")
	return head[n-1] == '.' || head[n-1] == '+' || head[n-1] == ':' && n >= clock && head[n-clock] == 'T' ||
		head[n-1] == ',' && strings.Contains(head, ": ")
}

// stampOf reads the stamp that ends head, in either format.
func stampOf(head string) stamp {
	if strings.HasSuffix(head, ": ") {
		return legacyStamp(head)
	}
	at, _ := decorators(head)
	return at
}
