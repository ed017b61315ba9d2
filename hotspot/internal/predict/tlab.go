package predict

import (
	"math"
	"math/rand/v2"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/tlab"
)

// tlabUse is per byte allocated.
type tlabUse struct{ refills, slow, refillWaste, gcWaste float64 }

// tlabModel is a stream of small objects with some of one large size among them, which is as much
// as a log's totals can tell.
type tlabModel struct {
	// fitted is the stream under the log's own flags.
	logged, fitted tlabUse
	// eden is the mean, and largestEden what those flags allow.
	eden, largestEden int64
	// threads are those that allocate enough to matter.
	threads int
	// large is the size of the large objects, and share their part of the bytes.
	large heap.Cells
	share float64
	// idle turns the size of a buffer into the waste at collections, per byte allocated.
	idle float64
	runs map[tlabKey]tlabUse
}

type tlabKey struct {
	eden     int64
	settings string
}

// readTLABs sums the TLAB lines. If they show a fixed size, that joins the present flags.
func (m *Model) readTLABs() *tlabModel {
	t := tlabModel{runs: map[tlabKey]tlabUse{}}
	var lines, threads, bytes, buffers float64
	for _, c := range m.cohorts {
		if b := c.event.TLAB; b != nil && !c.forced && !c.origin && b.Refills > 0 {
			lines, threads, bytes = lines+1, threads+float64(c.event.TLABThreads), bytes+c.size()
			buffers += float64(b.BufferBytes)
			t.logged = tlabUse{t.logged.refills + float64(b.Refills), t.logged.slow + float64(b.SlowAllocations),
				t.logged.refillWaste + float64(b.RefillWasteBytes), t.logged.gcWaste + float64(b.GCWasteBytes)}
		}
	}
	if lines < fewestCollections || bytes == 0 {
		return nil
	}
	refills := t.logged.refills / lines
	t.eden, t.threads = int64(bytes/lines), int(max(1, math.Round(threads/lines)))
	t.logged = tlabUse{t.logged.refills / bytes, t.logged.slow / bytes,
		t.logged.refillWaste / bytes, t.logged.gcWaste / bytes}
	// Resizing gives each busy thread the target number of buffers an Eden, unless a limit on their size interferes.
	v := m.present.Settings
	target := float64(max(2, 50/settings.TLABWasteTarget.In(v)))
	size := int64(buffers / lines / refills)
	perEden := float64(t.eden) / float64(max(1, size))
	limited := size > m.largestTLAB(v).Bytes()/4 || size < 4*settings.MinTLABSize.In(v)
	if !m.jvm.HasCommandLine() && !limited && (perEden > 3*target*float64(t.threads) || perEden < target/3) {
		set(v, settings.ResizeTLAB, false)
		set(v, settings.TLABSize, policy.Down(size, units.KiB))
	}
	if settings.ResizeTLAB.In(v) {
		t.threads = min(t.threads, int(max(1, math.Round(perEden/target))))
	}
	p, err := m.planOf(m.jvm.Collector, v, m.loggedJDK)
	if err != nil || !t.fit(v, m.largestTLAB(v)) {
		return nil
	}
	t.largestEden = p.largest.Eden
	t.fitted, _ = t.run(v, m.largestTLAB(v))
	return &t
}

func (m *Model) largestTLAB(v settings.Values) heap.Cells {
	if m.regional() {
		return heap.CellsOf(policy.G1RegionBytes(v) / 2)
	}
	return heap.CellsOf(units.GiB)
}

