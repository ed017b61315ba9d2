package zgc

import (
	"fmt"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/background"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/satb"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// Info is the collector's entry in the list.
var Info = vm.Info{
	Name:     "zgc",
	Summary:  "HotSpot's generational ZGC: coloured slots, and both generations moved beside the mutators",
	Purpose:  "Pauses of microseconds, paid for in barriers, larger objects and stalls",
	Groups:   []settings.Group{settings.GroupTLAB, settings.GroupBump, settings.GroupTenuring, settings.GroupGrowth, settings.GroupZGC},
	Traits:   vm.Traits{Moving: vm.Concurrently, Concurrent: true, WideReferences: true},
	Validate: validate,
	New:      newCollector,
}

// maxHeapBytes leaves half of the addresses that a coloured slot can hold spare, for runs of pages.
const maxHeapBytes = 4*units.GiB - 2*units.MiB

func validate(v settings.Values) error {
	size := policy.HeapBytes(v)
	switch soft := settings.SoftMaxHeap.In(v); {
	case size > maxHeapBytes && settings.Heap.Given(v):
		return fmt.Errorf("heap: %s is too large for zgc, whose colours take two bits of each reference: give at most %s",
			units.Size(size), units.ExactSize(maxHeapBytes))
	case settings.ZTenuring.In(v) > settings.MaxTenuring.In(v):
		return fmt.Errorf("z-tenuring: %d is above max-tenuring", settings.ZTenuring.In(v))
	case soft > size:
		return fmt.Errorf("soft-max-heap: %s is larger than the heap of %s", units.Size(soft), units.Size(size))
	}
	return policy.CheckHeap(v)
}

type collector struct {
	rt *vm.Runtime
	h  heap.Heap
	*pages
	young, old generation
	// spaces has the open page of each class and age.
	spaces [largePage][oldAge + 1]space

	// These change only in pauses.
	colour heap.Ref
	// unlogged is the store barrier's table. previous is what it was at the last Mark Start, until the
	// marker has read it and set all its bits again.
	unlogged, previous heap.SlotBitmap

	log      satb.Queue
	thread   *background.Thread
	director *director
	requests requests

	// The concurrent thread's.
	marks heap.Bitmap
	// traced has the work of each granule's generation, or nil where nothing is being marked.
	traced []*gang.Queue[heap.Ref]
	roots  []heap.Ref
	// remembersLater is set while old may have new objects whose slots are not yet remembered.
	remembersLater bool

	copied atomic.Int64 // bytes that no pause has recorded yet
}

// generation is young or old.
type generation struct {
	name string
	// cycle counts its Mark Starts. Like phase, it changes only in pauses.
	cycle uint32
	phase phase
	work  *gang.Queue[heap.Ref]
	// tables has the forwarding table of each granule that the last cycle relocated.
	tables []atomic.Pointer[forwarding]
	// set is those tables in the order of relocation, and memory holds them.
	set    []*forwarding
	memory *vm.Scratch
	// garbageLimit is the percentage above which its pages are relocated.
	garbageLimit float64
	parity       heap.Ref
}

type phase uint8

const (
	relocated phase = iota // or relocating
	marking
	marked
)

func newCollector(rt *vm.Runtime) (vm.Collector, error) {
	v := rt.Settings
	if err := validate(v); err != nil {
		return nil, err
	}
	c := &collector{rt: rt, pages: newPages(rt)}
	if rt.Span.End > ^vm.ColourBits {
		return nil, fmt.Errorf("zgc needs addresses below 8 GiB, which other heaps of this process have taken")
	}
	c.h = rt.Heap
	rt.MaxTLAB, rt.MaxInBuffer = c.largest(smallPage), c.largest(smallPage)
	c.young = generation{name: "Young", parity: youngParity, garbageLimit: settings.ZYoungCompaction.In(v)}
	c.old = generation{name: "Old", parity: oldParity, garbageLimit: settings.ZFragmentation.In(v)}
	for _, g := range []*generation{&c.young, &c.old} {
		g.work = gang.NewPool[heap.Ref](gang.New(rt, 1)).Queue(0)
		g.tables, g.memory = make([]atomic.Pointer[forwarding], len(c.table)), rt.NewScratch()
	}
	for class := range c.spaces {
		for age := range c.spaces[class] {
			c.spaces[class][age].init(c, sizeClass(class), age)
		}
	}
	c.unlogged, c.previous = rt.NewSlotBitmap(), rt.NewSlotBitmap()
	c.commitInitial(c.unlogged, c.previous)
	c.marks, c.traced = rt.NewBitmap(), make([]*gang.Queue[heap.Ref], len(c.table))
	c.setBarrier()
	c.director = newDirector(v, c.pages)
	c.thread = background.Start(rt, c.run)
	return c, nil
}

func (c *collector) generationOf(p *page) *generation {
	if p.isOld() {
		return &c.old
	}
	return &c.young
}

// allocating reports whether a page is newer than its generation's last Mark Start, and so counts as live.
func (c *collector) allocating(p *page) bool { return p.born == c.generationOf(p).cycle }

// Attach implements vm.Attacher. The first one starts the director, now that the runtime is complete.
func (c *collector) Attach(*vm.Thread) { c.thread.Wake() }

// Detach implements vm.Attacher.
func (c *collector) Detach(*vm.Thread) {}

// Allocate implements vm.Collector. It is a safepoint, if the thread stalls.
func (c *collector) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	r := c.tryAllocate(t, n)
	if r == 0 && n.Bytes() <= c.rt.MaxBytes {
		t.NamedStall(causeStall, func() { r = c.stall(t, n) })
	}
	return r
}

