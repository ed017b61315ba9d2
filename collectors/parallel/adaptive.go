package parallel

import (
	"fmt"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/evacuate"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/vm"
)

func (c *collector) adaptToYoung(event *vm.Collection, outcome *evacuate.Outcome) {
	next := c.adaptive.AfterYoung(policy.YoungSample{
		Timing:      c.timing(event),
		Explicit:    event.Cause == vm.CauseExplicit,
		Survived:    event.Tenuring.SurvivedBytes,
		Promoted:    event.Tenuring.PromotedBytes,
		Overflow:    outcome.Overflow,
		OldCapacity: c.OldCommitted().Bytes(),
	}, c.Layout())
	if threshold := c.adaptive.Threshold; threshold != c.Threshold {
		decision := fmt.Sprintf("threshold %d to %d: %s", c.Threshold, threshold, c.adaptive.ThresholdReason)
		event.Decisions = append(event.Decisions, decision)
		c.Threshold = threshold
	}
	c.rearrange(event, next)
}

func (c *collector) adaptToFull(event *vm.Collection, oldUsed int64) (oldBytes int64) {
	next, oldBytes := c.adaptive.AfterFull(policy.FullSample{
		Timing:            c.timing(event),
		Explicit:          event.Cause == vm.CauseExplicit,
		EdenUsed:          c.Eden.Used().Bytes(),
		FromUsed:          c.From.Used().Bytes(),
		OldUsed:           oldUsed,
		OldCapacity:       c.OldCommitted().Bytes(),
		ExpectedPromotion: c.Guarantee.Expected(),
	}, c.Layout())
	generational.Resized(event, "old", c.OldCommitted().Bytes(), oldBytes, "to have the free space that the goals want")
	if !c.To.Used().Empty() { // neither survivor space can move
		next = c.Layout()
	}
	c.rearrange(event, next)
	return oldBytes
}

// timing measures a collection that is ending.
func (c *collector) timing(event *vm.Collection) policy.Timing {
	pause := event.Elapsed()
	return policy.Timing{Pause: pause, Mutator: max(0, host.Now()-pause-c.lastEnd)}
}

func (c *collector) rearrange(event *vm.Collection, next policy.Layout) {
	now := c.Layout()
	reason := "to fit recent survivors"
	if event.Tenuring != nil && event.Tenuring.Overflow {
		reason = "survivors overflowed"
	}
	generational.Resized(event, "to-space", now.To.Bytes(), next.To.Bytes(), reason)
	if next.Eden != now.Eden {
		generational.Resized(event, "Eden", now.Eden, next.Eden, c.adaptive.Explain(now, next))
	}
	c.Arrange(next)
	c.lastEnd = host.Now()
}
