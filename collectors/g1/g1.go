package g1

import (
	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/collectors/internal/compact"
	"github.com/heaplab/heaplab/collectors/internal/evacuate"
	"github.com/heaplab/heaplab/collectors/internal/gang"
	"github.com/heaplab/heaplab/collectors/internal/trace"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:    "g1",
	Summary: "HotSpot's G1: regions, concurrent marking, and evacuation sized to a pause goal",
	Purpose: "Pauses near a goal, with compaction, for more work in barriers",
	Groups: []settings.Group{
		settings.GroupTLAB, settings.GroupBump, settings.GroupGenerations, settings.GroupAges, settings.GroupWorkers,
		settings.GroupPauseGoal, settings.GroupGrowth, settings.GroupThroughput, settings.GroupG1,
	},
	Traits:   vm.Traits{Moves: true, Mixed: true, Concurrent: true},
	Validate: policy.CheckG1,
	New:      newCollector,
}

// Names and causes of collections, in HotSpot's words.
const (
	nameNormal          = "Normal"
	nameConcurrentStart = "Concurrent Start"
	namePrepareMixed    = "Prepare Mixed"
	nameMixed           = "Mixed"
	nameRemark          = "Remark"
	nameCleanup         = "Cleanup"

	causeEvacuation = "G1 Evacuation Pause"
	causeHumongous  = "G1 Humongous Allocation"
	causePreventive = "G1 Preventive Collection"
	causeCompaction = "G1 Compaction Pause"
)

type collector struct {
	rt *vm.Runtime
	layout
	pool    *allocators.Regions
	regions []region
	// counts is the number of regions of each kind.
	counts              [kinds]int
	eden, survivor, old *allocators.Chain

	// filter is the barrier's table, in which vm.CardDirty means that a store has nothing to report.
	filter cards.Table
	// dirty holds the cards of old that the next pause must scan.
	dirty cards.Table
	// remembered holds, for each card of old, the groups that it refers into.
	remembered []role
	index      *cards.Index
	marks      *trace.Marks

	gang      *gang.Gang
	evacuator *evacuate.Evacuator
	compactor *compact.Compactor
	cycle     cycle
	planner   *planner

	// survivorLimit is the most survivor regions there may be during this pause, those being emptied included.
	survivorLimit int
	// set and runs are kept only for their capacity.
	set  []*region
	runs []heap.Span
}

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	if err := policy.CheckG1(rt.Settings); err != nil {
		return nil, err
	}
	p := newPlanner(rt.Settings)
	rt.ReserveHeap(p.Bytes(p.MaxRegions), p.RegionBytes)
	g := &collector{
		rt:         rt,
		planner:    p,
		filter:     cards.NewTable(rt),
		dirty:      cards.NewTable(rt),
		remembered: vm.Table[role](rt, rt.Blocks()),
		index:      cards.NewIndex(rt, rt.Span.End),
		marks:      trace.NewMarks(rt),
		gang:       gang.New(rt, gang.Size(rt.Settings)),
	}
	g.divide(heap.CellsOf(p.RegionBytes), p.InitialRegions)
	rt.MaxTLAB = g.regionCells() / 2
	g.evacuator = evacuate.New(rt, g.gang)
	g.compactor = compact.New(rt, g.gang, g.marks)
	g.compactor.Settled = g.index.Record
	p.plan(g.committed(), g.pool.Free(), 0, nil)
	p.lastEnd = host.Now()
	g.startMarker()
	rt.SetBarrier(g.filter.Barrier(true))
	return g, nil
}

func (g *collector) isHumongous(n heap.Cells) bool { return g.planner.IsHumongous(n.Bytes()) }
func (g *collector) regionsFor(n heap.Cells) int   { return g.planner.RegionsFor(n.Bytes()) }

// Allocate implements vm.Collector.
func (g *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if !g.isHumongous(n) {
		return t.AllocateIn(g.eden, n)
	}
	t.Shared.Lock(&g.pool.Mu)
	defer g.pool.Mu.Unlock()
	count := g.regionsFor(n)
	if g.wantsMarking(count) || g.counts[eden] > 0 && g.planner.prevents(g.counts[eden], g.pool.Free()-count) {
		return 0
	}
	return g.takeHumongous(n)
}

