package settings

import "github.com/heaplab/heaplab/internal/units"

// Settings of g1.
var (
	RegionSize = size(Info{Name: "region-size", XX: "G1HeapRegionSize", Group: GroupG1, Default: "0", Max: 32 * units.MiB,
		Help: "Size of a region, a power of two from 1m; 0 derives it from the heap."})
	IHOP = integer(Info{Name: "ihop", XX: "InitiatingHeapOccupancyPercent", Group: GroupG1, Default: "45", Max: 100,
		Help: "Percentage of the heap in old regions above which marking starts."})
	AdaptiveIHOP = boolean(Info{Name: "adaptive-ihop", XX: "G1UseAdaptiveIHOP", Group: GroupG1, Default: "true",
		Help: "Derive that threshold from measured marking times."})
)
