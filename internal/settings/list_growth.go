package settings

import (
	"math"

	"github.com/heaplab/heaplab/internal/units"
)

// The groups of a heap that changes its size.
const (
	GroupGrowth      Group = "growth"
	GroupShrinkSteps Group = "stepped shrinking"
	GroupThroughput  Group = "throughput goal"
)

// Settings of the machine or container that the heap is sized for.
var (
	MaxRAM = size(Info{Name: "max-ram", XX: "MaxRAM", Group: GroupHeap, Min: units.MiB, Max: maxSize,
		Stress: "- - - 64m 1g",
		Help:   "Memory of the container, which sizes a heap that is not given. By default this machine's."})
	MaxRAMPercent = percent(Info{Name: "max-ram-percent", XX: "MaxRAMPercentage", Group: GroupHeap,
		Default: "25", Max: 100, Stress: "- - - - 50",
		Help: "Maximum heap as a percentage of max-ram, unless heap is given. It gives at least 126m."})
	MinRAMPercent = percent(Info{Name: "min-ram-percent", XX: "MinRAMPercentage", Group: GroupHeap,
		Default: "50", Max: 100, Stress: "- - - - 80",
		Help: "Despite its name, the maximum heap: it replaces max-ram-percent when it gives under 125m."})
	JDK = integer(Info{Name: "jdk", Group: GroupHeap, Min: 6, Max: 99,
		Stress: "- 8 11 21 25",
		Help: "JDK release whose rules apply: 8, 11, 17, 21 or 25; another gets the nearest, with a warning. " +
			"By default 17, or 8 for cms and parnew."})
	Processors = integer(Info{Name: "processors", XX: "ActiveProcessorCount", Group: GroupHeap, Min: 1, Max: 4096,
		Stress: "- - 1 3",
		Help:   "Cores that the numbers of GC threads are derived from. By default this machine's."})
)

// Settings of a heap that grows and shrinks.
var (
	InitialHeap = size(Info{Name: "initial-heap", XX: "InitialHeapSize", Group: GroupGrowth,
		Min: units.MiB, Max: maxSize, Stress: "- - 2m 2m 4m 8m",
		Help: "Size that the heap starts at (-Xms), which makes heap its maximum. By default the heap is fixed."})
	MinHeap = size(Info{Name: "min-heap-size", XX: "MinHeapSize", Group: GroupGrowth, Min: units.MiB, Max: maxSize,
		Stress: "- - - 2m",
		Help:   "Size below which the heap never shrinks. By default initial-heap, or 8m without it."})
	InitialRAMPercent = percent(Info{Name: "initial-ram-percent", XX: "InitialRAMPercentage", Group: GroupGrowth,
		Default: "1.5625", Max: 100, Stress: "- - - - 10",
		Help: "First size of the heap as a percentage of max-ram, unless initial-heap is given."})
	MinHeapFree = integer(Info{Name: "min-heap-free", XX: "MinHeapFreeRatio", Group: GroupGrowth,
		Default: "40", Max: 100, Stress: "- - 0 10 60",
		Help: "Grow when a collection of old leaves less than this percentage free. parallel uses 0 " +
			"unless it is given."})
	MaxHeapFree = integer(Info{Name: "max-heap-free", XX: "MaxHeapFreeRatio", Group: GroupGrowth,
		Default: "70", Max: 100, Stress: "- - 10 40 100",
		Help: "Shrink when it leaves more than this percentage free. parallel uses 100 unless it is given."})
	ShrinkInSteps = boolean(Info{Name: "shrink-in-steps", XX: "ShrinkHeapInSteps", Group: GroupShrinkSteps,
		Default: "true",
		Help:    "Give back 0, 10, 40 and then 100% of the excess in successive full collections, not all at once."})
	GCTimeRatio = integer(Info{Name: "gc-time-ratio", XX: "GCTimeRatio", Group: GroupThroughput,
		Default: "99", Max: math.MaxInt32, Stress: "- 0 1 1000",
		Help: "Throughput goal: collect for at most 1/(1+N) of the time. g1 uses 12 unless it is given."})
)
