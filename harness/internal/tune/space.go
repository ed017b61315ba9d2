package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// A knob is a setting that the search may move, with the values to try in rising order. Switches
// are 0 and 1.
type knob struct {
	*settings.Info
	ladder []int64
	// ranged is set when the user chose the ladder's ends.
	ranged bool
	// only is 1 for a knob that may only rise, and -1 for one that may only fall.
	only int
}

// space is the settings that can be reached from a start.
type space struct {
	collector collectors.Info
	start     settings.Values
	knobs     []*knob
	pinned    map[*settings.Info]bool
}

func defaultKnobs(heap int64) []*knob {
	const k, m = units.KiB, units.MiB
	var young []int64
	for _, share := range []int64{1, 2, 4, 8, 16, 24, 32, 48, 64, 80, 96} { // in 128ths, so old keeps a quarter
		if size := policy.Down(heap*share/128, m); size > 0 {
			young = append(young, size)
		}
	}
	return []*knob{
		{Info: settings.TLAB.Info, ladder: []int64{1}},
		{Info: settings.Young.Info, ladder: slices.Compact(young)},
		{Info: settings.SurvivorRatio.Info, ladder: []int64{1, 2, 4, 8, 16, 32}},
		{Info: settings.MaxTenuring.Info, ladder: []int64{0, 1, 2, 4, 8, 15}},
		{Info: settings.TargetSurvivorRatio.Info, ladder: []int64{50, 90}},
		{Info: settings.ResizeTLAB.Info, ladder: []int64{1}},
		{Info: settings.TLABWasteTarget.Info, ladder: []int64{1, 2, 3, 5, 10, 25}},
		{Info: settings.TLABRefillWasteFraction.Info, ladder: []int64{8, 16, 32, 64, 128, 256, 512}},
		{Info: settings.TLABSize.Info, ladder: []int64{16 * k, 32 * k, 64 * k, 128 * k, 256 * k, 512 * k, m, 2 * m, 4 * m, 8 * m}},
		{Info: settings.Pretenure.Info, ladder: []int64{0, 4 * k, 32 * k, 256 * k, 2 * m}},
	}
}

func newSpace(collector collectors.Info, start settings.Values, r Request) (*space, error) {
	s := &space{collector: collector, start: start, pinned: map[*settings.Info]bool{}}
	s.knobs = defaultKnobs(policy.HeapBytes(start))
	for _, name := range r.Pins {
		if strings.Contains(name, "=") {
			return nil, fmt.Errorf("--pin takes a name: write --%s --pin %s", name, name[:strings.Index(name, "=")])
		}
		info, err := settings.Find(name)
		if err != nil {
			return nil, fmt.Errorf("--pin: %w", err)
		}
		if info == settings.NewRatio.Info {
			info = settings.Young.Info
		}
		s.pinned[info] = true
	}
	for _, text := range r.Ranges {
		if err := s.setRange(text); err != nil {
			return nil, fmt.Errorf("--range %s: %w", text, err)
		}
	}
	s.knobs = slices.DeleteFunc(s.knobs, func(k *knob) bool { return s.pinned[k.Info] || !collector.Obeys(k.Group) })
	return s, nil
}

// keepToModel takes out the knobs that a log's model cannot judge.
func (s *space) keepToModel() {
	s.knobs = slices.DeleteFunc(s.knobs, func(k *knob) bool {
		// A fixed size would switch off a pause goal.
		byGoal := k.Info == settings.Young.Info && s.collector.Obeys(settings.GroupG1) && !k.Given(s.start)
		return byGoal || k.Info == settings.Pretenure.Info || k.Info == settings.TLAB.Info || k.Info == settings.TLABSize.Info
	})
}

func (s *space) setRange(text string) error {
	name, span, _ := strings.Cut(text, "=")
	first, last, ok := strings.Cut(span, "..")
	if !ok {
		return fmt.Errorf("write NAME=LOW..HIGH, such as young=32m..128m")
	}
	info, err := settings.Find(name)
	if err != nil {
		return err
	}
	k := s.knob(info)
	switch {
	case k == nil || k.Kind == settings.KindBool:
		var names []string
		for _, k := range s.knobs {
			if k.Kind != settings.KindBool {
				names = append(names, k.Name)
			}
		}
		return fmt.Errorf("%s is not tuned over a range: choose from %s", info.Name, strings.Join(names, ", "))
	case s.pinned[info]:
		return fmt.Errorf("%s is pinned too", info.Name)
	case !s.collector.Obeys(info.Group):
		return fmt.Errorf("%s does nothing under %s", info.Name, s.collector.Name)
	}
	var ends []int64
	for _, text := range []string{first, last} {
		v := settings.Values{}
		if err := v.Set(info.Name, text); err != nil {
			return err
		}
		ends = append(ends, number(v[info.Name]))
	}
	low, high := ends[0], ends[1]
	if low > high {
		return fmt.Errorf("give the lower end first")
	}
	ladder := append(slices.DeleteFunc(k.ladder, func(n int64) bool { return n < low || n > high }), low, high)
	if len(ladder) < 5 { // a narrow range deserves a finer look
		unit := int64(1)
		if info.Kind == settings.KindSize {
			unit = 1 << max(3, int(math.Log2(float64(high-low+1)))-3)
		}
		for quarter := range int64(3) {
			ladder = append(ladder, max(low, policy.Down(low+(high-low)*(quarter+1)/4, unit)))
		}
	}
	slices.Sort(ladder)
	k.ladder, k.ranged = slices.Compact(ladder), true
	return nil
}

