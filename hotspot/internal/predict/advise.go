package predict

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/diagnose"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/suggest"
)

// Goal is what advice makes least.
type Goal string

// The goals.
const (
	Throughput Goal = "throughput" // the work of collecting
	Pause      Goal = "pause"      // the p99 young pause
	Promotion  Goal = "promotion"  // bytes promoted
	Contention Goal = "contention" // trips to the shared pointer
)

// Request says what advice is wanted.
type Request struct {
	Goal Goal
	// Start returns the flags to start from as a JDK release reads them. They go over the log's own
	// as in Predict.
	Start func(jdk int) (jvmflags.Options, error)
	// JDK is the release to write flags for; 0 is the log's.
	JDK int
	// Pinned settings keep the value that they have in the start.
	Pinned []*settings.Info
	// PauseLimit bounds the p99 young pause of any advice; 0 is no limit.
	PauseLimit time.Duration
}

// Verdict is the kind of answer.
type Verdict string

// The verdicts.
const (
	Change        Verdict = "change"
	ChangeNothing Verdict = "change nothing"
	CannotDecide  Verdict = "cannot decide"
)

// Advice is an answer with its grounds.
type Advice struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	Changed bool    `json:"changed"`
	// JVMFlags is the whole set: the start's if nothing changes, and empty if the log gives no model.
	JVMFlags string `json:"jvm_flags"`
	JDK      int    `json:"jdk,omitempty"`
	// Settings are JVMFlags in heaplab's terms.
	Settings settings.Values `json:"settings,omitempty"`
	Changes  []Step          `json:"changes,omitempty"`
	Before   *Prediction     `json:"before,omitempty"`
	After    *Prediction     `json:"after,omitempty"`
	// Stresses say how the advice fares if the application grows.
	Stresses []Stress           `json:"stresses,omitempty"`
	Findings []diagnose.Finding `json:"findings"`
	Notes    []string           `json:"notes,omitempty"`

	log *gclog.Log
	// Model is nil if the log gives none.
	Model *Model `json:"-"`
}

// Step is one change.
type Step struct {
	Flag   string `json:"flag"`
	Reason string `json:"reason"`
	Cost   string `json:"cost"`
}

// Stress is the advice against the start, under a load that the log did not have.
type Stress struct {
	Case     string  `json:"case"`
	Gain     float64 `json:"gain"`
	Survives bool    `json:"survives"`
}

// Advise answers for any log. It fails only on a bad request or when ctx ends.
func Advise(ctx context.Context, log *gclog.Log, r Request) (*Advice, error) {
	if goals := []string{string(Throughput), string(Pause), string(Promotion), string(Contention)}; !slices.Contains(goals, string(r.Goal)) {
		return nil, suggest.Unknown("goal", string(r.Goal), goals)
	}
	a := &Advice{log: log, Findings: diagnose.Log(log).Findings, Verdict: CannotDecide}
	m, err := Fit(log, r.JDK)
	if err != nil {
		a.Reason = sentence(err.Error())
		return a, nil
	}
	var given jvmflags.Options
	if r.Start != nil {
		if given, err = r.Start(m.jdk); err != nil {
			return nil, err
		}
	}
	m.adopt(given)
	start := m.merge(given)
	if start.Collector != m.jvm.Collector {
		return nil, fmt.Errorf("the log is of %s, and cannot tell how to tune %s: record a log under that collector", m.jvm.Collector, start.Collector)
	}
	before, err := m.predict(start)
	if err != nil {
		return nil, err
	}
	a.Model, a.JDK, a.Before, a.JVMFlags, a.Settings = m, m.jdk, &before, before.JVMFlags, start.Settings
	s := search{Model: m, request: r, replays: map[string][]outcome{}, ceiling: 1.5 * m.costs.work(m.replayOfLog())}
	if a.Reason = s.obstacle(); a.Reason != "" {
		return a, nil
	}
	changes, err := s.generations(ctx, a, start)
	if err != nil {
		return nil, err
	}
	buffers, why := m.adviseTLABs(m.change(start, changes), r.Goal, r.Pinned)
	switch {
	case len(buffers) > 0:
		var flags []string
		for _, info := range settings.All() {
			if info.Given(buffers) {
				flags = append(flags, jvmflags.Flag(info, buffers))
			}
		}
		a.Changes = append(a.Changes, Step{jvmflags.Join(flags), why, "Threads that allocate little hold on to the unused part of their buffers."})
		if len(changes) == 0 {
			a.Notes, a.Reason = append(a.Notes, a.Reason), why
		}
	case r.Goal == Contention && strings.HasPrefix(why, noTLABAdvice):
		a.Verdict, a.Reason = CannotDecide, why
	case r.Goal == Contention:
		a.Reason = why
	default:
		a.Notes = append(a.Notes, why)
	}
	a.Notes = slices.DeleteFunc(a.Notes, func(note string) bool { return note == "" })
	if len(a.Changes) == 0 {
		return a, nil
	}
	advised := m.change(start, changes.With(buffers))
	after, err := m.predict(advised)
	if err != nil {
		return nil, err
	}
	a.Verdict, a.Changed, a.After, a.JVMFlags, a.Settings = Change, true, &after, after.JVMFlags, advised.Settings
	if len(advised.Unmodelled) < len(start.Unmodelled) || m.grew() && len(changes) > 0 {
		a.Notes = append(a.Notes, "The advised flags give the heap its full size from the start, as the prediction assumes.")
	}
	return a, nil
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }

