package tune

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// Rounds of confirmation. Fewer than the fewest cannot show a difference. After the usual number
// there is one early look, at a level so strict that it hardly adds to the chance of a false gain.
const (
	fewestRounds, usualRounds, mostRounds = 4, 10, 30
	earlyAlpha                            = 0.005
)

// Confirmation compares the best candidate with the start on fresh, interleaved trials.
type Confirmation struct {
	Engine results.Engine `json:"engine"`
	JDK    string         `json:"jdk,omitempty"`
	Rounds int            `json:"rounds"`
	// Figures are keyed as measures names them.
	Figures map[string]Comparison `json:"figures"`
}

// Comparison is one figure at the start and under the best candidate.
type Comparison struct {
	Before sample.Estimate `json:"before"`
	After  sample.Estimate `json:"after"`
	// Ratio is after over before, with its 95% interval.
	Ratio       sample.Estimate `json:"ratio,omitzero"`
	Significant bool            `json:"significant"`

	// open is set when more rounds could change the verdict.
	open bool
}

// A measured is one of the figures, as it is reported.
type measured struct {
	key, label string
	unit       page.Unit
	of         func(figures) float64
}

var (
	wallTime = measured{"wall_ns", "wall time", page.Nanoseconds, func(f figures) float64 { return f.timeNs }}
	gcTime   = measured{"gc_ns", "GC time", page.Nanoseconds, func(f figures) float64 { return f.gcNs }}
	gcShare  = measured{"gc_share", "GC share of time", page.Share, figures.gcShare}
	p99      = measured{"pause_p99_ns", "p99 pause", page.Nanoseconds, func(f figures) float64 { return f.pauseNs }}
	youngGCs = measured{"young", "young collections", page.Count, func(f figures) float64 { return f.young }}
	oldGCs   = measured{"old", "old collections", page.Count, func(f figures) float64 { return f.old }}
	copied   = measured{"copied_bytes", "bytes copied", page.Bytes, func(f figures) float64 { return f.copied }}
	promoted = measured{"promoted_bytes", "bytes promoted", page.Bytes, func(f figures) float64 { return f.promoted }}
	trips    = measured{"trips", "trips to the shared pointer", page.Count, func(f figures) float64 { return f.trips }}
	waste    = measured{"tlab_waste", "TLAB waste", page.Share, func(f figures) float64 { return f.waste }}

	measures = []measured{wallTime, gcTime, gcShare, p99, youngGCs, oldGCs, copied, promoted, trips, waste}
)

// round returns how long one round of confirmation takes on all engines.
func (s *search) round() time.Duration { return 2 * (s.typical() + s.jvmTrial) }

// reserve returns the time that the search must leave for confirmation.
func (s *search) reserve() time.Duration {
	rounds := min(max(s.clock.available/2/s.round(), fewestRounds), sample.MinForInterval)
	return rounds * s.round() * 11 / 10
}

// needed returns a budget that allows a fair search.
func (s *search) needed() time.Duration {
	const trials = 25
	return (trials*s.typical() + sample.MinForInterval*s.round()*11/10 + 2*time.Second).Round(time.Second)
}

// decisive returns the figure on which a winner stands or falls. It is chosen before the trials.
// A gain in throughput is looked for where the counts put it, since wall time is far noisier.
func (s *search) decisive(winner *candidate) measured {
	switch s.Goal {
	case Pause:
		return p99
	case Promotion:
		return promoted
	case Contention:
		return trips
	}
	if s.start.gcNs-winner.gcNs >= (s.start.timeNs-winner.timeNs)/2 {
		return gcTime
	}
	return wallTime
}

