package jvmtext

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// Why a log's model gives no advice.
const (
	NoModelOfAFailure = "A run that ran out of memory cannot be modelled."
	TooFewTLABLines   = "The log has too few TLAB lines, or its threads differ too much to model."
	NoMaximum         = "The log does not show the maximum heap: give your flags with --jvm-flags."
	NoReplay          = "Under the starting flags the log's work hardly collects, or its live set may not fit."
	LiveSetUnknown    = "A smaller heap may do, but old was not collected, so the log does not show how much is live. " +
		"Record a run in which it is: jcmd PID GC.run, at the height of the load, is enough."
	ReplayMethod = "Each candidate is a replay, priced by the log's own pauses."
)

// Why the model doubts a candidate.
const (
	MoreFailures            = "It has more full or failed collections."
	FarFromTheLog           = "Its collections are too unlike those in the log to predict."
	LosesUnderSomeLifetimes = "It loses under some of the lifetimes that fit the log."
)

// Answer is what a tuning comes to.
type Answer struct {
	Verdict, Reason, Flags string
	JDK                    int
	Changes                page.Findings
	Notes, Warnings        []string
}

// Section puts the verdict first, then the flags, and then the reasons.
func (a Answer) Section() page.Section {
	verdict := page.Verdict{Text: capital(a.Verdict) + ". " + a.Reason}
	if len(a.Changes) > 0 {
		verdict.Tone = page.Good
	}
	flags := page.Code{Title: fmt.Sprintf("Flags for JDK %d", a.JDK), Text: a.Flags}
	return page.Section{Title: "Advice",
		Blocks: []page.Block{verdict, flags, a.Changes, page.List(a.Notes), page.Warnings(a.Warnings)}}
}

// ChangeOf describes one change: by its title, or as a flag that is dropped or replaces another.
func ChangeOf(title, flag, replaces string, dropped bool, why, cost string) page.Finding {
	if dropped {
		title = "Drop " + flag
	} else if replaces != "" {
		title += ", in place of " + replaces
	}
	return page.Finding{Claim: title + ". " + why, Cause: cost}
}

// Move is a figure under two sets of flags. A prediction lies between Low and High.
type Move struct {
	Label               string
	Unit                page.Unit
	From, To, Low, High float64
}

func (m Move) measured() string {
	return fmt.Sprintf("%s from %s to %s", m.Label, m.Unit.Format(m.From), m.Unit.Format(m.To))
}

func (m Move) predicted() string {
	if m.Low == m.High {
		return m.measured()
	}
	return fmt.Sprintf("%s from %s to about %s (%s)", m.Label, m.Unit.Format(m.From), m.Unit.Format(m.To),
		m.Unit.Range(m.Low, m.High))
}

func each(moves []Move, write func(Move) string) string {
	var all []string
	for _, m := range moves {
		all = append(all, write(m))
	}
	return page.And(all)
}

// Gain says what the model expects of the advice.
func Gain(moves []Move) string {
	return fmt.Sprintf("The model expects the changes to take %s. The ranges depend on how long promoted objects "+
		"live, which the log does not show.", each(moves, Move.predicted))
}

// Counted says what one change does to the counts, or is "".
func Counted(moves []Move) string {
	return when(len(moves) > 0, "It takes %s.", each(moves, Move.measured))
}

// BrokenLimit is of a start whose figure is From, under a limit of To.
func BrokenLimit(m Move) string {
	return fmt.Sprintf("The start's %s of %s breaks the limit of %s.", m.Label, m.Unit.Format(m.From), m.Unit.Format(m.To))
}

// OverLimit is of a candidate whose figure is From, under a limit of To.
func OverLimit(m Move) string {
	if m.From <= m.To {
		return fmt.Sprintf("Its %s of %s is too near the limit.", m.Label, m.Unit.Format(m.From))
	}
	return fmt.Sprintf("Its %s of %s is over the limit.", m.Label, m.Unit.Format(m.From))
}

// NoneWithinLimits ends a search in which every candidate breaks a limit.
func NoneWithinLimits(tried int, nearest, fault string) string {
	return sentences(fmt.Sprintf("None of the settings tried, %d in all, keeps within the limits. The nearest is %s.",
		tried, nearest), fault)
}

// NoneGains ends a search with no winner. nearest is a candidate that gains but has a fault, or "".
func NoneGains(others int, nearest, fault string) string {
	if nearest == "" {
		return fmt.Sprintf("The search tried %s, and found none that gains enough to be worth a change.", page.Plural(others, "other setting"))
	}
	return fmt.Sprintf("The search tried %s, and found none that gains enough and is safe to advise. The nearest is %s. %s",
		page.Plural(others, "other setting"), nearest, fault)
}

// NoModel gives a doubt of the model's, and the logging that would help.
func NoModel(doubt, logging string) string {
	return fmt.Sprintf("%s Record a log with %s.", doubt, logging)
}

// NothingToGain is of a log whose cost does not pass the gate.
func NothingToGain(a cost.Account) string {
	return fmt.Sprintf("Pauses and stalls take %s of the time, so no flag can give back more.", percent(a.Share(a.LostNs())))
}

// HealthyAndQuiet is of a healthy log with too few collections to model.
func HealthyAndQuiet(a cost.Account) string {
	return fmt.Sprintf("The JVM is healthy: pauses take %s of the time, and are too few to show a gain from other flags.",
		percent(a.Share(a.LostNs())))
}

