package settings

import (
	"fmt"
	"math"
	"strconv"

	"github.com/heaplab/heaplab/internal/units"
)

// GroupZGC is the group of zgc.
const GroupZGC Group = "zgc"

// Settings of zgc.
var (
	SoftMaxHeap = size(Info{
		Name: "soft-max-heap", XX: "SoftMaxHeapSize", Group: GroupZGC, Min: units.MiB, Max: maxSize, Stress: "- - - 2m",
		Help: "Use that collections try to stay under. By default heap, or 90% of a maximum that is derived from memory.",
	})
	ZSpikeTolerance = decimal(Info{
		Name: "z-spike-tolerance", XX: "ZAllocationSpikeTolerance", Group: GroupZGC, Default: "2", Max: 1000, Stress: "- - 0 5 100",
		Help: "How many times the present allocation rate a minor collection starts early enough for.",
	})
	ZInterval = decimal(Info{
		Name: "z-interval", XX: "ZCollectionInterval", Group: GroupZGC, Default: "0", Max: math.MaxInt32, Stress: "- 0.0001 0.002 0.02",
		Help: "Seconds after which a major collection starts anyway; 0 is never.",
	})
	ZMinorInterval = decimal(Info{
		Name: "z-minor-interval", XX: "ZCollectionIntervalMinor", Group: GroupZGC, Default: "0", Max: math.MaxInt32, Stress: "- - 0.0001 0.002",
		Help: "The same for a minor collection.",
	})
	ZProactive = boolean(Info{
		Name: "z-proactive", XX: "ZProactive", Group: GroupZGC, Default: "true",
		Help: "Start a major collection whenever that costs under 2% of the time, and the heap has grown by a tenth.",
	})
	ZFragmentation = percent(Info{
		Name: "z-fragmentation", XX: "ZFragmentationLimit", Group: GroupZGC, Default: "5", Max: 100, Stress: "- - 0 15",
		Help: "Percentage of garbage above which old pages are relocated.",
	})
	ZYoungCompaction = percent(Info{
		Name: "z-young-compaction", XX: "ZYoungCompactionLimit", Group: GroupZGC, Default: "25", Max: 100, Stress: "- - 0 90",
		Help: "The same for young pages.",
	})
	ZTenuring = integer(Info{
		Name: "z-tenuring", XX: "ZTenuringThreshold", Group: GroupZGC, Min: -1, Max: 15, Default: "-1", Stress: "- - 0 1 3 15",
		Help: "Age from which pages are promoted; -1 computes it in each cycle.",
	})
	ZUncommit = boolean(Info{
		Name: "z-uncommit", XX: "ZUncommit", Group: GroupZGC, Default: "true",
		Help: "Give unused memory back to the system, down to min-heap-size.",
	})
	ZUncommitDelay = integer(Info{
		Name: "z-uncommit-delay", XX: "ZUncommitDelay", Group: GroupZGC, Default: "300", Max: math.MaxInt32, Stress: "- 0",
		Help: "Seconds for which memory must have been unused before that.",
	})
)

func decimal(info Info) Setting[float64] {
	return ranged(info, KindDecimal, func(text string) (float64, error) {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a number, such as 0.5", text)
		}
		return x, nil
	}, func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) })
}
