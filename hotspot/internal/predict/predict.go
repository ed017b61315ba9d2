package predict

import (
	"fmt"
	"math"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// Counts and Prediction are as package hotspot describes them.
type Counts struct {
	Young, Full                int64
	OldCycles                  *int64
	PromotedBytes, CopiedBytes int64
	SurvivorUse                float64
	Overflows                  int64
	YoungPauseNs               *int64
}

// Prediction is what the application would do under a set of flags.
type Prediction struct {
	JVMFlags string
	Counts
	PromotedLow, PromotedHigh int64
	OutOfMemory               bool
	Notes                     []string
}

// Trial replays a whole set of flags in the nth of the scenarios, and charges for work put off.
func (m *Model) Trial(o jvmflags.Options, n int) (results.Trial, error) {
	p, err := m.planOf(o)
	if err != nil {
		return results.Trial{}, err
	}
	r := m.replay(p, scenarios[n])
	whole := func(x float64) *int64 { return new(int64(math.Round(x * m.scale))) }
	old := p.sizes.Old
	if p.region > 0 && !p.adaptive {
		old -= p.sizes.Eden
	}
	t := results.Trial{Status: results.OK, AllocatedBytes: *whole(m.allocated()),
		Heap: &results.Heap{TotalBytes: policy.HeapBytes(o.Settings), OldBytes: &old},
		GC: &results.GC{Young: whole(r.young), Old: whole(r.cycles), Full: *whole(r.full), Pauses: int64(r.young + r.full),
			PromotedBytes: whole((r.promoted + r.owed) / max(0.01, r.covered)), CopiedBytes: whole(r.promoted + r.survived),
			PauseTotalNs: *whole(m.costs.work(r)), PauseP99Ns: new(int64(m.costs.pause(r.worstCopy)))},
		TLAB: m.tlabCounts(p)}
	if logged := m.log.Trial; logged.WallNs > 0 {
		t.WallNs = logged.WallNs - logged.GC.PauseTotalNs + t.GC.PauseTotalNs
	}
	if r.outOfMemory {
		t.Status = results.OutOfMemory
	}
	return t, nil
}

func (m *Model) counts(o outcome, collector string) Counts {
	whole := func(x float64) int64 { return int64(math.Round(x * m.scale)) }
	f := Counts{Young: whole(o.young), Full: whole(o.full), PromotedBytes: whole(o.promoted), CopiedBytes: whole(o.promoted + o.survived),
		SurvivorUse: o.survived / max(1, o.survivorRoom), Overflows: whole(o.overflows)}
	if family.Named(collector).Cycles {
		f.OldCycles = new(whole(o.cycles))
	}
	if m.costs.calibrated && collector == m.jvm.Collector {
		f.YoungPauseNs = new(whole(m.costs.youngTime(o)))
	}
	return f
}

// Predict replays the application under flags that change the log's own, or replace them if they
// name both a collector and a heap size.
func (m *Model) Predict(given jvmflags.Options) (Prediction, error) { return m.predict(m.merge(given)) }

func (m *Model) predict(o jvmflags.Options) (Prediction, error) {
	p, err := m.planOf(o)
	if err != nil {
		return Prediction{}, err
	}
	flags, dropped, err := o.Flags(m.jdk)
	if err != nil {
		return Prediction{}, err
	}
	likeliest := m.replay(p, central)
	low, high := likeliest.promoted, likeliest.promoted
	for _, s := range plausible[1:] {
		promoted := m.replay(p, s).promoted
		low, high = min(low, promoted), max(high, promoted)
	}
	// What the replay gets wrong about the log itself, it may get wrong here.
	miss := m.logged().promoted - m.replayOfLog().promoted
	low, high = max(0, low+min(0, miss)), high+max(0, miss)
	prediction := Prediction{JVMFlags: jvmflags.Join(flags), Counts: m.counts(likeliest, o.Collector), OutOfMemory: likeliest.outOfMemory,
		PromotedLow: int64(low * m.scale), PromotedHigh: int64(math.Ceil(high * m.scale)), Notes: m.notes(o, p, likeliest, low, high)}
	if len(dropped) > 0 {
		prediction.Notes = append(prediction.Notes, fmt.Sprintf("Left out, since JDK %d refuses them or other flags override them: %s.", m.jdk, jvmflags.Join(dropped)))
	}
	return prediction, nil
}

func (m *Model) replayOfLog() outcome {
	p, _ := m.planOf(m.present) // checked by Fit
	return m.replay(p, central)
}

// disagreement says how the replay under the log's own flags departs from the log, or is "".
func (m *Model) disagreement() string {
	logged, replayed := m.logged(), m.replayOfLog()
	// A full collection stands in for a young one, so they are compared together.
	if a, b := logged.young+logged.full, replayed.young+replayed.full; math.Abs(a-b) > max(1, a/10) {
		return fmt.Sprintf("the replay has %.0f collections where the log has %.0f", b, a)
	}
	if a, b := logged.full, replayed.full; math.Abs(a-b) > max(2, a/2) {
		return fmt.Sprintf("the replay has %.0f full collections where the log has %.0f", b, a)
	}
	if a, b := logged.promoted, replayed.promoted; math.Abs(a-b) > max(a/4, m.allocated()/1000) {
		return fmt.Sprintf("the replay promotes %s where the log shows %s", page.Bytes.Format(b), page.Bytes.Format(a))
	}
	return ""
}

// modelled are the settings that a replay obeys.
var modelled = []*settings.Info{
	settings.Heap.Info, settings.Young.Info, settings.NewRatio.Info, settings.SurvivorRatio.Info, settings.MaxTenuring.Info,
	settings.TargetSurvivorRatio.Info, settings.Adaptive.Info, settings.InitialSurvivorRatio.Info, settings.InitialTenuring.Info,
	settings.CMSOccupancy.Info, settings.IHOP.Info, settings.RegionSize.Info,
}

func (m *Model) notes(o jvmflags.Options, p plan, likeliest outcome, low, high float64) (notes []string) {
	note := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(likeliest.outOfMemory, "The live set of %s does not fit: expect an OutOfMemoryError.", page.Bytes.Format(m.old.peakLive))
	note(!m.old.collected && m.old.peakLive > float64(p.sizes.Old), "The live set may be as large as %s, which old cannot hold: the full collections are an upper bound.", page.Bytes.Format(m.old.peakLive))
	switch {
	case m.blind:
		note(true, "The range is wide because the log shows only the whole heap, so survivors and their ages are assumed. Record with %s.", m.jvm.Logging())
	case !m.jvm.Family().HasAgeTable():
		note(true, "The range is wide because Parallel logs no ages: lifetimes come from one blended figure. A run under Serial or G1 would show them.")
	case !m.aged:
		note(true, "The range is wide because the log has no ages: lifetimes come from one blended figure. Record with %s.", m.jvm.Logging())
	default:
		note(high-low > likeliest.promoted/2 && high-low > m.allocated()/1000,
			"The range is wide because the outcome turns on objects that the log saw promoted, and then lost sight of. Larger survivor spaces would keep them in view.")
	}
	note(p.follows, "The collector sizes its young generation by measured times. The replay follows the sizes in the log, within the new bounds.")
	note(p.adaptive && !p.follows, "The collector would size its young generation by measured times, which the log cannot tell. The replay holds it at %s.", page.Bytes.Format(float64(p.sizes.Young())))
	note(p.trigger > 0, "Concurrent cycles are replayed as taking no time, so failures to finish one in time are not predicted.")
	note(m.scale > 1, "The model is fitted to %d collections of one run, and scaled by %.2f to the whole log.", len(m.cohorts), m.scale)
	if why := m.disagreement(); why != "" {
		note(true, "Do not rely on this: under the log's own flags %s.", why)
	}
	ignored := slices.DeleteFunc(slices.Clone(o.Unmodelled), func(flag string) bool { return slices.Contains(m.present.Unmodelled, flag) })
	for _, info := range settings.All() {
		if info.XX != "" && info.Given(o.Settings) && o.Settings[info.Name] != m.present.Settings[info.Name] && !slices.Contains(modelled, info) {
			ignored = append(ignored, jvmflags.Flag(info, o.Settings))
		}
	}
	note(len(ignored) > 0, "Kept, but not modelled: %s.", jvmflags.Join(ignored))
	return notes
}
