// Package forecast predicts a rate or a duration from the samples so far, for a concurrent collector that
// must start its cycles in time.
package forecast

import "math"

// Decaying is a mean and a variance in which the newest sample weighs most.
type Decaying struct {
	// Weight is that of the newest sample, from 0 to 1.
	Weight   float64
	Mean     float64
	Sampled  bool
	variance float64
}

// Add takes a sample.
func (d *Decaying) Add(x float64) {
	if !d.Sampled {
		d.Mean, d.Sampled = x, true
	}
	distance := x - d.Mean
	d.Mean += d.Weight * distance
	d.variance = (1 - d.Weight) * (d.variance + d.Weight*distance*distance)
}

// Bound returns the mean plus so many standard deviations.
func (d *Decaying) Bound(deviations float64) float64 {
	return d.Mean + deviations*math.Sqrt(d.variance)
}
