package gclog

import (
	"fmt"
	"slices"
	"strings"
)

// foreign is text that people take for a HotSpot GC log.
type foreign struct {
	name  string
	marks []string
	// mimics is set if its lines would pass for HotSpot's. Other output may just stand beside a real log.
	mimics bool
}

var foreigns = []foreign{
	{"a GC log of GraalVM Native Image", []string{"Incremental GC (", "CollectOnAllocation", "Collect on allocation",
		"GC (java.lang.System.gc())", "GC (Forced GC", "GC (Hint"}, true},
	{"a GC log of Azul Zing", []string{"[GPGC-", "[GCH "}, true},
	{"a verbose GC log of OpenJ9", []string{"<verbosegc", "<gc-start ", "<af-start ", "<af type="}, false},
	{"a GC log of JRockit", []string{"[YC#", "[OC#"}, false},
	{"a GC log of Android's runtime", []string{" GC freed ", "GC_CONCURRENT freed", "GC_FOR_ALLOC freed"}, false},
	{"the gctrace output of Go", []string{" ms clock, "}, false},
	{"the --trace-gc output of V8 (Node.js)", []string{" ms: Scavenge", " ms: Mark-Compact", " ms: Mark-sweep"}, false},
	{"the gc debugging output of Python", []string{"gc: collecting generation"}, false},
	{"the output of JMH", []string{"# JMH version", "# Benchmark mode", "gc.alloc.rate"}, false},
	{"the output of jstat", []string{"YGCT "}, false},
	{"a thread dump", []string{"Full thread dump "}, false},
	{"a JVM's crash report", []string{"A fatal error has been detected by the Java"}, false},
	{"a heap dump", []string{"JAVA PROFILE 1.0"}, false},
}

// identify notes what else the input may be, from its first lines and those before any pause.
func (p *parser) identify(text string) {
	const opening = 1000
	if p.foreign.mimics || p.log.Lines > opening && p.last() != nil {
		return
	}
	for _, f := range foreigns {
		if (f.mimics || p.foreign.name == "") && slices.ContainsFunc(f.marks, func(mark string) bool { return strings.Contains(text, mark) }) {
			p.foreign = f
			return
		}
	}
}

func (f foreign) refusal() error {
	return fmt.Errorf("this is %s, and heaplab reads only HotSpot's GC logs and flight recordings", f.name)
}
