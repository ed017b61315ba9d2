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
	"github.com/heaplab/heaplab/results/jvmlog"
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

// Options choose a part of a log. The zero value is all of it.
type Options struct {
	// From and To keep the pauses between them. Each is an uptime such as "90s", or a date such as
	// "2025-03-04 13:15", which is in the log's own zone unless it names one.
	From, To string
	// Only keeps the lines that hold this word. It chooses one JVM from a file that several wrote to.
	Only string
	// AfterLastSystemGC drops everything up to the end of the last System.gc(), and counts time from there.
	AfterLastSystemGC bool
	// Each is called for every collection as it is read, even where Log.Trial keeps only the last
	// ones. StartNs is then an uptime, and the date is the log's stamp, or zero.
	Each func(c results.Collection, date time.Time)
}

// Log is what was read: the figures of a jvmlog.Log, and what a diagnosis and a model need besides. Its times
// are on the trial's clock, on which runs follow one another.
type Log struct {
	jvmlog.Log
	// JVM wrote the last run in the log, which began at RunStartNs.
	JVM        JVM
	RunStartNs int64
	// Stretches are Trial.Collections, cut at each restart and gap.
	Stretches []Stretch
	Cycles    []Cycle
	// ReachNs is the time spent reaching safepoints.
	ReachNs int64
	// MetaspaceBytes is the most that class metadata was seen to take.
	MetaspaceBytes int64
	// FromStart is set when the sums reach back to the first collection of a JVM's life.
	FromStart bool
	// Detailed is set when the log has the lines of -Xlog:gc* or PrintGCDetails, or is a recording.
	Detailed bool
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
}

// Cycle is a collection that ran beside the application.
type Cycle struct {
	Cause string
	// DurationNs is 0 if the log does not show it.
	StartNs, DurationNs int64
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
	// logsAges is set by any table of ages.
	logsAges bool
}

// Family returns the facts of the JVM's collector, which are zero if the log does not reveal it.
func (j JVM) Family() *family.Collector { return family.Named(j.Collector) }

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
