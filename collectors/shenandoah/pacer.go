package shenandoah

import (
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/safepoint"
)

const (
	// untaxedShare of what is free may be allocated before a phase has done anything.
	untaxedShare = 0.1
	// surcharge makes a phase end before the free memory does.
	surcharge = 1.1
	// taxUnit is a tax of one cell of work for a cell of allocation.
	taxUnit = 1 << 10
)

// pacer ties allocation to the progress of a cycle. Work earns a budget, allocation spends it at a rate
// called the tax, and a thread that finds it overdrawn waits. Only pauses and the concurrent
// thread call start and earn.
type pacer struct {
	enabled  bool
	maxDelay time.Duration
	tax      atomic.Int64 // in taxUnit; 0 between cycles
	solvent  chan struct{}
	// unpaid is the rest of the work that was expected. More earns nothing, since no memory is there to pay for it.
	unpaid heap.Cells

	_      [64]byte
	budget atomic.Int64 // in taxUnit for each cell of work
	_      [64]byte
}

func newPacer(v settings.Values) *pacer {
	return &pacer{
		enabled:  settings.ShenandoahPacing.In(v),
		maxDelay: settings.ShenandoahMaxDelay.In(v),
		solvent:  make(chan struct{}, 1),
	}
}

// start spreads so many bytes of work over the free bytes, at a tax of at least leastTax.
func (p *pacer) start(work, free int64, leastTax float64) {
	const mostTax = 1 << 16 // with nothing free, any allocation must wait
	untaxed := untaxedShare * float64(free)
	tax := surcharge * max(leastTax, float64(work)/max(1, float64(free)-untaxed))
	p.unpaid = heap.CellsOf(work)
	p.set(min(tax, mostTax), heap.CellsOf(int64(untaxed)))
}

// awaitStart lets mutators have a little of the heap until the concurrent thread gets a core.
func (p *pacer) awaitStart(capacity heap.Cells) { p.set(1, capacity/50) }

func (p *pacer) stop() { p.set(0, 0) }

func (p *pacer) set(tax float64, untaxed heap.Cells) {
	if !p.enabled {
		return
	}
	units := int64(tax * taxUnit)
	p.tax.Store(units)
	p.budget.Store(int64(untaxed) * units)
}

// signal makes those who wait look at the budget again. It is not for pauses: the thread that it wakes
// could take the core from them.
func (p *pacer) signal() {
	select {
	case p.solvent <- struct{}{}:
	default:
	}
}

func (p *pacer) earn(work heap.Cells) {
	work = min(work, p.unpaid)
	p.unpaid -= work
	earned := int64(work) * taxUnit
	if budget := p.budget.Add(earned); budget >= 0 && budget < earned {
		p.signal()
	}
}

func (p *pacer) charge(allocated heap.Cells) {
	if tax := p.tax.Load(); tax != 0 {
		p.budget.Add(-int64(allocated) * tax)
	}
}

func (p *pacer) overdrawn() bool { return p.tax.Load() != 0 && p.budget.Load() < 0 }

// await stalls a mutator until the budget is paid up, or for maxDelay. It is a safepoint.
func (p *pacer) await(t *vm.Thread) {
	if p.overdrawn() {
		t.Stall(func() { t.Safely(safepoint.Blocked, p.wait) })
	}
}

func (p *pacer) wait() {
	timeout := time.After(p.maxDelay)
	for p.overdrawn() {
		select {
		case <-p.solvent:
		case <-timeout:
			return
		}
	}
	p.signal() // to the next thread that waits
}
