package tune

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// namedBy reports whether a list of HotSpot's names has a setting.
func namedBy(names []string, info *settings.Info) bool {
	return slices.Contains(names, info.XX) || info == settings.Young.Info && slices.Contains(names, "NewSize")
}

// remedy applies the findings to the start. They aim at throughput, so under another goal or a limit the
// search has the say on every setting that it knows.
func (a *advisor) remedy(pinned map[*settings.Info]bool) {
	searchDecides := a.goal.is(footprint) || a.obstacle == "" && (!a.goal.is(throughput) || len(a.limits) > 0)
	a.cured = a.start
	for i, f := range a.result.Findings {
		flags, edits, err := a.cured.Edit(slices.Concat(f.Set, a.largerHeap(f, pinned), a.defaultsFor(f.Drop)), f.Drop)
		known := slices.DeleteFunc(settings.All(), func(info *settings.Info) bool {
			return flags.Settings[info.Name] == a.cured.Settings[info.Name] && !namedBy(f.Drop, info)
		})
		switch {
		case err != nil:
			a.result.Findings[i].LeftOut = jvmlog.RefusedByRelease
		case slices.ContainsFunc(known, func(info *settings.Info) bool { return pinned[info] }):
			a.result.Findings[i].LeftOut = jvmlog.PinnedByRequest
		case len(edits) == 0 && len(f.Drop) > 0 && (f.BeyondFlags || len(a.given.Words) == 0 && !searchDecides):
			// The log shows the flag's effect, and not its words.
			a.adopt(f, flags, []hotspot.Edit{{Setting: f.Drop[0], Remove: f.Drop}})
		case len(known) == 0 || !searchDecides:
			a.adopt(f, flags, edits)
		}
	}
	// Without a model or a cause, more of the memory that the user offers is still a safe first guess.
	if len(a.result.Changes) == 0 && a.obstacle != "" && a.goal.is(throughput) && a.curable().Heavy() && !pinned[settings.Heap.Info] {
		f := hotspot.Finding{HeapBytes: 2 * a.log.Cost.HeapBytes}
		if flags, edits, err := a.cured.Edit(a.largerHeap(f, pinned), nil); err == nil && !a.rule.HeldDown {
			a.adopt(f, flags, edits)
		}
	}
}

// largerHeap takes what the user allows, within reason, since a log gives only a rough size.
func (a *advisor) largerHeap(f hotspot.Finding, pinned map[*settings.Info]bool) []string {
	heap := policy.HeapRange(a.cured.Settings)
	size := policy.Down(min(a.MaxHeap, 4*f.HeapBytes, cmp.Or(a.rule.LargestHeap(), a.MaxHeap)), 2*units.MiB)
	_, fixed := a.cured.Value(settings.InitialHeap.XX)
	switch {
	case size <= heap.Max || !a.maxKnown:
		return nil
	case fixed && heap.Initial == heap.Max && !pinned[settings.InitialHeap.Info]:
		return []string{"-Xmx" + units.ExactSize(size), "-Xms" + units.ExactSize(size)}
	}
	return []string{"-Xmx" + units.ExactSize(size)}
}

// defaultsFor undoes flags that a log only hints at, for a user who will add the advice to flags that we have not seen.
func (a *advisor) defaultsFor(names []string) (flags []string) {
	defaults := map[string]string{"MaxGCPauseMillis": "-XX:MaxGCPauseMillis=200", "ResizeTLAB": "-XX:+ResizeTLAB"}
	for _, name := range names {
		if len(a.given.Words) == 0 && defaults[name] != "" {
			flags = append(flags, defaults[name])
		}
	}
	return flags
}

func (a *advisor) adopt(f hotspot.Finding, flags hotspot.FlagSet, edits []hotspot.Edit) {
	for _, c := range asEdited(nil, edits) {
		c.From, c.To = a.start.Settings[c.Setting], flags.Settings[c.Setting]
		c.Why, c.Cost = jvmtext.RemedyEffect(f, c.Setting)
		c.Reason = c.Why
		a.result.Changes = append(a.result.Changes, c)
	}
	a.cured = flags
}

// extend adds the search's changes to those of the cure. Where both move a size, the user sees one change.
func (a *advisor) extend(v settings.Values, explained []Change) {
	r := a.result
	words, edits, _ := a.rewrite(v) // which the search has tried
	r.Settings, r.JVMFlags = v, hotspot.JoinFlags(words)
	for _, c := range asEdited(explained, edits) {
		if i := slices.IndexFunc(r.Changes, func(cure Change) bool { return cure.Setting == c.Setting }); i >= 0 {
			r.Changes[i].Flag, r.Changes[i].To = c.Flag, c.To
		} else {
			r.Changes = append(r.Changes, c)
		}
	}
}

func (a *advisor) rewrite(v settings.Values) ([]string, []hotspot.Edit, error) {
	return a.model.Rewrite(a.cured, hotspot.FlagSet{Collector: a.start.Collector, Settings: v})
}
