package predict

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

// readFlags adds to the baseline what the collections show, which wins over the log's command line. The
// settings then always give both the first and the largest size of the heap.
func (m *Model) readFlags() (err error) {
	v := m.present.Settings
	m.readHeap()
	if _, err := settings.Parse(v); err != nil {
		return err
	}
	young := m.youngCohorts()
	if m.regional() {
		m.readRegions(v, young)
	} else {
		m.readSpaces(v, young)
	}
	m.readTenuring(v, young[len(young)-1])
	m.spell()
	m.tlabs = m.readTLABs()
	m.own, err = m.planOf(m.jvm.Collector, v, m.loggedJDK)
	return err
}

func (m *Model) committed(c cohort) int64 {
	switch {
	case m.regional() || m.lacksSpaceSizes:
		return c.event.After.CapacityBytes
	case m.jvm.Family().HasAgeTable():
		return c.sizes.Total()
	}
	return max(c.sizes.Total(), c.event.After.CapacityBytes) // the two survivor spaces may differ
}

func (m *Model) readHeap() {
	most, least := m.jvm.MaxHeapBytes, int64(math.MaxInt64)
	for _, c := range m.cohorts {
		least = min(least, m.committed(c))
		if !m.maxKnown {
			most = max(most, m.committed(c))
		}
	}
	// Without a header, a heap whose old generation never moved is taken to be fixed. Its logged size still moves
	// by a survivor space, which is at most a third of young: a quarter of a heap that is three quarters young.
	if !m.regional() && steady(m.cohorts, func(c cohort) int64 { return c.sizes.Old }) && least > most/4*3 {
		least = most
	}
	m.setHeap(cmp.Or(m.jvm.InitialHeapBytes, least), most)
}

func steady(cohorts []cohort, size func(cohort) int64) bool {
	return !slices.ContainsFunc(cohorts, func(c cohort) bool { return size(c) != size(cohorts[0]) })
}

// readSpaces gives the young size and the survivor ratio, where the log departs from the defaults.
func (m *Model) readSpaces(v settings.Values, young []cohort) {
	collector, last := m.jvm.Family(), young[len(young)-1].sizes
	unit := int64(policy.ParallelAlignment)
	if collector.HasAgeTable() {
		unit = policy.SerialAlignment
	}
	highestRatio := int(policy.HeapBytes(v) / unit) // older JDKs accepted more
	if settings.SurvivorRatio.In(v) > highestRatio {
		set(v, settings.SurvivorRatio, highestRatio)
	}
	byDefault, err := m.planOf(collector.Name, v, m.loggedJDK)
	if err != nil {
		return
	}
	bounds, _ := newSpaces(byDefault)
	still := steady(young, func(c cohort) int64 { return c.sizes.Eden }) &&
		steady(young, func(c cohort) int64 { return c.sizes.Survivor })
	size := policy.Up(last.Young(), unit)
	if !collector.HasAgeTable() {
		// The adaptive policy logs its threshold, and moves the spaces from the fifth collection on.
		first := young[0].event.Tenuring
		still = still && len(young) > 2*fewestCollections && first != nil && first.DesiredBytes == 0
		if still {
			set(v, settings.Adaptive, false)
		} else if bounds.Old.Fixed() && !m.lacksSpaceSizes {
			size = policy.Up(policy.HeapBytes(v)-last.Old, unit)
		}
	}
	// Where young may grow, it is fixed if it stayed outside its range, or stood still above where it starts.
	fixed := still || bounds.Young.Fixed()
	near := func(a, b int64) bool { return max(a-b, b-a) <= max(unit, a/100) }
	grown := m.jvm.InitialHeapBytes > 0 && !m.stretch.FromStart && size > bounds.Young.Initial && size <= bounds.Young.Max
	// Below its maximum, young's first size is only roughly a third of the heap's: it is assumed within a quarter.
	roughly := !bounds.Young.Fixed() && size > bounds.Young.Initial/5*4 && size < bounds.Young.Initial/4*5
	asDefault := near(size, bounds.Young.Initial) || grown || roughly
	if fixed && size > 0 && (!asDefault || collector.Sweeps && bounds.Young.Fixed()) { // whose default follows the machine
		delete(v, settings.InitialYoung.Name)
		delete(v, settings.MaxYoung.Name)
		set(v, settings.Young, size)
	}
	if (still || collector.HasAgeTable()) && !near(last.Survivor, bounds.Divide(size, 0).Survivor) {
		// The survivor space was rounded down, so the ratio is at most the one that shows.
		set(v, settings.SurvivorRatio, min(highestRatio, int(max(1, last.Eden/last.Survivor))))
	}
}

