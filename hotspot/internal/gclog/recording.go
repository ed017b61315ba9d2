package gclog

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jfr"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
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
	queue  []queued
	lastNs int64
	// sizedUntilNs is the end of the last concurrent cycle that gave sizes.
	sizedUntilNs int64
	// old and survivors are what the last collection left in those spaces. old is -1 if unknown.
	old, survivors int64
}

type queued struct {
	endNs int64
	enter func()
}

func (p *parser) readRecording(r io.Reader) error {
	rec := recording{parser: p, old: -1}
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
	slices.SortStableFunc(r.queue, func(a, b queued) int { return cmp.Compare(a.endNs, b.endNs) })
	for _, item := range r.queue[:n] {
		item.enter()
	}
	r.queue = slices.Delete(r.queue, 0, n)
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
	var ids []int64
	for i := range chunk.Events {
		e := &chunk.Events[i]
		e.DurationNs = min(max(0, e.DurationNs), maxPauseNs)
		endNs := e.StartNs + e.DurationNs
		switch e.Type {
		case "jdk.GCPhaseConcurrent":
			r.queue = append(r.queue, queued{endNs, func() { r.concurrent(name(e.Text("name")), r.stamp(endNs), e.DurationNs) }})
		case "jdk.ZAllocationStall":
			r.queue = append(r.queue, queued{endNs, func() { r.stall("Allocation Stall", "", r.stamp(endNs), e.DurationNs) }})
		case "jdk.ExecuteVMOperation":
			if e.Int("safepoint") != 0 && !collects(e.Text("operation")) {
				r.queue = append(r.queue, queued{endNs, func() { r.vmOperation(e) }})
			}
		case "jdk.MetaspaceSummary":
			r.log.MetaspaceBytes = max(r.log.MetaspaceBytes, size(e, "metaspace.committed"))
		default:
			if !slices.Contains(recorded[e.Type], "gcId") {
				continue
			}
			id := size(e, "gcId")
			if collections[id] == nil {
				ids = append(ids, id)
			}
			collections[id] = append(collections[id], e)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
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
			j.Collector, j.Workers = cmp.Or(old.collector, young.collector, j.Collector), int(size(e, "parallelGCThreads"))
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
		j.Flags = strings.Join(slices.Compact(given), " ")
	}
	if j.Family().Layout == family.Regions {
		j.RegionBytes = min(r.flags["G1HeapRegionSize"], maxRegionBytes)
	}
}

// gcFlags are the names of the flags that steer collection.
var gcFlags = func() map[string]bool {
	names := map[string]bool{
		"InitialHeapSize": true, "MaxHeapSize": true, "NewSize": true, "MetaspaceSize": true,
		"ParallelRefProcEnabled": true,
	}
	for _, info := range settings.All() {
		names[info.XX] = info.XX != ""
	}
	for _, c := range family.All() {
		names[c.Flag] = true
	}
	return names
}()

// flag notes a flag's value, and appends it to those given if it was on the command line.
func (r *recording) flag(e *jfr.Event, given []string) []string {
	flag, value := e.Text("name"), size(e, "value")
	if !gcFlags[flag] {
		return given
	}
	if r.flags == nil {
		r.flags = map[string]int64{}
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

// collection queues the pauses of one GC number.
func (r *recording) collection(id int64, events []*jfr.Event) {
	whole := draft{id: id}
	var summary *jfr.Event
	var pauses, phases []*jfr.Event
	for _, e := range events {
		switch e.Type {
		case "jdk.GarbageCollection":
			summary = e
		case "jdk.GCPhasePause":
			pauses = append(pauses, e)
		case "jdk.GCPhasePauseLevel1":
			phases = append(phases, e)
		default:
			r.detail(&whole, e)
		}
	}
	whole.sized = whole.Before.CapacityBytes > 0 && whole.After.CapacityBytes > 0
	kind := results.Old // a cycle that the recording does not see out
	if summary != nil {
		known := recordedNames[summary.Text("name")]
		kind, whole.Cause = cmp.Or(known.kind, kind), name(summary.Text("cause"))
		r.suggest(known.collector)
	}
	if kind != results.Old {
		if len(pauses) == 0 {
			pauses = append(pauses, summary)
		}
		whole.Kind = cmp.Or(whole.Kind, kind)
		r.pause(whole, pauses[0], phases)
		return
	}
	const mostInACycle = 64
	for _, pause := range pauses[:min(len(pauses), mostInACycle)] {
		line := parsePause(strings.TrimPrefix(pause.Text("name"), "Pause "))
		e := draft{id: id}
		kind, _, _ := pauseKind(line.title)
		r.describe(&e, kind, line)
		r.pause(e, pause, phases)
	}
	if summary != nil && r.jvm.Family().MovesConcurrently {
		r.cycleOf(whole, summary)
	}
}

// cycleOf queues a concurrent collector's whole cycle.
func (r *recording) cycleOf(e draft, summary *jfr.Event) {
	end := summary.StartNs + summary.DurationNs
	e.Kind, e.at = results.Old, r.stamp(end)
	// Shenandoah's cycles are counted by their pauses.
	e.beside = &concurrentWork{durationNs: summary.DurationNs, allocatedBytes: -1, endsCycle: strings.HasPrefix(summary.Text("name"), "Z")}
	if summary.Text("name") != "ZGC Minor" {
		e.beside.liveBytes = e.After.UsedBytes
	}
	r.queue = append(r.queue, queued{end, func() {
		e.sized = e.sized && r.sizedUntilNs <= summary.StartNs // not a major cycle with minor ones inside
		if e.sized {
			r.sizedUntilNs = end
		}
		r.add(&e)
	}})
}

func (r *recording) pause(e draft, pause *jfr.Event, phases []*jfr.Event) {
	end := pause.StartNs + pause.DurationNs
	e.DurationNs = pause.DurationNs
	for _, phase := range phases {
		if phase.StartNs >= pause.StartNs && phase.StartNs < end {
			e.addPhase(name(phase.Text("name")), phase.DurationNs)
		}
	}
	r.queue = append(r.queue, queued{end, func() {
		e.at, r.lastNs = r.stamp(pause.StartNs), max(r.lastNs, pause.StartNs)
		if e.Kind == results.Old && !r.repeats.replaying { // that of a very long cycle may come too late for its place
			e.at = r.stamp(r.lastNs)
		}
		if e.Kind != results.Old && e.sized {
			r.divide(&e)
		}
		if r.last() == nil && e.id > 0 && e.Kind != results.Old && !r.probing {
			r.warn(fmt.Sprintf("the recording began after the JVM's first %d collections", e.id))
		}
		r.add(&e)
	}})
}

// detail adds what one event says of a collection.
func (r *recording) detail(d *draft, e *jfr.Event) {
	usage := &d.After
	if e.Text("when") == "Before GC" {
		usage = &d.Before
	}
	space := func(used, capacity string) results.Space {
		return results.Space{UsedBytes: size(e, used), CapacityBytes: size(e, capacity)}
	}
	switch e.Type {
	case "jdk.GCHeapSummary":
		usage.Space = space("heapUsed", "heapSpace.committedSize")
	case "jdk.PSHeapSummary":
		usage.Eden, usage.Survivor = space("edenSpace.used", "edenSpace.size"), space("fromSpace.used", "fromSpace.size")
		usage.Old = space("oldObjectSpace.used", "oldObjectSpace.size")
		d.hasYoung, d.hasOld = true, true
	case "jdk.G1HeapSummary":
		usage.Eden, usage.Survivor.UsedBytes = space("edenUsedSize", "edenTotalSize"), size(e, "survivorUsedSize")
		d.hasYoung = true
	case "jdk.G1GarbageCollection":
		switch kind := e.Text("type"); kind {
		case "Mixed":
			d.Kind = results.Mixed
		case "Concurrent Start", "Initial Mark":
			d.Name = "Concurrent Start"
		case "Prepare Mixed":
			d.Name = kind
		}
	case "jdk.YoungGarbageCollection":
		d.threshold = int(min(size(e, "tenuringThreshold"), policy.MaxAge+1))
	case "jdk.TenuringDistribution":
		d.aged = true
		if bytes := size(e, "size"); bytes > 0 {
			d.setAge(e.Int("age"), bytes)
		}
	case "jdk.GCCPUTime":
		d.setCPU(min(size(e, "userTime"), maxPauseNs), min(size(e, "systemTime"), maxPauseNs))
	case "jdk.PromotionFailed":
		d.Failure = results.PromotionFailure
	case "jdk.EvacuationFailed":
		d.Failure = results.EvacuationFailure
	case "jdk.ConcurrentModeFailure":
		d.Failure = results.ConcurrentModeFailure
	}
}

// divide works out the spaces that a recording leaves out, and the survivors that were aimed at.
func (r *recording) divide(e *draft) {
	ratio := max(1, r.flags["SurvivorRatio"])
	switch r.jvm.Family().Layout {
	case family.Regions:
		region := max(1, r.jvm.RegionBytes)
		young := e.Before.Eden.CapacityBytes + e.Before.Survivor.UsedBytes
		for _, u := range []*results.Usage{&e.Before, &e.After} {
			u.Old.UsedBytes = max(0, u.UsedBytes-u.Eden.UsedBytes-u.Survivor.UsedBytes)
			u.Survivor.UsedBytes = policy.Up(u.Survivor.UsedBytes, region) // as a log counts them
			u.Survivor.CapacityBytes = (young/region + ratio - 1) / ratio * region
		}
		e.hasOld = e.hasYoung
	case family.FixedSpaces:
		r.divideFixed(e, ratio)
	}
	if Evacuates(&e.Collection) && (e.aged || e.After != e.Before) && e.After.Survivor.CapacityBytes > 0 {
		e.maxThreshold = int(min(r.flags["MaxTenuringThreshold"], policy.MaxAge+1))
		e.desiredBytes = e.After.Survivor.CapacityBytes
		if r.jvm.Family().HasAgeTable() {
			e.desiredBytes = e.desiredBytes / 100 * r.jvm.TargetSurvivorPercent()
		}
	}
}

// divideFixed has only the whole heap to go by. The ages give the survivors, and the flags the spaces
// of a heap that has its full size.
func (r *recording) divideFixed(e *draft, ratio int64) {
	var survivors int64
	for _, bytes := range e.ages {
		survivors += bytes
	}
	oldBefore, survivorsBefore := r.old, r.survivors
	if e.id == 0 {
		oldBefore = 0
	}
	if e.Kind == results.Young && (!e.aged || e.Failure != "") {
		return
	}
	r.old, r.survivors = max(0, e.After.UsedBytes-survivors), survivors
	young := r.flags["MaxNewSize"]
	survivor := policy.Down(young/(ratio+2), policy.SerialAlignment)
	if oldBefore < 0 || young == 0 || r.jvm.InitialHeapBytes != r.jvm.MaxHeapBytes || young >= r.jvm.MaxHeapBytes {
		return
	}
	fill := func(u *results.Usage, old, survivors int64) {
		u.Old = results.Space{UsedBytes: min(old, r.jvm.MaxHeapBytes-young), CapacityBytes: r.jvm.MaxHeapBytes - young}
		u.Survivor = results.Space{UsedBytes: survivors, CapacityBytes: survivor}
		u.Eden = results.Space{UsedBytes: max(0, u.UsedBytes-u.Old.UsedBytes-survivors), CapacityBytes: young - 2*survivor}
	}
	fill(&e.Before, oldBefore, survivorsBefore)
	fill(&e.After, r.old, survivors)
	e.hasYoung, e.hasOld = true, true
}
