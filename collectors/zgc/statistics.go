package zgc

import (
	"math"
	"time"
)

// decaying is a mean and a variance in which the newest sample weighs most.
type decaying struct {
	mean, variance float64
	started        bool
}

func (d *decaying) add(x float64) {
	const weight = 0.3
	if !d.started {
		d.mean, d.started = x, true
		return
	}
	distance := x - d.mean
	d.mean += weight * distance
	d.variance = (1 - weight) * (d.variance + weight*distance*distance)
}

// window is the last hundred of a series, the oldest first.
type window []float64

func (w *window) add(x float64) {
	const length = 100
	if len(*w) == length {
		*w = (*w)[:copy(*w, (*w)[1:])]
	}
	*w = append(*w, x)
}

func (w window) sum() (sum float64) {
	for _, x := range w {
		sum += x
	}
	return sum
}

// describe also returns the next point of the straight line that fits best.
func (w window) describe() (mean, deviation, next float64) {
	if len(w) == 0 {
		return 0, 0, 0
	}
	n := float64(len(w))
	mean = w.sum() / n
	middle := (n - 1) / 2
	var squares, products, spread float64
	for i, x := range w {
		squares += (x - mean) * (x - mean)
		products += (x - mean) * (float64(i) - middle)
		spread += (float64(i) - middle) * (float64(i) - middle)
	}
	next = mean
	if spread > 0 {
		next += products / spread * (n - middle)
	}
	return mean, math.Sqrt(squares / n), next
}

// allocationRate takes a sample, in bytes a second over the last steps, for each step of allocation.
type allocationRate struct {
	stepBytes                int64
	totalBytes, sampledBytes int64
	lastStep                 time.Duration
	bytes, seconds, samples  window
}

// add reports whether it took a sample.
func (r *allocationRate) add(bytes int64, now time.Duration) bool {
	r.totalBytes += bytes
	if r.totalBytes-r.sampledBytes < r.stepBytes || now == r.lastStep {
		return false
	}
	r.bytes.add(float64(r.totalBytes - r.sampledBytes))
	r.seconds.add((now - r.lastStep).Seconds())
	r.samples.add(r.bytes.sum() / r.seconds.sum())
	r.sampledBytes, r.lastStep = r.totalBytes, now
	return true
}