func youngLength(c cohort) int64 {
	return c.event.After.Eden.CapacityBytes + c.event.After.Survivor.UsedBytes
}

func (m *Model) readRegions(v settings.Values, young []cohort) {
	rules := func() *policy.G1 { return policy.NewG1(m.loggedValues()) }
	if size := m.jvm.RegionBytes; size > 0 && size != rules().RegionBytes && size <= settings.RegionSize.Max {
		set(v, settings.RegionSize, size)
	}
	if m.lacksSpaceSizes {
		return
	}
	g, last := rules(), young[len(young)-1]
	length := func(c cohort) int64 { return int64(g.RegionsFor(youngLength(c))) }
	// A young generation that never moves is fixed, unless it rests against one of G1's own bounds.
	least, most := g.YoungBounds(g.RegionsFor(last.event.After.CapacityBytes))
	regions := int(length(last))
	if !m.jvm.HasCommandLine() && regions > 0 && regions != least && regions != most && steady(young, length) {
		set(v, settings.Young, g.Bytes(regions))
	}
	// Only the unified log gives the survivor limit, which follows the length chosen a pause earlier.
	limit := g.RegionsFor(last.event.After.Survivor.CapacityBytes)
	if m.jvm.Unified && limit > 0 && steady(young[1:], length) && g.SurvivorLimit(regions) != limit {
		set(v, settings.SurvivorRatio, max(1, (regions+limit-1)/limit))
	}
}

func (m *Model) readTenuring(v settings.Values, last cohort) {
	t, collector := last.event.Tenuring, m.jvm.Family()
	if t == nil || t.DesiredBytes == 0 {
		return
	}
	if most := t.MaxThreshold; most != settings.MaxTenuring.In(v) || collector.Sweeps {
		set(v, settings.MaxTenuring, min(most, policy.MaxAge+1))
	}
	target := int(math.Round(100 * float64(t.DesiredBytes) / float64(last.sizes.Survivor)))
	shown := last.event.After.Survivor.CapacityBytes > 0
	if collector.HasAgeTable() && shown && target != settings.TargetSurvivorRatio.In(v) && target <= 100 {
		set(v, settings.TargetSurvivorRatio, target)
	}
}

// Start is Baseline.Start, from which the model also learns what a log does not show, such as a pause goal.
func (m *Model) Start(given jvmflags.Options) (start jvmflags.Options, added []string) {
	start, _ = m.Baseline.Start(given)
	v := m.present.Settings.With(nil)
	if !m.maxKnown && (settings.Heap.Given(given.Settings) || sizesMaximum(given.Settings) && m.MemoryBytes > 0) {
		m.maxKnown, v[settings.Heap.Name] = true, start.Settings[settings.Heap.Name]
	}
	shown := []*settings.Info{settings.MinHeap.Info, settings.Young.Info, settings.RegionSize.Info}
	for _, info := range settings.All() {
		if info.Given(given.Settings) && info.Given(start.Settings) && !info.Given(v) && !slices.Contains(shown, info) {
			v[info.Name] = given.Settings[info.Name]
		}
	}
	// They may also be flags to try, which the log did not have, and under which it is then replayed worse.
	if own, err := m.planOf(m.jvm.Collector, v, m.loggedJDK); err == nil && !m.jvm.HasCommandLine() {
		with := m.replay(own, Likeliest)
		nearer := m.miss(m.replayed) - m.miss(with)
		alike := m.regional() || math.Abs(with.promoted-m.replayed.promoted) <= variation*m.replayed.promoted
		if with.young > 0 && (m.misses() || nearer > variation/2 || nearer >= -variation/2 && alike) {
			m.present.Settings, m.own, m.replayed = v, own, with
		}
	}
	return m.Baseline.Start(given)
}

// Rewrite is that of start, but for a young size beyond any that the log saw. If the heap's maximum is not
// known, young may be free to grow further still, so that is written as its first size.
func (m *Model) Rewrite(start, to jvmflags.Options) (words []string, edits []jvmflags.Edit, err error) {
	words, edits, err = start.Rewrite(to)
	for _, edit := range edits {
		if edit.Setting == settings.Young.Name && !m.maxKnown && settings.Young.In(to.Settings) > m.cohorts[0].sizes.Young() {
			first := "-XX:" + settings.InitialYoung.XX + "=" + to.Settings[edit.Setting]
			words[slices.Index(words, edit.Add[0])], edit.Add[0] = first, first
		}
	}
	return words, edits, err
}
