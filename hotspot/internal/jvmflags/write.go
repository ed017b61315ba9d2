package jvmflags

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// releases is the span of JDK releases that accept something. A zero leaves that end open.
type releases struct{ first, last int }

func (r releases) has(jdk int) bool { return jdk >= r.first && (r.last == 0 || jdk <= r.last) }

func (r releases) String() string {
	if r.last == 0 {
		return fmt.Sprintf("JDK %d or later", r.first)
	}
	return fmt.Sprintf("JDK %d or earlier", r.last)
}

// namesakes are heaplab's collectors that HotSpot has too. CMS comes before ParNew, which it includes.
var namesakes = []struct {
	name, flag string
	releases
}{
	{"serial", "UseSerialGC", releases{}},
	{"parallel", "UseParallelGC", releases{}},
	{"cms", "UseConcMarkSweepGC", releases{last: 13}},
	{"parnew", "UseParNewGC", releases{last: 8}},
	{"g1", "UseG1GC", releases{first: 7}},
	{"epsilon", "UseEpsilonGC", releases{first: 11}},
}

// Heap and GC logging flags in common use that stop a JVM outside these releases from starting.
var shortLived = []struct {
	names *regexp.Regexp
	releases
}{
	{regexp.MustCompile(`^(cmsincremental.*|usecmscompactatfullcollection|cmsfullgcsbeforecompaction|(max)?permsize|-xincgc)$`), releases{last: 8}},
	{regexp.MustCompile(`^(printgc(timestamps|datestamps|cause|id|application.*)|print(tenuringdistribution|heapatgc|tlab|plab|promotionfailure|adaptivesizepolicy|referencegc|flsstatistics)|usegclogfilerotation|numberofgclogfiles|gclogfilesize)$`), releases{last: 8}},
	{regexp.MustCompile(`^useparnewgc$`), releases{last: 9}},
	{regexp.MustCompile(`^(aggressiveopts|printsafepointstatistics.*|usefastaccessormethods)$`), releases{last: 11}},
	{regexp.MustCompile(`^(cms|usecms|pargccardsperstridechunk|explicitgcinvokesconcurrentandunloadsclasses)`), releases{last: 13}},
	{regexp.MustCompile(`^useparalleloldgc$`), releases{last: 14}},
	{regexp.MustCompile(`^(usebiasedlocking|biasedlocking.*)$`), releases{last: 17}},
	{regexp.MustCompile(`^scavengebeforefullgc$`), releases{last: 22}},
	{regexp.MustCompile(`^oldsize$`), releases{last: 23}},
	{regexp.MustCompile(`^(-xlog(:|$)|g1useadaptiveihop$|--add-|--illegal-access)`), releases{first: 9}},
	{regexp.MustCompile(`^minheapsize$`), releases{first: 13}},
	{regexp.MustCompile(`^usecompactobjectheaders$`), releases{first: 24}},
}

func accepted(name string, jdk int) bool {
	for _, entry := range shortLived {
		if entry.names.MatchString(strings.ToLower(name)) {
			return entry.has(jdk)
		}
	}
	return true
}

// CollectorFlags returns the flags that pick a collector on a JDK release, or why none does.
func CollectorFlags(collector string, jdk int) ([]string, error) {
	var names []string
	for _, c := range namesakes {
		switch {
		case c.name != collector:
			names = append(names, c.name)
		case !c.has(jdk):
			return nil, fmt.Errorf("JDK %d has no %s collector, which needs %s", jdk, collector, c.releases)
		case collector == "epsilon":
			return []string{"-XX:+UnlockExperimentalVMOptions", "-XX:+" + c.flag}, nil
		default:
			return []string{"-XX:+" + c.flag}, nil
		}
	}
	return nil, fmt.Errorf("HotSpot has no %.80s collector: choose from %s", collector, strings.Join(names, ", "))
}

// JDK returns DefaultJDK, or 8 for the collectors that it has lost.
func JDK(collector string) int {
	if collector == "cms" || collector == "parnew" {
		return 8
	}
	return DefaultJDK
}

