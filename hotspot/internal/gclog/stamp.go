package gclog

import (
	"strings"
	"time"
)

// stamp is a moment on whichever clocks a log prints, in nanoseconds.
type stamp struct {
	uptime, wall       int64
	hasUptime, hasWall bool
}

func (s stamp) known() bool { return s.hasUptime || s.hasWall }

func (s stamp) earlier(ns int64) stamp {
	s.uptime -= ns
	s.wall -= ns
	return s
}

const dateLayout = "2006-01-02T15:04:05.000-0700"

func (s *stamp) readDate(text string) bool {
	if len(text) != len(dateLayout) || text[10] != 'T' {
		return false
	}
	t, err := time.Parse(dateLayout, text)
	if err != nil || t.Year() < 1970 || t.Year() > 2200 {
		return false
	}
	s.wall, s.hasWall = t.UnixNano(), true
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
		found = s.readDecorator(strings.TrimSpace(head[open+1:len(head)-1])) || found
		head = head[:open]
	}
	return s, found
}

func (s *stamp) readDecorator(group string) bool {
	if group == "gc" || strings.HasPrefix(group, "gc,") || strings.HasPrefix(group, "safepoint") || s.readDate(group) {
		return true
	}
	c := cursor{rest: group}
	x := c.decimal()
	const millisOf2001 = 1e12
	switch {
	case c.bad:
		return false
	case c.rest == "s":
		x *= 1e9
	case c.rest == "ms" && x < millisOf2001:
		x *= 1e6
	case c.rest == "ms" && x < 7*millisOf2001:
		s.wall, s.hasWall = int64(x)*1e6, true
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
	if ns := c.bounded(x, maxClockNs); !c.bad && !s.hasUptime {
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
		// Two threads that print at once run their stamps together.
		garbled := start > 0 && (isPoint(text[start-1]) || text[start-1] == '+' || text[start-1] == ':')
		if s.hasUptime || garbled || len(text)-start < len("0.000") || !isPoint(text[len(text)-4]) {
			break
		}
		c := cursor{rest: text[start:]}
		s.uptime = c.bounded(c.decimal()*1e9, maxClockNs)
		s.hasUptime, head = !c.bad, text[:start]
	}
	return s
}