// Collect implements vm.Collector: a young or mixed collection, a larger heap, a full collection, and
// then out of memory.
func (g *collector) Collect(request vm.Request) heap.Ref {
	n, cause := request.Cells, request.Cause
	if !request.Full {
		if g.isHumongous(n) && g.wantsMarking(g.regionsFor(n)) {
			g.cycle.requested = true
		}
		g.collectYoung(g.youngCause(request))
		r := g.allocateInPause(request)
		if r != 0 || n == 0 {
			return r
		}
		cause = causeCompaction
	}
	g.collectFull(cause, g.regionsFor(n))
	r := g.allocateInPause(request)
	if r == 0 && g.isHumongous(n) && g.regionsFor(n) <= g.pool.Free()+g.counts[uncommitted] {
		request.Thread.Refusal = " (humongous objects never move, and the free regions between them are not in a row)"
	}
	return r
}

func (g *collector) youngCause(request vm.Request) string {
	early := g.counts[eden] < g.planner.young.Eden && g.pool.Free() > 0
	switch {
	case request.Cells == 0:
		return request.Cause
	case g.isHumongous(request.Cells):
		return causeHumongous
	case early && g.planner.HasPreventivePause():
		return causePreventive
	}
	return causeEvacuation
}

func (g *collector) allocateInPause(request vm.Request) heap.Ref {
	if g.isHumongous(request.Cells) {
		return g.takeHumongous(request.Cells)
	}
	if request.Cells > 0 {
		g.growIfFull()
	}
	return request.TakeFrom(g.eden)
}

// Placed implements vm.Placer.
func (g *collector) Placed(t *vm.Thread, r heap.Ref) {
	if size := t.Size(r); g.isHumongous(size) {
		g.index.Record(heap.Span{Start: r, End: r.Plus(size)})
		if t.Class(r) != heap.RefArray {
			g.ByRegion[g.number(r)] = watched
		}
	}
}

// Usage implements vm.Collector. A humongous object counts with the wasted tail of its last region.
func (g *collector) Usage() results.Usage {
	var used [kinds]int64
	for i := range g.regions {
		used[g.regions[i].kind] += g.regions[i].Used().Bytes()
	}
	p := g.planner
	edenRegions := min(p.young.Eden, max(1, g.counts[eden]+g.pool.Free()))
	u := results.Usage{
		Eden:           results.Space{UsedBytes: used[eden], CapacityBytes: p.Bytes(edenRegions)},
		Survivor:       results.Space{UsedBytes: used[survivor], CapacityBytes: p.Bytes(p.young.Survivors)},
		HumongousBytes: p.Bytes(g.counts[humongous]),
	}
	u.Old.UsedBytes = used[old] + u.HumongousBytes
	u.CapacityBytes = p.Bytes(g.committed())
	u.Old.CapacityBytes = max(u.Old.UsedBytes, u.CapacityBytes-p.Bytes(edenRegions+g.counts[survivor]))
	u.UsedBytes = u.Eden.UsedBytes + u.Survivor.UsedBytes + u.Old.UsedBytes
	return u
}

// Map implements vm.Mapper.
func (g *collector) Map(m vm.Map) {
	uses := [kinds]vm.Use{
		free: vm.UseFree, eden: vm.UseEden, survivor: vm.UseSurvivor, old: vm.UseOld, humongous: vm.UseLarge,
	}
	for i := range g.regions {
		r := &g.regions[i]
		switch {
		case r.kind == uncommitted:
			continue
		case g.ByRegion[r.number]&anyGroup != 0:
			m.Space(vm.UseCandidate, r.Span)
		default:
			m.Space(uses[r.kind], r.Span)
		}
		if r.kind == humongous {
			m.Used(r.Span)
		} else {
			m.Used(r.Used())
		}
	}
}

// Objects implements vm.Collector.
func (g *collector) Objects(visit func(heap.Ref)) {
	for i := range g.regions {
		g.objectsIn(&g.regions[i], visit)
	}
}

// ResetFigures implements vm.Reporter.
func (g *collector) ResetFigures() { g.gang.ResetFigures() }

// Report implements vm.Reporter.
func (g *collector) Report(trial *results.Trial) {
	trial.GC.Workers = g.gang.Figures()
	*trial.Heap.SideTableBytes += g.regionTableBytes() + g.cycle.log.PeakBytes()
}
