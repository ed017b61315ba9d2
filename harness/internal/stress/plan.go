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

	// loneArrays are the shares for checkLoneArray, which comes before the round.
	loneArrays []float64

	delays        bool
	promotionOdds int // one request for room in old in this many fails; 0 is none
	fault         vm.Fault
	patience      time.Duration // how long without progress is a deadlock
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
		info:          info,
		seed:          r.Uint64(),
		patience:      30 * time.Second,
		largeArrays:   12,
		threads:       cmp.Or(opts.Threads, pick(r, 1, 1, 2, 2, 2, 3, 4, 8, 16, 1+r.IntN(MaxThreads), MaxThreads)),
		explicit:      r.IntN(4) == 0,
		exhaust:       r.IntN(3) == 0,
		delays:        r.IntN(3) > 0,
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
	p.loneArrays = []float64{r.Float64(), 0.95 + 0.04*r.Float64()}
	return p
}

func drawSettings(r *rand.Rand, info vm.Info) settings.Values {
	v := settings.Values{}
	for _, s := range settings.All() {
		from := strings.Fields(s.Stress)
		switch {
		case !info.Obeys(s.Group):
			continue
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
