package stress

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
)

// plan is everything that decides a round.
type plan struct {
	info     vm.Info
	settings settings.Values
	seed     uint64
	threads  int

	steps        int   // over all threads
	liveBytes    int64 // the most that the graphs may hold
	garbageBytes int64 // short-lived allocation, over all threads
	listNodes    int   // length of the list that lives throughout
	largeArrays  int   // about how many are made
	explicit     bool  // threads ask for full collections now and then
	exhaust      bool  // threads fill the heap halfway through

	delays        bool
	promotionOdds int // one request for room in old in this many fails; 0 is none
	fault         vm.Fault
	patience      time.Duration // how long without progress is a deadlock
}

// choices are the values that a setting is drawn from; - leaves it out. A switch or a choice that is
// not here takes any of its values, and a number keeps its default. Thresholds and goals are low,
// so that a short round has concurrent cycles, mixed pauses and incremental compaction.
var choices = map[*settings.Info]string{
	settings.Stack.Info:                   "64k 256k",
	settings.PreTouch.Info:                "false false false true",
	settings.HugePages.Info:               "false",
	settings.GCEvery.Info:                 "- - - - - 16k 100k 1m",
	settings.TLAB.Info:                    "true true true false",
	settings.TLABSize.Info:                "- - - 2k 5000 64k 1m",
	settings.TLABPercent.Info:             "- - - - 0.1 3 100",
	settings.MinTLABSize.Info:             "- - 16 200",
	settings.TLABWasteTarget.Info:         "- - 10 100",
	settings.TLABRefillWasteFraction.Info: "- - 1 7 100000",
	settings.TLABWasteIncrement.Info:      "- - 0 1000",
	settings.TLABAllocationWeight.Info:    "- - 0 100",
	settings.Young.Info:                   "- - - 192k 320k 1m 1m 2m 3m",
	settings.NewRatio.Info:                "- - 1 3 7 20",
	settings.SurvivorRatio.Info:           "- - 1 2 5 30",
	settings.MaxTenuring.Info:             "- 0 0 1 1 2 3 15 16",
	settings.TargetSurvivorRatio.Info:     "- - 0 10 100",
	settings.Pretenure.Info:               "- - - 24 200 16k",
	settings.GCThreads.Info:               "1 2 2 3 3 16",
	settings.PauseGoal.Info:               "- 10us 100us 1ms 5ms",
	settings.GCTimeRatio.Info:             "- 0 1 1000",
	settings.InitialSurvivorRatio.Info:    "- - 3 20",
	settings.MinSurvivorRatio.Info:        "- - 5",
	settings.InitialTenuring.Info:         "- 0 1 3",
	settings.MarkOccupancy.Info:           "- 0 0 0 5 30",
	settings.CMSOccupancy.Info:            "- 0 0 1 5 10 30 60",
	settings.RegionSize.Info:              "- - - 1m 2m",
	settings.IHOP.Info:                    "- 0 0 1 5 10 25",
	settings.Cycles.Info:                  "true true true false",
}

// The list of one round in longEvery has a million nodes.
const (
	longEvery = 40
	longNodes = 1_000_000
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// draw returns the plan of a round.
func draw(info vm.Info, opts Options, round int) plan {
	r := rand.New(rand.NewPCG(uint64(opts.Seed), uint64(round)))
	p := plan{
		info: info, seed: r.Uint64(), patience: 30 * time.Second, largeArrays: 12,
		threads:  cmp.Or(opts.Threads, pick(r, 1, 1, 2, 2, 2, 3, 4, 8, 16, 1+r.IntN(MaxThreads), MaxThreads)),
		explicit: r.IntN(4) == 0, exhaust: r.IntN(3) == 0, delays: r.IntN(3) > 0,
		promotionOdds: pick(r, 0, 0, 0, 0, 0, 3, 30, 1000),
	}
	long := round%longEvery == 0
	for p.settings == nil || !p.sensible() {
		p.settings = drawSettings(r, info)
		if long {
			p.settings = p.settings.With(settings.Values{settings.Heap.Name: "128m", settings.Young.Name: "8m",
				settings.Verify.Name: "false", settings.GCEvery.Name: "0"})
		}
	}
	heap := p.heapBytes()
	p.liveBytes = min(heap/pick[int64](r, 6, 6, 10, 30), 3*units.MiB)
	p.steps = 20_000 + int(p.liveBytes/10)
	p.listNodes = r.IntN(int(heap / 2048))
	between := settings.Young.Or(p.settings, heap/3)
	if every := settings.GCEvery.In(p.settings); every > 0 {
		between = min(between, every)
	}
	p.garbageBytes = between * pick[int64](r, 10, 20, 40)
	if p.leaks() {
		p.garbageBytes = min(p.garbageBytes, heap/2)
	}
	if long {
		p.listNodes, p.exhaust = longNodes, false
	}
	return p
}

func drawSettings(r *rand.Rand, info vm.Info) settings.Values {
	v := settings.Values{}
	for _, s := range settings.All() {
		from := strings.Fields(cmp.Or(s.Stress, choices[s]))
		switch {
		case !info.Obeys(s.Group):
			continue
		case s == settings.Heap.Info:
			from = []string{"2m", "4m", "6m", "8m", "10m", "16m", "32m"}
		case len(from) > 0:
		case s.Kind == settings.KindBool:
			from = []string{"true", "false"}
		case s.Kind == settings.KindChoice:
			from = s.Choices
		default:
			continue
		}
		if text := pick(r, from...); text != "-" {
			if err := v.Set(s.Name, text); err != nil {
				panic(fmt.Sprintf("stress draws a value that is refused: %v", err))
			}
		}
	}
	return v
}

// sensible reports whether the settings are allowed, and leave the program the room that it counts on.
func (p plan) sensible() bool {
	v, heap := p.settings, p.heapBytes()
	switch {
	case settings.Young.In(v) > heap/2,
		settings.TLABSize.Given(v) && settings.TLABPercent.Given(v),
		p.info.Obeys(settings.GroupG1) && heap < 8*policy.G1RegionBytes(v),
		p.info.Obeys(settings.GroupParallel) && heap < 12*policy.ParallelAlignment:
		return false
	}
	return p.info.Validate == nil || p.info.Validate(v) == nil
}

func (p plan) heapBytes() int64 { return policy.HeapBytes(p.settings) }

// leaks reports whether garbage may rightly fill the heap.
func (p plan) leaks() bool {
	return p.info.Traits.NeverCollects || p.info.Obeys(settings.GroupRefcount) && !settings.Cycles.In(p.settings)
}
