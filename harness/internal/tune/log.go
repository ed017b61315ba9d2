package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// advisor answers from a log. It applies the remedies that the rule accepts, which are those that
// "heaplab log" prints, and then searches onwards from there if the log has a model that reproduces it.
type advisor struct {
	Request
	log    *hotspot.Log
	goal   goal
	limits []limit
	// given are the user's own flags, start is those with what the log adds, and cured has the remedies too.
	given, start, cured hotspot.FlagSet
	rule                hotspot.Rule
	// maxKnown is whether the log or the flags give the maximum heap.
	maxKnown bool
	// model is nil if none fits. obstacle says why there is no search, or is "".
	model       *hotspot.Model
	assumptions hotspot.Assumptions
	obstacle    string
	result      *Result
}

// Log advises from any log. given are the user's flags, read for the release that the advice is for.
// It fails only on a bad request or when ctx ends.
func Log(ctx context.Context, r Request, log *hotspot.Log, given hotspot.FlagSet) (*Result, error) {
	a, err := newAdvisor(r, log, given)
	if err != nil {
		return nil, err
	}
	pinned, err := r.pinned()
	if err != nil {
		return nil, err
	}
	a.remedy(pinned)
	result, p := a.result, (*replay)(nil)
	result.Settings, result.JVMFlags = a.cured.Settings, hotspot.JoinFlags(a.cured.Words)
	if a.model != nil {
		if p, err = newReplay(ctx, a); err != nil {
			return nil, err
		}
	}
	result.Verdict, result.Reason = a.decide(p)
	var evidence []page.Section
	if result.Changed = len(result.Changes) > 0; p != nil {
		p.report(result)
		evidence = p.evidence(result)
	}
	a.conclude()
	result.Page = logPage(log, result, evidence...)
	return result, ctx.Err()
}

// guess returns the flags that a log suggests, for a source that can try them.
func guess(ctx context.Context, r Request, log *hotspot.Log, given hotspot.FlagSet) (hotspot.FlagSet, bool) {
	result, err := Log(ctx, r, log, given)
	if err != nil || !result.Changed {
		return hotspot.FlagSet{}, false
	}
	flags, err := hotspot.ReadFlags(result.JVMFlags, result.JDK)
	flags.Collector, flags.Settings = result.Collector, result.Settings
	return flags, err == nil
}

func newAdvisor(r Request, log *hotspot.Log, given hotspot.FlagSet) (a *advisor, err error) {
	a = &advisor{Request: r, log: log, given: given}
	if a.goal, a.limits, err = r.aims(); err != nil {
		return nil, err
	}
	if name := given.Collector; name != "" && log.Source.Title != "" && name != log.Collector {
		return nil, fmt.Errorf("the log is of %s, and cannot tell how to tune %s: record a log under that collector",
			log.Collector, name)
	}
	var added []string
	a.start, added, a.rule = hotspot.StartOf(log, given)
	a.rule.MemoryBytes, a.maxKnown = cmp.Or(r.Limits.MemoryBytes, a.rule.MemoryBytes), settings.Heap.Given(a.start.Settings)
	if a.model, err = hotspot.Fit(log, a.start.Release()); err != nil {
		a.obstacle = sentence(err.Error())
	} else {
		a.start, added = a.model.Start(given)
		a.assumptions = a.model.Assumptions()
		a.obstacle, a.maxKnown = a.modelObstacle(), a.assumptions.MaxKnown // its start always has a maximum
	}
	a.result = &Result{Goal: a.goal.name, Collector: a.start.Collector, JDK: a.start.Release(), Warnings: a.start.Warnings}
	var worthTrying []string
	a.result.Findings, worthTrying = log.Advise(a.rule)
	a.result.note(jvmtext.FromTheLog(added), jvmtext.WorthTrying(worthTrying))
	return a, nil
}

func (a *advisor) modelObstacle() string {
	switch assumptions := a.assumptions; {
	case a.log.Cost.OutOfMemory:
		return jvmtext.NoModelOfAFailure
	case a.goal.is(contention) && !assumptions.HasTLABs:
		return jvmtext.NoModel(jvmtext.TooFewTLABLines, assumptions.Logging)
	case assumptions.Flaw != "":
		return jvmtext.NoModel(jvmtext.Limitation(assumptions.Flaw, assumptions), assumptions.Logging)
	case a.goal.is(footprint) && !assumptions.MaxKnown:
		return jvmtext.NoMaximum
	}
	return ""
}

