package gclog

import (
	"cmp"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jfr"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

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
		if r.failed && kind == results.Full {
			whole.Failure, r.failed = cmp.Or(whole.Failure, results.ConcurrentModeFailure), false
		}
		r.pause(whole, pauses[0], phases)
		return
	}
	r.failed = whole.Failure == results.ConcurrentModeFailure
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
	e.Kind, e.Name, e.at = results.Old, name(strings.TrimPrefix(summary.Text("name"), "ZGC ")), r.stamp(end)
	// Shenandoah's cycles are counted by their pauses.
	e.beside = &concurrentWork{durationNs: summary.DurationNs, allocatedBytes: -1}
	e.beside.endsCycle = strings.HasPrefix(summary.Text("name"), "Z")
	if summary.Text("name") != "ZGC Minor" {
		e.beside.liveBytes = e.After.UsedBytes
	}
	r.later(end, func() { r.add(&e) })
}

func (r *recording) pause(e draft, pause *jfr.Event, phases []*jfr.Event) {
	end := pause.StartNs + pause.DurationNs
	e.DurationNs = pause.DurationNs
	for _, phase := range phases {
		if phase.StartNs >= pause.StartNs && phase.StartNs < end {
			e.addPhase(name(phase.Text("name")), phase.DurationNs)
		}
	}
	r.later(end, func() {
		e.at, r.lastNs = r.stamp(pause.StartNs), max(r.lastNs, pause.StartNs)
		if e.Kind == results.Old && !r.repeats.replaying { // that of a very long cycle may come too late for its place
			e.at = r.stamp(r.lastNs)
		}
		if e.Kind != results.Old && e.sized {
			r.divide(&e)
		}
		if r.last() == nil && e.id > 0 && e.Kind != results.Old && !r.probing {
			r.warn(jvmtext.LateRecording, e.id)
		}
		r.add(&e)
	})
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
		usage.Eden = space("edenSpace.used", "edenSpace.size")
		usage.Survivor = space("fromSpace.used", "fromSpace.size")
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
		d.logged.Threshold = int(min(size(e, "tenuringThreshold"), policy.MaxAge+1))
	case "jdk.TenuringDistribution":
		d.setAge(e.Int("age"), size(e, "size"))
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
	if Evacuates(&e.Collection) && (e.logged.AgeBytes != nil || e.After != e.Before) && e.After.Survivor.CapacityBytes > 0 {
		e.logged.MaxThreshold = int(min(r.flags["MaxTenuringThreshold"], policy.MaxAge+1))
		e.logged.DesiredBytes = e.After.Survivor.CapacityBytes
		if r.jvm.Family().HasAgeTable() {
			e.logged.DesiredBytes = e.logged.DesiredBytes / 100 * r.jvm.targetSurvivorPercent()
		}
	}
}

// divideFixed has only the whole heap to go by. The ages give the survivors, and the flags the spaces
// of a heap that has its full size.
func (r *recording) divideFixed(e *draft, ratio int64) {
	var survivors int64
	for _, bytes := range e.logged.AgeBytes {
		survivors += bytes
	}
	oldBefore, survivorsBefore := r.old, r.survivors
	if e.id == 0 {
		oldBefore = 0
	}
	if e.Kind == results.Young && (e.logged.AgeBytes == nil || e.Failure != "") {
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
		eden := max(0, u.UsedBytes-u.Old.UsedBytes-survivors)
		u.Eden = results.Space{UsedBytes: eden, CapacityBytes: young - 2*survivor}
	}
	fill(&e.Before, oldBefore, survivorsBefore)
	fill(&e.After, r.old, survivors)
	e.hasYoung, e.hasOld = true, true
}
