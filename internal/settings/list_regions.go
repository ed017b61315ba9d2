package settings

import (
	"math"

	"github.com/heaplab/heaplab/internal/units"
)

// Settings of g1.
var (
	RegionSize = size(Info{Name: "region-size", XX: "G1HeapRegionSize", Group: GroupG1,
		Default: "0", Max: 32 * units.MiB, Stress: "- - - 1m 2m",
		Help: "Size of a region, a power of two from 1m; 0 derives it from the heap."})
	IHOP = integer(Info{Name: "ihop", XX: "InitiatingHeapOccupancyPercent", Group: GroupG1,
		Default: "45", Max: 100, Stress: "- 0 0 1 5 10 25",
		Help: "Percentage of the heap in old regions above which marking starts."})
	AdaptiveIHOP = boolean(Info{Name: "adaptive-ihop", XX: "G1UseAdaptiveIHOP", Group: GroupG1,
		Default: "true",
		Help:    "Derive that threshold from measured marking times. JDK 8 never does."})
	MinYoungPercent = integer(Info{Name: "min-young-percent", XX: "G1NewSizePercent", Group: GroupG1,
		Default: "5", Max: 100, Stress: "- - - 0 30",
		Help: "Smallest young generation, as a percentage of the heap's present size."})
	MaxYoungPercent = integer(Info{Name: "max-young-percent", XX: "G1MaxNewSizePercent", Group: GroupG1,
		Default: "60", Max: 100, Stress: "- - - 10 40 100",
		Help: "Largest young generation, as a percentage of the heap's present size."})
	ReservePercent = integer(Info{Name: "reserve-percent", XX: "G1ReservePercent", Group: GroupG1,
		Default: "10", Max: 50, Stress: "- - 0 25 50",
		Help: "Percentage of the heap that young leaves free, for a collection to copy into."})
	MixedCountTarget = integer(Info{Name: "mixed-count-target", XX: "G1MixedGCCountTarget", Group: GroupG1,
		Default: "8", Max: math.MaxInt32, Stress: "- - 0 2 100",
		Help: "Number of mixed collections that the old regions chosen by one marking are spread over."})
)