// knob returns the knob of a setting, or nil if it is not to be moved.
func (s *space) knob(info *settings.Info) *knob {
	if i := slices.IndexFunc(s.knobs, func(k *knob) bool { return k.Info == info }); i >= 0 {
		return s.knobs[i]
	}
	return nil
}

// ladder returns the values of a knob to try from v.
func (s *space) ladder(k *knob, _ settings.Values) []int64 { return k.ladder }

// coarse returns a few values of a knob, from all over its ladder.
func (s *space) coarse(k *knob, v settings.Values) []int64 {
	ladder := s.ladder(k, v)
	last := len(ladder) - 1
	if last < 4 {
		return ladder
	}
	return []int64{ladder[2*last/3], ladder[last/3], ladder[last], ladder[0]}
}

// permits reports whether no knob has moved the way that it must not.
func (s *space) permits(v settings.Values) bool {
	return !slices.ContainsFunc(s.knobs, func(k *knob) bool {
		known := s.effective(v, k.Info) != "" && s.effective(s.start, k.Info) != ""
		return known && k.only*cmp.Compare(s.at(v, k.Info), s.at(s.start, k.Info)) < 0
	})
}

func (s *space) at(v settings.Values, info *settings.Info) int64 { return number(s.effective(v, info)) }

// number reads a knob's canonical text.
func number(text string) int64 {
	if text == "true" {
		return 1
	}
	n, _ := units.ParseSize(text)
	return n
}

func (k *knob) text(n int64) string {
	switch k.Kind {
	case settings.KindBool:
		return strconv.FormatBool(n != 0)
	case settings.KindSize:
		return units.ExactSize(n)
	}
	return strconv.FormatInt(n, 10)
}

// effective returns the value that the collector uses for a setting, or "" if it derives one.
func (s *space) effective(v settings.Values, info *settings.Info) string {
	switch {
	case info.Given(v):
	case info == settings.SurvivorRatio.Info && s.collector.Obeys(settings.GroupParallel):
		return strconv.Itoa(max(1, settings.InitialSurvivorRatio.In(v)-2))
	case info == settings.MaxTenuring.Info && s.collector.Obeys(settings.GroupCMS):
		return cmp.Or(policy.CMSDefaults(v, 1)[info.Name], info.Default)
	}
	return cmp.Or(v[info.Name], info.Default)
}

// changes returns the settings whose effect differs from the start's.
func (s *space) changes(v settings.Values) []*settings.Info {
	return slices.DeleteFunc(settings.All(), func(info *settings.Info) bool {
		return s.effective(v, info) == s.effective(s.start, info)
	})
}

// move returns v with a knob set, and with whatever else must give way for that to have an effect.
func (s *space) move(v settings.Values, k *knob, n int64) settings.Values {
	v = v.With(settings.Values{k.Name: k.text(n)})
	switch k.Info {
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

// undo returns v with one setting as it was at the start.
func (s *space) undo(v settings.Values, info *settings.Info) settings.Values {
	v = v.With(nil)
	s.restore(v, info)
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
	ratio, tenuring := settings.SurvivorRatio.Info, settings.MaxTenuring.Info
	for _, k := range s.knobs {
		if v[k.Name] == s.effective(s.start, k.Info) {
			s.restore(v, k.Info)
		}
	}
	resize := settings.ResizeTLAB
	if settings.TLABSize.In(v) == 0 && settings.TLABSize.In(s.start) != 0 && !resize.In(v) && !s.pinned[resize.Info] {
		v[resize.Name] = "true" // or each thread would keep the size that it happened to start with
	}
	if resize.In(v) && !resize.In(s.start) {
		s.reset(v, settings.TLABSize.Info) // which would only be the first size
	}
	// These then do nothing, though a noisy trial might say otherwise.
	if !settings.ResizeTLAB.In(v) && settings.TLABSize.In(v) != 0 {
		s.restore(v, settings.TLABWasteTarget.Info)
	}
	if s.effective(v, tenuring) == "0" {
		s.restore(v, settings.TargetSurvivorRatio.Info)
	}
	if was := s.effective(s.start, tenuring); !tenuring.Given(v) && s.effective(v, tenuring) != was {
		v[tenuring.Name] = was // under CMS, giving a survivor ratio raises the default
	}
	if !s.collector.Obeys(settings.GroupParallel) {
		return v
	}
	moved := func(info *settings.Info) bool { return s.effective(v, info) != s.effective(s.start, info) }
	for _, info := range []*settings.Info{settings.InitialSurvivorRatio.Info, settings.InitialTenuring.Info, settings.Adaptive.Info} {
		s.restore(v, info)
	}
	if moved(ratio) {
		s.reset(v, settings.InitialSurvivorRatio.Info)
	}
	if settings.InitialTenuring.In(v) > settings.MaxTenuring.In(v) {
		s.reset(v, settings.InitialTenuring.Info)
	}
	if (moved(ratio) || moved(tenuring)) && !s.pinned[settings.Adaptive.Info] {
		v[settings.Adaptive.Name] = "false" // the policy would override both
	}
	return v
}
