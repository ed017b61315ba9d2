package gclog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
)

const maxPrefixBytes = 512

// cutDecorators splits a line of a unified log after its decorators.
func cutDecorators(text string) (head, message string, found bool) {
	for from := 0; from <= maxPrefixBytes; {
		end := strings.Index(text[from:], "] ")
		if end < 0 {
			break
		}
		from += end + len("] ")
		if endsWithTags(text[:from]) {
			return text[:from], text[from:], true
		}
		if _, found := decorators(text[:from]); found {
			return text[:from], text[from:], true
		}
	}
	if strings.HasSuffix(text, "]") && len(text) <= maxPrefixBytes && !strings.Contains(text, ": [") {
		_, found = decorators(text) // and no message
	}
	if found {
		return text, "", true
	}
	return "", text, false
}

// endsWithTags spares most lines the reading of their date.
func endsWithTags(head string) bool {
	return strings.HasPrefix(head[strings.LastIndexByte(head, '[')+1:], "gc,")
}

// otherLine reads a line that has no GC number and is no safepoint's.
func (p *parser) otherLine(text string) bool {
	if strings.HasPrefix(text, "   ") && p.legacy.awaitsTimes { // most lines of an older G1's log, and never a header
		return p.legacyLine(text) || isDetail(text)
	}
	head, message, decorated := cutDecorators(text)
	switch {
	case !decorated:
		return p.legacyLine(text) || p.anyNotice(text) || isDetail(text)
	case p.notice(head, strings.TrimLeft(message, " ")):
	case strings.HasPrefix(head[strings.LastIndexByte(head, '[')+1:], "gc,stats"): // these repeat the names of pauses
	case !p.jvm.Unified && p.legacyLine(message):
		// A wrapper's own prefix looked like a decorator.
	case looksLikeEvent(message):
		p.unread()
	case p.outOfMemory(message):
	default:
		p.warning(message)
	}
	return true
}

// noticeMarks start the notices that are looked for in a line whose message has no clear start.
var noticeMarks = []string{
	"Using ", "Version: ", "Heap ", "Max Capacity: ", "Initial Capacity: ", "CPUs: ", "Memory: ", "Parallel Workers: ",
	"Allocation Stall (", "Entering safepoint region: ",
}

func (p *parser) anyNotice(text string) bool {
	for _, mark := range noticeMarks {
		if at := strings.Index(text, mark); at >= 0 && p.notice(text[:at], text[at:]) {
			return true
		}
	}
	return p.warning(text)
}

// notice reads a message of a unified log that belongs to no collection.
func (p *parser) notice(head, message string) bool {
	c := cursor{rest: message}
	// A size is read before the header is asked for, since that may start another JVM.
	set := func(field func(*JVM) *int64, bytes int64) {
		if !c.bad && bytes > 0 {
			*field(p.header()) = bytes
		}
	}
	switch {
	case c.take("Using "):
		collector := family.Find(func(f *family.Collector) bool { return f.Announcement == c.rest })
		if !collector.Known() {
			return false
		}
		p.restart()
		p.jvm.Collector, p.jvm.Unified = collector.Name, true
	case c.take("Version: "):
		version, build, _ := strings.Cut(c.rest, " ")
		if !strings.HasSuffix(build, "release)") && !strings.HasSuffix(build, "debug)") {
			return false
		}
		p.header().Version = release(version)
	case c.take("Heap Max Capacity: "), c.take("Max Capacity: "):
		set(func(j *JVM) *int64 { return &j.MaxHeapBytes }, c.lastSize())
	case c.take("Heap Initial Capacity: "), c.take("Initial Capacity: "):
		set(func(j *JVM) *int64 { return &j.InitialHeapBytes }, c.lastSize())
	case c.take("Heap Min Capacity: "), c.take("Min Capacity: "):
		set(func(j *JVM) *int64 { return &j.MinHeapBytes }, c.lastSize())
	case c.take("Soft Max Capacity: "):
		set(func(j *JVM) *int64 { return &j.SoftMaxHeapBytes }, c.lastSize())
	case c.take("Soft Max Heap Size: "): // Shenandoah's, whenever it changes
		p.jvm.SoftMaxHeapBytes = c.past("-> ").lastSize()
	case c.take("Mode: Generational"):
		p.jvm.Generational = true
	case c.take("UseCompressedClassPointers "):
		p.jvm.CompactHeaders = strings.HasSuffix(c.rest, "UseCompactObjectHeaders 1")
	case c.take("Trigger"):
		p.cycle.timed = strings.Contains(c.rest, "Time since last GC")
	case c.take("Heap Region Size: "), c.take("Heap region size: "):
		set(func(j *JVM) *int64 { return &j.RegionBytes }, min(c.lastSize(), maxRegionBytes))
	case c.take("Heap address: "): // up to JDK 14
		megabytes := c.past("size: ").count()
		c.need(" MB")
		set(func(j *JVM) *int64 { return &j.MaxHeapBytes }, min(megabytes, maxBytes>>20)<<20)
		p.jvm.before15 = strings.Contains(head, "[info") // later releases log it at debug level
	case c.take("Memory: "):
		bytes := c.lastSize()
		if !c.bad && (p.last() == nil || p.former != nil) { // ZGC's statistics, and applications, say this too
			p.jvm.MemoryBytes = bytes
		}
	case c.take("CPUs: "):
		total, available := c.count(), c.need(" total,").count()
		if !c.bad {
			p.header().MachineCores, p.header().Cores = int(total), int(available)
		}
	case c.take("Parallel Workers: "):
		p.jvm.Workers = int(c.count())
	case c.take("Entering safepoint region: "):
		p.operationName, p.jvm.before15 = name(c.rest), true
	case c.take("Allocation Stall ("):
		thread, ns, ok := cutDuration(c.rest, "ms", time.Millisecond)
		if ok {
			p.suggest(family.ZGC.Name)
			p.stall("Allocation Stall", thread, stampOf(head), ns)
		}
		return ok
	case message != "" && isDigit(message[0]): // Shenandoah's "33 of   141 ms ( 23.7%): main"
		ns := c.duration(time.Millisecond)
		c.need(" of ").integer()
		thread := c.need(" ms (").past("%): ").rest
		if !c.bad && ns > 0 && !strings.HasPrefix(thread, "<") { // which marks a total or an average
			p.stall(Pacing, thread, stampOf(head), ns)
		}
	case c.take("Out Of Memory ("):
		p.log.OutOfMemoryErrors++
	default:
		return false
	}
	return !c.bad
}

