package tune

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// A knob is a setting that the search may move, with the values to try in rising order. Switches
// are 0 and 1. Any knob that the start gives may also be dropped.
type knob struct {
	*settings.Info
	ladder []int64
	// ranged is set when the user chose the ladder's ends.
	ranged bool
}

// defaultKnobs are in the order of the search, the strongest first. The ladders of the heap's sizes
// follow other settings, and are in space.ladder.
func defaultKnobs(hasRegions bool) []*knob {
	const k, m, ms = units.KiB, units.MiB, int64(time.Millisecond)
	goal := &knob{Info: settings.PauseGoal.Info}
	if hasRegions { // elsewhere it is too weak a lever to add
		goal.ladder = []int64{ms, 2 * ms, 5 * ms, 10 * ms, 20 * ms, 50 * ms, 100 * ms, 200 * ms}
	}
	return []*knob{
		{Info: settings.TLAB.Info, ladder: []int64{1}},
		{Info: settings.Heap.Info},
		{Info: settings.InitialHeap.Info},
		goal,
		{Info: settings.Young.Info},
		{Info: settings.MaxYoungPercent.Info, ladder: []int64{60, 75}},
		{Info: settings.MinYoungPercent.Info, ladder: []int64{1, 2, 5, 15, 30}},
		{Info: settings.SurvivorRatio.Info, ladder: []int64{1, 2, 4, 8, 16, 32}},
		{Info: settings.MaxTenuring.Info, ladder: []int64{0, 1, 2, 4, 8, 15}},
		{Info: settings.TargetSurvivorRatio.Info, ladder: []int64{50, 90}},
		{Info: settings.IHOP.Info, ladder: []int64{30, 45, 60}},
		{Info: settings.CMSOccupancy.Info, ladder: []int64{50, 60, 70, 80}},
		{Info: settings.ResizeTLAB.Info, ladder: []int64{1}},
		{Info: settings.TLABWasteTarget.Info, ladder: []int64{1, 2, 3, 5, 10, 25}},
		{Info: settings.TLABRefillWasteFraction.Info, ladder: []int64{8, 16, 32, 64, 128, 256, 512}},
		{Info: settings.TLABSize.Info,
			ladder: []int64{16 * k, 32 * k, 64 * k, 128 * k, 256 * k, 512 * k, m, 2 * m, 4 * m, 8 * m}},
		{Info: settings.Pretenure.Info, ladder: []int64{0, 4 * k, 32 * k, 256 * k, 2 * m}},
		{Info: settings.NewRatio.Info},
		{Info: settings.InitialYoung.Info},
		{Info: settings.MaxYoung.Info},
		{Info: settings.Adaptive.Info},
		{Info: settings.GCTimeRatio.Info},
		{Info: settings.MinHeapFree.Info},
		{Info: settings.MaxHeapFree.Info},
		{Info: settings.MixedCountTarget.Info},
	}
}

// round returns a size that people would write: three or four bits of it.
func round(bytes float64) int64 {
	unit := max(units.MiB, int64(1)<<max(0, int(math.Log2(bytes))-3))
	return policy.Down(int64(bytes), unit)
}

// ladder returns the values of a knob to try from v.
func (s *space) ladder(k *knob, v settings.Values) (ladder []int64) {
	heap := policy.HeapRange(v)
	switch {
	case k.ranged:
		return k.ladder
	case k.Info == settings.Heap.Info:
		const step = 1.15
		ladder = []int64{s.mostHeap}
		for size := float64(s.mostHeap) / step; size >= float64(s.leastHeap); size /= step {
			ladder = append(ladder, policy.Down(round(size), 2*units.MiB))
		}
	case k.Info == settings.InitialHeap.Info:
		first := policy.HeapRange(s.start).Initial
		for size := min(heap.Max, s.mostInitial); size > first; size = round(float64(size) / 2) {
			ladder = append(ladder, size)
			if size <= 8*units.MiB {
				break
			}
		}
	case k.Info == settings.Young.Info:
		for _, share := range []int64{1, 2, 4, 8, 16, 24, 32, 48, 64, 80, 96} { // in 128ths, so old keeps a quarter
			ladder = append(ladder, max(units.MiB, policy.Down(heap.Initial*share/128, units.MiB)))
		}
	default:
		return k.ladder
	}
	slices.Sort(ladder)
	return slices.Compact(ladder)
}

// coarse returns a few values of a knob, from all over its ladder.
func (s *space) coarse(k *knob, v settings.Values) []int64 {
	ladder := s.ladder(k, v)
	last := len(ladder) - 1
	switch {
	case last < 4:
		return ladder
	case k.Info == settings.Young.Info && last > 8: // whose lowest rungs only serve a goal for pauses
		return []int64{ladder[last-3], ladder[last-2], ladder[last-1], ladder[last], ladder[last/2]}
	}
	return []int64{ladder[2*last/3], ladder[last/3], ladder[last], ladder[0]}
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
	var names []string
	for _, k := range s.knobs {
		if k.Kind != settings.KindBool && k.ladder != nil || k.Info == settings.Young.Info {
			names = append(names, k.Name)
		}
	}
	switch {
	case s.pinned[info]:
		return fmt.Errorf("%s is pinned too", info.Name)
	case !s.collector.Obeys(info.Group):
		return fmt.Errorf("%s does nothing under %s", info.Name, s.collector.Name)
	case !slices.Contains(names, info.Name):
		return fmt.Errorf("%s is not tuned over a range: choose from %s", info.Name, strings.Join(names, ", "))
	}
	var ends []int64
	for _, text := range []string{first, last} {
		v := settings.Values{}
		if err := v.Set(info.Name, text); err != nil {
			return err
		}
		ends = append(ends, number(info, v[info.Name]))
	}
	k, low, high := s.knob(info), ends[0], ends[1]
	if low > high {
		return fmt.Errorf("give the lower end first")
	}
	outside := func(n int64) bool { return n < low || n > high }
	ladder := append(slices.DeleteFunc(s.ladder(k, s.start), outside), low, high)
	if len(ladder) < 5 { // a narrow range deserves a finer look
		unit := int64(1)
		if info.Kind == settings.KindSize {
			unit = 1 << max(3, int(math.Log2(float64(high-low+1)))-3)
		} else if info.Kind == settings.KindDuration {
			unit = int64(time.Millisecond)
		}
		for quarter := range int64(3) {
			ladder = append(ladder, max(low, policy.Down(low+(high-low)*(quarter+1)/4, unit)))
		}
	}
	slices.Sort(ladder)
	k.ladder, k.ranged = slices.Compact(ladder), true
	return nil
}

// number reads a setting's canonical text.
func number(info *settings.Info, text string) int64 {
	if info.Kind == settings.KindDuration {
		d, _ := time.ParseDuration(text)
		return int64(d)
	}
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
	case settings.KindDuration:
		return settings.PauseGoal.Format(time.Duration(n))
	}
	return strconv.FormatInt(n, 10)
}
