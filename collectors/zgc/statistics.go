package zgc

import (
	"math"
	"time"

	"github.com/aclements/go-moremath/stats"
)

// window is the last hundred of a series, the oldest first.
type window []float64

func (w *window) add(x float64) {
	const length = 100
	if len(*w) == length {
		*w = (*w)[:copy(*w, (*w)[1:])]
	}
	*w = append(*w, x)
}

// describe also returns the next point of the straight line that fits best.
func (w window) describe() (mean, deviation, next float64) {
	if len(w) == 0 {
		return 0, 0, 0
	}
	n := float64(len(w))
	mean = stats.Mean(w)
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
	stepBytes, totalBytes int64
	// bytes and seconds have totalBytes and the clock at each step.
	bytes, seconds, samples window
}

// add reports whether it took a sample.
func (r *allocationRate) add(bytes int64, now time.Duration) bool {
	r.totalBytes += bytes
	total := float64(r.totalBytes)
	if total-r.bytes[len(r.bytes)-1] < float64(r.stepBytes) || now.Seconds() == r.seconds[0] {
		return false
	}
	r.samples.add((total - r.bytes[0]) / (now.Seconds() - r.seconds[0]))
	r.bytes.add(total)
	r.seconds.add(now.Seconds())
	return true
}