// grew reports whether the heap had less than its full size at the end of the log.
func (m *Model) grew() bool {
	last := m.cohorts[len(m.cohorts)-1]
	return last.event.After.CapacityBytes+last.sizes.Survivor < settings.Heap.In(m.present.Settings)/10*9
}

// adopt takes the TLAB settings from the user's flags if they are those of the logged run, which
// a log without a command line only lets one guess.
func (m *Model) adopt(given jvmflags.Options) {
	if fixed := settings.ResizeTLAB; m.jvm.Flags == "" && !fixed.In(given.Settings) && !fixed.In(m.present.Settings) {
		maps.Copy(m.present.Settings, differences(nil, given.Settings, settings.GroupTLAB))
	}
}

// obstacle says why the model supports no advice, or is "".
func (s *search) obstacle() string {
	switch why := s.disagreement(); {
	case s.blind:
		return "The log shows neither promotion nor survivors. Record one with " + s.jvm.Logging() + "."
	case s.request.Goal != Contention && !slices.ContainsFunc(s.cohorts, func(c cohort) bool { return c.event.After.Survivor.CapacityBytes > 0 }):
		return "The log does not show how large the survivor spaces are, so overflow cannot be told from ageing. Record one with " + s.jvm.Logging() + "."
	case why != "" && s.request.Goal != Contention:
		return "The model does not reproduce the log: " + why + ". Choose a steady stretch with --from and --to, cure what the diagnosis names, or record again with " + s.jvm.Logging() + "."
	case s.request.PauseLimit > 0 && !s.costs.calibrated:
		return "The log's pauses do not follow the bytes copied, so no limit on them can be promised. Leave the limit out."
	}
	return ""
}

var goalNames = map[Goal]string{Throughput: "the work of collecting", Pause: "the p99 young pause", Promotion: "promotion"}

// generations searches the generations' settings, and puts what it finds into the advice.
func (s *search) generations(ctx context.Context, a *Advice, start jvmflags.Options) (settings.Values, error) {
	a.Verdict = ChangeNothing
	goal, trial := goalNames[s.request.Goal], s.log.Trial
	const negligible = 0.01
	switch share := float64(trial.GC.PauseTotalNs) / float64(max(1, trial.WallNs)); {
	case s.request.Goal == Contention:
		return nil, nil
	case s.request.Goal == Throughput && trial.WallNs > 0 && share < negligible:
		a.Reason = fmt.Sprintf("Pauses take %s of the time, so no heap flag can give back more than that.", page.Share.Format(share))
		return nil, nil
	case s.request.Goal == Pause && !s.costs.calibrated:
		a.Verdict, a.Reason = CannotDecide, "The log's pauses do not follow the bytes copied, so the model cannot say what would shorten them. A log over varying load would show it."
		return nil, nil
	}
	changes, doubtful, err := s.run(ctx, start)
	if err != nil {
		return nil, err
	}
	switch advised := s.change(start, changes); {
	case len(changes) > 0:
		gains := s.gains(start, advised)
		a.Reason = fmt.Sprintf("The changes cut %s by %s; across the lifetime curves that fit the log, by %s.", goal, percent(gains[0]), span(gains))
		a.Changes, a.Stresses = s.explain(start, changes), s.stress(start, advised)
	case doubtful != nil:
		trying := s.change(start, doubtful)
		flags, _, _ := trying.Flags(s.jdk)
		a.Verdict, a.Reason = CannotDecide, fmt.Sprintf("Other flags would cut %s by %s, depending on lifetimes that this log does not show. To settle it, record one run with %s %s.",
			goal, span(s.gains(start, trying)), jvmflags.Join(flags), s.jvm.Logging())
	default:
		a.Reason = fmt.Sprintf("No flags within this heap are likely to cut %s by %s or more.", goal, percent(worthwhile))
	}
	return changes, nil
}

func percent(share float64) string {
	return fmt.Sprintf("%d%%", int(math.Round(100*max(worstLoss, share))))
}

// worstLoss stands for a loss without bound, as when flags run out of memory.
const worstLoss = -9.99

func span(gains []float64) string {
	return strings.Join(slices.Compact([]string{percent(slices.Min(gains)), percent(slices.Max(gains))}), " to ")
}

func (s *search) stress(start, advised jvmflags.Options) (stresses []Stress) {
	from, _ := s.planOf(start)
	to, _ := s.planOf(advised)
	for name, load := range map[string]scenario{"twice the allocation rate": {likely, 1, 1, 2}, "a 30% larger live set": {likely, 1, 1.3, 1}} {
		before, after := s.replay(from, load), s.replay(to, load)
		g := max(worstLoss, gain(s.measure(before), s.measure(after)))
		stresses = append(stresses, Stress{name, g, g >= -tolerated && !after.outOfMemory && after.full <= before.full+1})
	}
	slices.SortFunc(stresses, func(a, b Stress) int { return cmp.Compare(b.Case, a.Case) })
	return stresses
}
