package gclog

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jfr"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/results"
)

var flagFields = []string{"name", "value", "origin"}

// recorded is all that is decoded of a recording. None of it is text that a user supplies: no
// argument, property, variable, string flag, or name of a thread or class.
var recorded = jfr.Wanted{
	"jdk.JVMInformation":         {"jvmVersion", "jvmStartTime"},
	"jdk.GCConfiguration":        {"oldCollector", "youngCollector", "parallelGCThreads"},
	"jdk.GCHeapConfiguration":    {"minSize", "maxSize", "initialSize"},
	"jdk.CPUInformation":         {"hwThreads"},
	"jdk.ContainerConfiguration": {"effectiveCpuCount", "memoryLimit"},
	"jdk.PhysicalMemory":         {"totalSize"},
	"jdk.BooleanFlag":            flagFields,
	"jdk.IntFlag":                flagFields,
	"jdk.UnsignedIntFlag":        flagFields,
	"jdk.LongFlag":               flagFields,
	"jdk.UnsignedLongFlag":       flagFields,

	"jdk.GarbageCollection":      {"gcId", "name", "cause"},
	"jdk.GCPhasePause":           {"gcId", "name"},
	"jdk.GCPhasePauseLevel1":     {"gcId", "name"},
	"jdk.GCPhaseConcurrent":      {"name"},
	"jdk.G1GarbageCollection":    {"gcId", "type"},
	"jdk.YoungGarbageCollection": {"gcId", "tenuringThreshold"},
	"jdk.TenuringDistribution":   {"gcId", "age", "size"},
	"jdk.GCCPUTime":              {"gcId", "userTime", "systemTime"},
	"jdk.PromotionFailed":        {"gcId"},
	"jdk.EvacuationFailed":       {"gcId"},
	"jdk.ConcurrentModeFailure":  {"gcId"},
	"jdk.MetaspaceSummary":       {"metaspace.committed"},
	"jdk.GCHeapSummary":          {"gcId", "when", "heapUsed", "heapSpace.committedSize"},
	"jdk.G1HeapSummary":          {"gcId", "when", "edenUsedSize", "edenTotalSize", "survivorUsedSize"},
	"jdk.PSHeapSummary": {
		"gcId", "when", "edenSpace.used", "edenSpace.size", "fromSpace.used", "fromSpace.size",
		"oldObjectSpace.used", "oldObjectSpace.size",
	},
	"jdk.ExecuteVMOperation": {"operation", "safepoint"},
	"jdk.ZAllocationStall":   {},
}

// recordedNames gives the collector, and the kind of pause, that a recording's names stand for.
var recordedNames = map[string]struct {
	collector string
	kind      results.Kind
}{
	"DefNew":              {family.Serial.Name, results.Young},
	"SerialOld":           {"", results.Full},
	"ParNew":              {family.ParNew.Name, results.Young},
	"ConcurrentMarkSweep": {family.CMS.Name, results.Old},
	"ParallelScavenge":    {family.Parallel.Name, results.Young},
	"ParallelOld":         {family.Parallel.Name, results.Full},
	"PSMarkSweep":         {family.Parallel.Name, results.Full},
	"G1New":               {family.G1.Name, results.Young},
	"G1Old":               {family.G1.Name, results.Old},
	"G1Full":              {family.G1.Name, results.Full},
	"Shenandoah":          {family.Shenandoah.Name, results.Old},
	"Shenandoah Young":    {family.Shenandoah.Name, results.Old},
	"Shenandoah Old":      {family.Shenandoah.Name, results.Old},
	"Z":                   {family.ZGC.Name, results.Old},
	"ZGC Minor":           {family.ZGC.Name, results.Old},
	"ZGC Major":           {family.ZGC.Name, results.Old},
}