func (c *collector) tryAllocate(t *vm.Thread, n heap.Cells) heap.Ref {
	class := c.classOf(n)
	if class == largePage {
		return c.allocateLarge(t, n)
	}
	eden := &c.spaces[class][0]
	for {
		open := eden.open.Load()
		var r heap.Ref
		if class == smallPage {
			r = t.AllocateIn(eden, n)
		} else {
			r = eden.Take(&t.Shared, n, n).Start
		}
		if r != 0 || !c.requests.mayTakePage(t) || !eden.replace(open, n) {
			return r
		}
	}
}

func (c *collector) allocateLarge(t *vm.Thread, n heap.Cells) heap.Ref {
	if !c.requests.mayTakePage(t) {
		return 0
	}
	p := c.newPage(largePage, 0, n)
	if p == nil {
		return 0
	}
	p.SetTop(p.Start.Plus(n))
	p.retire(c.h)
	return p.Start
}

// Collect implements vm.Collector. A vm.Director is never asked.
func (c *collector) Collect(vm.Request) heap.Ref { return 0 }

// Usage implements vm.Collector. The unused end of an open page counts as free.
func (c *collector) Usage() results.Usage {
	used := c.use().total()
	for s := range c.eachSpace {
		if p := s.open.Load(); p != nil {
			used -= p.Free().Bytes()
		}
	}
	return results.Usage{Space: results.Space{UsedBytes: used, CapacityBytes: c.rt.MaxBytes}}
}

// Objects implements vm.Collector. It leaves out the originals of copies.
func (c *collector) Objects(visit func(heap.Ref)) {
	for p := range c.each {
		f := c.pending(p)
		c.h.Walk(p.Used(), func(r heap.Ref) {
			if f == nil || f.find(r) == 0 {
				visit(r)
			}
		})
	}
}

// Map implements vm.Mapper.
func (c *collector) Map(m vm.Map) {
	for g, at := range c.granules {
		if at.committed {
			m.Space(vm.UseFree, c.spanOf(g, 1))
		}
	}
	for p := range c.each {
		use := vm.UseSurvivor
		switch {
		case c.pending(p) != nil:
			use = vm.UseCandidate
		case p.class == largePage:
			use = vm.UseLarge
		case p.isOld():
			use = vm.UseOld
		case p.age() == 0:
			use = vm.UseEden
		}
		m.Space(use, p.Span)
		m.Used(p.Used())
	}
}

// ResetFigures implements vm.Reporter.
func (c *collector) ResetFigures() { c.copied.Store(0) }

// Report implements vm.Reporter.
func (c *collector) Report(trial *results.Trial) {
	if derived := policy.HeapBytes(c.rt.Settings); derived > maxHeapBytes {
		trial.Warnings = append(trial.Warnings, fmt.Sprintf("a JVM would let the heap grow to %s, but zgc here stops at %s",
			units.Size(derived), units.ExactSize(maxHeapBytes)))
	}
	*trial.GC.CopiedBytes += c.copied.Load()
	*trial.Heap.SideTableBytes += c.log.PeakBytes()
}
