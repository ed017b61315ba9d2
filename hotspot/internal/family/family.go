// Package family is the table of HotSpot's collectors: what each is called on a command line and in
// a log, which releases have it, and how it behaves. Other code asks for these facts, and never
// tests a collector's name.
package family

import (
	"slices"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// Layout is how a collector divides the heap, which decides the arithmetic of its spaces.
type Layout int

// The layouts. The zero value stands for a collector that is not known.
const (
	// FixedSpaces is Eden, two survivor spaces and old, in ratios that the flags fix.
	FixedSpaces Layout = iota + 1
	// AdaptiveSpaces has the same spaces, and a policy that moves their bounds. It keeps no table of
	// ages, and the desired size that it logs is the whole survivor space.
	AdaptiveSpaces
	// Regions has generations made of regions, with humongous objects and mixed collections. It
	// computes its tenuring threshold as a pause starts.
	Regions
	// Undivided has no Eden and survivor spaces.
	Undivided
)

// Collector is one row of the table. The zero value is a collector that is not known.
type Collector struct {
	Name  string // heaplab's
	Title string // in prose

	// Flag follows -XX:+ to select it, and Aliases do the same when no other flag selects one.
	Flag    string
	Aliases []string
	// Includes names a collector whose flag may stand beside Flag, since it is a part of this one.
	Includes     string
	Releases     Releases
	Experimental Releases // where it needs -XX:+UnlockExperimentalVMOptions; zero if it never does

	Announcement string   // follows "Using" in a unified log
	Young, Old   []string // names of the generations in a log, the usual one first
	Operation    string   // the safepoint of a collection that allocation caused

	Layout Layout
	// Granule is the least unit of an undivided heap, if it has one, and LeastHeap the smallest such
	// heap in which a JVM starts.
	Granule, LeastHeap int64
	// Workers is whether its pauses use ParallelGCThreads.
	Workers bool
	// Cycles is whether it collects old, or the whole heap, beside the application.
	Cycles bool
	// Occupancy is the setting that starts such a cycle, if one does.
	Occupancy *settings.Setting[int]
	// Sweeps is whether a cycle frees old in place, between pauses. Such a collector has defaults of
	// its own for the young generation (policy.CMSDefaults), and can suffer a concurrent mode failure.
	Sweeps bool
	// MovesConcurrently is whether it moves objects beside the application. Such a collector stalls
	// allocation when it falls behind, and logs a pause after the pause's safepoint.
	MovesConcurrently bool
	// Paces is whether it slows allocation down before it stalls it.
	Paces bool
	// Timers are the flags that start its collections by the clock.
	Timers []string
	// GenerationsFlag gives it generations, on the releases where those are optional.
	GenerationsFlag     string
	GenerationsOptional Releases
	// NeverCollects is whether the first full heap is the end.
	NeverCollects bool
}

// The rows, for a reader that has recognised a collector by the words of its log.
var (
	Serial = Collector{
		Name: "serial", Title: "Serial", Flag: "UseSerialGC",
		Announcement: "Serial", Young: []string{"DefNew"}, Old: []string{"Tenured"},
		Operation: "GenCollectForAllocation",
		Layout:    FixedSpaces,
	}
	ParNew = Collector{
		Name: "parnew", Title: "ParNew", Flag: "UseParNewGC", Releases: Releases{Last: 8},
		Announcement: "Serial", Young: []string{"ParNew", "ASParNew"}, Old: []string{"Tenured"},
		Operation: "GenCollectForAllocation",
		Layout:    FixedSpaces, Workers: true,
	}
	Parallel = Collector{
		Name: "parallel", Title: "Parallel", Flag: "UseParallelGC", Aliases: []string{"UseParallelOldGC"},
		Announcement: "Parallel", Young: []string{"PSYoungGen"}, Old: []string{"ParOldGen", "PSOldGen"},
		Operation: "ParallelGCFailedAllocation",
		Layout:    AdaptiveSpaces, Workers: true,
	}
	CMS = Collector{
		Name: "cms", Title: "CMS", Flag: "UseConcMarkSweepGC", Includes: "parnew", Releases: Releases{Last: 13},
		Announcement: "Concurrent Mark Sweep", Young: []string{"ParNew", "ASParNew"}, Old: []string{"CMS", "ASCMS"},
		Operation: "GenCollectForAllocation",
		Layout:    FixedSpaces, Workers: true, Cycles: true, Occupancy: &settings.CMSOccupancy, Sweeps: true,
	}
	G1 = Collector{
		Name: "g1", Title: "G1", Flag: "UseG1GC", Releases: Releases{First: 7},
		Announcement: "G1", Operation: "G1CollectForAllocation",
		Layout: Regions, Workers: true, Cycles: true, Occupancy: &settings.IHOP,
		Timers: []string{"G1PeriodicGCInterval"},
	}
	Shenandoah = Collector{
		Name: "shenandoah", Title: "Shenandoah", Flag: "UseShenandoahGC",
		Releases: Releases{First: 11}, Experimental: Releases{First: 12, Last: 14},
		Announcement: "Shenandoah",
		Granule:      256 * units.KiB, LeastHeap: 4 * units.MiB,
		Layout: Undivided, Workers: true, Cycles: true, MovesConcurrently: true,
		Paces: true, Timers: []string{"ShenandoahGuaranteedGCInterval"},
	}
	ZGC = Collector{
		Name: "zgc", Title: "ZGC", Flag: "UseZGC",
		Releases: Releases{First: 11}, Experimental: Releases{First: 11, Last: 14},
		Announcement: "The Z Garbage Collector",
		Granule:      2 * units.MiB, LeastHeap: 6 * units.MiB,
		Layout: Undivided, Workers: true, Cycles: true, MovesConcurrently: true,
		Timers:          []string{"ZCollectionInterval", "ZCollectionIntervalMinor", "ZCollectionIntervalMajor"},
		GenerationsFlag: "-XX:+ZGenerational", GenerationsOptional: Releases{First: 21, Last: 23},
	}
	Epsilon = Collector{
		Name: "epsilon", Title: "Epsilon", Flag: "UseEpsilonGC",
		Releases: Releases{First: 11}, Experimental: Releases{First: 11},
		Announcement: "Epsilon",
		Layout:       Undivided, NeverCollects: true,
	}
)

// rows ends with the zero Collector. Where two share a word, the one that the word suggests comes first.
var rows = []Collector{Serial, Parallel, CMS, ParNew, G1, Shenandoah, ZGC, Epsilon, {}}

// All returns the rows.
func All() []Collector { return slices.Clone(rows[:len(rows)-1]) }

// Find returns the first row that match accepts, or the zero Collector.
func Find(match func(*Collector) bool) *Collector {
	i := 0
	for rows[i].Known() && !match(&rows[i]) {
		i++
	}
	return &rows[i]
}

// Named returns the row with heaplab's name, or the zero Collector.
func Named(name string) *Collector {
	return Find(func(c *Collector) bool { return c.Name == name })
}

// Names returns heaplab's names for the rows.
func Names() []string {
	var names []string
	for _, c := range All() {
		names = append(names, c.Name)
	}
	return names
}

// Known reports whether c is a row of the table.
func (c *Collector) Known() bool { return c.Name != "" }

// Generational reports whether c is known to have Eden, survivor spaces and old.
func (c *Collector) Generational() bool { return c.Known() && c.Layout != Undivided }

// HasAgeTable reports whether c is known to count survivors by age.
func (c *Collector) HasAgeTable() bool { return c.Layout == FixedSpaces || c.Layout == Regions }

// Default returns the collector that a release picks when no flag names one.
func Default(jdk, cores int, memoryBytes int64) *Collector {
	const serverCores, serverBytes, firstAlwaysG1 = 2, 1792 * units.MiB, 27
	if jdk < firstAlwaysG1 && (cores < serverCores || memoryBytes < serverBytes) {
		return &Serial
	}
	return ServerDefault(jdk)
}

// ServerDefault returns the collector that a release picks on a machine that is large enough.
func ServerDefault(jdk int) *Collector {
	if jdk <= 8 {
		return &Parallel
	}
	return &G1
}
