package gclog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
)

var headerMarks = []string{"Using ", "Version: ", "Heap Region Size: ", "Heap region size: ", "Heap Max Capacity: ", "CPUs: ", "Allocation Stall ("}

// unifiedHeader reads the lines of a unified log that belong to no collection.
func (p *parser) unifiedHeader(text string) bool {
	decorated := false
	for from := 0; !decorated; {
		end := strings.Index(text[from:], "] ")
		if end < 0 || from > maxPrefixBytes {
			break
		}
		from += end + len("] ")
		if _, decorated = decorators(text[:from]); decorated {
			text = text[from:]
		}
	}
	// Where a wrapper's own prefix looks like a decorator, the rest may still be in the older format.
	if decorated && !p.jvm.Unified && p.legacyLine(text) {
		return true
	}
	mark := slices.IndexFunc(headerMarks, func(mark string) bool { return strings.Contains(text, mark) })
	if mark < 0 {
		return decorated
	}
	c := cursor{rest: text}
	c.past(headerMarks[mark])
	switch headerMarks[mark] {
	case "Using ":
		collector := family.Find(func(f family.Collector) bool { return f.Announcement == c.rest })
		if !collector.Known() {
			return decorated
		}
		p.restart()
		p.jvm.Collector, p.jvm.Unified, p.announced = collector.Name, true, true
	case "Version: ":
		version, build, _ := strings.Cut(c.rest, " ")
		if !strings.HasSuffix(build, "release)") && !strings.HasSuffix(build, "debug)") {
			return decorated
		}
		p.header().Version = name(version[:cmp.Or(max(0, strings.IndexAny(version, "+-")), len(version))])
	case "Heap Max Capacity: ":
		p.header().MaxHeapBytes = c.size()
	case "CPUs: ":
		if cores := c.past("total,").count(); !c.bad {
			p.header().Cores = int(cores)
		}
	case "Allocation Stall (":
		if _, ns, ok := cutDuration(text, "ms", time.Millisecond); ok {
			p.stall(ns)
		}
	default:
		p.header().RegionBytes = min(c.size(), maxRegionBytes)
	}
	return decorated || !c.bad
}

const maxPrefixBytes = 512

// header returns the JVM that a line of start-up information describes, which is a new one if
// the last has already collected.
func (p *parser) header() *JVM {
	if p.newest() != nil || p.hasPrevious {
		p.restart()
	}
	return p.jvm
}

// legacyHeader reads the lines that JDK 7 and 8 put at the top of every file, rotated ones too.
func (p *parser) legacyHeader(text string) bool {
	switch {
	case strings.Contains(text, "GC log file created"):
		p.rotated = true
	case strings.Contains(text, " VM (") && strings.Contains(text, " JRE ("):
		if !p.rotated {
			p.restart()
			p.announced = true
		}
		p.rotated = false
		if _, version, found := strings.Cut(text[strings.Index(text, " JRE ("):], "(1."); found {
			p.jvm.Version = name("1." + version[:max(0, strings.IndexAny(version, "-)"))])
		}
	case strings.Contains(text, "CommandLine flags: "):
		c := cursor{rest: text}
		p.jvm.Flags = strings.Clone(c.past("CommandLine flags: ").rest)
		selects := func(flag string) bool { return strings.Contains(text, "-XX:+"+flag) }
		p.suggest(family.Find(func(f family.Collector) bool {
			return selects(f.Flag) || slices.ContainsFunc(f.Aliases, selects)
		}).Name)
		p.jvm.MaxHeapBytes = c.past("-XX:MaxHeapSize=").count()
	case text == "Heap" || strings.HasSuffix(text, " Heap"):
		// The summary printed at exit. Nothing in it is needed.
		return text == "Heap" || p.hasPrevious
	default:
		return false
	}
	return true
}
