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

// A cure is the start with the accepted remedies of a log's findings.
type cure struct {
	settings settings.Values
	// changes explain the settings that moved.
	changes []Change
	// others are the findings whose flags heaplab has no settings for.
	others []hotspot.Finding
}

// namedBy reports whether a list of HotSpot's names has a setting.
func namedBy(names []string, info *settings.Info) bool {
	return slices.Contains(names, info.XX) || info == settings.Young.Info && slices.Contains(names, "NewSize")
}

// remedy applies the findings. They aim at throughput, so under another goal or a limit the search
// has the say on every setting that it knows.
func (a *advisor) remedy() (cure, error) {
	pinned, err := a.pinned()
	c := cure{settings: a.start.Settings}
	searchDecides := a.goal.is(footprint) || a.obstacle == "" && (!a.goal.is(throughput) || len(a.limits) > 0)
	for i, f := range a.result.Findings {
		set, _ := hotspot.FlagsOf(f.Set, a.result.JDK) // which the rule has read
		v := c.settings.With(set.Settings)
		a.raiseHeap(v, f.HeapBytes, pinned)
		known := len(set.Settings) > 0
		for _, info := range settings.All() {
			if namedBy(f.Drop, info) {
				// Where nothing shows the flag, the user can only be asked to look for it.
				known = known || info.Given(v) || len(a.given.Words) > 0
				delete(v, info.Name)
			}
		}
		if f.HasFlags() && !known {
			c.others = append(c.others, f)
		}
		moved := slices.DeleteFunc(settings.All(), func(i *settings.Info) bool { return v[i.Name] == c.settings[i.Name] })
		if slices.ContainsFunc(moved, func(info *settings.Info) bool { return pinned[info] }) {
			a.result.Findings[i].LeftOut = jvmlog.PinnedByRequest
		} else if !searchDecides {
			for _, info := range moved {
				c.changes = append(c.changes, remedyChange(f, info, c.settings, v))
			}
			c.settings = v
		}
	}
	return c, err
}

// raiseHeap takes what the user allows, within reason, since a log gives only a rough size.
func (a *advisor) raiseHeap(v settings.Values, wanted int64, pinned map[*settings.Info]bool) {
	heap := policy.HeapRange(v)
	size := policy.Down(min(a.MaxHeap, 4*wanted, cmp.Or(a.rule.LargestHeap(), a.MaxHeap)), 2*units.MiB)
	if size <= heap.Max || !a.maxKnown() {
		return
	}
	v[settings.Heap.Name] = settings.Heap.Format(size)
	if initial := settings.InitialHeap; initial.In(v) == heap.Max && !pinned[initial.Info] {
		v[initial.Name] = initial.Format(size)
	}
}

func remedyChange(f hotspot.Finding, info *settings.Info, from, to settings.Values) Change {
	why, cost := jvmtext.SettingEffect(info.Name, true)
	if info != settings.Heap.Info && info != settings.InitialHeap.Info {
		why, cost = jvmtext.FlagEffect(slices.Concat(f.Set, f.Drop)...), ""
	}
	value := func(v settings.Values) string { return cmp.Or(v[info.Name], info.Default, "derived") }
	return Change{Setting: info.Name, From: value(from), To: value(to), Why: f.Evidence + " " + why, Cost: cost}
}

// defaults undo flags that a log only hints at, wherever the user may have put them.
var defaults = map[string]string{"MaxGCPauseMillis": "-XX:MaxGCPauseMillis=200", "ResizeTLAB": "-XX:+ResizeTLAB"}

// write gives the result its flags: the start's, with an edit for each change.
func (a *advisor) write(c cure) error {
	r := a.result
	words, edits, err := a.rewrite(r.Settings)
	if err != nil {
		return err
	}
	r.Changes = asEdited(append(r.Changes, c.changes...), edits)
	for _, f := range c.others {
		flags, _ := hotspot.FlagsOf(words, r.JDK)
		set := slices.Clone(f.Set)
		for _, name := range f.Drop {
			if _, written := flags.Value(name); !written && defaults[name] != "" {
				set = append(set, defaults[name])
			}
		}
		if flags, edits, err = flags.Edit(set, f.Drop); err != nil {
			return err
		}
		if len(edits) == 0 && len(f.Drop) > 0 { // the log shows the flag's effect, and not how it was written
			edits = []hotspot.Edit{{Setting: f.Drop[0], Remove: f.Drop}}
		}
		why := f.Evidence + " " + jvmtext.FlagEffect(slices.Concat(f.Set, f.Drop)...)
		for _, change := range asEdited(nil, edits) {
			change.Why, change.Reason = why, why
			r.Changes = append(r.Changes, change)
		}
		words = flags.Words
	}
	r.JVMFlags = hotspot.JoinFlags(words)
	return nil
}

func (a *advisor) rewrite(v settings.Values) ([]string, []hotspot.Edit, error) {
	if a.model != nil {
		return a.model.Rewrite(a.start, hotspot.FlagSet{Collector: a.start.Collector, Settings: v})
	}
	start := a.start
	start.Collector = "" // it stays, and some builds of a release have one that the others lack
	return start.Rewrite(hotspot.FlagSet{Settings: v})
}
