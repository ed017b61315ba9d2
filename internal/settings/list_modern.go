package settings

import (
	"math"
	"time"

	"github.com/heaplab/heaplab/internal/units"
)

// The groups of the Immix collectors and of Shenandoah.
const (
	GroupImmix           Group = "immix"
	GroupUnneededBarrier Group = "unneeded barrier"
	GroupLXR             Group = "lxr"
	GroupShenandoah      Group = "shenandoah"
)

// Settings of the collectors on the Immix heap.
var (
	ImmixHeadroom = percent(Info{
		Name: "immix-headroom", Group: GroupImmix, Max: 50, Stress: "- - 1 2.5 10",
		Help: "Percentage of the heap kept as free blocks to copy into; 0 never defragments. " +
			"By default 2.5, and more while partly live lines waste more.",
	})
	UnneededBarrier = choice(Info{
		Name: "unneeded-barrier", Group: GroupUnneededBarrier, Default: "none",
		Choices: []string{"none", "cards", "slots", "loads"},
		Help:    "A barrier to run for no purpose, which measures its cost: none, cards, slots or loads.",
	})
)

// Settings of lxr.
var (
	LXRSurvivalLimit = size(Info{
		Name: "lxr-survival-limit", Group: GroupLXR, Default: "128m", Min: units.KiB, Max: maxSize,
		Stress: "- - 16k 100k 1m",
		Help:   "A pause comes when this much of what was allocated is predicted to survive.",
	})
	LXRIncrementLimit = integer(Info{
		Name: "lxr-increment-limit", Group: GroupLXR, Default: "0", Max: math.MaxInt32, Stress: "- - 200 5000",
		Help: "An allocation brings a pause once this many slots are logged; 0 is never.",
	})
	LXRWastage = percent(Info{
		Name: "lxr-wastage", Group: GroupLXR, Default: "5", Max: 100, Stress: "- 0 0 1 100",
		Help: "A trace starts when mature objects exceed the predicted live data by this percentage of the heap.",
	})
)

// Settings of shenandoah.
var (
	ShenandoahHeuristics = choice(Info{
		Name: "shenandoah-heuristics", XX: "ShenandoahGCHeuristics", Group: GroupShenandoah,
		Default: "adaptive", Choices: []string{"adaptive", "static", "compact", "aggressive"},
		Help: "When cycles start and what they evacuate: adaptive, static, compact or aggressive.",
	})
	ShenandoahMinFree = integer(Info{
		Name: "shenandoah-min-free", XX: "ShenandoahMinFreeThreshold", Group: GroupShenandoah,
		Default: "10", Max: 100, Stress: "- 0 30 60 90",
		Help: "A cycle starts when less than this percentage of the heap is free.",
	})
	ShenandoahGarbage = integer(Info{
		Name: "shenandoah-garbage", XX: "ShenandoahGarbageThreshold", Group: GroupShenandoah,
		Max: 100, Stress: "- 0 5 60",
		Help: "Percentage of garbage above which a region is worth evacuating. By default 25, or 10 for compact.",
	})
	ShenandoahEvacReserve = integer(Info{
		Name: "shenandoah-evac-reserve", XX: "ShenandoahEvacReserve", Group: GroupShenandoah,
		Default: "5", Min: 1, Max: 100, Stress: "- - 1 25",
		Help: "Percentage of the heap kept for copies. It also bounds what one adaptive cycle evacuates.",
	})
	ShenandoahPacing = boolean(Info{
		Name: "shenandoah-pacing", XX: "ShenandoahPacing", Group: GroupShenandoah, Default: "true",
		Help: "Stall threads that allocate faster than the cycle advances, so that it need not degenerate.",
	})
	ShenandoahMaxDelay = duration(Info{
		Name: "shenandoah-max-delay", XX: "ShenandoahPacingMaxDelay", Group: GroupShenandoah,
		Default: "10ms", Max: int64(1000 * time.Hour), Stress: "- 0s 1ms",
		Help: "Longest that pacing stalls one allocation.",
	})
)
