package settings

import (
	"math"

	"github.com/heaplab/heaplab/internal/units"
)

// Sizes are only bounded loosely here, so that the flags of a JVM with a huge heap can be read.
// A collector checks them against each other and against what heaplab can map.
const maxSize = 16 * units.TiB

// Settings of the heap and its threads.
var (
	Heap = size(Info{
		Name:    "heap",
		XX:      "MaxHeapSize",
		Group:   GroupHeap,
		Default: "256m",
		Min:     2 * units.MiB,
		Max:     maxSize,
		Stress:  "2m 4m 6m 8m 10m 16m 32m",
		Help:    "Size of the whole heap, survivor spaces and copy reserve included.",
	})
	Stack = size(Info{
		Name:    "stack",
		Group:   GroupHeap,
		Default: "1m",
		Min:     units.KiB,
		Max:     16 * units.MiB,
		Stress:  "64k 256k",
		Help:    "Limit of each mutator's stack.",
	})
	CompressedClassPointers = boolean(Info{
		Name:    "compressed-class-pointers",
		XX:      "UseCompressedClassPointers",
		Group:   GroupHeap,
		Default: "true",
		Help:    "Use 12-byte object headers instead of 16-byte ones.",
	})
	CompactHeaders = boolean(Info{
		Name:    "compact-headers",
		XX:      "UseCompactObjectHeaders",
		Group:   GroupHeap,
		Default: "false",
		Help:    "Use 8-byte object headers, as JDK 25 can. It needs compressed-class-pointers.",
	})
	PreTouch = boolean(Info{
		Name:    "pre-touch",
		XX:      "AlwaysPreTouch",
		Group:   GroupHeap,
		Default: "true",
		Stress:  "false false false true",
		Help:    "Touch every page of the heap before the work starts. If it is given, also as the heap grows.",
	})
	HugePages = boolean(Info{
		Name:    "huge-pages",
		XX:      "UseTransparentHugePages",
		Group:   GroupHeap,
		Default: "true",
		Stress:  "false",
		Help:    "Ask Linux for transparent huge pages.",
	})
	Verify = boolean(Info{
		Name:    "verify",
		Group:   GroupHeap,
		Default: "false",
		Help:    "Check the heap around every collection. Times then mean nothing.",
	})
	GCEvery = size(Info{
		Name:    "gc-every",
		Group:   GroupHeap,
		Default: "0",
		Max:     maxSize,
		Stress:  "- - - - - 16k 100k 1m",
		Help:    "Force a collection whenever this much has been allocated; 0 is never.",
	})
	Allocator = choice(Info{
		Name:    "allocator",
		Group:   GroupBump,
		Default: "cas",
		Choices: []string{"cas", "lock"},
		Help:    "How threads advance the shared pointer: cas or lock.",
	})
)

// Settings of thread-local allocation buffers.
var (
	TLAB = boolean(Info{
		Name:    "tlab",
		XX:      "UseTLAB",
		Group:   GroupTLAB,
		Default: "true",
		Stress:  "true true true false",
		Help:    "Allocate through thread-local buffers.",
	})
	TLABSize = size(Info{
		Name:    "tlab-size",
		XX:      "TLABSize",
		Group:   GroupTLAB,
		Default: "0",
		Max:     8 * units.GiB,
		Stress:  "- - - 2k 5000 64k 1m",
		Help:    "First size of a TLAB; 0 derives it from Eden. It stays fixed only with resize-tlab off.",
	})
	TLABPercent = percent(Info{
		Name:    "tlab-percent",
		Group:   GroupTLAB,
		Default: "0",
		Max:     100,
		Stress:  "- - - - 0.1 3 100",
		Help:    "Keep every TLAB at this percentage of Eden; 0 is off.",
	})
	ResizeTLAB = boolean(Info{
		Name:    "resize-tlab",
		XX:      "ResizeTLAB",
		Group:   GroupTLAB,
		Default: "true",
		Help:    "After each collection, fit each thread's TLAB to its share of allocation.",
	})
	MinTLABSize = size(Info{
		Name:    "min-tlab-size",
		XX:      "MinTLABSize",
		Group:   GroupTLAB,
		Default: "2k",
		Min:     16,
		Max:     256 * units.MiB,
		Stress:  "- - 16 200",
		Help:    "Smallest TLAB.",
	})
	TLABWasteTarget = integer(Info{
		Name:    "tlab-waste-target",
		XX:      "TLABWasteTargetPercent",
		Group:   GroupTLAB,
		Default: "1",
		Min:     1,
		Max:     100,
		Stress:  "- - 10 100",
		Help:    "Percentage of Eden that half-used TLABs may waste at a collection.",
	})
	TLABRefillWasteFraction = integer(Info{
		Name:    "tlab-refill-waste-fraction",
		XX:      "TLABRefillWasteFraction",
		Group:   GroupTLAB,
		Default: "64",
		Min:     1,
		Max:     math.MaxInt32,
		Stress:  "- - 1 7 100000",
		Help:    "A TLAB is given up only when less than 1/N of it is free.",
	})
	TLABWasteIncrement = integer(Info{
		Name:    "tlab-waste-increment",
		XX:      "TLABWasteIncrement",
		Group:   GroupTLAB,
		Default: "4",
		Max:     1 << 20,
		Stress:  "- - 0 1000",
		Help:    "Words added to the refill-waste limit by each slow allocation.",
	})
	TLABAllocationWeight = integer(Info{
		Name:    "tlab-allocation-weight",
		XX:      "TLABAllocationWeight",
		Group:   GroupTLAB,
		Default: "35",
		Max:     100,
		Stress:  "- - 0 100",
		Help:    "Weight, in percent, of the newest sample of a thread's share of allocation.",
	})
)
