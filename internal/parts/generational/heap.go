// Package generational is the heap that Serial, ParNew, Parallel, CMS and the incremental collector
// share: an old generation, Eden, and two survivor spaces, in that address order.
//
// Each generation is reserved at its maximum, and committed from its bottom up to its present size.
//
// The barrier dirties the card of every slot stored into. A young collection starts from the roots
// and the dirty cards of old, and leaves dirty exactly the cards that still refer into young. So
// every reference from old into young is on a dirty card, and no young object is lost.
package generational

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/compact"
	"github.com/heaplab/heaplab/internal/parts/evacuate"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/plab"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Groups returns the settings that every generational collector obeys, and more.
func Groups(more ...settings.Group) []settings.Group {
	return append(more,
		settings.GroupTLAB, settings.GroupBump, settings.GroupGenerations, settings.GroupTenuring, settings.GroupCards)
}

// SerialGroups returns those that a collector obeys if NewSerial makes it and it may grow, and more.
func SerialGroups(more ...settings.Group) []settings.Group {
	return append(Groups(more...),
		settings.GroupAges, settings.GroupPretenure, settings.GroupGrowth, settings.GroupShrinkSteps)
}

// Validate is the vm.Info.Validate that goes with NewSerial.
func Validate(v settings.Values) error {
	_, err := policy.NewSerialSizer(v)
	return err
}

// Config is what sets one generational collector apart from another.
type Config struct {
	Bounds   policy.Generations
	Tenuring policy.Tenuring
	// Workers is the number of GC threads, or 0 for a collector that has none.
	Workers int
	// ParallelFull puts them to work in full collections too.
	ParallelFull bool
}

// Heap is, as NewSerial makes it, a complete vm.Collector. Others embed it and replace parts.
type Heap struct {
	Runtime *vm.Runtime
	Bounds  policy.Generations
	// Old is contiguous, unless a constructor replaces it.
	Old Old
	// OldSpan and YoungSpan are the addresses that the generations may grow to.
	OldSpan, YoungSpan heap.Span
	Eden, From, To     *allocators.Bump
	Cards              cards.Table
	Index              *cards.Index
	Marks              *trace.Marks
	Gang               *gang.Gang

	Guarantee policy.Guarantee
	// Threshold is the age from which the next young collection promotes.
	Threshold                   int
	SurvivorBuffers, OldBuffers plab.Sizes
	// Adapt sets Threshold and whatever else follows from a young collection that succeeded.
	Adapt func(*vm.Collection, *evacuate.Outcome)
	// AfterFull is called as a full collection ends. It may arrange young, and returns old's next size.
	AfterFull func(event *vm.Collection, oldUsed int64) (oldBytes int64)

	config    Config
	evacuator *evacuate.Evacuator
	compactor *compact.Compactor
	dirty     []heap.Span
	pretenure heap.Cells
	fulls     int
	// crowded is set when a full collection could not empty Eden, and old cannot take what is in it.
	crowded bool

	oldCommitted, youngCommitted heap.Span
	growing                      sync.Mutex
	sizer                        *policy.SerialSizer // nil unless NewSerial made the heap
	oldAtPause                   int64               // old's size when this pause began
	started                      bool                // this run has had a pause
}

// New maps the heap and installs the barrier. The caller sets Adapt and AfterFull.
func New(rt *vm.Runtime, config Config) *Heap {
	bounds := config.Bounds
	rt.ReserveHeap(bounds.Old.Max+bounds.Young.Max, 0)
	empty := func(at heap.Ref) heap.Span { return heap.Span{Start: at, End: at} }
	g := &Heap{
		Runtime:         rt,
		Bounds:          bounds,
		Eden:            allocators.NewBump(heap.Span{}, rt.Settings),
		From:            allocators.NewBump(heap.Span{}, rt.Settings),
		To:              allocators.NewBump(heap.Span{}, rt.Settings),
		Cards:           rt.CardTable(),
		Marks:           trace.NewMarks(rt),
		Gang:            gang.New(rt, max(1, config.Workers)),
		Guarantee:       policy.NewGuarantee(),
		Threshold:       config.Tenuring.Max,
		SurvivorBuffers: plab.Whole,
		OldBuffers:      plab.Whole,
		config:          config,
		pretenure:       heap.CellsOf(settings.Pretenure.In(rt.Settings)),
	}
	g.YoungSpan = rt.Span
	g.OldSpan = g.YoungSpan.Cut(heap.CellsOf(bounds.Old.Max))
	g.oldCommitted, g.youngCommitted = empty(g.OldSpan.Start), empty(g.YoungSpan.Start)
	g.commit(&g.oldCommitted, bounds.Old.Initial)
	g.Arrange(bounds.Initial().Layout())
	g.addOwnGarbage()
	g.Old = contiguous{plab.BumpSpace{Bump: allocators.NewBump(g.oldCommitted, rt.Settings), Heap: rt.Heap}, g}
	g.Index = cards.NewIndex(rt, g.OldSpan.End)
	if config.Workers > 0 {
		g.SurvivorBuffers, g.OldBuffers = parNewBuffers(firstBufferCells), parNewBuffers(firstBufferCells)
	}

	g.evacuator = evacuate.New(rt, g.Gang)
	fullGang := g.Gang
	if !config.ParallelFull {
		fullGang = gang.New(rt, 1)
	}
	g.compactor = compact.New(rt, fullGang, g.Marks)
	g.compactor.Settled = g.recordIfOld
	barrier := vm.Barrier{Store: vm.CardMarking, Cards: unsafe.SliceData(g.Cards)}
	if settings.CondCardMark.In(rt.Settings) {
		barrier.Store = vm.CardFilter
	}
	if rt.Chaos.Fault != vm.FaultNoCardMark {
		rt.SetBarrier(barrier)
	}
	return g
}