// recording turns a recording's events into the drafts that a log would give.
type recording struct {
	*parser
	bornNs      int64
	zoneSeconds int32
	// flags holds the JVM's numeric and boolean flags by name.
	flags map[string]int64
	// queue holds what is not yet in the ledger. A cycle's pauses are written when it ends, so they
	// may come a chunk late.
	queue
	lastNs int64
	// old and survivors are what the last collection left in those spaces. old is -1 if unknown.
	old, survivors int64
	// failed is set when CMS has lost a cycle, and the full collection that takes over is still to come.
	failed bool
}

// queue puts work into the order of its times.
type queue []queued

type queued struct {
	ns  int64
	run func()
}

func (q *queue) later(ns int64, run func()) { *q = append(*q, queued{ns, run}) }

// take removes the n earliest.
func (q *queue) take(n int) (first queue) {
	slices.SortStableFunc(*q, func(a, b queued) int { return cmp.Compare(a.ns, b.ns) })
	first, *q = (*q)[:n], slices.Clone((*q)[n:])
	return first
}

func (p *parser) readRecording(r io.Reader) error {
	rec := recording{parser: p, old: -1, flags: map[string]int64{}}
	err := jfr.Read(r, recorded, func(chunk jfr.Chunk) bool {
		rec.chunk(chunk)
		return p.wantsMore()
	})
	rec.flush(len(rec.queue))
	if err == nil && p.jvm.Collector == "" && p.last() == nil {
		return fmt.Errorf("the recording has no GC events: record with -XX:StartFlightRecording:settings=default")
	}
	return err
}

func (r *recording) flush(n int) {
	for _, item := range r.take(n) {
		item.run()
	}
}

func (r *recording) stamp(ns int64) stamp {
	ns = min(max(ns, 0), 10*maxClockNs)
	at := stamp{wall: ns, zoneSeconds: r.zoneSeconds, hasWall: true, dated: true}
	if r.bornNs > 0 {
		at.uptime, at.hasUptime = min(max(0, ns-r.bornNs), maxClockNs), true
	}
	return at
}

// size returns a field that counts bytes or things.
func size(e *jfr.Event, field string) int64 {
	if n := e.Int(field); n > 0 && n <= maxBytes {
		return n
	}
	return 0
}

