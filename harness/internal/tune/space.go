package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// space is the settings that can be reached from a start.
type space struct {
	collector collectors.Info
	start     settings.Values
	knobs     []*knob
	pinned    map[*settings.Info]bool
	rule      hotspot.Rule
	// The maximum heap stays between the first two, and the first size goes no higher than the third.
	leastHeap, mostHeap, mostInitial int64
}

// newSpace leaves out the knobs that a source cannot judge.
func newSpace(collector collectors.Info, start settings.Values, r Request, without ...*settings.Info) (*space, error) {
	pinned, err := r.pinned()
	if err != nil {
		return nil, err
	}
	s := &space{collector: collector, start: start, pinned: pinned}
	s.rule = hotspot.Rule{Start: hotspot.FlagSet{Settings: start}, Evidence: hotspot.FromCounts}
	heap := policy.HeapBytes(start)
	s.leastHeap, s.mostHeap = heap, max(heap, policy.Down(r.MaxHeap, 2*units.MiB))
	s.mostInitial = s.mostHeap
	if strings.EqualFold(r.Goal, footprint.name) {
		s.leastHeap = min(heap, 8*units.MiB)
	}
	s.knobs = slices.DeleteFunc(defaultKnobs(s.hasRegions()), func(k *knob) bool {
		return s.pinned[k.Info] || !collector.Obeys(k.Group) || slices.Contains(without, k.Info)
	})
	for _, text := range r.Ranges {
		if err := s.setRange(text); err != nil {
			return nil, fmt.Errorf("--range %s: %w", text, err)
		}
	}
	return s, nil
}

func (r Request) pinned() (map[*settings.Info]bool, error) {
	pinned := map[*settings.Info]bool{}
	for _, name := range r.Pins {
		if setting, _, valued := strings.Cut(name, "="); valued {
			return nil, fmt.Errorf("--pin takes a name: write --%s --pin %s", name, setting)
		}
		info, err := settings.Find(name)
		if err != nil {
			return nil, fmt.Errorf("--pin: %w", err)
		}
		pinned[info] = true
	}
	young := []*settings.Info{settings.Young.Info, settings.NewRatio.Info, settings.InitialYoung.Info,
		settings.MaxYoung.Info, settings.MinYoungPercent.Info, settings.MaxYoungPercent.Info}
	if pinned[settings.Young.Info] || pinned[settings.NewRatio.Info] {
		for _, info := range young {
			pinned[info] = true
		}
	}
	return pinned, nil
}

func (s *space) hasRegions() bool { return s.collector.Obeys(settings.GroupG1) }

// keepWithin shortens a knob's ladder, unless the user chose it.
func (s *space) keepWithin(info *settings.Info, low, high int64) {
	if k := s.knob(info); k != nil && !k.ranged {
		k.ladder = slices.DeleteFunc(k.ladder, func(n int64) bool { return n < low || n > high })
	}
}

// obey puts the space under a rule, and ends the ladders of the heap's sizes at the largest that it accepts.
func (s *space) obey(rule hotspot.Rule) {
	s.rule = rule
	if heap, largest := policy.HeapRange(s.start), rule.LargestHeap(); largest > 0 {
		s.mostHeap = max(heap.Max, min(s.mostHeap, round(float64(largest))))
		s.mostInitial = max(heap.Initial, min(s.mostHeap, round(float64(largest))))
		if heap.Max > rule.MemoryBytes { // which says nothing of what the user can spare
			s.mostInitial = heap.Initial
		}
	}
}

// harm asks the rule about some settings. oldBytes is 0 until they have been measured.
func (s *space) harm(v settings.Values, oldBytes int64) jvmlog.Harm {
	return s.rule.Reject(hotspot.Candidate{Flags: hotspot.FlagSet{Settings: v}, OldBytes: oldBytes})
}

