package predict

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/tlab"
)

// tlabUse is per byte allocated.
type tlabUse struct{ refills, slow, refillWaste, gcWaste float64 }

// trips counts visits to the shared pointer.
func (u tlabUse) trips() float64 { return u.refills + u.slow }

func (u tlabUse) tripsPerGiB() string { return page.Count.Format(math.Round(u.trips() * units.GiB)) }

func (u tlabUse) waste() float64 { return u.refillWaste + u.gcWaste }

// tlabModel is a stream of small objects with some of one large size among them, which is as much
// as a log's totals can tell.
type tlabModel struct {
	logged tlabUse
	eden   int64
	// threads are those that allocate enough to matter.
	threads int
	// large is the size of the large objects, and share their part of the bytes.
	large heap.Cells
	share float64
	// idle turns the size of a buffer into the waste at collections, per byte allocated.
	idle float64
}

// readTLABs sums the TLAB lines. If they show a fixed size, that joins the present flags.
func (m *Model) readTLABs() *tlabModel {
	var t tlabModel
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
	t.logged = tlabUse{t.logged.refills / bytes, t.logged.slow / bytes, t.logged.refillWaste / bytes, t.logged.gcWaste / bytes}
	// Resizing gives each busy thread the target number of buffers an Eden, unless a limit on their size interferes.
	v := m.present.Settings
	target := float64(max(2, 50/settings.TLABWasteTarget.In(v)))
	size := int64(buffers / lines / refills)
	perEden := float64(t.eden) / float64(max(1, size))
	limited := size > m.largestTLAB(v).Bytes()/4 || size < 4*settings.MinTLABSize.In(v)
	if m.jvm.Flags == "" && !limited && (perEden > 3*target*float64(t.threads) || perEden < target/3) {
		set(v, settings.ResizeTLAB, false)
		set(v, settings.TLABSize, policy.Down(size, units.KiB))
	}
	if settings.ResizeTLAB.In(v) {
		t.threads = min(t.threads, int(max(1, math.Round(perEden/target))))
	}
	return &t
}

func (m *Model) largestTLAB(v settings.Values) heap.Cells {
	if m.jvm.Collector == "g1" {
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
	return tlabUse{float64(sizer.Counts.Refills) / bytes, float64(sizer.Counts.SlowAllocations) / bytes, wasted * heap.CellBytes / bytes, t.idle * buffer}, buffer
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
			miss := 2*apart(use.refills, t.logged.refills, 0) + apart(use.slow, t.logged.slow, t.logged.refills/10) + apart(use.refillWaste, t.logged.refillWaste, 0.002)/2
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

const (
	noTLABAdvice = "No TLAB advice:"
	// Advice keeps waste under wasteLimit. Excessive waste is reason enough for a change.
	wasteLimit, excessive = 0.02, 0.05
	// A trip takes some tens of nanoseconds, so only very many of them cost throughput.
	costlyTrips = 1.0 / (128 * units.KiB)
)

// adviseTLABs returns the TLAB settings to change with the reason, or why none are advised.
func (m *Model) adviseTLABs(start jvmflags.Options, goal Goal, pinned []*settings.Info) (changes settings.Values, why string) {
	if m.tlabs == nil {
		return nil, noTLABAdvice + " the log has too few TLAB lines. Record with " + m.jvm.Logging() + "."
	}
	t, largest := *m.tlabs, m.largestTLAB(start.Settings)
	if goal != Contention && t.logged.waste() <= excessive && t.logged.trips() <= costlyTrips {
		return nil, fmt.Sprintf("TLABs need no change: %s refills and slow allocations for each GiB allocated, and %s waste.", t.logged.tripsPerGiB(), page.Share.Format(t.logged.waste()))
	}
	if !t.fit(m.present.Settings, largest) {
		return nil, noTLABAdvice + " no steady mix of object sizes explains the log's TLAB totals. The threads probably differ too much."
	}
	// Buffers follow the size of Eden, which other flags may have changed.
	from, _ := m.layoutOf(m.present)
	if to, _ := m.layoutOf(start); to != from {
		stretch := float64(to.sizes.Eden) / float64(from.sizes.Eden)
		t.eden, t.idle = int64(float64(t.eden)*stretch), t.idle/stretch
	}
	now, _ := t.run(start.Settings, largest)
	type option struct {
		changes settings.Values
		use     tlabUse
	}
	var options []option
	fewest := math.Inf(1)
	for _, target := range []int{1, 2, 4} {
		for _, fraction := range []int{64, 32, 16, 8} {
			v := settings.Values{}
			set(v, settings.ResizeTLAB, true)
			set(v, settings.TLABWasteTarget, target)
			set(v, settings.TLABRefillWasteFraction, fraction)
			for _, info := range pinned {
				if delete(v, info.Name); info == settings.TLABSize.Info {
					delete(v, settings.ResizeTLAB.Name)
				}
			}
			v = differences(start.Settings, v, settings.GroupTLAB)
			if use, _ := t.run(start.Settings.With(v), largest); use.waste() <= wasteLimit {
				options, fewest = append(options, option{v, use}), min(fewest, use.trips())
			}
		}
	}
	var best *option
	for i, o := range options {
		if o.use.trips() <= 1.5*fewest && (best == nil || len(o.changes) < len(best.changes)) {
			best = &options[i]
		}
	}
	switch {
	case best == nil || len(best.changes) == 0:
	case now.waste() > excessive,
		goal == Contention && best.use.trips() < now.trips()/2,
		now.trips() > costlyTrips && best.use.trips() < now.trips()/4:
		return best.changes, fmt.Sprintf("Refills and slow allocations go from %s to %s for each GiB allocated, and waste from %s to %s of Eden.",
			now.tripsPerGiB(), best.use.tripsPerGiB(), page.Share.Format(now.waste()), page.Share.Format(best.use.waste()))
	}
	return nil, fmt.Sprintf("TLABs: %s refills and slow allocations for each GiB allocated, and %s waste. No setting does clearly better within %s waste.",
		now.tripsPerGiB(), page.Share.Format(now.waste()), page.Share.Format(wasteLimit))
}