// decide searches, if there is anything to gain, and leaves the winner's settings in the result.
func (a *advisor) decide(p *replay) (Verdict, string) {
	account, findings := a.log.Cost, a.result.Findings
	content := account.SpanNs > 0 && len(a.brokenLimits()) == 0
	switch sizeless := a.log.GC.Young == nil; {
	case content && a.goal.is(throughput) && !account.Matters():
		return ChangeNothing, jvmtext.NothingToGain(account)
	case content && a.goal.is(throughput) && !a.curable().Matters():
		return ChangeNothing, jvmtext.NothingElseToGain(a.curable())
	case content && sizeless && !a.goal.is(footprint) && (a.log.Healthy || len(findings) > 0):
		return ChangeNothing, jvmtext.NoSpaces(&a.log.Log, true)
	case sizeless:
		return CannotDecide, jvmtext.NoSpaces(&a.log.Log, false)
	case content && a.goal.is(throughput) && a.log.Healthy && a.model == nil:
		return ChangeNothing, jvmtext.HealthyAndQuiet(account)
	case a.obstacle != "":
		return CannotDecide, a.obstacle
	}
	verdict, reason := p.decide()
	if verdict == DoChange {
		a.extend(p.winner.settings, p.explain(p.winner))
		if len(a.result.Changes) == 0 { // no flag spells what the search changed
			return ChangeNothing, jvmtext.NoneGains(len(p.tried)-1, "", "")
		}
	}
	return verdict, reason
}

// curable returns the cost that the heap's sizes could win back.
func (a *advisor) curable() cost.Account {
	account, findings := a.log.Cost, a.result.Findings
	// A pause that waited for the machine is still one that other sizes might spare.
	if len(findings) > 0 && findings[0].BeyondFlags && findings[0].CostNs > 0 && findings[0].Name != jvmlog.StalledPauses {
		return cost.Account{SpanNs: account.SpanNs, StoppedNs: account.LostNs() - findings[0].CostNs}
	}
	return account
}

func (a *advisor) brokenLimits() []string {
	return brokenLimits(a.limits, figuresOf(a.log.Trial).with(a.log.Cost))
}

// conclude lets the findings have their say: a cure is a change, and a need that stays open is no "change nothing".
func (a *advisor) conclude() {
	r := a.result
	heap := policy.HeapBytes(a.rule.Start.Settings)
	open := slices.IndexFunc(r.Findings, func(f hotspot.Finding) bool {
		return f.WantsRoom() && (!a.maxKnown || policy.HeapBytes(r.Settings) <= heap)
	})
	switch {
	case r.Changed && r.Verdict != DoChange:
		r.Verdict, r.Reason = DoChange, jvmtext.Cures(r.Findings)
	case !r.Changed && open >= 0 && !a.goal.is(footprint):
		r.Verdict, r.Reason = CannotDecide, ""
		if a.model != nil && !a.log.Cost.OutOfMemory {
			r.note(a.obstacle)
		}
	}
	if open >= 0 && (!r.Changed || len(r.Findings[open].Set) == 0) {
		r.Reason = strings.TrimSpace(r.Reason + " " + jvmtext.NeedsRoom(r.Findings[open], a.maxKnown, a.MaxHeap > heap))
	}
	if len(r.Findings) > 0 && open != 0 && (!r.Changed || r.Findings[0].BeyondFlags && !r.Findings[0].HasFlags()) {
		r.Reason += " " + jvmtext.Uncured(r.Findings[0])
	}
	r.sayFirst(jvmtext.FirstOfAll(&a.log.Log), a.brokenHeap(heap), a.brokenLimits())
	r.note(jvmtext.LeftOut(r.Findings)...)
	r.note(jvmtext.NextStep(r.Changed, r.Verdict == CannotDecide && open < 0, a.maxKnown))
}

func (a *advisor) brokenHeap(heap int64) []string {
	switch memory := a.rule.MemoryBytes; {
	case !a.maxKnown:
	case memory > 0 && heap > memory:
		return []string{jvmtext.HeapOverMemory(heap, memory)}
	case a.MaxHeap > 0 && heap > a.MaxHeap && !a.goal.is(footprint):
		return []string{jvmtext.HeapOverLimit(heap)}
	}
	return nil
}

// brokenLimits says which of the user's own limits the start breaks.
func brokenLimits(limits []limit, start figures) (broken []string) {
	for _, l := range limits {
		if !l.soft && start[l.figure] > l.most {
			broken = append(broken, jvmtext.BrokenLimit(l.move(start[l.figure], l.most)))
		}
	}
	return broken
}

func (r *Result) sayFirst(sentences ...[]string) {
	r.Reason = strings.Join(append(slices.Concat(sentences...), r.Reason), " ")
}

func (r *Result) note(notes ...string) {
	r.Notes = append(r.Notes, slices.DeleteFunc(notes, func(note string) bool { return note == "" })...)
}

// logPage puts the answer first, and then the findings that it does not cure.
func logPage(log *hotspot.Log, r *Result, evidence ...page.Section) page.Page {
	uncured := slices.DeleteFunc(slices.Clone(r.Findings), func(f hotspot.Finding) bool {
		return r.Changed && (f.HasFlags() || !f.BeyondFlags && !f.WantsRoom())
	})
	diagnosis := page.Section{Title: "What the log shows", Blocks: []page.Block{jvmtext.Findings(uncured)}}
	return page.Page{Title: "Advice from a GC log", Subtitle: log.String(),
		Sections: append([]page.Section{r.advice(), diagnosis}, evidence...)}
}