// release drops the build from a version.
func release(version string) string {
	return name(version[:cmp.Or(max(0, strings.IndexAny(version, "+-)")), len(version))])
}

// jreRelease reads "… JRE (Vendor 8.90) (1.8.0_472-b08), built on …".
func jreRelease(text string) string {
	c := cursor{rest: text}
	for c.past(" JRE "); !c.past("(").bad; {
		if c.rest != "" && isDigit(c.rest[0]) {
			return release(c.rest)
		}
	}
	return ""
}

// warning reads the JVM's warnings, which start with a number or a thread's name.
func (p *parser) warning(text string) bool {
	if head, found := strings.CutSuffix(text, " messages dropped due to async logging"); found {
		c := cursor{rest: head[numberStart(head):]}
		p.droppedLines += c.count()
		p.abandon()
		p.dropped = true
		return true
	}
	if strings.Contains(text, "Retried waiting for GCLocker too often") {
		p.log.LockerRetries++
		return true
	}
	return false
}

// legacyHeader reads the lines that JDK 7 and 8 put at the top of every file, rotated ones too.
func (p *parser) legacyHeader(text string) bool {
	c := cursor{rest: text}
	switch {
	case strings.Contains(text, "GC log file created"):
		p.legacy.rotated = true
	case strings.Contains(text, " VM (") && strings.Contains(text, " JRE ("):
		if !p.legacy.rotated {
			p.restart()
		}
		p.legacy.rotated = false
		p.jvm.Version = jreRelease(text)
	case strings.Contains(text, " page, physical "):
		p.jvm.MemoryBytes = min(c.past("physical ").count(), maxBytes>>10) << 10
	case strings.Contains(text, commandLine):
		p.setFlags(publicFlags(c.past(commandLine).rest))
	case text == "Heap" || strings.HasSuffix(text, " Heap"):
		// The summary printed at exit. Nothing in it is needed.
		return text == "Heap" || p.hasPrevious
	default:
		return false
	}
	return true
}

func (p *parser) setFlags(flags string) {
	j := p.jvm
	j.Flags = flags
	selects := func(flag string) bool { return strings.Contains(flags, "-XX:+"+flag) }
	p.suggest(family.Find(func(f *family.Collector) bool {
		return selects(f.Flag) || slices.ContainsFunc(f.Aliases, selects)
	}).Name)
	j.MaxHeapBytes, j.InitialHeapBytes = j.Flag("MaxHeapSize"), j.Flag("InitialHeapSize")
	j.SoftMaxHeapBytes = j.Flag("SoftMaxHeapSize")
	j.RegionBytes, j.Workers = min(j.Flag("G1HeapRegionSize"), maxRegionBytes), int(j.Flag("ParallelGCThreads"))
}
