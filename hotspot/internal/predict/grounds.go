package predict

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
)

// How a value of the model came about.
const (
	measured = "measured"
	inferred = "inferred"
	assumed  = "assumed"
)

func basis(known bool, yes, no string) string {
	if known {
		return yes
	}
	return no
}

// survivalAt returns the share of all bytes that is alive at an age.
func (m *Model) survivalAt(view outlook, age float64) float64 {
	return m.meanSurvival(view, 0.99*age, 1.01*age)
}

// Grounds are what the model rests on, as package hotspot describes them.
type Grounds struct {
	Logged, Replayed      Counts
	Doubt, Logging        string
	HasAges, MaxKnown     bool
	LiveKnown             bool
	OldBytes, MemoryBytes int64
	Values                [][3]string
	Alive                 [3][][2]float64
}

// Grounds describes the model.
func (m *Model) Grounds() Grounds {
	g := Grounds{Logged: m.counts(m.logged(), m.jvm.Family()), Replayed: m.counts(m.replayed, m.jvm.Family()),
		Doubt: m.doubt(), Logging: m.jvm.Logging(), HasAges: m.hasAgeTables, MaxKnown: m.maxKnown,
		LiveKnown: m.old.collected, MemoryBytes: m.memoryBytes, Values: m.fittedValues()}
	// Until old is collected, the live set is all that the heap held, which has a margin of its own.
	g.OldBytes = int64(1.25 * m.old.peakLive)
	if m.old.collected {
		g.OldBytes = int64(1.5 * m.old.peakLive)
	}
	for i, view := range []outlook{likely, shortLived, longLived} {
		for _, edens := range []float64{1.5, 2.5, 3.5, 4.5, 6.5, 8.5, 11.5, 15.5, 22, 32} {
			age := edens * m.meanEden()
			g.Alive[i] = append(g.Alive[i], [2]float64{age, m.survivalAt(view, age)})
		}
	}
	return g
}

// doubt says why the model supports no advice, or is "".
func (m *Model) doubt() string {
	showsSurvivors := func(c cohort) bool { return c.event.After.Survivor.CapacityBytes > 0 }
	logged := m.logged()
	switch why := m.disagreement(); {
	case m.lacksSpaceSizes:
		return "the log shows neither promotion nor survivors"
	case m.prices.meanCopied > 10*logged.survivorRoom/logged.young && logged.overflows > logged.young/2:
		return "the survivor spaces are too small for the log to show how long anything lives"
	case !m.regional() && !slices.ContainsFunc(m.cohorts, showsSurvivors):
		return "the log does not show how large the survivor spaces are, so overflow cannot be told from ageing"
	case why != "":
		return "the model does not reproduce the log: " + why + ". Choose a steady stretch with --from and --to"
	}
	return ""
}

func (m *Model) fittedValues() (rows [][3]string) {
	row := func(name, value, basis string) { rows = append(rows, [3]string{name, value, basis}) }
	size := page.Bytes.Format
	last := m.cohorts[len(m.cohorts)-1]
	for _, c := range m.cohorts {
		if !c.full() {
			last = c
		}
	}
	row("Heap", size(float64(settings.Heap.In(m.present.Settings))), basis(m.maxKnown, measured, "at least"))
	row("Eden, survivor, old",
		size(float64(last.sizes.Eden))+", "+size(float64(last.sizes.Survivor))+", "+size(float64(last.sizes.Old)),
		basis(last.event.After.Survivor.CapacityBytes == 0, assumed, basis(m.jvm.Unified, measured, inferred)))
	row("Highest threshold", fmt.Sprint(settings.MaxTenuring.In(m.present.Settings)),
		basis(gclog.Desired(last.event) > 0 || m.jvm.Flags != "", measured, assumed))
	row("Allocated", size(m.allocated()*m.scale), measured)
	for _, edens := range []float64{1.5, 4.5, 16.5} {
		age := edens * m.meanEden()
		shares := []float64{m.survivalAt(likely, age), m.survivalAt(shortLived, age), m.survivalAt(longLived, age)}
		value, low, high := page.Share.Format(shares[0]), slices.Min(shares), slices.Max(shares)
		spread := (high - low) / max(1e-9, high)
		if spread > 0.05 {
			value += fmt.Sprintf(" (%s to %s)", page.Share.Format(low), page.Share.Format(high))
		}
		bounded := !m.lacksSpaceSizes && (spread <= 0.5 || m.old.collected)
		seen := m.hasAgeTables && spread <= 0.05
		row("Alive after "+size(age), value, basis(seen, measured, basis(bounded, inferred, assumed)))
	}
	row("Live set", basis(m.old.collected, "", "at most ")+size(m.old.peakLive),
		basis(m.old.collected, basis(m.logged().full > 0, measured, inferred), assumed))
	if c := m.prices; c.calibrated {
		row("Young pause", fmt.Sprintf("%s + %s a MiB copied",
			page.Nanoseconds.Format(c.fixed), page.Nanoseconds.Format(c.perByte*(1<<20))), inferred)
	} else {
		row("Young pause", "the log's mean, in proportion to the bytes copied", assumed)
	}
	row("Old collection", fmt.Sprintf("%.1f times the cost of copying the live set",
		m.prices.perLiveByte/max(1e-9, m.prices.perByte)), basis(m.prices.fullMeasured, inferred, assumed))
	return rows
}
