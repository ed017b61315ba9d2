package settings

import (
	"math"
	"time"

	"github.com/heaplab/heaplab/internal/units"
)

// Sizes are only bounded loosely here, so that the flags of a JVM with a huge heap can be read.
// A collector checks them against each other and against what heaplab can map.
const maxSize = 16 * units.TiB

// Settings of the heap and its threads.
var (
	Heap = size(Info{Name: "heap", XX: "MaxHeapSize", Group: GroupHeap, Default: "256m", Min: 2 * units.MiB, Max: maxSize,
		Help: "Size of the whole heap, survivor spaces and copy reserve included."})
	Stack = size(Info{Name: "stack", Group: GroupHeap, Default: "1m", Min: units.KiB, Max: 16 * units.MiB,
		Help: "Limit of each mutator's stack."})
	CompressedClassPointers = boolean(Info{Name: "compressed-class-pointers", XX: "UseCompressedClassPointers", Group: GroupHeap, Default: "true",
		Help: "Use 12-byte object headers instead of 16-byte ones."})
	PreTouch = boolean(Info{Name: "pre-touch", XX: "AlwaysPreTouch", Group: GroupHeap, Default: "true",
		Help: "Touch every page of the heap before the work starts."})
	HugePages = boolean(Info{Name: "huge-pages", XX: "UseTransparentHugePages", Group: GroupHeap, Default: "true",
		Help: "Ask Linux for transparent huge pages."})
	Verify = boolean(Info{Name: "verify", Group: GroupHeap, Default: "false",
		Help: "Check the heap around every collection. Times then mean nothing."})
	GCEvery = size(Info{Name: "gc-every", Group: GroupHeap, Default: "0", Max: maxSize,
		Help: "Force a collection whenever this much has been allocated; 0 is never."})
	Allocator = choice(Info{Name: "allocator", Group: GroupBump, Default: "cas", Choices: []string{"cas", "lock"},
		Help: "How threads advance the shared pointer: cas or lock."})
)

// Settings of thread-local allocation buffers.
var (
	TLAB = boolean(Info{Name: "tlab", XX: "UseTLAB", Group: GroupTLAB, Default: "true",
		Help: "Allocate through thread-local buffers."})
	TLABSize = size(Info{Name: "tlab-size", XX: "TLABSize", Group: GroupTLAB, Default: "0", Max: 8 * units.GiB,
		Help: "First size of a TLAB; 0 derives it from Eden. It stays fixed only with resize-tlab off."})
	TLABPercent = percent(Info{Name: "tlab-percent", Group: GroupTLAB, Default: "0", Max: 100,
		Help: "Keep every TLAB at this percentage of Eden; 0 is off."})
	ResizeTLAB = boolean(Info{Name: "resize-tlab", XX: "ResizeTLAB", Group: GroupTLAB, Default: "true",
		Help: "After each collection, fit each thread's TLAB to its share of allocation."})
	MinTLABSize = size(Info{Name: "min-tlab-size", XX: "MinTLABSize", Group: GroupTLAB, Default: "2k", Min: 16, Max: 256 * units.MiB,
		Help: "Smallest TLAB."})
	TLABWasteTarget = integer(Info{Name: "tlab-waste-target", XX: "TLABWasteTargetPercent", Group: GroupTLAB, Default: "1", Min: 1, Max: 100,
		Help: "Percentage of Eden that half-used TLABs may waste at a collection."})
	TLABRefillWasteFraction = integer(Info{Name: "tlab-refill-waste-fraction", XX: "TLABRefillWasteFraction", Group: GroupTLAB, Default: "64", Min: 1, Max: math.MaxInt32,
		Help: "A TLAB is given up only when less than 1/N of it is free."})
	TLABWasteIncrement = integer(Info{Name: "tlab-waste-increment", XX: "TLABWasteIncrement", Group: GroupTLAB, Default: "4", Max: 1 << 20,
		Help: "Words added to the refill-waste limit by each slow allocation."})
	TLABAllocationWeight = integer(Info{Name: "tlab-allocation-weight", XX: "TLABAllocationWeight", Group: GroupTLAB, Default: "35", Max: 100,
		Help: "Weight, in percent, of the newest sample of a thread's share of allocation."})
)

