// Package policy holds HotSpot's rules for sizing and tenuring as plain arithmetic, so that the
// collectors and the log predictor decide alike.
package policy

// Average is HotSpot's decaying average. Early samples weigh more, so that it has no start-up bias.
// It computes in 32 bits because TLAB sizes derived from it must match to the word.
type Average struct {
	Weight  int // of the newest sample, in percent
	samples int
	value   float32
}

// Add takes a sample.
func (a *Average) Add(x float64) {
	a.samples++
	a.value = a.blend(a.value, float32(x))
}

// Value returns the average, 0 before the first sample.
func (a *Average) Value() float64 { return float64(a.value) }

// Samples returns how many samples were taken.
func (a *Average) Samples() int { return a.samples }

func (a *Average) blend(old, x float32) float32 {
	w := float32(max(a.Weight, 100/a.samples))
	return float32((100-w)*old)/100 + float32(w*x)/100
}

// Padded is an Average with a safety margin of some deviations.
type Padded struct {
	Average
	Padding   int
	deviation float32
}

// Add takes a sample. A zero leaves the deviation alone.
func (p *Padded) Add(x float64) {
	p.Average.Add(x)
	if x != 0 {
		distance := float32(x) - p.value
		p.deviation = p.blend(p.deviation, max(distance, -distance))
	}
}

// Bound returns the average plus its margin.
func (p *Padded) Bound() float64 { return float64(p.value + float32(p.Padding)*p.deviation) }
