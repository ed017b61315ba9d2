// Package gclog reads HotSpot's GC logs, and writes trials in the same format.
//
// It reads the unified format of JDK 9 and later and the bracketed one of JDK 6 to 8. Neither
// parser anchors on the start of a line, so decorators and a wrapper's prefix make no difference.
// A log streams through three stages: the parsers turn lines into events, the ledger places them
// in time and sums them, and a last pass over the kept events infers the sizes that a log leaves out.
package gclog

import (
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/results"
)

// Limits of the reader.
const (
	maxLineBytes = 1 << 20
	maxPauses    = 20_000_000
	// keptEvents bounds the timeline. The sums cover every event.
	keptEvents = 50_000
)

// Logging flags that give everything this package can use.
const (
	unifiedLogging = "-Xlog:gc*,gc+age=trace,gc+tlab=debug,safepoint:file=gc.log:time,uptime,level,tags"
	legacyLogging  = "-Xloggc:gc.log -XX:+PrintGCDetails -XX:+PrintGCDateStamps -XX:+PrintTenuringDistribution -XX:+PrintTLAB -XX:+PrintGCApplicationStoppedTime"
)

// Options choose a part of a log.
type Options struct {
	// From and To keep the pauses that start between them, on the log's own clock. A zero To is the end.
	From, To time.Duration
	// AfterLastSystemGC drops everything up to the end of the last System.gc(), and counts time from there.
	AfterLastSystemGC bool
}

// Log is what was read.
type Log struct {
	Receipt
	// JVM wrote the last run in the log.
	JVM JVM
	// Trial holds the sums and the timeline. Runs follow one another on its clock. It leaves out
	// of GC.Young the attempts that did no work, and joins collections that shared a safepoint
	// into one pause. A pause lasts as long as its collections, without the time to reach it.
	Trial results.Trial
	// Stretches are Trial.Collections, cut at each restart and gap.
	Stretches []Stretch
	// YoungPauses, FullPauses and OtherPauses count pauses as the log prints them: mixed ones and
	// attempts that did no work are young.
	YoungPauses, FullPauses, OtherPauses int64
	// AllocationRate and PromotionRate are bytes a second, between collections of one run.
	AllocationRate, PromotionRate *float64
	// StoppedNs is the time in safepoints of any kind, and ReachNs the part spent reaching them.
	StoppedNs, ReachNs int64
}

// Stretch is an unbroken run of one JVM's collections.
type Stretch struct {
	JVM         JVM
	Collections []results.Collection
	// FromStart is set when it begins with the first collection of the JVM's life.
	FromStart bool
}

// Receipt says how much of the input was understood.
type Receipt struct {
	// Files are in the order read, which is that of their contents.
	Files []string
	Lines int64
	// Skipped counts lines that are no part of a GC log, Overlong ones included.
	Skipped, Overlong int64
	// Incomplete counts events that began and never ended.
	Incomplete int64
	Restarts   int
	// Gaps counts places where a rotated file seems to be missing.
	Gaps int
	// StartNs is where on the log's own clock the clock of the trial starts.
	StartNs int64
	// Timed is false when the log has no clock. Pauses then follow one another with no time between.
	Timed bool
}

// JVM is what a log says of the process that wrote it. What it does not say is zero.
type JVM struct {
	// Collector is a name from package family.
	Collector string
	Version   string
	Unified   bool
	// Flags is the command line, which only JDK 7 and 8 log.
	Flags string
	// The heap's bounds are those that the log names, and never the size that it had grown to.
	InitialHeapBytes, MinHeapBytes, MaxHeapBytes int64
	RegionBytes                                  int64
	// MemoryBytes is the memory of the machine, or of the container.
	MemoryBytes int64
	// Cores are those that the JVM may use, of MachineCores. Workers is ParallelGCThreads.
	Cores, MachineCores, Workers int
}

var families = func() map[string]*family.Collector {
	byName := map[string]*family.Collector{"": {}}
	for _, c := range family.All() {
		byName[c.Name] = &c
	}
	return byName
}()

// Family returns the facts of the JVM's collector, which are zero if the log does not reveal it.
func (j JVM) Family() *family.Collector { return families[j.Collector] }

// Major returns the JDK's feature release, such as 8 or 17, or 0 if the log does not name it.
func (j JVM) Major() int {
	s := cursor{rest: j.Version}
	s.take("1.")
	return int(s.integer())
}

// Logging returns the flags that make this JVM log everything that the reader can use.
func (j JVM) Logging() string {
	if j.Unified {
		return unifiedLogging
	}
	return legacyLogging
}

// draft is a collection while it is being read.
type draft struct {
	results.Collection
	// JVM is shared by the events of one run.
	JVM *JVM
	// First is set when the event before is unknown: at the start, after a restart, after a gap.
	First bool
	// Origin is set on the first collection of a JVM's life.
	Origin bool
	// Sized is set when the heap's use is known, and Detailed when that of each generation is.
	Sized, Detailed bool
	// Aged is set when the ages of the survivors were logged.
	Aged bool
	// DesiredBytes is the survivor occupancy aimed at; 0 means that the tenuring line is absent.
	DesiredBytes int64
	// MaxThreshold is MaxTenuringThreshold. Applied is the threshold that this collection obeyed, or -1.
	MaxThreshold, Applied int

	id       int64 // GC(n), or -1
	at       stamp // of the start
	hasYoung bool
	hasOld   bool
	// blended is set while Eden holds the whole young generation, as older logs print it.
	blended   bool
	threshold int
	ages      []int64
	// joined is set when the event shared a safepoint with the one before.
	joined bool
	// nested is set when the event ran inside another pause.
	nested bool
	reach  *int64
}

func (e *draft) endNs() int64 { return e.StartNs + e.DurationNs }

const systemGC = "System.gc()"