// confirm returns the comparisons, and why they do not bear the winner out, or "".
func (s *search) confirm(winner *candidate, attempt int) (confirmations []Confirmation, doubt string) {
	engines, sides := s.engines(), []*candidate{s.start, winner}
	trials := make([][2][]results.Trial, len(engines))
	stage := strings.TrimSuffix(fmt.Sprint("confirm ", attempt), " 1")
	blame := func(c Confirmation, fault string) string {
		return fmt.Sprintf("%s looked best by its counts, but on %s %s", s.describe(winner), c.where(), fault)
	}
	rounds, began := 0, s.spent
rounds:
	for rounds < mostRounds && (rounds == 0 || s.left() >= (s.spent-began)/time.Duration(rounds)) {
		for e, engine := range engines {
			for _, side := range [2]int{rounds % 2, 1 - rounds%2} {
				trial, ok := s.clock.run(stage, s.config(engine, sides[side].settings), rounds+1, 0)
				if !ok {
					break rounds
				}
				if trial.Status != results.OK {
					if side == 1 {
						winner.aside = "failed on fresh trials"
					}
					return nil, fmt.Sprintf("%s ended in %s on %s: %s", s.describe(sides[side]), trial.Status, engine, trial.Error)
				}
				trials[e][side] = append(trials[e][side], trial)
			}
		}
		rounds, confirmations = rounds+1, nil
		for e, engine := range engines {
			confirmations = append(confirmations, compare(engine, trials[e][0], trials[e][1]))
		}
		for _, c := range confirmations {
			if rounds < fewestRounds-1 {
				break
			}
			if breach := s.breach(c, winner); breach != "" {
				return confirmations, blame(c, breach)
			}
		}
		if rounds == usualRounds && !slices.ContainsFunc(confirmations, func(c Confirmation) bool { return c.Figures[s.decisive(winner).key].open }) {
			break
		}
	}
	for _, c := range slices.Backward(confirmations) {
		if fault := s.fault(c, winner); fault != "" {
			doubt = blame(c, fault)
		}
	}
	if rounds < fewestRounds-1 || doubt != "" && rounds < fewestRounds {
		doubt = fmt.Sprintf("%s looked best, but the budget left no time to confirm it: give at least %v", s.describe(winner), max(s.needed(), s.Budget*3/2))
	}
	return confirmations, doubt
}

func (c Confirmation) where() string {
	if c.Engine == results.EngineHotSpot {
		return "JDK " + c.JDK
	}
	return string(c.Engine)
}

func compare(engine results.Engine, before, after []results.Trial) Confirmation {
	c := Confirmation{Engine: engine, JDK: before[0].Machine.JDK, Rounds: len(before), Figures: map[string]Comparison{}}
	for _, m := range measures {
		var a, b []float64
		for i := range before {
			a, b = append(a, m.of(measure(before[i]))), append(b, m.of(measure(after[i])))
		}
		if slices.ContainsFunc(slices.Concat(a, b), math.IsNaN) {
			continue
		}
		d := sample.Compare(a, b)
		exact := len(a) > 1 && slices.Min(a) == slices.Max(a) && slices.Min(b) == slices.Max(b) // a count that repeats needs no test
		c.Figures[m.key] = Comparison{sample.Median(a), sample.Median(b), d.Ratio, d.Significant() || exact && d.Apart, !exact && d.P > earlyAlpha}
	}
	return c
}

// A limit is one of Limits. A soft one holds only against a winner that is worse than the start.
type limit struct {
	measured
	most float64
	soft bool
}

func (l Limits) list() []limit {
	all := []limit{{p99, float64(l.Pause), false}, {waste, l.WastePercent / 100, false}, {gcShare, l.GCPercent / 100, l.softGC}}
	return slices.DeleteFunc(all, func(l limit) bool { return l.most == 0 })
}

// breach returns which limit the winner breaks, or "". If it breaks one it is set aside, and if
// the prices promised too much, the search aims that much lower.
func (s *search) breach(c Confirmation, winner *candidate) string {
	for _, l := range s.Limits.list() {
		f := c.Figures[l.key]
		if f.After.Value <= l.most || l.soft && (!f.Significant || f.After.Value*margin <= f.Before.Value) {
			continue
		}
		promised := min(1, l.of(winner.figures)/f.After.Value/margin)
		switch l.key {
		case p99.key:
			s.aim.Pause = time.Duration(float64(s.Limits.Pause) * promised)
		case gcShare.key:
			s.aim.GCPercent = s.Limits.GCPercent * promised
		}
		winner.aside = "over a limit on fresh trials"
		return fmt.Sprintf("its %s is %s, over the limit of %s", l.label, l.unit.Format(f.After.Value), l.unit.Format(l.most))
	}
	return ""
}

// fault returns what speaks against a winner that keeps the limits, or "".
func (s *search) fault(c Confirmation, winner *candidate) string {
	for _, l := range s.Limits.list() {
		if f := c.Figures[l.key]; !l.soft && f.Significant && f.Before.Value > l.most {
			return "" // keeping a limit that the start breaks is gain enough
		}
	}
	if wall := c.Figures[wallTime.key]; s.Goal == Throughput && wall.Significant && wall.After.Value > wall.Before.Value {
		return "it makes the work slower"
	}
	m := s.decisive(winner)
	f, logged := c.Figures[m.key]
	if logged && (!f.Significant || f.Before.Value-f.After.Value < s.Goal.worthwhile(s.start.figures)/2) {
		return "no clear gain in " + m.label + " was found"
	}
	return ""
}