// knob returns the knob of a setting, or nil if it is not to be moved.
func (s *space) knob(info *settings.Info) *knob {
	if i := slices.IndexFunc(s.knobs, func(k *knob) bool { return k.Info == info }); i >= 0 {
		return s.knobs[i]
	}
	return nil
}

// permits reports whether the heap keeps its bounds, and the rule finds no harm in the settings alone.
func (s *space) permits(v settings.Values) bool {
	heap := policy.HeapRange(v)
	if heap.Max < s.leastHeap || heap.Max > s.mostHeap || heap.Initial > s.mostInitial {
		return false
	}
	if settings.Young.Given(v) && !settings.Young.Given(s.start) && heap.Initial < heap.Max {
		return false // it would stop young from growing with the heap
	}
	return s.harm(v, 0) == ""
}

func (s *space) at(v settings.Values, info *settings.Info) int64 {
	return number(info, s.effective(v, info))
}

// effective returns the value that the collector uses for a setting, or "" if it derives one.
func (s *space) effective(v settings.Values, info *settings.Info) string {
	switch {
	case info.Given(v):
	case info == settings.Heap.Info:
		return units.ExactSize(policy.HeapBytes(v))
	case info == settings.SurvivorRatio.Info && s.collector.Obeys(settings.GroupParallel):
		return strconv.Itoa(max(1, settings.InitialSurvivorRatio.In(v)-2))
	case info == settings.MaxTenuring.Info && s.collector.Obeys(settings.GroupCMS):
		return cmp.Or(policy.CMSDefaults(v, 1)[info.Name], info.Default)
	case info == settings.PauseGoal.Info && s.hasRegions():
		return settings.PauseGoal.Format(policy.NewG1(nil).PauseGoal)
	case info == settings.NewRatio.Info && s.hasRegions(): // where any ratio fixes young
		return ""
	}
	return cmp.Or(v[info.Name], info.Default)
}

// changes returns the settings whose effect differs from the start's.
func (s *space) changes(v settings.Values) []*settings.Info {
	return slices.DeleteFunc(settings.All(), func(info *settings.Info) bool {
		same := v[info.Name] == s.start[info.Name] && !info.Given(v) || s.effective(v, info) == s.effective(s.start, info)
		return same || info == settings.MinHeap.Info
	})
}

// move returns v with a knob set, and with whatever else must give way for that to have an effect.
func (s *space) move(v settings.Values, k *knob, n int64) settings.Values {
	heap := policy.HeapRange(v)
	v = v.With(settings.Values{k.Name: k.text(n)})
	switch k.Info {
	case settings.Heap.Info:
		initial, young := settings.InitialHeap, settings.Young
		follows := heap.Initial == heap.Max && !s.pinned[initial.Info]
		if initial.Given(v) && (follows || heap.Initial > n) {
			v[initial.Name] = k.text(n)
		}
		if young.Given(v) && n < heap.Max && !s.pinned[young.Info] {
			v[young.Name] = k.text(max(units.MiB, round(float64(young.In(v))*float64(n)/float64(heap.Max))))
		}
	case settings.Young.Info:
		s.reset(v, settings.InitialYoung.Info)
		s.reset(v, settings.MaxYoung.Info)
	case settings.TLABSize.Info:
		s.reset(v, settings.TLABPercent.Info)
		if !s.pinned[settings.ResizeTLAB.Info] {
			v[settings.ResizeTLAB.Name] = "false"
		}
	case settings.ResizeTLAB.Info:
		s.reset(v, settings.TLABPercent.Info)
		s.reset(v, settings.TLABSize.Info)
	}
	return s.settle(v)
}

// drop returns v without some settings.
func (s *space) drop(v settings.Values, infos ...*settings.Info) settings.Values {
	v = v.With(nil)
	for _, info := range infos {
		if info != settings.Heap.Info && info != settings.InitialHeap.Info { // whose defaults are the machine's
			s.reset(v, info)
		}
	}
	return s.settle(v)
}

