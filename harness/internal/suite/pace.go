package suite

import (
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
)

// pace foretells the time left. A trial is expected to take as long as the last one of its
// configuration, or before there is one, as long as the mean of the others.
type pace struct {
	toRun map[*entry]int
	last  map[*entry]time.Duration

	planned, finished int
	untimed           int           // trials to run whose configuration has no time yet
	foreseen          time.Duration // for the other trials to run
	round             time.Duration // the sum of last
}

func newPace() *pace { return &pace{toRun: map[*entry]int{}, last: map[*entry]time.Duration{}} }

func (p *pace) plan(e *entry) {
	p.planned++
	p.recount(e, +1, 0)
}

// finish takes a time of 0 for one that was not recorded.
func (p *pace) finish(e *entry, took time.Duration) {
	p.finished++
	p.recount(e, -1, took)
}

// recount takes an entry out of the sums, changes it, and puts it back.
func (p *pace) recount(e *entry, more int, took time.Duration) {
	p.add(e, -1)
	p.toRun[e] += more
	if took > 0 {
		p.last[e] = took
	}
	p.add(e, +1)
}

func (p *pace) add(e *entry, sign int) {
	last, timed := p.last[e]
	p.round += time.Duration(sign) * last
	p.foreseen += time.Duration(sign*p.toRun[e]) * last
	if !timed {
		p.untimed += sign * p.toRun[e]
	}
}

func (p *pace) progress(doing string) runner.Progress {
	mean := p.round / time.Duration(max(1, len(p.last)))
	return runner.Progress{
		Doing: doing,
		Share: float64(p.finished) / float64(p.planned),
		Left:  p.foreseen + mean*time.Duration(p.untimed),
	}
}
