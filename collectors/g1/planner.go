package g1

import (
	"math"
	"sort"
	"time"

	"github.com/heaplab/heaplab/collectors/internal/evacuate"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// HotSpot's defaults for sizing.
const (
	defaultPauseGoal = 200 * time.Millisecond
	reservePercent   = 10  // G1ReservePercent
	confidence       = 0.5 // G1ConfidencePercent
	newestWeight     = 0.3
	firstSurvival    = 0.4 // assumed until it has been measured
	// copyRoom is the free space that Eden's size leaves for each predicted byte of survivors.
	copyRoom = 2.2
	// adaptiveSamples is how many markings are timed before the threshold adapts.
	adaptiveSamples = 3
)

// series predicts the next of a series of measurements.
type series struct {
	samples        int
	mean, variance float64
}

func (s *series) add(x float64) {
	if s.samples++; s.samples == 1 {
		s.mean = x
		return
	}
	s.mean += newestWeight * (x - s.mean)
	s.variance += newestWeight * ((x-s.mean)*(x-s.mean) - s.variance)
}

// predict errs on the high side, and far more so while it has few samples.
func (s *series) predict() float64 {
	return s.mean + confidence*max(math.Sqrt(s.variance), s.mean*float64(5-s.samples)/2)
}

// share is predict for a rate of survival.
func (s *series) share() float64 {
	if s.samples == 0 {
		return firstSurvival
	}
	return min(1, s.predict())
}

// pause is what a young or mixed collection measured.
type pause struct {
	evacuate.Outcome
	start, end, evacuation       time.Duration
	predicted                    float64
	edenBytes, survivorBytes     int64 // before it
	survivedBytes, promotedBytes int64
	cards                        int64
	mixed                        bool
}

// planner sizes the young generation and the collection sets, and says when to mark. Only pauses
// change it, apart from rank, which the concurrent thread calls, and humongousRegions, which the
// pool's lock guards. Times are in nanoseconds.
type planner struct {
	settings    settings.Values
	regions     int
	regionBytes int64
	goal        float64
	tenuring    policy.Tenuring

	// The plan for the next collection.
	edenRegions, survivorRegions int
	threshold                    int
	// copyRegions is how many regions the next collection needs for what it copies from outside Eden.
	copyRegions float64
	// unrestrained is the size of young in regions, had none been held in reserve.
	unrestrained int

	// The model of a pause.
	fixedTime, cardTime, byteTime  series
	dirtyCards                     series
	edenSurvival, survivorSurvival series
	// overrun is how long pauses took, as a share of their predictions.
	overrun       series
	ages          policy.AgeTable
	survivorBytes int64
	copiedBytes   int64

	// Of the candidates in this cycle.
	rememberedCards int64
	leastGroups     int

	// The model of marking.
	markingTime, oldGrowth series // the latter in bytes a nanosecond
	markingStart, lastEnd  time.Duration
	humongousRegions       int // taken since the last pause, less those reclaimed
	startMarkingAt         int64
}

func newPlanner(v settings.Values, regions int, regionBytes int64) *planner {
	p := &planner{settings: v, regions: regions, regionBytes: regionBytes, lastEnd: host.Now(),
		goal: float64(settings.PauseGoal.Or(v, defaultPauseGoal)), tenuring: policy.NewTenuring(v)}
	p.plan(regions, 0, nil, false)
	return p
}

func (p *planner) bytes(regions int) int64 { return int64(regions) * p.regionBytes }

// A pause with less work than this says nothing about the cost of a card or a byte.
const (
	leastCards = 64
	leastBytes = 64 * units.KiB
)

// learn updates the models from a pause.
func (p *planner) learn(done *pause) {
	if mutated := done.start - p.lastEnd; mutated > 0 {
		p.oldGrowth.add(float64(done.promotedBytes+p.bytes(max(0, p.humongousRegions))) / float64(mutated))
	}
	p.lastEnd, p.humongousRegions = done.end, 0
	p.ages, p.survivorBytes, p.copiedBytes = done.Ages, done.survivedBytes, done.CopiedBytes
	if done.edenBytes > 0 {
		p.edenSurvival.add(min(1, float64(done.EdenBytes+done.StayedBytes)/float64(done.edenBytes)))
	}
	if done.StayedBytes > 0 {
		return // the times of a failed evacuation are not typical
	}
	if done.survivorBytes > 0 {
		p.survivorSurvival.add(float64(done.CopiedBytes-done.EdenBytes-done.OldBytes) / float64(done.survivorBytes))
	}
	if !done.mixed {
		p.dirtyCards.add(float64(done.cards))
	}
	total := float64(done.end - done.start)
	fixed, scanning := total, float64(done.evacuation)*float64(done.Scanning)/float64(max(1, done.Working))
	if done.cards >= leastCards {
		p.cardTime.add(scanning / float64(done.cards))
		fixed -= scanning
	}
	if copying := float64(done.evacuation) - scanning; done.CopiedBytes >= leastBytes {
		p.byteTime.add(copying / float64(done.CopiedBytes))
		fixed -= copying
	}
	if p.fixedTime.samples > 0 {
		p.overrun.add(total / done.predicted)
	}
	p.fixedTime.add(fixed)
}

func (p *planner) afterFull() {
	p.ages, p.survivorBytes, p.humongousRegions, p.lastEnd = policy.AgeTable{}, 0, 0, host.Now()
}

func (p *planner) workTime(cards, bytes float64) float64 {
	return cards*p.cardTime.predict() + bytes*p.byteTime.predict()
}

// survivors predicts the bytes that a collection copies.
func (p *planner) survivors(edenBytes int64, groups []group) float64 {
	bytes := float64(edenBytes)*p.edenSurvival.share() + float64(p.survivorBytes)*p.survivorSurvival.share()
	for _, g := range groups {
		bytes += float64(g.liveBytes)
	}
	return bytes
}

// predict returns how long a collection of so much Eden and these groups will take.
func (p *planner) predict(edenBytes int64, groups []group) float64 {
	var remembered int64
	for _, g := range groups {
		remembered += g.cards
	}
	cards := p.dirtyCards.predict() + float64(min(remembered, p.rememberedCards))
	return 1 + p.fixedTime.predict() + p.workTime(cards, p.survivors(edenBytes, groups))
}

// fits reports whether such a collection will very likely meet the goal. Predictions are stretched by
// how far pauses have overrun them, plus three deviations.
func (p *planner) fits(edenBytes int64, groups []group) bool {
	stretch := max(1, p.overrun.mean+3*math.Sqrt(p.overrun.variance))
	return p.predict(edenBytes, groups)*stretch <= p.goal
}

// plan sizes young for the next collection, which must take along the groups in due, and says why
// unless the settings decide.
func (p *planner) plan(free, survivors int, due []group, mixing bool) (reason string) {
	least, most := policy.G1YoungRegions(p.settings, p.regions)
	length := least
	switch {
	case least == most:
	case mixing:
		reason = "the lower bound, to leave time for old regions"
	case p.fixedTime.samples == 0:
		reason = "the lower bound, until a pause has been timed"
	default:
		reason = "the upper bound"
		length += sort.Search(most-least, func(more int) bool {
			eden := least + more + 1 - survivors
			switch {
			case !p.fits(p.bytes(eden), nil):
				reason = "the pause goal"
			case copyRoom*p.survivors(p.bytes(eden), nil) > float64(p.bytes(free-eden)):
				reason = "room for the survivors"
			default:
				return false
			}
			return true
		})
	}
	p.unrestrained = length
	room := free + survivors
	if least < most {
		room -= ceilDiv(p.regions*reservePercent, 100)
	}
	if room < length {
		length, reason = room, "the free regions"
	}
	length = max(length, survivors+1)
	p.edenRegions, p.survivorRegions = length-survivors, policy.G1SurvivorRegions(p.settings, length)
	p.threshold = p.tenuring.Threshold(&p.ages, p.bytes(p.survivorRegions))
	p.copyRegions = p.survivors(0, due) / float64(p.regionBytes)
	p.startMarkingAt = p.markingThreshold()
	return reason
}

// edenMayGrow reports whether an Eden of so many regions may take another of the free ones. It stops
// short of the plan if what survives would then have nowhere to go.
func (p *planner) edenMayGrow(eden, free int) bool {
	return eden == 0 || eden < p.edenRegions && p.survivorsFit(eden+1, free-1)
}

// survivorsFit reports whether the free regions can take what a collection of so much Eden will copy.
func (p *planner) survivorsFit(eden, free int) bool {
	return float64(free) >= math.Ceil(p.copyRegions+float64(eden)*p.edenSurvival.share())
}

// bufferCells sizes the copy buffers so that those left half empty waste about 1% of what is copied.
func (p *planner) bufferCells(workers int) heap.Cells {
	return heap.CellsOf(min(max(p.copiedBytes/int64(100*workers), 4*units.KiB), 128*units.KiB))
}

func (p *planner) markingStarted() { p.markingStart = p.lastEnd }
func (p *planner) markingEnded()   { p.markingTime.add(float64(p.lastEnd - p.markingStart)) }

// markingThreshold returns the bytes of old and humongous regions above which marking starts.
func (p *planner) markingThreshold() int64 {
	size := p.bytes(p.regions)
	if !settings.AdaptiveIHOP.In(p.settings) || p.markingTime.samples < adaptiveSamples {
		return size * int64(settings.IHOP.In(p.settings)) / 100
	}
	growth := int64(p.markingTime.predict() * p.oldGrowth.predict())
	return max(0, size*(100-reservePercent-heapWastePercent)/100-growth-p.bytes(p.unrestrained))
}