// Flag writes one setting, which must have a HotSpot name, as HotSpot's flag.
func Flag(info *settings.Info, v settings.Values) string {
	value := cmp.Or(v[info.Name], info.Default)
	switch {
	case info == settings.Heap.Info:
		return "-Xmx" + value
	case info == settings.Young.Info:
		return "-Xmn" + value
	case info == settings.Stack.Info:
		return "-Xss" + value
	case info.Kind == settings.KindBool && value == "true":
		return "-XX:+" + info.XX
	case info.Kind == settings.KindBool:
		return "-XX:-" + info.XX
	case info.Kind == settings.KindDuration:
		d, _ := time.ParseDuration(value)
		value = fmt.Sprint(max(1, d.Round(time.Millisecond).Milliseconds()))
	}
	return "-XX:" + info.XX + "=" + value
}

// Flags merges the collector, the settings and the unmodelled flags into one list that starts a
// JDK release; 0 stands for JDK(o.Collector). It also returns the flags left out because that
// release would refuse them or the settings override them. It fails if the release lacks the
// collector or refuses a setting's value.
func (o Options) Flags(jdk int) (flags, dropped []string, err error) {
	jdk = cmp.Or(jdk, JDK(o.Collector))
	if o.Collector != "" {
		if flags, err = CollectorFlags(o.Collector, jdk); err != nil {
			return nil, nil, err
		}
	}
	v, err := o.startable(jdk)
	if err != nil {
		return nil, nil, err
	}
	var kept []string
	growing := false
	for _, text := range o.Unmodelled {
		f := read(text)[0]
		if !accepted(f.name, jdk) || o.overrides(f) {
			dropped = append(dropped, text)
			continue
		}
		kept = append(kept, text)
		growing = growing || f.name == "initialheapsize"
	}
	for _, info := range settings.All() {
		if !info.Given(v) || info.XX == "" && info != settings.Stack.Info {
			continue
		}
		switch {
		case !accepted(info.XX, jdk), info == settings.ParallelOld.Info && o.Collector != "parallel": // which it would pick
			dropped = append(dropped, Flag(info, v))
		case info == settings.Heap.Info && !growing:
			flags = append(flags, "-Xms"+v[info.Name], Flag(info, v))
		case info == settings.MaxTenuring.Info && v[info.Name] == "16" && jdk <= 8:
			flags = append(flags, "-XX:+NeverTenure")
		default:
			flags = append(flags, Flag(info, v))
		}
	}
	return append(flags, kept...), dropped, nil
}

// overrides reports whether the collector or a setting contradicts an unmodelled flag.
func (o Options) overrides(f flag) bool {
	size, _ := units.ParseSize(f.value)
	switch f.name {
	case "usezgc", "useshenandoahgc":
		return o.Collector != ""
	case "useparnewgc":
		return o.Collector != "cms"
	case "initialheapsize", "minheapsize":
		return settings.Heap.Given(o.Settings) && size > settings.Heap.In(o.Settings)
	case "newsize", "maxnewsize", "oldsize":
		return settings.Young.Given(o.Settings)
	case "threadstacksize":
		return settings.Stack.Given(o.Settings)
	case "g1heapregionsize":
		return settings.RegionSize.Given(o.Settings)
	}
	return false
}

// A JVM cannot collect until it has started. Starting takes most of this much Eden, and a TLAB for
// each of a few threads.
const (
	leastEden       = 384 * units.KiB
	startingThreads = 3
)