// Settings of the generations.
var (
	Young = size(Info{Name: "young", XX: "MaxNewSize", Group: GroupGenerations, Min: 64 * units.KiB, Max: maxSize,
		Help: "Size of the young generation (-Xmn). By default new-ratio decides, or g1's pause goal."})
	NewRatio = integer(Info{Name: "new-ratio", XX: "NewRatio", Group: GroupGenerations, Default: "2", Min: 1, Max: 1 << 20,
		Help: "Old size divided by young size, unless young is given."})
	SurvivorRatio = integer(Info{Name: "survivor-ratio", XX: "SurvivorRatio", Group: GroupGenerations, Default: "8", Min: 1, Max: math.MaxInt32,
		Help: "Eden size divided by the size of one survivor space. Unless it is given, parallel uses 6."})
	MaxTenuring = integer(Info{Name: "max-tenuring", XX: "MaxTenuringThreshold", Group: GroupGenerations, Default: "15", Max: 16,
		Help: "Most copies before promotion; 16 never promotes by age alone. cms uses 6 unless this or survivor-ratio is given."})
	TargetSurvivorRatio = integer(Info{Name: "target-survivor-ratio", XX: "TargetSurvivorRatio", Group: GroupAges, Default: "50", Max: 100,
		Help: "Percentage of a survivor space above which the tenuring threshold falls."})
	Pretenure = size(Info{Name: "pretenure", XX: "PretenureSizeThreshold", Group: GroupPretenure, Default: "0", Max: maxSize,
		Help: "Objects this large that miss their TLAB go straight to old; 0 is off."})
	CondCardMark = boolean(Info{Name: "cond-card-mark", XX: "UseCondCardMark", Group: GroupCards, Default: "false",
		Help: "Read a card before dirtying it, which avoids false sharing."})
	GCThreads = integer(Info{Name: "gc-threads", XX: "ParallelGCThreads", Group: GroupWorkers, Min: 1, Max: 256,
		Help: "Threads that work in a pause. By default one a core up to 8, then 5 for every 8 more."})
	PauseGoal = duration(Info{Name: "pause-goal", XX: "MaxGCPauseMillis", Group: GroupPauseGoal, Min: int64(10 * time.Microsecond), Max: int64(1000 * time.Hour),
		Help: "Longest pause wanted. By default 200ms for g1, 10ms for incremental's compaction, none for parallel."})
)

// Settings of single collectors.
var (
	Adaptive = boolean(Info{Name: "adaptive", XX: "UseAdaptiveSizePolicy", Group: GroupParallel, Default: "true",
		Help: "Move Eden, the survivor spaces and the threshold toward the pause and throughput goals."})
	GCTimeRatio = integer(Info{Name: "gc-time-ratio", XX: "GCTimeRatio", Group: GroupParallel, Default: "99", Max: math.MaxInt32,
		Help: "Throughput goal: collect for at most 1/(1+N) of the time."})
	InitialSurvivorRatio = integer(Info{Name: "initial-survivor-ratio", XX: "InitialSurvivorRatio", Group: GroupParallel, Default: "8", Max: math.MaxInt32,
		Help: "Young size divided by the first size of one survivor space."})
	MinSurvivorRatio = integer(Info{Name: "min-survivor-ratio", XX: "MinSurvivorRatio", Group: GroupParallel, Default: "3", Min: 3, Max: math.MaxInt32,
		Help: "Young size divided by the largest size that a survivor space may grow to."})
	InitialTenuring = integer(Info{Name: "initial-tenuring", XX: "InitialTenuringThreshold", Group: GroupParallel, Default: "7", Max: 16,
		Help: "First tenuring threshold of the adaptive policy."})
	ParallelOld = boolean(Info{Name: "parallel-old", XX: "UseParallelOldGC", Group: GroupParallel, Default: "true",
		Help: "Run full collections on all GC threads; off is Serial Old."})
	OverheadLimit = boolean(Info{Name: "overhead-limit", XX: "UseGCOverheadLimit", Group: GroupParallel, Default: "true",
		Help: "Run out of memory when full collections take nearly all the time and free almost nothing."})

	MarkOccupancy = integer(Info{Name: "mark-occupancy", Group: GroupIncremental, Default: "90", Max: 100,
		Help: "Percentage of old in use above which it is marked."})

	CMSOccupancy = integer(Info{Name: "cms-occupancy", XX: "CMSInitiatingOccupancyFraction", Group: GroupCMS, Default: "92", Max: 100,
		Help: "Percentage of old in use above which a concurrent cycle starts."})
	CMSOccupancyOnly = boolean(Info{Name: "cms-occupancy-only", XX: "UseCMSInitiatingOccupancyOnly", Group: GroupCMS, Default: "false",
		Help: "Start cycles by cms-occupancy alone, never by prediction."})

	RegionSize = size(Info{Name: "region-size", XX: "G1HeapRegionSize", Group: GroupG1, Default: "0", Max: 32 * units.MiB,
		Help: "Size of a region, a power of two from 1m; 0 derives it from the heap."})
	IHOP = integer(Info{Name: "ihop", XX: "InitiatingHeapOccupancyPercent", Group: GroupG1, Default: "45", Max: 100,
		Help: "Percentage of the heap in old regions above which marking starts."})
	AdaptiveIHOP = boolean(Info{Name: "adaptive-ihop", XX: "G1UseAdaptiveIHOP", Group: GroupG1, Default: "true",
		Help: "Derive that threshold from measured marking times."})

	Cycles = boolean(Info{Name: "cycles", Group: GroupRefcount, Default: "true",
		Help: "Reclaim garbage cycles. With it off they leak, and the result says how much."})
)
