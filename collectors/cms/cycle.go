package cms

import (
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/generational"
	"github.com/heaplab/heaplab/internal/parts/swept"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

const (
	// Remark waits for a young collection if Eden holds more than this, but not for ever.
	remarkEdenBytes = 2 * units.MiB
	remarkPatience  = 5 * time.Second
)

// old is the old generation and its cycle. Its state belongs to the concurrent thread and to pauses.
type old struct {
	*swept.Old
	g        *generational.Heap
	thread   *background.Thread
	tracer   *trace.Tracer
	modUnion cards.Set
	dirty    []heap.Span
	trigger  trigger

	cycling, marking bool
	youngCollections int

	unreachedBytes                 int64 // marked, less what the verifier has reached since
	floatingBytes, floatingSamples int64
}

func (o *old) due() bool {
	return o.trigger.due(o.FreeBytes(), o.g.OldCommitted().Bytes()) || o.g.PromotionRoom() < o.g.Guarantee.Expected()
}

func (o *old) cycle(thread *background.Thread) {
	if !o.due() {
		return
	}
	start := host.Now()
	thread.Collect("CMS Initial Mark", o.initialMark)
	thread.Phase("Mark", func() { o.trace(thread) })
	thread.Phase("Preclean", func() { o.preclean(thread) })
	if o.g.Eden.Used().Bytes() > remarkEdenBytes {
		thread.Phase("Abortable preclean", func() {
			deadline := host.Now() + remarkPatience
			for seen := o.youngCollections; seen == o.youngCollections && host.Now() < deadline; {
				thread.Wait(deadline - host.Now())
			}
		})
	}
	thread.Pause(o.finalRemark)
	o.Sweep(thread)
	o.g.GrowAfterSweep()
	o.cycling = false
	o.trigger.cycleTook(host.Now() - start)
}

func (o *old) initialMark(event *vm.Collection) {
	event.Name = "Initial Mark"
	o.cycling, o.marking = true, true
	o.MarkFromYoung(o.tracer)
	event.Phase("Scan roots and young", 1)
}

func (o *old) trace(thread *background.Thread) {
	for o.tracer.Step() {
		thread.Poll()
	}
}

func (o *old) preclean(thread *background.Thread) {
	o.modUnion.Drain(o.g.OldSpan, func(run heap.Span) {
		o.g.Index.Scan(run, o.rescan)
		thread.Poll()
	})
	o.trace(thread)
}

// rescan passes over an unmarked object, which will be scanned whole if it is ever reached.
func (o *old) rescan(object heap.Ref, first, end heap.Slot) {
	if o.g.Marks.Has(object) {
		o.tracer.PushSlots(first, end)
	}
}

func (o *old) finalRemark() {
	o.g.Runtime.Collect(results.Old, "CMS Final Remark", o.remark)
	if o.g.Runtime.Verifying() {
		o.floatingBytes += o.unreachedBytes
		o.floatingSamples++
	}
}

func (o *old) remark(event *vm.Collection) {
	event.Name = "Remark"
	o.MarkFromYoung(o.tracer)
	event.Phase("Scan roots and young", 1)

	o.dirty = o.g.Cards.AppendRuns(o.dirty[:0], o.g.OldCommitted())
	o.noteDirty(o.dirty)
	o.modUnion.Drain(o.g.OldSpan, func(run heap.Span) { o.g.Index.Scan(run, o.rescan) })
	event.Phase("Rescan cards", 1)

	o.tracer.Finish()
	o.marking = false
	o.unreachedBytes = o.StartSweep(nil, 0)
	event.Phase("Finish marking", 1)
}

func (o *old) noteDirty(runs []heap.Span) {
	if o.marking && o.g.Runtime.Chaos.Fault != vm.FaultNoMarkingBarrier {
		o.modUnion.AddRuns(runs)
	}
}

func (o *old) BeforeYoung(dirty []heap.Span) {
	o.Old.BeforeYoung(dirty)
	o.noteDirty(dirty)
}

func (o *old) Promoted(s heap.Span) {
	if o.marking {
		o.g.Marks.SetShared(s)
		o.modUnion.Add(s)
	}
}

func (o *old) AfterYoung(c *results.Collection) {
	o.youngCollections++
	o.trigger.promoted(c.Tenuring.PromotedBytes, host.Now())
	if o.cycling || o.due() {
		o.thread.Wake()
	}
}

func (o *old) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	defer o.thread.Wake() // to look at the occupancy
	return o.Old.Allocate(t, n)
}

func (o *old) BeforeFull(event *vm.Collection) {
	o.thread.Cancel()
	if !o.cycling {
		return
	}
	if event.Cause != vm.CauseExplicit {
		event.Failure = results.ConcurrentModeFailure
	}
	o.cycling, o.marking = false, false
	o.tracer.Abandon()
	o.modUnion.Clear()
	o.Abandon()
}