// startable returns the settings in terms that HotSpot has, or the limit of HotSpot's that they break.
func (o Options) startable(jdk int) (settings.Values, error) {
	v := o.Settings.With(nil)
	switch {
	case settings.GCEvery.In(v) != 0:
		return nil, fmt.Errorf("HotSpot has no flag for gc-every: leave it out")
	case settings.Allocator.In(v) != settings.Allocator.Default:
		return nil, fmt.Errorf("HotSpot has no flag for allocator=%s: leave it out", settings.Allocator.In(v))
	case !settings.ParallelOld.In(v) && o.Collector == "parallel" && !accepted(settings.ParallelOld.XX, jdk):
		return nil, fmt.Errorf("JDK %d cannot switch parallel-old off: use JDK 14 or earlier", jdk)
	case settings.InitialTenuring.Given(v) && settings.InitialTenuring.In(v) > settings.MaxTenuring.In(v):
		return nil, fmt.Errorf("HotSpot refuses an initial-tenuring above max-tenuring: give at most %d", settings.MaxTenuring.In(v))
	}
	eden, alignment, largestTLAB := o.geometry()
	if sized := settings.Heap.Given(v) || settings.Young.Given(v); sized && eden != 0 && eden < leastEden {
		return nil, fmt.Errorf("a JVM cannot start in an Eden of %s: raise young, so that Eden has %s", units.Size(eden), units.Size(leastEden))
	} else if sized && eden != 0 {
		largestTLAB = min(largestTLAB, policy.Down(eden/startingThreads, units.KiB))
	}
	if share := settings.TLABPercent.In(v); share > 0 {
		if eden == 0 {
			return nil, fmt.Errorf("HotSpot has no flag for tlab-percent, and Eden's size is not fixed: give tlab-size instead")
		}
		size := min(largestTLAB, max(settings.MinTLABSize.In(v), policy.Down(int64(float64(eden)*share/100), 8)))
		v[settings.TLABSize.Name], v[settings.ResizeTLAB.Name] = units.ExactSize(size), "false"
	}
	if size, least := settings.TLABSize.In(v), settings.MinTLABSize.In(v); size != 0 && size < least {
		return nil, fmt.Errorf("HotSpot refuses a tlab-size under min-tlab-size: give at least %s", units.ExactSize(least))
	}
	// Copy buffers must be as large as the smallest TLAB, and those for old have 8k by default.
	resized := slices.ContainsFunc(o.Unmodelled, func(flag string) bool { return strings.Contains(flag, "OldPLABSize") })
	if jdk > 8 && o.Collector != "serial" && o.Collector != "epsilon" && !resized && settings.MinTLABSize.In(v) > 8*units.KiB {
		return nil, fmt.Errorf("JDK %d refuses a min-tlab-size over 8k under this collector", jdk)
	}
	if max(settings.TLABSize.In(v), settings.MinTLABSize.In(v)) > largestTLAB {
		return nil, fmt.Errorf("a JVM cannot start with a TLAB this large in this heap: give at most %s", units.ExactSize(largestTLAB))
	}
	if most := policy.HeapBytes(v) / alignment; settings.Heap.Given(v) && settings.SurvivorRatio.Given(v) && int64(settings.SurvivorRatio.In(v)) > most {
		return nil, fmt.Errorf("HotSpot refuses survivor-ratio %d in this heap: give at most %d", settings.SurvivorRatio.In(v), most)
	}
	return v, nil
}

// geometry returns the first size of Eden (0 if it has none), the unit of the spaces, and the
// largest TLAB.
func (o Options) geometry() (eden, alignment, largestTLAB int64) {
	const anyTLAB = 4 * units.GiB
	switch {
	case o.Collector == "g1" || o.Collector == "": // the usual default
		region := policy.G1RegionBytes(o.Settings)
		if !settings.Heap.Given(o.Settings) && !settings.RegionSize.Given(o.Settings) {
			return 0, region, 16 * units.MiB // the region follows a heap that is not known
		}
		return 0, region, region / 2
	case o.Collector == "parallel":
		sizes, _ := policy.ParallelSizes(o.Settings)
		return sizes.Eden, policy.ParallelAlignment, anyTLAB
	case slices.Contains([]string{"serial", "parnew", "cms"}, o.Collector):
		sizes, _ := policy.SerialSizes(o.Settings)
		eden = sizes.Eden
	}
	return eden, policy.SerialAlignment, anyTLAB
}
