// Package gclog reads HotSpot's GC logs and flight recordings, and writes trials as logs.
//
// It reads the unified format of JDK 9 and later and the bracketed one of JDK 6 to 8. Neither
// parser anchors on the start of a line, so decorators and a wrapper's prefix make no difference.
// A log streams through three stages:
//
//  1. The parsers turn lines, or a recording's events, into drafts of collections.
//  2. The ledger drops repeats, finds restarts and gaps, places each draft in time, and sums it.
//  3. A last pass over the drafts that were kept infers the sizes that a log leaves out.
package gclog

import (
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/results"
)

// Limits of the reader.
const (
	maxPauses = 20_000_000
	// keptEvents bounds the timeline. The sums cover every event.
	keptEvents = 50_000
)

// Logging flags that give everything this package can use.
const (
	unifiedLogging = "-Xlog:gc*,gc+age=trace,gc+tlab=debug,safepoint:file=gc.log:time,uptime,level,tags"
	legacyLogging  = "-Xloggc:gc.log -XX:+PrintGCDetails -XX:+PrintGCDateStamps -XX:+PrintTenuringDistribution " +
		"-XX:+PrintTLAB -XX:+PrintGCApplicationStoppedTime"
)

// Options choose a part of a log.
type Options struct {
	// From and To keep the pauses that start between them, on the log's own clock. A zero To is the end.
	From, To time.Duration
	// FromDate and ToDate do the same by dates, which are in the log's zone unless they name one.
	FromDate, ToDate string
	// Only keeps the lines that hold this word, which tells one JVM from another.
	Only string
	// AfterLastSystemGC drops everything up to the end of the last System.gc(), and counts time from there.
	AfterLastSystemGC bool
	// Each is given every collection that is kept, however many there are. Its StartNs is on the log's
	// own clock, and the date is zero if the log has none.
	Each func(c results.Collection, date time.Time)
}

// Log is what was read. Its times are on the trial's clock.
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
	// Cycles ran beside the application, and Samples are what they did to the heap outside pauses.
	Cycles  []Cycle
	Samples []Sample
	// Stops account for all the time that the application was held up, the largest cause first.
	Stops []Stop
	// YoungPauses, FullPauses and OtherPauses count pauses as the log prints them: mixed ones and
	// attempts that did no work are young.
	YoungPauses, FullPauses, OtherPauses int64
	// AllocationRate and PromotionRate are bytes a second, between collections of one run.
	AllocationRate, PromotionRate *float64
	// MissesAllocation is set when the log does not show what was allocated during concurrent cycles.
	MissesAllocation bool
	// StoppedNs is the time in safepoints of any kind, and ReachNs the part spent reaching them.
	StoppedNs, ReachNs int64
	// MetaspaceBytes is the most that class metadata was seen to take.
	MetaspaceBytes int64
	// FromStart is set when the sums reach back to the first collection of a JVM's life.
	FromStart bool
	// LockerRetries and OutOfMemoryErrors count those messages.
	LockerRetries, OutOfMemoryErrors int64

	calendar calendar
}

// Stretch is an unbroken run of one JVM's collections.
type Stretch struct {
	JVM         JVM
	Collections []results.Collection
	// FromStart is set when it begins with the first collection of the JVM's life.
	FromStart bool
	// Run counts the restarts before it.
	Run int
}

// Cycle is a collection that ran beside the application.
type Cycle struct {
	Cause string
	// DurationNs is 0 if the log does not show it.
	StartNs, DurationNs int64
	// Major is set for a cycle of generational ZGC that collects old too.
	Major bool
}

// Sample is the heap's use before and after a concurrent collector freed memory.
type Sample struct {
	AtNs          int64
	Before, After results.Space
	// LiveBytes bounds the live set, if the whole heap was traced.
	LiveBytes int64
	// Committed is set when the capacity is the heap's size, and not its maximum.
	Committed bool
	Run       int
}

