package g1

import (
	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/cards"
	"github.com/heaplab/heaplab/internal/parts/evacuate"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/region"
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
		settings.GroupTLAB, settings.GroupBump, settings.GroupGenerations, settings.GroupTenuring, settings.GroupAges,
		settings.GroupWorkers, settings.GroupPauseGoal, settings.GroupGrowth, settings.GroupThroughput, settings.GroupG1,
	},
	Traits:   vm.Traits{Moving: vm.InPauses, Mixed: true, Concurrent: true},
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
	*region.Heap
	roles               evacuate.Roles
	states              []state // by number
	eden, survivor, old *allocators.Chain

	// dirty holds the cards of old that the next pause must scan. Those of young regions are always dirty,
	// so that stores there pass the barrier's filter.
	dirty cards.Table
	// remembered holds, for each card of old, the groups that it refers into.
	remembered []role
	index      *cards.Index

	gang      *gang.Gang
	evacuator *evacuate.Evacuator
	*region.Marking
	cycle   cycle
	planner *planner

	// survivorLimit is the most survivor regions there may be during this pause, those being emptied included.
	survivorLimit int
	// set and runs are kept only for their capacity.
	set  []*region.Region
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
		dirty:      cards.NewTable(rt),
		remembered: vm.Table[role](rt, rt.Blocks()),
		index:      cards.NewIndex(rt, rt.Span.End),
		gang:       gang.New(rt, gang.Size(rt.Settings)),
	}
	g.Heap = region.New(rt, heap.CellsOf(p.RegionBytes), g.assigned)
	g.roles = evacuate.Roles{ByRegion: vm.Table[role](rt, g.Number(rt.Span.End)), Shift: g.Shift}
	g.states = vm.Table[state](rt, g.Number(rt.Span.End))
	g.Resize(p.InitialRegions)
	g.eden = g.Pool.NewChain(g.growEden)
	g.survivor = g.Pool.NewChain(g.growSurvivor)
	g.old = g.Pool.NewChain(g.growOld)
	rt.MaxTLAB = g.RegionCells() / 2
	g.evacuator = evacuate.New(rt, g.gang)
	g.Marking = region.NewMarking(g.Heap, g.gang, vm.Barrier{Store: vm.CardFilter, Cards: &g.dirty[0], RegionCells: g.RegionCells()})
	g.Marking.Compactor.Settled = g.index.Record
	p.plan(g.Committed(), g.Pool.Free(), 0, nil)
	p.lastEnd = host.Now()
	g.cycle.thread = background.Start(rt, g.runCycle)
	return g, nil
}

func (g *collector) isHumongous(n heap.Cells) bool { return g.planner.IsHumongous(n.Bytes()) }

// Allocate implements vm.Collector.
func (g *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	if !g.isHumongous(n) {
		return t.AllocateIn(g.eden, n)
	}
	t.Shared.Lock(&g.Pool.Mu)
	defer g.Pool.Mu.Unlock()
	count := g.RegionsFor(n)
	if g.wantsMarking(count) || g.Count(region.Eden) > 0 && g.planner.MustPause(g.Count(region.Eden), g.Pool.Free()-count) {
		return 0
	}
	return g.takeHumongous(n)
}

// Collect implements vm.Collector: a young or mixed collection, a larger heap, a full collection, and
// then out of memory.
func (g *collector) Collect(request vm.Request) heap.Ref {
	n, cause := request.Cells, request.Cause
	if !request.Full {
		if g.isHumongous(n) && g.wantsMarking(g.RegionsFor(n)) {
			g.cycle.requested = true
		}
		g.collectYoung(g.youngCause(request))
		r := g.allocateInPause(request)
		if r != 0 || n == 0 {
			return r
		}
		cause = causeCompaction
	}
	g.rt.Collect(results.Full, cause, func(event *vm.Collection) { g.collectFull(event, g.RegionsFor(n)) })
	r := g.allocateInPause(request)
	if r == 0 && g.isHumongous(n) && g.RegionsFor(n) <= g.Pool.Free()+g.Count(region.Uncommitted) {
		request.Thread.Refusal = " (humongous objects never move, and the free regions between them are not in a row)"
	}
	return r
}

func (g *collector) youngCause(request vm.Request) string {
	early := g.Count(region.Eden) < g.planner.Next.Eden && g.Pool.Free() > 0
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
		g.GrowIfFull()
	}
	return request.TakeFrom(g.eden)
}

// Placed implements vm.PostAllocator.
func (g *collector) Placed(t *vm.Thread, r heap.Ref) {
	if size := t.Size(r); g.isHumongous(size) {
		g.index.Record(heap.Span{Start: r, End: r.Plus(size)})
		if !t.Class(r).IsRefArray() {
			g.roles.ByRegion[g.Number(r)] = watched
		}
	}
}

// StoreSlow implements vm.SlowStorer. Only pauses clean cards, so the order of the two steps does not matter.
func (g *collector) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	heap.StoreRef(t.At(slot), value)
	if g.rt.Chaos.Fault != vm.FaultNoCardMark {
		g.dirty.Dirty(slot)
	}
}

// Usage implements vm.Collector. A humongous object counts with the wasted tail of its last region.
func (g *collector) Usage() results.Usage {
	var used [region.Kinds]int64
	for r := range g.Each(region.Eden, region.Humongous) {
		used[r.Kind] += r.Used().Bytes()
	}
	p := g.planner
	edenRegions := min(p.Next.Eden, max(1, g.Count(region.Eden)+g.Pool.Free()))
	u := results.Usage{
		Eden:           results.Space{UsedBytes: used[region.Eden], CapacityBytes: p.Bytes(edenRegions)},
		Survivor:       results.Space{UsedBytes: used[region.Survivor], CapacityBytes: p.Bytes(p.Next.Survivors)},
		HumongousBytes: p.Bytes(g.Count(region.Humongous)),
	}
	u.Old.UsedBytes = used[region.Regular] + u.HumongousBytes
	u.CapacityBytes = p.Bytes(g.Committed())
	u.Old.CapacityBytes = max(u.Old.UsedBytes, u.CapacityBytes-p.Bytes(edenRegions+g.Count(region.Survivor)))
	u.UsedBytes = u.Eden.UsedBytes + u.Survivor.UsedBytes + u.Old.UsedBytes
	return u
}

// Map implements vm.Mapper.
func (g *collector) Map(m vm.Map) {
	uses := [region.Kinds]vm.Use{
		region.Free:      vm.UseFree,
		region.Eden:      vm.UseEden,
		region.Survivor:  vm.UseSurvivor,
		region.Regular:   vm.UseOld,
		region.Humongous: vm.UseLarge,
	}
	for r := range g.Each(region.Free, region.Humongous) {
		use := uses[r.Kind]
		if g.role(r.Start)&anyGroup != 0 {
			use = vm.UseCandidate
		}
		m.Space(use, r.Span)
		if r.Kind == region.Humongous {
			m.Used(r.Span)
		} else {
			m.Used(r.Used())
		}
	}
}

// Objects implements vm.Collector.
func (g *collector) Objects(visit func(heap.Ref)) {
	for r := range g.Each(region.Eden, region.Humongous) {
		g.objectsIn(r, visit)
	}
}

// ResetFigures implements vm.Reporter.
func (g *collector) ResetFigures() { g.gang.ResetFigures() }

// Report implements vm.Reporter.
func (g *collector) Report(trial *results.Trial) {
	trial.GC.Workers = g.gang.Figures()
	*trial.Heap.SideTableBytes += g.Marking.TableBytes()
}
