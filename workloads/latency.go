package workloads

import (
	"runtime"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// openLoop times requests from when they fall due, however late they start. A closed loop would
// take one sample of a pause, and hide all the requests that it held up.
type openLoop struct {
	ready *gate
	start func() time.Time // the same for all threads: when the first saw that all were ready
	// Each thread has its own element.
	histograms []*hdrhistogram.Histogram
	longest    []time.Duration
}

// timetable says how long after the start a request falls due.
type timetable func(request int) time.Duration

func newOpenLoop(threads int) *openLoop {
	return &openLoop{ready: newGate(threads), start: sync.OnceValue(time.Now),
		histograms: make([]*hdrhistogram.Histogram, threads), longest: make([]time.Duration, threads)}
}

// Longer latencies are counted as this, except in the maximum.
const longestCounted = time.Hour

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, int64(longestCounted), 3) }

// run serves a thread's requests, each no sooner than its time after the start. It is a safepoint.
func (l *openLoop) run(m *mutator.Mutator, thread, requests int, dueAt timetable, serve func(request int)) {
	histogram := newHistogram()
	m.Steady()
	l.ready.pass(m)
	start := l.start()
	var due, now, longest time.Duration
	wait := func() { waitUntil(start.Add(due), m.Done()) }
	for i := range requests {
		due = dueAt(i)
		if now < due {
			m.Block(wait)
		}
		serve(i)
		now = time.Since(start)
		longest = max(longest, now-due)
		_ = histogram.RecordValue(int64(min(now-due, longestCounted))) // in range
	}
	l.histograms[thread], l.longest[thread] = histogram, longest
}

// A sleep can overrun by a millisecond or more, which would count as latency. So the end of a wait spins.
const spinTime = 2 * time.Millisecond

func waitUntil(due time.Time, done <-chan struct{}) {
	if sleep := time.Until(due) - spinTime; sleep > 0 {
		select {
		case <-time.After(sleep):
		case <-done:
			return
		}
	}
	for time.Until(due) > 0 {
		runtime.Gosched() // GC threads and other mutators need the core more
	}
}

// latency merges the threads' histograms.
func (l *openLoop) latency() *results.Latency {
	all, longest := newHistogram(), int64(0)
	for thread, histogram := range l.histograms {
		all.Merge(histogram) // the ranges are equal, so nothing is dropped
		longest = max(longest, int64(l.longest[thread]))
	}
	if all.TotalCount() == 0 {
		return nil
	}
	at := func(percentile float64) int64 { return min(all.ValueAtPercentile(percentile), longest) }
	return &results.Latency{Requests: all.TotalCount(),
		P50Ns: at(50), P90Ns: at(90), P99Ns: at(99), P999Ns: at(99.9), P9999Ns: at(99.99), MaxNs: longest}
}
