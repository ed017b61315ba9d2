package hotspot

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// Evidence is what a candidate is judged by. The less it shows, the more the rule must rule out.
type Evidence int

// The kinds of evidence.
const (
	// FromLog is a log under other flags, or a model of it.
	FromLog Evidence = iota
	// FromCounts is the program's objects under the candidate, on heaplab's engine.
	FromCounts
	// FromRuns is the program itself under the candidate.
	FromRuns
)

// Rule accepts or rejects every candidate, whether a finding or a search proposed it. A size of 0 is not known.
type Rule struct {
	Start    FlagSet
	Evidence Evidence
	// MemoryBytes is the limit of the container or the machine, and OutsideBytes what the process
	// was measured to need beside its heap.
	MemoryBytes, OutsideBytes int64
	// NeededOldBytes is the live set with a margin, and StartOldBytes the room that old has at the start.
	NeededOldBytes, StartOldBytes int64
	// KeptBytes is what collections usually leave, of which HumongousBytes is in humongous regions.
	KeptBytes, HumongousBytes int64
	// PromotedAgeBytes is an age, in bytes allocated since, at which the log shows objects already in old.
	PromotedAgeBytes int64
	// HeldDown is set if a flag keeps the JVM from using the heap that it has.
	HeldDown bool
}

// Candidate is a whole set of flags, with what has been learnt of it so far.
type Candidate struct {
	Flags FlagSet
	// OldBytes is the room in old, or 0 if that is not known.
	OldBytes int64
	Cost     cost.Account
}

// Reject returns how a candidate could harm the program, or "".
func (r Rule) Reject(c Candidate) jvmlog.Harm {
	from, to := r.Start.Settings, c.Flags.Settings
	const disable = "-XX:+DisableExplicitGC"
	switch {
	case c.Cost.OutOfMemory:
		return jvmlog.RanOutOfMemory
	case slices.Contains(c.Flags.Unmodelled, disable) && !slices.Contains(r.Start.Unmodelled, disable):
		return jvmlog.IgnoresRequests // even a run may end before the direct buffers do
	case r.outgrowsMemory(c):
		return jvmlog.OverMemory
	case c.OldBytes > 0 && c.OldBytes < min(r.NeededOldBytes, r.StartOldBytes):
		return jvmlog.CrampedOld
	case r.Evidence != FromLog:
		return ""
	case r.HeldDown && policy.HeapBytes(to) > policy.HeapBytes(from):
		return jvmlog.HeldDown
	case r.promotesSooner(c):
		return jvmlog.PromotesSooner
	case settings.RegionSize.In(to) > settings.RegionSize.In(from) && !r.hasRegionsToSpare(to):
		return jvmlog.FewRegions
	}
	return ""
}

// LargestHeap returns the largest heap that leaves the rest of the process room, or 0 if memory has no known limit.
func (r Rule) LargestHeap() int64 {
	if r.MemoryBytes == 0 {
		return 0
	}
	// A small JVM takes 45 to 75 MiB beside its heap. Direct buffers and stacks come on top, and no log shows them.
	outside := cmp.Or(r.OutsideBytes, max(128*units.MiB, r.MemoryBytes/4))
	return max(2*units.MiB, policy.Down(r.MemoryBytes-outside, 2*units.MiB))
}

// outgrowsMemory goes by the measured size, or else by whether the JVM would touch more of a heap that may not fit.
func (r Rule) outgrowsMemory(c Candidate) bool {
	if r.MemoryBytes == 0 || c.Cost.ResidentBytes > 0 {
		return r.MemoryBytes > 0 && c.Cost.ResidentBytes > r.MemoryBytes
	}
	from, to := policy.HeapRange(r.Start.Settings), policy.HeapRange(c.Flags.Settings)
	youngBefore, _ := policy.YoungGiven(r.Start.Settings)
	youngAfter, _ := policy.YoungGiven(c.Flags.Settings)
	largest := r.LargestHeap()
	return to.Max > max(from.Max, largest) ||
		to.Initial > max(from.Initial, largest) ||
		to.Max > largest && youngAfter > youngBefore
}

// promotesSooner reports whether a candidate lowers the tenuring threshold, outright or by leaving survivors less
// room. An object that dies in old keeps alive all that it refers to: for one node of a queue, every later node.
// A lower threshold is no risk if its objects are as old as those that the log promoted, since the log then
// shows what they keep alive. Eden is at least a third of a young generation of fixed size.
func (r Rule) promotesSooner(c Candidate) bool {
	from, to := r.Start.Settings, c.Flags.Settings
	share := func(v settings.Values) float64 {
		return float64(settings.TargetSurvivorRatio.In(v)) / float64(settings.SurvivorRatio.In(v)+2)
	}
	room := func(v settings.Values, oldBytes int64) float64 {
		return float64(policy.HeapBytes(v)-oldBytes) * share(v)
	}
	threshold := settings.MaxTenuring.In(to)
	shown := r.PromotedAgeBytes > 0 && int64(threshold)*settings.Young.In(to)/3 >= r.PromotedAgeBytes
	return settings.MaxTenuring.Given(to) && threshold < settings.MaxTenuring.In(from) && !shown ||
		c.OldBytes > 0 && share(to) < share(from) && room(to, c.OldBytes) < room(from, r.StartOldBytes)
}

// hasRegionsToSpare assumes the worst of the humongous objects, whose sizes a log does not give: that each
// is just over half of a new region, and so takes twice its size.
func (r Rule) hasRegionsToSpare(v settings.Values) bool {
	const fewestRegions = 32
	heap := policy.HeapBytes(v)
	return heap/settings.RegionSize.In(v) >= fewestRegions && r.KeptBytes+r.HumongousBytes <= heap/2
}
