// Package tlab decides, by HotSpot's rules, how large thread-local allocation buffers are and when
// one is given up. It only does the arithmetic; the runtime owns the memory.
package tlab

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/results"
)

// Reserve is the end of every buffer, which is never allocated from. HotSpot keeps it so that
// prefetching stays inside the buffer; this is its size on current x86 processors.
const Reserve heap.Cells = 72

// Rules sizes the buffers of all threads. It changes only with the world stopped.
type Rules struct {
	first, minimum, maximum heap.Cells
	percent                 float64
	resize                  bool
	targetRefills           heap.Cells // a thread's buffers between two collections
	wasteFraction           heap.Cells
	wasteIncrement          heap.Cells
	weight                  int
	threads                 policy.Average
}

// NewRules reads the settings. No buffer will be larger than maximum.
func NewRules(v settings.Values, maximum heap.Cells) *Rules {
	r := &Rules{
		first:          heap.CellsOf(settings.TLABSize.In(v)),
		minimum:        heap.CellsOf(settings.MinTLABSize.In(v)),
		maximum:        maximum,
		percent:        settings.TLABPercent.In(v),
		resize:         settings.ResizeTLAB.In(v),
		targetRefills:  heap.Cells(max(2, 100/(2*settings.TLABWasteTarget.In(v)))),
		wasteFraction:  heap.Cells(settings.TLABRefillWasteFraction.In(v)),
		wasteIncrement: heap.Cells(settings.TLABWasteIncrement.In(v)),
		weight:         settings.TLABAllocationWeight.In(v),
	}
	r.threads.Weight = r.weight
	r.threads.Add(1)
	return r
}

// CountThreads notes how many threads took a buffer since the last collection.
func (r *Rules) CountThreads(n int) {
	if n > 0 {
		r.threads.Add(float64(n))
	}
}

// Sizer is one thread's state under the rules.
type Sizer struct {
	// Counts covers the time since the last Drain.
	Counts results.TLAB

	rules      *Rules
	desired    heap.Cells
	wasteLimit heap.Cells
	share      policy.Average // of Eden that this thread allocates
}

// NewSizer returns the state of a thread that starts while Eden has this capacity.
func (r *Rules) NewSizer(eden heap.Cells) Sizer {
	s := Sizer{rules: r, share: policy.Average{Weight: r.weight}}
	size := r.first
	if size == 0 {
		size = eden / (heap.Cells(max(1, r.threads.Value()+0.5)) * r.targetRefills)
	}
	s.setDesired(size, eden)
	s.share.Add(float64(s.desired) * float64(r.targetRefills) / float64(max(1, eden)))
	return s
}

func (s *Sizer) setDesired(size, eden heap.Cells) {
	r := s.rules
	if r.percent > 0 {
		size = heap.Cells(float64(eden) * r.percent / 100)
	}
	s.desired = min(max(size, r.minimum+Reserve), r.maximum)
	s.wasteLimit = s.desired / r.wasteFraction
}

// Keep decides, for an object that does not fit the free cells, whether the buffer is still worth
// keeping. If so the object goes outside it, as a slow allocation.
func (s *Sizer) Keep(free heap.Cells) bool {
	if free <= s.wasteLimit {
		return false
	}
	s.wasteLimit += s.rules.wasteIncrement
	s.Counts.SlowAllocations++
	return true
}

// Next returns the bounds of a new buffer that starts with an object of n cells. No buffer can
// hold the object if least exceeds most.
func (s *Sizer) Next(n heap.Cells) (least, most heap.Cells) {
	return max(n+Reserve, s.rules.minimum), min(s.desired+n, s.rules.maximum)
}

// Refilled counts a new buffer.
func (s *Sizer) Refilled(size heap.Cells) {
	s.Counts.Refills++
	s.Counts.BufferBytes += size.Bytes()
	s.Counts.LargestBytes = max(s.Counts.LargestBytes, size.Bytes())
	s.wasteLimit = s.desired / s.rules.wasteFraction
}

// Sample notes, as a collection starts, what the thread allocated of Eden. An idle thread, or an
// Eden that is mostly empty, says nothing about its share.
func (s *Sizer) Sample(allocatedBytes int64, eden results.Space) {
	if s.Counts.Refills > 0 && eden.UsedBytes > eden.CapacityBytes/2 {
		s.share.Add(min(1, float64(allocatedBytes)/float64(eden.UsedBytes)))
	}
}

// Resize fits the buffer to the thread's share of the Eden that a collection has left.
func (s *Sizer) Resize(eden heap.Cells) {
	if r := s.rules; r.resize || r.percent > 0 {
		s.setDesired(heap.Cells(min(1, s.share.Value())*float64(eden))/r.targetRefills, eden)
	}
}

// Drain adds the counts to each of the totals, and starts them again.
func (s *Sizer) Drain(totals ...*results.TLAB) {
	for _, total := range totals {
		tally.AddTLAB(total, s.Counts)
	}
	s.Counts = results.TLAB{}
}