// NewSerial is New with the sizes and tenuring that Serial, ParNew and CMS take from v.
func NewSerial(rt *vm.Runtime, v settings.Values, workers int) (*Heap, error) {
	sizer, err := policy.NewSerialSizer(v)
	if err != nil {
		return nil, err
	}
	g := New(rt, Config{Bounds: sizer.Generations, Tenuring: policy.NewTenuring(v), Workers: workers})
	g.sizer = &sizer
	g.Adapt, g.AfterFull = g.applyAgeTable, g.applyFreeRatios
	return g, nil
}

// StoreSlow is the conditional barrier on a clean card. Cards are cleaned only in pauses, so it
// does not matter that the card was read before the store.
func (g *Heap) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	heap.StoreRef(t.At(slot), value)
	g.Cards.Dirty(slot)
}

// Placed implements vm.PostAllocator.
func (g *Heap) Placed(t *vm.Thread, r heap.Ref) {
	if g.OldSpan.Has(r) {
		g.Index.Record(heap.Span{Start: r, End: r.Plus(t.Size(r))})
	}
}

func (g *Heap) recordIfOld(s heap.Span) {
	if g.OldSpan.Has(s.Start) {
		g.Index.Record(s)
	}
}

// YoungUsed returns the bytes in Eden and from-space.
func (g *Heap) YoungUsed() int64 { return g.Eden.Used().Bytes() + g.From.Used().Bytes() }

// Usage implements vm.Collector. As in HotSpot's logs, the capacity leaves out one survivor space.
func (g *Heap) Usage() results.Usage {
	u := results.Usage{
		Eden:     g.Eden.Usage(),
		Survivor: results.Space{UsedBytes: g.From.Used().Bytes() + g.To.Used().Bytes(), CapacityBytes: g.From.Bytes()},
		Old:      results.Space{UsedBytes: g.OldUsed(), CapacityBytes: g.oldCommitted.Bytes()},
	}
	u.UsedBytes = u.Eden.UsedBytes + u.Survivor.UsedBytes + u.Old.UsedBytes
	u.CapacityBytes = u.Eden.CapacityBytes + u.Survivor.CapacityBytes + u.Old.CapacityBytes
	return u
}

// Map implements vm.Mapper.
func (g *Heap) Map(m vm.Map) {
	m.Space(vm.UseOld, g.oldCommitted)
	m.Space(vm.UseFree, g.youngCommitted)
	m.Space(vm.UseEden, g.Eden.Span)
	m.Space(vm.UseSurvivor, g.From.Span)
	m.Space(vm.UseReserve, g.To.Span)
	g.Old.Map(m)
	for _, space := range [...]*allocators.Bump{g.Eden, g.From, g.To} {
		m.Used(space.Used())
	}
}

// Objects implements vm.Collector.
func (g *Heap) Objects(visit func(heap.Ref)) {
	g.Index.Objects(g.oldCommitted, visit)
	g.YoungObjects(visit)
}

// YoungObjects visits the objects of the young generation, dead or alive, during a collection.
func (g *Heap) YoungObjects(visit func(heap.Ref)) {
	for _, space := range [...]*allocators.Bump{g.Eden, g.From, g.To} {
		g.Runtime.Heap.Walk(space.Used(), visit)
	}
}

// CheckObject implements vm.Checker.
func (g *Heap) CheckObject(r heap.Ref) error {
	if concurrent, ok := g.Old.(Concurrent); ok {
		return concurrent.CheckObject(r)
	}
	return nil
}

// CheckSlot implements vm.Checker.
func (g *Heap) CheckSlot(slot heap.Slot, target heap.Ref) error {
	if g.OldSpan.Has(slot.Cell()) && g.YoungSpan.Has(target) && !g.Cards.IsDirty(slot) {
		return errors.New("it refers from old into young, but its card is clean")
	}
	return nil
}

// ResetFigures implements vm.Reporter.
func (g *Heap) ResetFigures() {
	g.Gang.ResetFigures()
	if concurrent, ok := g.Old.(Concurrent); ok {
		concurrent.ResetFigures()
	}
}

// Report implements vm.Reporter.
func (g *Heap) Report(trial *results.Trial) {
	if g.config.Workers > 0 {
		trial.GC.Workers = g.Gang.Figures()
	}
	if concurrent, ok := g.Old.(Concurrent); ok {
		concurrent.Report(trial)
	}
}
