package hotspot

import (
	"github.com/heaplab/heaplab/hotspot/internal/predict"
	"github.com/heaplab/heaplab/results"
)

// Model is an application's allocation and lifetimes, fitted to its log. It is for one goroutine at a time.
type Model struct{ fitted *predict.Model }

// Fit fits a model to a log, or says why it cannot and what to record instead. The model reads and
// writes flags for a JDK release; 0 is the log's own.
func Fit(log *Log, jdk int) (*Model, error) {
	fitted, err := predict.Fit(readOf(log), jdk)
	if err != nil {
		return nil, err
	}
	return &Model{fitted}, nil
}

// JDK returns the release that the model's flags are meant for.
func (m *Model) JDK() int { return m.fitted.JDK() }

// Start returns the flags that the application runs with: those given, and the words that the log adds
// to them. Its settings hold the heap's first and largest sizes. The model learns from the given flags
// what a log does not show.
func (m *Model) Start(given FlagSet) (start FlagSet, added []string, err error) {
	o, added, err := m.fitted.Start(given)
	return o, added, err
}

// Rewrite returns the words of start, with only those edits that give the collector and the settings
// of to. It fails if the JDK would refuse them.
func (m *Model) Rewrite(start, to FlagSet) (words []string, edits []Edit, err error) {
	return m.fitted.Rewrite(start, to)
}

// Counts are what collections do over the span of a log.
type Counts struct {
	Young int64 `json:"young"`
	Full  int64 `json:"full"`
	// OldCycles counts concurrent cycles, under a collector that has them.
	OldCycles     *int64 `json:"old_cycles,omitempty"`
	PromotedBytes int64  `json:"promoted_bytes"`
	CopiedBytes   int64  `json:"copied_bytes"`
	// SurvivorUse is the mean share of a survivor space that a young collection fills.
	SurvivorUse float64 `json:"survivor_use"`
	Overflows   int64   `json:"survivor_overflows"`
	// The time in young pauses, and in all, is given only if the log's pauses follow the bytes copied.
	YoungPauseNs *int64 `json:"young_pause_ns,omitempty"`
	PauseNs      *int64 `json:"pause_total_ns,omitempty"`
	// A prediction's range spans the lifetime curves that fit the log, and variation between runs.
	PromotedLow  int64 `json:"promoted_bytes_low"`
	PromotedHigh int64 `json:"promoted_bytes_high"`
}

// Prediction is what the application would do under a set of flags.
type Prediction struct {
	JVMFlags string `json:"jvm_flags"`
	// Counts is nil if the flags differ from the log's only by ignored ones.
	*Counts
	// OutOfMemory is set when the live set does not fit. The counts then end where the run would.
	OutOfMemory bool `json:"out_of_memory,omitempty"`
	// Ignored are the flags that bear on collections, and that the counts leave out.
	Ignored []string `json:"ignored,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// Predict replays the application under flags that change the log's own, or replace them if they
// name both a collector and a heap size.
func (m *Model) Predict(flags FlagSet) (Prediction, error) {
	p, err := m.fitted.Predict(flags)
	return Prediction{p.JVMFlags, (*Counts)(p.Counts), p.OutOfMemory, p.Ignored, p.Notes}, err
}

// Scenario is one way in which the application may behave.
type Scenario int

// The first five span what fits the log. The last two are loads that it did not have.
const (
	Likeliest Scenario = iota
	ShortestLives
	LongestLives
	FewerSurvivors
	MoreSurvivors
	TwiceTheRate
	LargerLiveSet // by 30%
)

// Replay returns the log's work under a whole set of flags as the sums of a trial, priced by the log's
// own pauses. It is a sample of a long run: work that the flags only put off is charged too.
func (m *Model) Replay(flags FlagSet, s Scenario) (results.Trial, error) {
	return m.fitted.Trial(flags, int(s))
}

// Workload returns the likeliest lifetimes as a file for the custom workload.
func (m *Model) Workload() (string, error) { return m.fitted.Workload() }

// Grounds are what a model rests on.
type Grounds struct {
	// Logged is what the log shows, and Replayed the model under the log's own flags.
	Logged, Replayed Counts
	// Doubt says why no advice should rest on the model, or is "". Logging is the flags for a better log.
	Doubt, Logging string
	// HasAges is whether the log has age tables, and MaxKnown whether it or the flags give the maximum heap.
	HasAges, MaxKnown bool
	// LiveKnown is whether old was collected. If not, all that the heap held is taken to be live.
	LiveKnown bool
	// OldBytes is the room that the live set needs in old, with a margin. MemoryBytes is that of the
	// machine or the container, or 0 if it is not known.
	OldBytes, MemoryBytes int64
	// Values holds each fitted quantity's name, its value, and "measured", "inferred" or "assumed".
	Values [][3]string
	// Alive holds, for Likeliest, ShortestLives and LongestLives, ages in bytes allocated with the
	// share of objects that reach them.
	Alive [3][][2]float64
}

// Grounds describes the model.
func (m *Model) Grounds() Grounds {
	g := m.fitted.Grounds()
	return Grounds{Counts(g.Logged), Counts(g.Replayed), g.Doubt, g.Logging, g.HasAges, g.MaxKnown, g.LiveKnown,
		g.OldBytes, g.MemoryBytes, g.Values, g.Alive}
}
