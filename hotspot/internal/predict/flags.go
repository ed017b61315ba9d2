package predict

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

func set[T any](v settings.Values, s settings.Setting[T], value T) { v[s.Name] = s.Format(value) }

// readFlags works out the flags that the log was written under. What the log shows wins over its
// command line, which only JDK 7 and 8 print.
func (m *Model) readFlags() error {
	o, err := jvmflags.Parse(m.jvm.Flags, m.jdk)
	if err != nil {
		return fmt.Errorf("the log's own command line cannot be modelled: %w", err)
	}
	o.Collector = m.jvm.Collector
	v := o.Settings
	var young []*cohort
	heap := m.jvm.MaxHeapBytes
	for i := range m.cohorts {
		c := &m.cohorts[i]
		if !c.full() {
			young = append(young, c)
		}
		if committed := c.sizes.Total(); m.jvm.MaxHeapBytes == 0 && !m.regional() && !m.blind {
			heap = max(heap, committed)
		} else if m.jvm.MaxHeapBytes == 0 {
			heap = max(heap, c.event.After.CapacityBytes)
		}
	}
	if err := v.Set(settings.Heap.Name, units.ExactSize(policy.Up(heap, 2*units.MiB))); err != nil {
		return fmt.Errorf("the log's heap cannot be modelled: %w", err)
	}
	if sized := slices.DeleteFunc(slices.Clone(young), func(c *cohort) bool { return c.event.After.Survivor.CapacityBytes == 0 }); len(sized) > 1 {
		young = sized
	}
	if _, err := policy.ParallelSizes(v); err != nil { // a ratio that only older JDKs accept
		delete(v, settings.SurvivorRatio.Name)
	}
	last := young[len(young)-1]
	switch {
	case m.regional():
		m.readG1Sizes(v, young)
	case !m.jvm.Family().HasAgeTable():
		readParallelSizes(v, young)
	default:
		readSerialSizes(v, young, m.jvm.Family().Sweeps)
	}
	if e := last.event; gclog.Desired(e) > 0 {
		if e.Tenuring.MaxThreshold != settings.MaxTenuring.In(v) || m.jvm.Family().Sweeps {
			set(v, settings.MaxTenuring, e.Tenuring.MaxThreshold)
		}
		target := int(math.Round(100 * float64(gclog.Desired(e)) / float64(last.sizes.Survivor)))
		if m.jvm.Family().HasAgeTable() && target != settings.TargetSurvivorRatio.In(v) && target <= 100 {
			set(v, settings.TargetSurvivorRatio, target)
		}
	}
	m.present = o
	m.tlabs = m.readTLABs()
	if _, err := m.planOf(o); err != nil {
		return fmt.Errorf("the log's heap cannot be modelled: %w", err)
	}
	return nil
}

func steady(young []*cohort, size func(*cohort) int64) bool {
	return !slices.ContainsFunc(young, func(c *cohort) bool { return size(c) != size(young[0]) })
}

func readSerialSizes(v settings.Values, young []*cohort, cms bool) {
	sizes := young[len(young)-1].sizes
	// CMS's default follows the machine, so its size is always spelled out.
	byDefault, _ := policy.SerialSizes(v)
	if size := policy.Up(sizes.Young(), policy.SerialAlignment); (cms || byDefault.Young() != size) && steady(young, func(c *cohort) int64 { return c.sizes.Young() }) {
		set(v, settings.Young, size)
	}
	given := int64(settings.SurvivorRatio.In(v))
	if policy.Down(sizes.Young()/(given+2), policy.SerialAlignment) != sizes.Survivor {
		// The survivor space was rounded down, so the ratio is at most the one that shows.
		set(v, settings.SurvivorRatio, int(max(1, sizes.Eden/sizes.Survivor)))
	}
}

func readParallelSizes(v settings.Values, young []*cohort) {
	sizes := young[len(young)-1].sizes
	byDefault, _ := policy.ParallelSizes(v)
	rest := policy.HeapBytes(v) - sizes.Old
	fixedHeap := steady(young, func(c *cohort) int64 { return c.sizes.Old }) && slices.ContainsFunc(young, func(c *cohort) bool { return c.sizes.Young() > rest/10*9 })
	if fixedHeap && rest != byDefault.Young() && rest > 0 {
		set(v, settings.Young, rest)
	}
	// The adaptive policy logs its threshold, and moves the spaces from the fifth collection on.
	if len(young) > 2*fewestCollections && gclog.Desired(young[0].event) == 0 && gclog.Detailed(young[0].event) &&
		steady(young, func(c *cohort) int64 { return c.sizes.Eden }) && steady(young, func(c *cohort) int64 { return c.sizes.Survivor }) {
		set(v, settings.Adaptive, false)
		if now, _ := policy.ParallelSizes(v); now.Survivor != sizes.Survivor {
			set(v, settings.SurvivorRatio, int(max(1, sizes.Eden/sizes.Survivor)))
		}
	}
}

