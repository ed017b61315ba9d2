package policy

import "time"

// Timing is how long a collection took, and how long the application ran since the one before, of
// either kind.
type Timing struct{ Pause, Mutator time.Duration }

// costs averages what one kind of collection takes.
type costs struct {
	pause Padded
	// share is of the time from the end of one such collection to the end of the next.
	share, period Average
	since         time.Duration
	pauseBySize   trend
}

func newCosts() costs {
	average := Average{Weight: 25}
	return costs{pause: Padded{Average: average, Padding: 1}, share: average, period: average}
}

// add takes a collection, whose time is already in since, that ran with this much room in its space.
func (c *costs) add(pause time.Duration, room int64) {
	c.pause.Add(float64(pause))
	c.share.Add(float64(pause) / float64(max(1, c.since)))
	c.period.Add(float64(c.since))
	c.pauseBySize.add(float64(room)/ParallelAlignment, pause.Seconds())
}

// fadedShare discounts a kind of collection that has been absent for ten of its periods or more.
func (c *costs) fadedShare() float64 {
	return c.share.Value() * min(1, 10*c.period.Value()/float64(max(1, c.since)))
}

// trend follows the sign of a least-squares slope.
type trend struct{ n, meanX, meanY, covariance float64 }

func (t *trend) add(x, y float64) {
	t.n++
	dx := x - t.meanX
	t.meanX += dx / t.n
	t.meanY += (y - t.meanY) / t.n
	t.covariance += dx * (y - t.meanY)
}

func (t *trend) falling() bool { return t.covariance < 0 }
