package zgc

import (
	"math"
	"sync"
	"time"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/forecast"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

const (
	causeWarmup = "Warmup"
	causeRate   = "Allocation Rate"
	causeTimer  = "Timer"

	warmups = 3
	// oneInAThousand is how many deviations above its mean a normal variable is that rarely.
	oneInAThousand = 3.290527
)

// director decides when to collect, by HotSpot's rules. Mutators call allocated and allocatedBytes; the
// rest is the concurrent thread's.
type director struct {
	settings settings.Values
	pages    *pages
	// headroom is the bytes that relocation needs to start.
	softMax, hardMax, headroom   float64
	maxThreshold                 int
	spikeTolerance               float64
	proactive, uncommits         bool
	majorInterval, minorInterval float64 // seconds

	mu   sync.Mutex
	rate allocationRate

	young, old cycleStats
	warmups    int
	// As the last old cycle left them.
	usedAfterOld, oldLive float64
	minors                int // since that collection began
}

// cycleStats describes a generation's cycles.
type cycleStats struct {
	seconds, reclaimed forecast.Decaying
	lastEnd            time.Duration
}

// time returns a duration in seconds that few cycles exceed.
func (s *cycleStats) time() float64 { return s.seconds.Bound(oneInAThousand) }

func (s *cycleStats) idleSeconds() float64 { return (host.Now() - s.lastEnd).Seconds() }

func (s *cycleStats) add(took time.Duration, reclaimed int64) {
	s.seconds.Add(took.Seconds())
	s.reclaimed.Add(float64(reclaimed))
}

func newDirector(v settings.Values, ps *pages) *director {
	d := &director{
		settings: v, pages: ps,
		hardMax:        float64(ps.sizes.Max),
		headroom:       float64((ps.medium + ps.granuleCells()).Bytes()),
		spikeTolerance: settings.ZSpikeTolerance.In(v),
		proactive:      settings.ZProactive.In(v),
		uncommits:      settings.ZUncommit.In(v) && !ps.sizes.Fixed(),
		majorInterval:  settings.ZInterval.In(v),
		minorInterval:  settings.ZMinorInterval.In(v),
	}
	soft := ps.sizes.Max
	if policy.SizedByRAM(v) && !settings.Heap.Given(v) {
		soft = soft * 9 / 10
	}
	soft = settings.SoftMaxHeap.Or(v, soft)
	d.softMax = float64(soft)
	// Each age keeps pages open for its copies, and those may take a quarter of the heap.
	d.maxThreshold = min(oldAge, settings.MaxTenuring.Or(v, int(math.Ceil(d.hardMax/4/d.headroom))))
	d.rate = allocationRate{stepBytes: policy.Up(soft/128, ps.granuleCells().Bytes()), bytes: window{0}, seconds: window{host.Now().Seconds()}}
	average := forecast.Decaying{Weight: 0.3}
	d.young = cycleStats{seconds: average, reclaimed: average, lastEnd: host.Now()}
	d.old = d.young
	return d
}

// allocated counts a mutator's page, and reports whether it is time to look at the rules again.
func (d *director) allocated(bytes int64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rate.add(bytes, host.Now())
}

// allocatedBytes returns the bytes of all pages that mutators have taken.
func (d *director) allocatedBytes() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rate.totalBytes
}

// youngEnded learns from a cycle only if it is typical.
func (d *director) youngEnded(took time.Duration, reclaimed int64, typical bool) {
	d.young.lastEnd = host.Now()
	if typical {
		d.young.add(took, reclaimed)
	}
}

func (d *director) oldEnded(cause string, took time.Duration, reclaimed, live int64) {
	d.old.lastEnd = host.Now()
	d.old.add(took, reclaimed)
	d.usedAfterOld, d.oldLive = float64(d.pages.use().total()), float64(live)
	if cause == causeWarmup {
		d.warmups++
	}
}

func (d *director) uncommit() {
	if d.uncommits {
		d.pages.uncommitIdle(time.Duration(settings.ZUncommitDelay.In(d.settings)) * time.Second)
	}
}

// decide returns the collection that is due, if one is.
func (d *director) decide(majorAllowed bool) (collection, bool) {
	used := d.pages.use()
	if majorAllowed {
		if cause := d.majorCause(used); cause != "" {
			return collection{major: true, cause: cause}, true
		}
	}
	cause := d.minorCause(used)
	if cause != "" && majorAllowed && d.warmups > 0 && d.majorPays(used) {
		return collection{major: true, cause: causeRate}, true
	}
	return collection{cause: cause}, cause != ""
}

func (d *director) majorCause(used use) string {
	const proactiveAnyway, proactiveCost = 5 * 60, 49 // seconds; and idle time for each second of a collection
	total, idle := float64(used.total()), d.old.idleSeconds()
	grown := total-d.usedAfterOld >= d.softMax/10 || idle >= proactiveAnyway
	switch {
	case d.majorInterval > 0 && idle >= d.majorInterval:
		return causeTimer
	case d.warmups < warmups && total >= float64(d.warmups+1)*d.softMax/10:
		return causeWarmup
	case d.proactive && d.warmups >= warmups && grown && idle > proactiveCost*(d.young.time()+d.old.time()):
		return "Proactive"
	}
	return ""
}

func (d *director) minorCause(used use) string {
	switch {
	case d.minorInterval > 0 && d.young.idleSeconds() >= d.minorInterval:
		return causeTimer
	case d.youngIsSmall(used):
		return ""
	case d.warmups > 0 && d.wouldRunOut(used):
		return causeRate
	case d.usageIsHigh(used):
		return "High Usage"
	}
	return ""
}

func (d *director) free(limit float64, used use) float64 {
	return max(0, limit-float64(used.total())-d.headroom)
}

func (d *director) youngIsSmall(used use) bool { return float64(used.young) <= d.softMax/20 }
func (d *director) usageIsHigh(used use) bool  { return d.free(d.softMax, used) <= d.softMax/20 }

// wouldRunOut reports whether a young cycle must start now to end in time: under the soft limit at the
// usual rate, or under the hard limit in a spike.
func (d *director) wouldRunOut(used use) bool {
	d.mu.Lock()
	mean, deviation, predicted := d.rate.samples.describe()
	d.mu.Unlock()
	if mean == 0 {
		return false
	}
	tooLate := func(limit, rate float64) bool {
		return d.young.time() >= 0.95*d.free(limit, used)/rate/(1+deviation/mean)
	}
	return tooLate(d.softMax, mean) || tooLate(d.hardMax, max(mean, predicted)*d.spikeTolerance+oneInAThousand*deviation)
}

// majorPays reports whether the garbage in old has cost the young cycles more time than an old cycle
// takes, or old frees a byte sooner than young, or young has nothing to give.
func (d *director) majorPays(used use) bool {
	youngCost := d.young.time() / max(1, d.young.reclaimed.Mean) // seconds a byte
	oldCost := d.old.time() / max(1, d.old.reclaimed.Mean)
	oldGarbage := max(0, float64(used.old)-d.oldLive)
	return youngCost*oldGarbage*float64(d.minors) > d.old.time() || oldCost < youngCost ||
		d.youngIsSmall(used) && d.usageIsHigh(used)
}
