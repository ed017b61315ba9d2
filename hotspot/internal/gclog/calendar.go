package gclog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// calendar turns the log's clock into dates. It has an entry wherever the two part company: at a
// restart, a step of the wall clock or a change of zone.
type calendar []anchor

type anchor struct {
	fromNs, offsetNs int64
	zoneSeconds      int32
}

func (c *calendar) note(ns int64, at stamp) {
	const drift, maxAnchors = int64(5 * time.Millisecond), 100_000
	next := anchor{ns, at.wall - ns, at.zoneSeconds}
	if len(*c) == 0 {
		*c = append(*c, next)
		return
	}
	last := (*c)[len(*c)-1]
	moved := max(next.offsetNs-last.offsetNs, last.offsetNs-next.offsetNs) > drift
	if ns >= last.fromNs && len(*c) < maxAnchors && (moved || next.zoneSeconds != last.zoneSeconds) {
		*c = append(*c, next)
	}
}

// date is zero if the log has no dates.
func (c calendar) date(ns int64) time.Time {
	if len(c) == 0 {
		return time.Time{}
	}
	after, _ := slices.BinarySearchFunc(c, ns+1, func(a anchor, ns int64) int { return cmp.Compare(a.fromNs, ns) })
	a := c[max(0, after-1)]
	return time.Unix(0, ns+a.offsetNs).Round(time.Millisecond).In(time.FixedZone("", int(a.zoneSeconds)))
}

// When names a collection by its stamp, so that it can be found in the log.
func (l *Log) When(c *results.Collection) jvmlog.Moment {
	return l.moment(l.StartNs + l.JVM.loggedAt(c.StartNs, c.DurationNs))
}

// moment takes a time on the log's own clock.
func (l *Log) moment(ns int64) jvmlog.Moment {
	if !l.Source.Timed {
		return jvmlog.Moment{}
	}
	return jvmlog.Moment{UptimeNs: &ns, Date: l.calendar.date(ns)}
}

// bound is one end of a time window. The zero bound is open.
type bound struct {
	uptime time.Duration
	date   time.Time
	// local is set when the date names no zone, and so is in the log's.
	local bool
}

func (b bound) open() bool { return b.uptime == 0 && b.date.IsZero() }

// compare orders a moment of the log against a date.
func (b bound) compare(date time.Time) int {
	if b.local {
		_, offset := date.Zone()
		date = date.Add(time.Duration(offset) * time.Second)
	}
	return date.Compare(b.date)
}

// parseBound gives the end of a day or a second if it closes the window, and otherwise the start.
func parseBound(text string, closes bool) (bound, error) {
	text = strings.TrimSpace(text)
	if uptime, err := time.ParseDuration(cmp.Or(text, "0")); err == nil {
		return bound{uptime: uptime}, nil
	}
	const day = len(time.DateOnly)
	compact := text[:min(day, len(text))] + strings.ReplaceAll(strings.ToUpper(text[min(day, len(text)):]), " ", "")
	compact = strings.Replace(compact, "T", "", 1)
	for _, clock := range []string{"", "15:04", "15:04:05"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			date, err := time.Parse(time.DateOnly+clock+zone, compact)
			if err != nil {
				continue
			}
			if closes && clock == "" {
				date = date.Add(24*time.Hour - 1)
			} else if closes && date.Nanosecond() == 0 {
				date = date.Add(time.Second - 1)
			}
			return bound{date: date, local: zone == ""}, nil
		}
	}
	return bound{}, fmt.Errorf(`%q is neither an uptime such as 90s nor a date such as "2025-03-04 13:15"`, text)
}

// window is the part of a log that is kept.
type window struct{ from, to bound }

func windowOf(opts Options) (w window, err error) {
	w.from, err = parseBound(opts.From, false)
	if err != nil {
		return w, fmt.Errorf("--from: %w", err)
	}
	w.to, err = parseBound(opts.To, true)
	if err != nil {
		return w, fmt.Errorf("--to: %w", err)
	}
	uptimesCross := w.to.uptime != 0 && w.to.uptime <= w.from.uptime
	datesCross := !w.to.date.IsZero() && w.to.local == w.from.local && w.to.date.Before(w.from.date)
	if w.from.uptime < 0 || w.to.uptime < 0 || uptimesCross || datesCross {
		return w, errors.New("--from and --to make no window: give uptimes or dates, with --from before --to")
	}
	return w, nil
}

func (w window) open() bool { return w.from.open() && w.to.open() }

func (w window) dated() bool { return !w.from.date.IsZero() || !w.to.date.IsZero() }

// holds reports whether an event starts between the uptimes, and reaches in between the dates.
func (w window) holds(startNs, endNs int64, dates calendar) bool {
	switch {
	case startNs < int64(w.from.uptime), w.to.uptime > 0 && startNs > int64(w.to.uptime):
		return false
	case !w.from.date.IsZero() && w.from.compare(dates.date(endNs)) < 0:
		return false
	}
	return w.to.date.IsZero() || w.to.compare(dates.date(startNs)) <= 0
}