// Receipt says how much of the input was understood.
type Receipt struct {
	// Files are in the order read, which is that of their contents.
	Files []string
	Lines int64
	// Skipped counts lines that are no part of a GC log, Overlong ones included.
	Skipped, Overlong int64
	// Unread counts lines that look like GC events, and were not understood.
	Unread int64
	// Incomplete counts events that lack their start or their end.
	Incomplete int64
	// Repeats counts events that the input held more than once.
	Repeats  int64
	Restarts int
	// Gaps counts places where collections are missing.
	Gaps int
	// Doubts are the reasons to think that the figures leave something out.
	Doubts []string
	// StartNs is where on the log's own clock the clock of the trial starts.
	StartNs int64
	// Timed is false when the log has no clock. Pauses then follow one another with no time between.
	Timed bool
	// Detailed is set when the log has the lines of -Xlog:gc* or PrintGCDetails, or is a recording.
	Detailed bool
}

// JVM is what a log says of the process that wrote it. What it does not say is zero.
type JVM struct {
	// Collector is a name from package family.
	Collector string
	Version   string
	// Unified is set for the format of JDK 9 and later, and for a recording of such a JDK.
	Unified bool
	// Recorded is set for a flight recording.
	Recorded bool
	// Flags are the public flags of the command line, which only JDK 7 and 8 and recordings give.
	Flags string
	// The heap's bounds are those that the log names, and never the size that it had grown to.
	InitialHeapBytes, MinHeapBytes, MaxHeapBytes int64
	RegionBytes, SoftMaxHeapBytes                int64
	// Generational is set when ZGC or Shenandoah has generations.
	Generational, CompactHeaders bool
	// MemoryBytes is the memory of the machine, or of the container.
	MemoryBytes int64
	// Cores are those that the JVM may use, of MachineCores. Workers is ParallelGCThreads.
	Cores, MachineCores, Workers int

	// before15 is set by a line that no unified log has had since JDK 14.
	before15 bool
}

var families = append(family.All(), family.Collector{})

// familyOf is asked several times for each pause, and so copies no row.
func familyOf(name string) *family.Collector {
	i := 0
	for i < len(families)-1 && families[i].Name != name {
		i++
	}
	return &families[i]
}

// Family returns the facts of the JVM's collector, which are zero if the log does not reveal it.
func (j JVM) Family() *family.Collector { return familyOf(j.Collector) }

// Major returns the JDK's feature release, such as 8 or 17, or 0 if the log does not name it.
func (j JVM) Major() int {
	s := cursor{rest: j.Version}
	s.take("1.")
	return int(s.integer())
}

// Release returns the release that the log names, or else the usual one for how it is written.
func (j JVM) Release() int {
	switch {
	case j.Major() > 0:
		return j.Major()
	case !j.Unified:
		return 8
	case j.before15 || !j.Family().Releases.Has(family.DefaultJDK):
		return 11
	case j.Generational:
		return 21
	}
	return family.DefaultJDK
}

// HasCommandLine reports whether Flags has every flag that was given. A recording loses those that the JVM adjusted.
func (j JVM) HasCommandLine() bool { return j.Flags != "" && !j.Recorded }

// What a recording does not show, though a log of the same run would.
const (
	UnrecordedTLABs   = "TLABs"
	UnrecordedPacing  = "pacing"
	UnrecordedPinning = "pinning" // which it counts among evacuation failures
)

// Unrecorded returns what a recording of this JVM cannot show. It is nil for a log.
func (j JVM) Unrecorded() []string {
	const firstPinningRegions = 22
	switch f := j.Family(); {
	case !j.Recorded:
		return nil
	case f.Paces:
		return []string{UnrecordedTLABs, UnrecordedPacing}
	case f.Layout == family.Regions && j.Major() >= firstPinningRegions:
		return []string{UnrecordedTLABs, UnrecordedPinning}
	}
	return []string{UnrecordedTLABs}
}

// Logging returns the flags that make this JVM log everything that the reader can use.
func (j JVM) Logging() string {
	if j.Unified {
		return unifiedLogging
	}
	return legacyLogging
}

// Flag returns the number that the command line gives a -XX flag, or 0.
func (j JVM) Flag(name string) int64 {
	c := cursor{rest: j.Flags}
	return c.past("-XX:" + name + "=").count()
}
