package shenandoah

import (
	"cmp"
	"fmt"
	"time"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/forecast"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// mode is a value of the setting shenandoah-heuristics.
type mode string

const (
	modeAdaptive   mode = "adaptive"
	modeStatic     mode = "static"
	modeCompact    mode = "compact"
	modeAggressive mode = "aggressive"
)

// HotSpot's defaults. Percentages are of the heap.
const (
	learningCycles       = 5
	learningFreePercent  = 70
	spikePercent         = 5
	compactPercent       = 10 // allocated between two cycles
	mostDegeneratedInRow = 3
	rateInterval         = 100 * time.Millisecond

	firstDeviations = 1.8
	leastDeviations = 0.319
	mostDeviations  = 3.291
)

// heuristics decides when a cycle starts, and what it evacuates. pool.Mu guards it, outside pauses.
type heuristics struct {
	mode         mode
	capacity     int64
	regionBytes  int64
	minFree      int64
	garbageLimit int64 // of a region
	copyReserve  int64
	survey       survey

	cycles           int
	degeneratedInRow int
	penaltyPercent   int64
	// margin is how many deviations are added to the means, and spike how many make a rate a spike.
	margin, spike float64

	cycleSeconds, rate, live forecast.Decaying

	sinceStart  int64 // bytes allocated since a cycle last started
	sinceSample int64
	sampledAt   time.Duration
}

func newHeuristics(v settings.Values, capacity, regionBytes int64) *heuristics {
	h := &heuristics{mode: mode(settings.ShenandoahHeuristics.In(v)), capacity: capacity, regionBytes: regionBytes}
	average := forecast.Decaying{Weight: 0.5}
	h.cycleSeconds, h.rate, h.live = average, average, average
	garbagePercent := 25
	if h.mode == modeCompact {
		garbagePercent = 10
	}
	h.garbageLimit = regionBytes * int64(settings.ShenandoahGarbage.Or(v, garbagePercent)) / 100
	h.minFree = h.percent(int64(settings.ShenandoahMinFree.In(v)))
	h.copyReserve = h.percent(int64(settings.ShenandoahEvacReserve.In(v)))
	h.survey.candidates = make([]candidate, 0, capacity/regionBytes)
	h.survey.sorted = make([]candidate, 0, capacity/regionBytes)
	h.forgive()
	return h
}

func (h *heuristics) percent(n int64) int64 { return h.capacity * n / 100 }

// forgive drops what failures have added.
func (h *heuristics) forgive() {
	h.degeneratedInRow, h.penaltyPercent = 0, 0
	h.margin, h.spike = firstDeviations, firstDeviations
	h.sampledAt, h.sinceSample = host.Now(), 0
}

func (h *heuristics) allocated(bytes int64) {
	h.sinceStart += bytes
	h.sinceSample += bytes
}

// sampleRate returns the bytes allocated a second since the last sample.
func (h *heuristics) sampleRate(now time.Duration) float64 {
	rate := float64(h.sinceSample) / max(now-h.sampledAt, time.Microsecond).Seconds()
	h.sampledAt, h.sinceSample = now, 0
	h.rate.Add(rate)
	return rate
}

// trigger returns why a cycle should start now, in HotSpot's words, or "".
func (h *heuristics) trigger(free int64, now time.Duration) string {
	switch {
	case h.sinceStart == 0:
		return ""
	case h.mode == modeAggressive:
		return "Start next cycle immediately"
	case free < h.minFree:
		return fmt.Sprintf("Free (%s) is below minimum threshold (%s)", logSize(free), logSize(h.minFree))
	case h.mode == modeCompact && h.sinceStart > h.percent(compactPercent):
		return fmt.Sprintf("Allocated since last cycle (%s) is larger than allocation threshold (%s)",
			logSize(h.sinceStart), logSize(h.percent(compactPercent)))
	case h.mode == modeAdaptive:
		return h.adaptiveTrigger(free, now)
	}
	return ""
}

func (h *heuristics) adaptiveTrigger(free int64, now time.Duration) string {
	var latest float64
	usual := h.rate.Bound(h.spike)
	if now-h.sampledAt >= rateInterval {
		latest = h.sampleRate(now)
	}
	if threshold := h.percent(learningFreePercent); h.cycles < learningCycles && free < threshold {
		return fmt.Sprintf("Learning %d of %d. Free (%s) is below initial threshold (%s)",
			h.cycles+1, learningCycles, logSize(free), logSize(threshold))
	}
	const format = "Average GC time (%.2f ms) is above the time for %s allocation rate (%sB/s) " +
		"to deplete free headroom (%s) (%s = %.2f)"
	headroom := max(0, free-h.percent(spikePercent+h.penaltyPercent))
	seconds := h.cycleSeconds.Bound(h.margin)
	if rate := h.rate.Bound(h.margin); seconds*rate > float64(headroom) {
		return fmt.Sprintf(format, 1000*seconds, "average", logRate(rate), logSize(headroom), "margin of error", h.margin)
	}
	if latest > usual && seconds*latest > float64(headroom) {
		return fmt.Sprintf(format, 1000*seconds, "instantaneous", logRate(latest), logSize(headroom),
			"spike threshold", h.spike)
	}
	return ""
}

// started also samples the rate if no sample has been taken since the last cycle started, so that a
// heap that fills faster than rateInterval has one.
func (h *heuristics) started(now time.Duration) {
	if h.sinceSample > 0 && h.sinceSample >= h.sinceStart {
		h.sampleRate(now)
	}
	h.sinceStart = 0
}

func (h *heuristics) completed(took time.Duration) {
	h.cycles++
	h.cycleSeconds.Add(took.Seconds())
	h.degeneratedInRow = 0
	h.penalise(-1, 0)
}

func (h *heuristics) degenerated() {
	h.degeneratedInRow++
	h.penalise(10, 0.1)
}

func (h *heuristics) compacted() {
	h.degeneratedInRow = 0
	h.penalise(20, 0.2)
}

// penalise makes the next cycles start earlier.
func (h *heuristics) penalise(percent int64, deviations float64) {
	h.penaltyPercent = min(max(h.penaltyPercent+percent, 0), 100)
	h.margin = min(h.margin+deviations, mostDeviations)
	h.spike = max(h.spike-deviations, leastDeviations)
}

func (h *heuristics) degeneratesTooOften() bool { return h.degeneratedInRow > mostDegeneratedInRow }

// expectedLive returns the bytes that the next marking is likely to find.
func (h *heuristics) expectedLive() int64 {
	if !h.live.Sampled {
		return h.percent(10)
	}
	return int64(h.live.Mean)
}

// logUnit gives a size as HotSpot's log does: in the largest unit of which it has a hundred.
func logUnit(bytes int64) (count int64, prefix string) {
	switch {
	case bytes >= 100*units.GiB:
		return bytes / units.GiB, "G"
	case bytes >= 100*units.MiB:
		return bytes / units.MiB, "M"
	case bytes >= 100*units.KiB:
		return bytes / units.KiB, "K"
	}
	return bytes, ""
}

func logSize(bytes int64) string {
	count, prefix := logUnit(bytes)
	return fmt.Sprint(count, cmp.Or(prefix, "B"))
}

func logRate(bytes float64) string {
	count, prefix := logUnit(int64(bytes))
	return fmt.Sprintf("%d %s", count, prefix)
}