// undo returns v with one setting as it was at the start.
func (s *space) undo(v settings.Values, info *settings.Info) settings.Values {
	v = v.With(nil)
	s.restore(v, info)
	if initial, heap := settings.InitialHeap, settings.Heap.In(v); info == settings.Heap.Info && initial.In(v) > heap {
		v[initial.Name] = initial.Format(heap)
	}
	return s.settle(v)
}

func (s *space) restore(v settings.Values, info *settings.Info) {
	delete(v, info.Name)
	if info.Given(s.start) {
		v[info.Name] = s.start[info.Name]
	}
}

func (s *space) reset(v settings.Values, info *settings.Info) {
	if k := s.knob(info); !s.pinned[info] && (k == nil || !k.ranged) {
		delete(v, info.Name)
	}
}

// settle gives equal settings one spelling, and spells out what HotSpot would change unasked.
func (s *space) settle(v settings.Values) settings.Values {
	moved := func(info *settings.Info) bool { return s.effective(v, info) != s.effective(s.start, info) }
	for _, k := range s.knobs {
		if !moved(k.Info) {
			s.restore(v, k.Info)
		} else if s.isDefault(v, k.Info) {
			delete(v, k.Name)
		}
	}
	s.restore(v, settings.MinHeap.Info)
	if moved(settings.InitialHeap.Info) { // which is the least size too
		delete(v, settings.MinHeap.Name)
	}
	s.settleTLABs(v)
	tenuring := settings.MaxTenuring.Info
	if s.effective(v, tenuring) == "0" { // so that it does nothing, though a noisy trial might say otherwise
		s.restore(v, settings.TargetSurvivorRatio.Info)
	}
	if !tenuring.Given(v) && !tenuring.Given(s.start) && moved(tenuring) {
		v[tenuring.Name] = s.effective(s.start, tenuring) // under CMS, giving a survivor ratio raises the default
	}
	if s.collector.Obeys(settings.GroupParallel) {
		s.settleAdaptive(v, moved(settings.SurvivorRatio.Info), moved(tenuring))
	}
	return v
}

// isDefault reports whether leaving a setting out would come to the same, under any collector.
func (s *space) isDefault(v settings.Values, info *settings.Info) bool {
	switch info {
	case settings.Heap.Info, settings.SurvivorRatio.Info, settings.MaxTenuring.Info, settings.NewRatio.Info:
		return false
	}
	return v[info.Name] == s.effective(nil, info)
}

func (s *space) settleTLABs(v settings.Values) {
	resize, size := settings.ResizeTLAB, settings.TLABSize
	if size.In(v) == 0 && size.In(s.start) != 0 && !resize.In(v) {
		s.reset(v, resize.Info) // or each thread would keep the size that it happened to start with
	}
	if resize.In(v) && !resize.In(s.start) {
		s.reset(v, size.Info) // which would only be the first size
	}
	if !resize.In(v) && size.In(v) != 0 {
		s.restore(v, settings.TLABWasteTarget.Info) // which then does nothing
	}
}

// settleAdaptive switches the adaptive policy off where it would override a new ratio or threshold.
func (s *space) settleAdaptive(v settings.Values, newRatio, newThreshold bool) {
	s.restore(v, settings.InitialSurvivorRatio.Info)
	s.restore(v, settings.InitialTenuring.Info)
	if settings.Adaptive.In(s.start) {
		s.restore(v, settings.Adaptive.Info)
	}
	newRatio = newRatio && settings.SurvivorRatio.Given(v)
	if newRatio {
		s.reset(v, settings.InitialSurvivorRatio.Info)
	}
	if settings.InitialTenuring.In(v) > settings.MaxTenuring.In(v) {
		s.reset(v, settings.InitialTenuring.Info)
	}
	if (newRatio || newThreshold && settings.MaxTenuring.Given(v)) && !s.pinned[settings.Adaptive.Info] {
		v[settings.Adaptive.Name] = "false"
	}
}
