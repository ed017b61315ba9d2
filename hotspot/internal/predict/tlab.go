package predict

import (
	"math"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/tally"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// tlabModel scales a log's TLAB totals by the size of a buffer. An object misses its buffer, and a buffer's
// end is wasted, once for each refill. What a collection wastes is half a buffer for each thread.
type tlabModel struct {
	// logged are the sums over the Edens that have a line, whose mean size is eden.
	logged      results.TLAB
	edens, eden float64
	// threads are those that allocate enough to matter.
	threads float64
	// first is the plan that the log was written under.
	first plan
}

// targetRefills returns the buffers that HotSpot aims to give a thread in each Eden.
func targetRefills(v settings.Values) float64 {
	return float64(max(2, 100/(2*settings.TLABWasteTarget.In(v))))
}

// readTLABs sums the TLAB lines. If they show a fixed size, that joins the present flags.
func (m *Model) readTLABs() *tlabModel {
	var t tlabModel
	var threads, bytes float64
	for _, c := range m.cohorts {
		if b := c.event.TLAB; b != nil && !c.forced && !c.origin && b.Refills > 0 {
			t.edens, threads, bytes = t.edens+1, threads+float64(c.event.TLABThreads), bytes+c.size()
			tally.AddTLAB(&t.logged, *b)
		}
	}
	if t.edens < fewestCollections || bytes == 0 {
		return nil
	}
	t.eden, t.threads = bytes/t.edens, max(1, threads/t.edens)
	// Resizing comes within a few times of its target, unless a limit on the size interferes.
	const few = 3
	v, size := m.present.Settings, t.logged.BufferBytes/t.logged.Refills
	perEden, target := t.eden/float64(max(1, size)), targetRefills(v)
	limited := m.regional() && few*size > policy.G1RegionBytes(m.loggedValues())/2 || size < few*settings.MinTLABSize.In(v)
	if !m.jvm.HasCommandLine() && !limited && (perEden > few*target*t.threads || few*perEden < target) {
		set(v, settings.ResizeTLAB, false)
		set(v, settings.TLABSize, policy.Down(size, units.KiB))
	}
	if settings.ResizeTLAB.In(v) {
		t.threads = min(t.threads, max(1, math.Round(perEden/target)))
	}
	t.first, _ = m.planOf(m.jvm.Collector, v, m.loggedJDK) // readFlags checks it
	return &t
}

// buffer returns the mean Eden under a plan, and the size of a buffer by HotSpot's rules.
func (t *tlabModel) buffer(p plan) (eden, size float64) {
	eden = t.eden * float64(p.largest.Eden) / float64(t.first.largest.Eden)
	size = eden / t.threads / targetRefills(p.values)
	if fixed := settings.TLABSize.In(p.values); fixed > 0 && !settings.ResizeTLAB.In(p.values) {
		size = float64(fixed)
	}
	if p.regional() {
		size = min(size, float64(policy.G1RegionBytes(p.values)/2))
	}
	return eden, min(eden, max(size, float64(settings.MinTLABSize.In(p.values))))
}

// use returns what TLABs would do under a plan while so many bytes of Eden are handed out.
func (t *tlabModel) use(p plan, bytes float64) *results.TLAB {
	eden, size := t.buffer(p)
	_, loggedSize := t.buffer(t.first)
	work, larger := bytes/(t.eden*t.edens), size/loggedSize
	perRefill := func(logged int64) int64 { return int64(float64(logged) * work / larger) }
	// A lone thread's buffer is empty when Eden fills.
	idle := max(float64(t.logged.GCWasteBytes)/t.edens*larger, (t.threads-1)*size/2)
	return &results.TLAB{
		Refills: max(1, perRefill(t.logged.Refills)), SlowAllocations: perRefill(t.logged.SlowAllocations),
		RefillWasteBytes: perRefill(t.logged.RefillWasteBytes), GCWasteBytes: int64(idle * bytes / eden),
		BufferBytes: int64(bytes),
	}
}

// usefulShare returns the objects that an Eden holds under a plan, for each that it held in the log.
// Waste near the default target of 1% is left out, since it is much the same under any flags.
func (m *Model) usefulShare(p plan) float64 {
	const usual, most = 0.03, 0.99
	if m.tlabs == nil {
		return 1
	}
	useful := func(p plan) float64 {
		u := m.tlabs.use(p, m.allocated())
		return 1 - min(most, max(usual, float64(u.RefillWasteBytes+u.GCWasteBytes)/m.allocated()))
	}
	return useful(p) / useful(m.tlabs.first)
}
