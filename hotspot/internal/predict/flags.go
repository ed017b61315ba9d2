package predict

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

func set[T any](v settings.Values, s settings.Setting[T], value T) { v[s.Name] = s.Format(value) }

// commandLine reads the flags that JDK 7 and 8 print. They are not quoted, so a value may hold
// spaces. One that cannot be read, as of another JDK, is left out.
func commandLine(line string, jdk int) jvmflags.Options {
	var words []string
	for word := range strings.SplitSeq(" "+line, " -XX:") {
		word = "-XX:" + strings.TrimSpace(word)
		if _, err := jvmflags.Parse(jvmflags.Join([]string{word}), jdk); err == nil && word != "-XX:" {
			words = append(words, word)
		}
	}
	o, err := jvmflags.Parse(jvmflags.Join(words), jdk)
	if err != nil {
		return jvmflags.Options{Settings: settings.Values{}}
	}
	return o
}

// readFlags works out the flags that the log was written under. What the log shows wins over its
// command line. The settings always give both the first and the largest size of the heap.
func (m *Model) readFlags() error {
	m.present = commandLine(m.jvm.Flags, m.loggedJDK)
	m.present.Collector = m.jvm.Collector
	v := m.present.Settings
	initialKnown, err := m.readHeap(v)
	if err != nil {
		return err
	}
	young := slices.DeleteFunc(slices.Clone(m.cohorts), func(c cohort) bool { return c.full() })
	sized := slices.DeleteFunc(slices.Clone(young), func(c cohort) bool {
		return c.event.After.Survivor.CapacityBytes == 0
	})
	if len(sized) > 1 {
		young = sized
	}
	if m.regional() {
		m.readRegions(v, young)
	} else {
		m.readSpaces(v, young)
	}
	m.readTenuring(v, young[len(young)-1])
	if m.jvm.Flags == "" {
		m.spellPresent(initialKnown)
	}
	m.guesses = settings.Values{}
	m.tlabs = m.readTLABs()
	_, err = m.planOf(m.jvm.Collector, v, m.loggedJDK)
	return err
}

// spellPresent writes what the log shows for certain. Without the maximum heap it shows too little to
// tell a flag from a default.
func (m *Model) spellPresent(initialKnown bool) {
	o := &m.present
	o.Words, _ = jvmflags.CollectorFlags(o.Collector, m.loggedJDK)
	if m.maxKnown && initialKnown {
		o.Words = append(o.Words, jvmflags.Flag(settings.InitialHeap.Info, o.Settings))
	}
	for _, info := range settings.All() {
		if m.maxKnown && info.Given(o.Settings) && info != settings.InitialHeap.Info && info != settings.MinHeap.Info {
			o.Words = append(o.Words, jvmflags.Flag(info, o.Settings))
		}
	}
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

func (m *Model) readHeap(v settings.Values) (initialKnown bool, err error) {
	const alignment = 2 * units.MiB
	most, least := m.jvm.MaxHeapBytes, int64(math.MaxInt64)
	m.maxKnown = most > 0
	for _, c := range m.cohorts {
		least = min(least, m.committed(c))
		if !m.maxKnown {
			most = max(most, m.committed(c))
		}
	}
	// Without a header, a heap whose old generation never moved is taken to be fixed.
	if !m.regional() && steady(m.cohorts, func(c cohort) int64 { return c.sizes.Old }) && least > most/4*3 {
		least = most
	}
	most = policy.Up(most, alignment)
	initial := min(most, policy.Up(cmp.Or(m.jvm.InitialHeapBytes, least), alignment))
	forgetRAM(v)
	set(v, settings.InitialHeap, initial)
	delete(v, settings.MinHeap.Name)
	if smallest := m.jvm.MinHeapBytes; smallest >= settings.MinHeap.Min && smallest < initial {
		set(v, settings.MinHeap, smallest)
	}
	return m.jvm.InitialHeapBytes > 0, v.Set(settings.Heap.Name, units.ExactSize(most))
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
		first := young[0].event
		still = still && len(young) > 2*fewestCollections && gclog.Desired(first) == 0 && gclog.Detailed(first)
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
	// Below its maximum, young's first size is only roughly a third of the heap's.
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
	rules := func() *policy.G1 {
		p, _ := m.planOf(m.jvm.Collector, v, m.loggedJDK)
		return policy.NewG1(p.values)
	}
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
	if m.jvm.Flags == "" && regions > 0 && regions != least && regions != most && steady(young, length) {
		set(v, settings.Young, g.Bytes(regions))
	}
	// Only the unified log gives the survivor limit, which follows the length chosen a pause earlier.
	limit := g.RegionsFor(last.event.After.Survivor.CapacityBytes)
	if m.jvm.Unified && limit > 0 && steady(young[1:], length) && g.SurvivorLimit(regions) != limit {
		set(v, settings.SurvivorRatio, max(1, (regions+limit-1)/limit))
	}
}

func (m *Model) readTenuring(v settings.Values, last cohort) {
	desired, collector := gclog.Desired(last.event), m.jvm.Family()
	if desired == 0 {
		return
	}
	if most := last.event.Tenuring.MaxThreshold; most != settings.MaxTenuring.In(v) || collector.Sweeps {
		set(v, settings.MaxTenuring, min(most, policy.MaxAge+1))
	}
	target := int(math.Round(100 * float64(desired) / float64(last.sizes.Survivor)))
	shown := last.event.After.Survivor.CapacityBytes > 0
	if collector.HasAgeTable() && shown && target != settings.TargetSurvivorRatio.In(v) && target <= 100 {
		set(v, settings.TargetSurvivorRatio, target)
	}
}

// miss returns how far a replay's collections are from the log's, as the log of a ratio.
func (m *Model) miss(o outcome) float64 {
	const slack = 3 // collections, for how the first Edens happen to be sized
	return math.Abs(math.Log((o.young + o.full + slack) / (float64(len(m.cohorts)) + slack)))
}

// tolerableMiss is how far a replay may be from the log when times size the spaces.
const tolerableMiss = 0.25

// guessFlags looks for a flag that would explain young sizes which G1's defaults do not. A pause goal
// can be the cause only if the pauses are near it.
func (m *Model) guessFlags() {
	v := m.present.Settings
	if !m.regional() || m.jvm.Flags != "" || settings.Young.Given(v) || m.miss(m.replayed) <= tolerableMiss {
		return
	}
	var guesses []settings.Values
	usual := time.Duration(m.logged().youngNs / m.logged().young)
	for _, ms := range []time.Duration{1, 2, 5, 10, 20, 30, 50, 100, 150, 300, 500, 1000} {
		if goal := ms * time.Millisecond; goal > usual/3 && goal < 3*usual {
			guesses = append(guesses, settings.Values{settings.PauseGoal.Name: settings.PauseGoal.Format(goal)})
		}
	}
	least, most := 100, 1
	for _, c := range m.cohorts {
		if c.event.Kind == results.Young && youngLength(c) > 0 {
			percent := min(100, int(math.Round(100*float64(youngLength(c))/float64(c.event.After.CapacityBytes))))
			least, most = min(least, percent), max(most, percent)
		}
	}
	bounds := settings.Values{}
	set(bounds, settings.MinYoungPercent, min(least, most))
	set(bounds, settings.MaxYoungPercent, most)
	for _, guess := range append(guesses, bounds) {
		if o := m.replayOf(v.With(guess)); m.miss(o) < m.miss(m.replayed)-tolerableMiss/4 {
			m.settle(v.With(guess), o)
		}
	}
	for name, value := range m.present.Settings {
		if v[name] != value {
			m.guesses[name] = value
		}
	}
}