func (r *recording) chunk(chunk jfr.Chunk) {
	r.zoneSeconds = int32(chunk.ZoneSeconds)
	r.log.Lines += int64(max(1, len(chunk.Events)))
	r.known++
	r.describeJVM(chunk.Events)
	earlier := len(r.queue)
	collections := map[int64][]*jfr.Event{}
	for i := range chunk.Events {
		e := &chunk.Events[i]
		e.DurationNs = min(max(0, e.DurationNs), maxPauseNs)
		endNs := e.StartNs + e.DurationNs
		switch e.Type {
		case "jdk.GCPhaseConcurrent":
			r.later(endNs, func() { r.concurrent(name(e.Text("name")), r.stamp(endNs), e.DurationNs) })
		case "jdk.ZAllocationStall":
			r.later(endNs, func() { r.stall("Allocation Stall", "", r.stamp(endNs), e.DurationNs) })
		case "jdk.ExecuteVMOperation":
			if e.Int("safepoint") != 0 && !collects(e.Text("operation")) {
				r.later(endNs, func() { r.vmOperation(e) })
			}
		case "jdk.MetaspaceSummary":
			r.log.MetaspaceBytes = max(r.log.MetaspaceBytes, size(e, "metaspace.committed"))
		default:
			if !slices.Contains(recorded[e.Type], "gcId") {
				continue
			}
			id := size(e, "gcId")
			collections[id] = append(collections[id], e)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(collections)) {
		r.collection(id, collections[id])
	}
	r.flush(earlier)
}

// vmOperation takes a safepoint that is not a collector's, less a collection that it asked for.
func (r *recording) vmOperation(e *jfr.Event) {
	ns := e.DurationNs
	if inner := r.last(); inner != nil && inner.at.wall >= e.StartNs {
		ns -= min(ns, inner.DurationNs)
	}
	r.operation(name(e.Text("operation")), r.stamp(e.StartNs+e.DurationNs), ns)
}

// describeJVM reads the events that open a chunk.
func (r *recording) describeJVM(events []jfr.Event) {
	for i := range events {
		e := &events[i]
		born := min(max(0, e.Int("jvmStartTime")), 10*maxClockNs/1e6) * 1e6
		if e.Type == "jdk.JVMInformation" && born != r.bornNs {
			r.flush(len(r.queue))
			// The files of one JVM's recording each say all this again.
			if last := r.last(); last == nil || !sameBirth(last.at, stamp{wall: born, hasUptime: true, dated: true}) {
				r.restart()
			}
			r.bornNs, r.lastNs, r.old = born, 0, -1
			r.jvm.Version = jreRelease(e.Text("jvmVersion"))
		}
	}
	j := r.jvm
	j.Recorded, j.Unified = true, j.Major() != 8
	var given []string
	for i := range events {
		switch e := &events[i]; e.Type {
		case "jdk.GCConfiguration":
			young, old := recordedNames[e.Text("youngCollector")], recordedNames[e.Text("oldCollector")]
			j.Collector = cmp.Or(old.collector, young.collector, j.Collector)
			j.Generational = strings.HasSuffix(e.Text("youngCollector"), " Minor") ||
				strings.HasSuffix(e.Text("youngCollector"), " Young")
			j.Workers = int(size(e, "parallelGCThreads"))
		case "jdk.GCHeapConfiguration":
			j.MinHeapBytes, j.InitialHeapBytes = size(e, "minSize"), size(e, "initialSize")
			j.MaxHeapBytes = size(e, "maxSize")
		case "jdk.CPUInformation":
			j.MachineCores = int(size(e, "hwThreads"))
			j.Cores = cmp.Or(j.Cores, j.MachineCores)
		case "jdk.ContainerConfiguration":
			j.Cores = cmp.Or(int(size(e, "effectiveCpuCount")), j.Cores)
			j.MemoryBytes = cmp.Or(size(e, "memoryLimit"), j.MemoryBytes)
		case "jdk.PhysicalMemory":
			j.MemoryBytes = cmp.Or(j.MemoryBytes, size(e, "totalSize"))
		case "jdk.BooleanFlag", "jdk.IntFlag", "jdk.UnsignedIntFlag", "jdk.LongFlag", "jdk.UnsignedLongFlag":
			given = r.flag(e, given)
		}
	}
	if len(given) > 0 {
		slices.Sort(given)
		j.Flags = publicFlags(strings.Join(slices.Compact(given), " "))
	}
	j.CompactHeaders, r.log.Detailed = r.flags["UseCompactObjectHeaders"] != 0, true
	if j.Family().MovesConcurrently {
		j.SoftMaxHeapBytes = r.flags["SoftMaxHeapSize"]
	}
	if j.Family().Layout == family.Regions {
		j.RegionBytes = min(r.flags["G1HeapRegionSize"], maxRegionBytes)
	}
}

// flag notes a flag's value, and appends it to those given if it was on the command line.
func (r *recording) flag(e *jfr.Event, given []string) []string {
	flag, value := e.Text("name"), size(e, "value")
	// A negative value stands for a default.
	if !jvmflags.Exists(flag) || value != e.Int("value") || value == math.MaxUint32 {
		return given
	}
	r.flags[flag] = value
	switch {
	case !slices.Contains([]string{"Command line", "Environment variable", "Config file"}, e.Text("origin")):
		return given
	case e.Type != "jdk.BooleanFlag":
		return append(given, fmt.Sprintf("-XX:%s=%d", flag, value))
	case value == 0:
		return append(given, "-XX:-"+flag)
	}
	return append(given, "-XX:+"+flag)
}
