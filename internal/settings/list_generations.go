package settings

import (
	"math"
	"time"

	"github.com/heaplab/heaplab/internal/units"
)

// Settings of the generations.
var (
	Young = size(Info{Name: "young", XX: "MaxNewSize", Group: GroupGenerations, Min: 64 * units.KiB, Max: maxSize,
		Stress: "- - - 192k 320k 1m 1m 2m 3m",
		Help:   "Size of the young generation (-Xmn). By default new-ratio decides, or g1's pause goal."})
	InitialYoung = size(Info{Name: "initial-young", XX: "NewSize", Group: GroupGenerations,
		Min: 64 * units.KiB, Max: maxSize, Stress: "- - - - - 192k 1m",
		Help: "Size that the young generation starts at, and never shrinks below. By default young."})
	MaxYoung = size(Info{Name: "max-young", XX: "MaxNewSize", Group: GroupGenerations,
		Min: 64 * units.KiB, Max: maxSize, Stress: "- - - - - 640k 1m",
		Help: "Size that the young generation may grow to. By default young."})
	NewRatio = integer(Info{Name: "new-ratio", XX: "NewRatio", Group: GroupGenerations,
		Default: "2", Min: 1, Max: 1 << 20, Stress: "- - 1 3 7 20",
		Help: "Old size divided by young size, unless young is given."})
	SurvivorRatio = integer(Info{Name: "survivor-ratio", XX: "SurvivorRatio", Group: GroupGenerations,
		Default: "8", Min: 1, Max: math.MaxInt32, Stress: "- - 1 2 5 30",
		Help: "Eden size divided by the size of one survivor space. Unless it is given, parallel uses 6."})
	MaxTenuring = integer(Info{Name: "max-tenuring", XX: "MaxTenuringThreshold", Group: GroupTenuring,
		Default: "15", Max: 16, Stress: "- 0 0 1 1 2 3 15 16",
		Help: "Most copies before promotion; 16 never promotes by age alone. cms uses 6 unless this or " +
			"survivor-ratio is given; zgc derives it from heap."})
	TargetSurvivorRatio = integer(Info{Name: "target-survivor-ratio", XX: "TargetSurvivorRatio", Group: GroupAges,
		Default: "50", Max: 100, Stress: "- - 0 10 100",
		Help: "Percentage of a survivor space above which the tenuring threshold falls."})
	Pretenure = size(Info{Name: "pretenure", XX: "PretenureSizeThreshold", Group: GroupPretenure,
		Default: "0", Max: maxSize, Stress: "- - - 24 200 16k",
		Help: "Objects this large that miss their TLAB go straight to old; 0 is off."})
	CondCardMark = boolean(Info{Name: "cond-card-mark", XX: "UseCondCardMark", Group: GroupCards, Default: "false",
		Help: "Read a card before dirtying it, which avoids false sharing."})
	GCThreads = integer(Info{Name: "gc-threads", XX: "ParallelGCThreads", Group: GroupWorkers, Min: 1, Max: 256,
		Stress: "1 2 2 3 3 16",
		Help:   "Threads that work in a pause. By default one a core up to 8, then 5 for every 8 more."})
	PauseGoal = duration(Info{Name: "pause-goal", XX: "MaxGCPauseMillis", Group: GroupPauseGoal,
		Min: int64(10 * time.Microsecond), Max: int64(1000 * time.Hour), Stress: "- 10us 100us 1ms 5ms",
		Help: "Longest pause wanted. By default 200ms for g1, 10ms for incremental's compaction, none for " +
			"parallel."})
)

// Settings of single collectors.
var (
	Adaptive = boolean(Info{Name: "adaptive", XX: "UseAdaptiveSizePolicy", Group: GroupParallel, Default: "true",
		Help: "Move Eden, the survivor spaces and the threshold toward the pause and throughput goals."})
	InitialSurvivorRatio = integer(Info{Name: "initial-survivor-ratio", XX: "InitialSurvivorRatio",
		Group: GroupParallel, Default: "8", Max: math.MaxInt32, Stress: "- - 3 20",
		Help: "Young size divided by the first size of one survivor space."})
	MinSurvivorRatio = integer(Info{Name: "min-survivor-ratio", XX: "MinSurvivorRatio", Group: GroupParallel,
		Default: "3", Min: 3, Max: math.MaxInt32, Stress: "- - 5",
		Help: "Young size divided by the largest size that a survivor space may grow to."})
	InitialTenuring = integer(Info{Name: "initial-tenuring", XX: "InitialTenuringThreshold", Group: GroupParallel,
		Default: "7", Max: 16, Stress: "- 0 1 3",
		Help: "First tenuring threshold of the adaptive policy."})
	ParallelOld = boolean(Info{Name: "parallel-old", XX: "UseParallelOldGC", Group: GroupParallel, Default: "true",
		Help: "Run full collections on all GC threads; off is Serial Old."})
	OverheadLimit = boolean(Info{Name: "overhead-limit", XX: "UseGCOverheadLimit", Group: GroupParallel,
		Default: "true",
		Help:    "Run out of memory when full collections take nearly all the time and free almost nothing."})

	MarkOccupancy = integer(Info{Name: "mark-occupancy", Group: GroupIncremental, Default: "90", Max: 100,
		Stress: "- 0 0 0 5 30",
		Help:   "Percentage of old in use above which it is marked."})

	CMSOccupancy = integer(Info{Name: "cms-occupancy", XX: "CMSInitiatingOccupancyFraction", Group: GroupCMS,
		Default: "92", Max: 100, Stress: "- 0 0 1 5 10 30 60",
		Help: "Percentage of old in use above which a concurrent cycle starts."})
	CMSOccupancyOnly = boolean(Info{Name: "cms-occupancy-only", XX: "UseCMSInitiatingOccupancyOnly", Group: GroupCMS,
		Default: "false",
		Help:    "Start cycles by cms-occupancy alone, never by prediction."})
)