// NothingElseToGain is of a log whose cost is nearly all of one cause that no size cures.
func NothingElseToGain(rest cost.Account) string {
	return fmt.Sprintf("Apart from one cause that no size of the heap cures, pauses take %s of the time.",
		percent(rest.Share(rest.LostNs())))
}

// NoSpaces is of a collector whose only size is the heap's.
func NoSpaces(log *jvmlog.Log, decided bool) string {
	shows := log.Source.Shows
	return sentences(
		when(decided && log.Healthy, "The collector keeps up with the application."),
		fmt.Sprintf("%s has no spaces to size.", log.Source.Title),
		when(!decided, "Its log does not show what another heap size would do."),
		when(!shows.Pauses || !shows.Stalls, "It does not show all the cost either: record a log with -Xlog:gc*."))
}

// PausesCostTime leaves a trade to the user.
func PausesCostTime(flags []string, moves []Move, share float64) string {
	return fmt.Sprintf("Shorter pauses would cost more time than the default limit allows: %s would take %s. "+
		"To accept that, give --max-gc-time %.0f.", strings.Join(flags, " "), each(moves, Move.predicted),
		min(100, math.Ceil(110*share)))
}

// LifetimesUnknown is of flags whose gain turns on what the log cannot show.
func LifetimesUnknown(flags []string, m Move, logging string) string {
	return fmt.Sprintf("Other flags might take %s, depending on how long promoted objects live, which the log does "+
		"not show. To settle it, record one run with %s %s.", m.predicted(), strings.Join(flags, " "), logging)
}

// TwiceTheHeap says what more memory would bring.
func TwiceTheHeap(m Move, heapBytes int64) string {
	return fmt.Sprintf("Twice the heap would take %s. Allow it with --max-heap %s.", m.predicted(), units.ExactSize(heapBytes))
}

// StressCases name the loads that a log did not have.
var StressCases = [2]string{"twice the allocation rate", "a 30% larger live set"}

// Stresses gives the gain under each of StressCases.
func Stresses(label string, gains [2]float64) string {
	return fmt.Sprintf("The change in %s is %+.0f%% with %s, and %+.0f%% with %s.",
		label, -100*gains[0], StressCases[0], -100*gains[1], StressCases[1])
}

// Cures is the reason for advice that rests on findings alone.
func Cures(findings []jvmlog.Finding) string {
	cured := slices.DeleteFunc(slices.Clone(findings), func(f jvmlog.Finding) bool { return !f.HasFlags() && f.HeapBytes == 0 })
	if len(cured) == 0 {
		return "Collection is costly, and a larger heap fills less often. The log cannot say how much that gains."
	}
	return fmt.Sprintf("The changes are the remedies for what the log shows (%s). It cannot say how much they gain.",
		names(cured))
}

// NeedsRoom is of a finding that only a larger heap cures. allowed is set if the user has allowed one.
func NeedsRoom(f jvmlog.Finding, maxKnown, allowed bool) string {
	need := fmt.Sprintf("The remedy for the finding %q is a larger heap.", f.Name)
	switch {
	case f.LeftOut == jvmlog.OverMemory:
		return need + " The JVM's memory limit has no room for one: raise that limit first."
	case !maxKnown:
		return need + " It does not give the present maximum: give your flags with --jvm-flags, and a --max-heap above theirs."
	case allowed:
		return need + " Your pins or your goal keep the heap as it is."
	}
	return fmt.Sprintf("%s Advice never raises the maximum unasked: allow it with --max-heap %s.", need,
		units.ExactSize(f.HeapBytes))
}

// Uncured points to the gravest finding.
func Uncured(f jvmlog.Finding) string {
	return fmt.Sprintf("The log's gravest finding, %s, is described below.", f.Name)
}

// FirstOfAll is what an answer must begin with.
func FirstOfAll(log *jvmlog.Log) []string {
	if !log.Cost.OutOfMemory {
		return nil
	}
	return []string{"The heap ran out, and a JVM then throws OutOfMemoryError."}
}

// HeapOverMemory is of a start that cannot fit its machine.
func HeapOverMemory(heap, memory int64) string {
	return fmt.Sprintf("The maximum heap of %s is more than the machine's %s: lower -Xmx.", units.Size(heap), units.Size(memory))
}

// HeapOverLimit is of a start that is above --max-heap.
func HeapOverLimit(heap int64) string {
	return fmt.Sprintf("The maximum heap of %s is already over --max-heap; only --goal footprint lowers it.", units.Size(heap))
}

// LeftOut says why the rule rejected remedies. It does not name their flags, lest someone try them.
func LeftOut(findings []jvmlog.Finding) (notes []string) {
	for _, f := range findings {
		notes = append(notes, when(f.LeftOut != "", "A remedy for %q is left out. %s", f.Name, Harm(f.LeftOut)))
	}
	return notes
}

// FromTheLog names the flags that are not the user's own, or is "".
func FromTheLog(flags []string) string {
	return when(len(flags) > 0, "From the log, and not from your flags: %s.", strings.Join(flags, " "))
}

// NextStep says how to confirm advice, or how to get better evidence than a log.
func NextStep(changed, undecided, maxKnown bool) string {
	return sentences(
		when(changed && !maxKnown, "The log does not show the maximum heap, so it stays as it is: add the changes "+
			"to your own flags."),
		when(changed, `Advice from a log is a first guess. To confirm it, record a log under these flags and run `+
			`"heaplab compare before.log after.log".`),
		when(undecided, `Capture the program instead: "heaplab capture --out app.capture -- java ARGS", then `+
			`"heaplab tune --workload app.capture --jvm-flags FLAGS". Or let "heaplab tune -- java ARGS" try flags on it.`))
}