// run sends the stream through one thread's buffers, and returns their use and usual size.
func (t *tlabModel) run(v settings.Values, largest heap.Cells) (use tlabUse, buffer float64) {
	if settings.ResizeTLAB.In(v) { // which soon replaces the first size
		v = v.With(settings.Values{settings.TLABSize.Name: "0"})
	}
	rules := tlab.NewRules(v, largest)
	for range 20 {
		rules.CountThreads(t.threads)
	}
	sizer := rules.NewSizer(heap.CellsOf(t.eden))
	random := rand.New(rand.NewPCG(1, 1))
	const small, mostRefills, mostObjects = heap.Cells(4), 200, 50_000
	var free heap.Cells
	var allocated, wasted float64
	// place puts an object that does not fit into a new buffer or outside, and reports whether it went inside.
	place := func(n heap.Cells) bool {
		least, most := sizer.Next(n)
		if sizer.Keep(free) || least > most {
			return false
		}
		sizer.Refilled(most)
		wasted, free = wasted+float64(free+tlab.Reserve), most-tlab.Reserve-n
		return true
	}
	for i := 0; i < mostObjects && sizer.Counts.Refills < mostRefills; i++ {
		run := min(random.ExpFloat64()*float64(t.large)*(1-t.share)/t.share, mostRefills*float64(heap.CellsOf(t.eden)))
		for run > float64(free) && sizer.Counts.Refills < mostRefills {
			run, allocated, free = run-float64(free+small), allocated+float64(free+small), 0
			place(small)
		}
		run = max(0, min(run, float64(free)))
		free, allocated = free-heap.Cells(run), allocated+run+float64(t.large)
		if t.large <= free {
			free -= t.large
		} else {
			place(t.large)
		}
	}
	_, most := sizer.Next(0)
	bytes, buffer := (allocated+wasted)*heap.CellBytes, float64(most.Bytes())
	return tlabUse{float64(sizer.Counts.Refills) / bytes, float64(sizer.Counts.SlowAllocations) / bytes,
		wasted * heap.CellBytes / bytes, t.idle * buffer}, buffer
}

// fit finds the large objects that best explain the log, and reports whether any do.
func (t *tlabModel) fit(v settings.Values, largest heap.Cells) bool {
	// Figures too small to matter count as equal.
	apart := func(a, b, negligible float64) float64 { return math.Abs(math.Log((a + negligible) / (b + negligible))) }
	best, least := *t, math.Inf(1)
	for large := 64.0; large < float64(t.eden)/4; large *= math.Sqrt2 {
		for _, share := range []float64{0.002, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999} {
			t.large, t.share = heap.CellsOf(int64(large)), share
			use, buffer := t.run(v, largest)
			miss := 2*apart(use.refills, t.logged.refills, 0) + apart(use.slow, t.logged.slow, t.logged.refills/10) +
				apart(use.refillWaste, t.logged.refillWaste, 0.002)/2
			if miss < least {
				best, least = *t, miss
				best.idle = t.logged.gcWaste / buffer
			}
		}
	}
	// A lone thread's buffer is empty when Eden fills. With company, each is half used on average.
	best.idle = max(best.idle, float64(t.threads-1)/2/float64(t.eden))
	*t = best
	return least < 1
}

// tlabUse returns what TLABs would do under a plan. The log must have shown them.
func (m *Model) tlabUse(p plan) tlabUse {
	t := *m.tlabs
	// Buffers follow the size of Eden, which other flags may have changed.
	stretch := float64(p.largest.Eden) / float64(t.largestEden)
	t.eden, t.idle = int64(float64(t.eden)*stretch), t.idle/stretch
	key := tlabKey{eden: t.eden}
	for _, info := range settings.All() {
		if info.Group == settings.GroupTLAB {
			key.settings += p.values[info.Name] + " "
		}
	}
	use, known := t.runs[key]
	if !known {
		use, _ = t.run(p.values, m.largestTLAB(p.values))
		t.runs[key] = use
	}
	return use
}

func (u tlabUse) waste() float64 { return min(0.99, u.refillWaste+u.gcWaste) }

// usefulShare returns the objects that an Eden holds under a plan, for each that it held in the log.
// Waste of the usual few percent is left out, since it is much the same under any flags.
func (m *Model) usefulShare(p plan) float64 {
	const usual = 0.03
	if m.tlabs == nil {
		return 1
	}
	return (1 - max(usual, m.tlabUse(p).waste())) / (1 - max(usual, m.tlabs.fitted.waste()))
}

// tlabCounts returns the sums of tlabUse, or nil if the log cannot tell.
func (m *Model) tlabCounts(p plan) *results.TLAB {
	if m.tlabs == nil {
		return nil
	}
	use, bytes := m.tlabUse(p), m.allocated()*m.scale/m.usefulShare(p)
	return &results.TLAB{
		Refills: int64(max(1, use.refills*bytes)), SlowAllocations: int64(use.slow * bytes), BufferBytes: int64(bytes),
		RefillWasteBytes: int64(use.refillWaste * bytes), GCWasteBytes: int64(use.gcWaste * bytes),
	}
}