func (m *Model) readG1Sizes(v settings.Values, young []*cohort) {
	if region := m.jvm.RegionBytes; region > 0 && region != policy.G1RegionBytes(v) && region <= settings.RegionSize.Max {
		set(v, settings.RegionSize, region)
	}
	if m.blind {
		return
	}
	length := func(c *cohort) int64 { return c.event.After.Eden.CapacityBytes + c.event.After.Survivor.UsedBytes }
	region, last := policy.G1RegionBytes(v), young[len(young)-1]
	// A young generation that never moves is fixed, unless it rests against one of G1's own bounds.
	least, most := policy.G1YoungRegions(v, int(policy.HeapBytes(v)/region))
	if regions := int(length(last) / region); regions > 0 && regions != least && regions != most && steady(young, length) {
		set(v, settings.Young, length(last))
	}
	// Only the unified log gives the survivor limit, which follows the length chosen a pause earlier.
	regions, limit := int(length(young[len(young)-2])/region), int(last.sizes.Survivor/region)
	if m.jvm.Unified && limit > 0 && steady(young[1:], length) && policy.G1SurvivorRegions(v, regions) != limit {
		set(v, settings.SurvivorRatio, max(1, (regions+limit-1)/limit))
	}
}

var startingSize = regexp.MustCompile(`^-(Xms|XX:(InitialHeapSize|MinHeapSize|NewSize|MaxNewSize|OldSize)=)`)

// Start returns the log's flags with the user's over them. It takes the TLAB settings from these if
// they are those of the logged run, which a log without a command line only lets one guess.
func (m *Model) Start(given jvmflags.Options) (jvmflags.Options, error) {
	if resize := settings.ResizeTLAB; m.jvm.Flags == "" && !resize.In(given.Settings) && !resize.In(m.present.Settings) {
		set(m.present.Settings, settings.TLABSize, settings.TLABSize.In(given.Settings))
	}
	start := m.merge(given)
	if start.Collector != m.jvm.Collector {
		return start, fmt.Errorf("the log is of %s, and cannot tell how to tune %s: record a log under that collector",
			m.jvm.Collector, start.Collector)
	}
	return start, nil
}

// merge returns the log's flags with others over them. Flags that name both a collector and a
// heap size are a whole command line, and what they leave out has its default.
func (m *Model) merge(given jvmflags.Options) jvmflags.Options {
	if given.Collector != "" && settings.Heap.Given(given.Settings) {
		return given
	}
	o := jvmflags.Options{Collector: cmp.Or(given.Collector, m.present.Collector), Settings: m.present.Settings.With(given.Settings)}
	if settings.NewRatio.Given(given.Settings) && !settings.Young.Given(given.Settings) {
		delete(o.Settings, settings.Young.Name)
	}
	o.Unmodelled = slices.Clone(m.present.Unmodelled)
	if settings.Heap.Given(given.Settings) || settings.Young.Given(given.Settings) {
		o.Unmodelled = slices.DeleteFunc(o.Unmodelled, startingSize.MatchString)
	}
	for _, flag := range given.Unmodelled {
		o.Unmodelled = append(slices.DeleteFunc(o.Unmodelled, func(f string) bool { return f == flag }), flag)
	}
	return o
}

// layout is how flags divide the heap.
type layout struct {
	kind family.Layout
	// sizes are the first sizes. For G1, Eden is the largest young generation and Old the heap.
	sizes policy.Sizes
	// adaptive is set when the collector moves the sizes by measured times, which no replay can do.
	adaptive bool
	// The rest is G1's.
	region, leastYoung int64
	survivorRatio      int
}

func (m *Model) layoutOf(o jvmflags.Options) (l layout, err error) {
	v := m.effective(o)
	l.kind = family.Named(o.Collector).Layout
	switch l.kind {
	case family.FixedSpaces:
		l.sizes, err = policy.SerialSizes(v)
	case family.AdaptiveSpaces:
		l.sizes, err = policy.ParallelSizes(v)
		l.adaptive = settings.Adaptive.In(v)
	case family.Regions:
		l.region, l.survivorRatio = policy.G1RegionBytes(v), settings.SurvivorRatio.In(v)
		heap := policy.Up(policy.HeapBytes(v), l.region)
		least, most := policy.G1YoungRegions(v, int(heap/l.region))
		l.sizes, l.leastYoung, l.adaptive = policy.Sizes{Eden: min(heap, int64(most)*l.region), Old: heap}, int64(least)*l.region, least != most
	default:
		err = fmt.Errorf("%s has no generations to predict: choose Serial, ParNew, Parallel, CMS or G1", o.Collector)
	}
	return l, err
}

// effective returns the settings with the defaults that the collector changes.
func (m *Model) effective(o jvmflags.Options) settings.Values {
	if !family.Named(o.Collector).Sweeps {
		return o.Settings
	}
	const assumedCores = 8
	return policy.CMSDefaults(o.Settings, policy.GCThreads(o.Settings, cmp.Or(m.jvm.Cores, assumedCores)))
}
