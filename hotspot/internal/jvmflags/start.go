package jvmflags

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// A JVM cannot collect until it has started. Starting takes most of this much Eden, and a TLAB for
// each of a few threads.
const (
	leastEden       = 384 * units.KiB
	startingThreads = 3
	// AggressiveOpts has it box 20,000 integers as well.
	boxCacheBytes = 400 * units.KiB
)

// Check returns why a release would refuse to start with these options, or nil if no reason is known.
// A jdk of 0 stands for the collector's usual one.
func Check(words []string, jdk int) error {
	o, err := interpret(words, jdk)
	if err != nil {
		return err
	}
	collector := family.Named(o.Collector)
	jdk = cmp.Or(jdk, collector.UsualJDK())
	if !collector.Known() {
		collector = family.ServerDefault(jdk)
	}
	given := newFlagSet(words)
	causes := wordRefusals(words, given, jdk)
	if f := given.find(settings.GCThreads.XX); f != nil && f.value == "0" && collector.Workers {
		causes = append(causes, fmt.Sprintf("-XX:+%s needs more than %s", collector.Flag, f.text))
	}
	if f := given.find(settings.MaxTenuring.XX); f != nil && f.isXX && f.bytes() > policy.MaxAge && jdk <= 8 {
		causes = append(causes, fmt.Sprintf("%s: give at most %d, or -XX:+NeverTenure", f.text, policy.MaxAge))
	}
	if f := given.find(settings.TLABSize.XX); f != nil && f.value == "0" && jdk > 8 {
		causes = append(causes, f.text+" is under MinTLABSize: leave it out")
	}
	if other := given.aliased(); other.Known() && other.Name != o.Collector && other.Releases.Has(jdk) {
		causes = append(causes, fmt.Sprintf("-XX:+%s contradicts -XX:+%s", other.Aliases[0], collector.Flag))
	}
	if _, err := o.startable(jdk); err != nil && len(causes) == 0 {
		causes = append(causes, err.Error())
	}
	if len(causes) == 0 {
		return nil
	}
	const mostCauses = 4
	if more := len(causes) - mostCauses; more > 0 {
		causes = append(causes[:mostCauses], fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("JDK %d refuses these flags, and would not start: %s", jdk, strings.Join(causes, "; "))
}

func wordRefusals(words []string, given *flagSet, jdk int) (causes []string) {
	lenient := given.find("IgnoreUnrecognizedVMOptions").is(true)
	unlocked := map[string]bool{"": true}
	for _, word := range words {
		f := read(word)[0]
		e := lookUp(f.name)
		if isUnlock(f.name) {
			unlocked[e.name] = f.is(true)
		}
		err := refusal(word, jdk)
		switch {
		case f.isXX && lenient && (!e.obeyed(jdk) || err == nil):
		case f.isXX && !surveyed(jdk) && !collectorOf(f.name).Known(): // its neighbours' lists prove nothing
		case err != nil:
			causes = append(causes, err.Error())
		case respell(word, jdk) != word:
			causes = append(causes, fmt.Sprintf("write %s as %s", Masked(word), Masked(respell(word, jdk))))
		case !unlocked[unlockOf(f, jdk)]:
			causes = append(causes, fmt.Sprintf("%s must come after -XX:+%s", Masked(word), unlockOf(f, jdk)))
		}
	}
	return causes
}

// startable returns the settings in terms that HotSpot has, or the limit of HotSpot's that they break.
func (o Options) startable(jdk int) (settings.Values, error) {
	v := o.Settings.With(settings.Values{settings.JDK.Name: settings.JDK.Format(jdk)})
	collector := family.Named(cmp.Or(o.Collector, family.ServerDefault(jdk).Name))
	if err := cmp.Or(checkExpressible(v, collector, jdk), checkOrder(v, collector), checkRoom(v, collector)); err != nil {
		return nil, err
	}
	if settings.TLABSize.In(v) == 0 {
		delete(v, settings.TLABSize.Name) // it is the default, but is refused when spelt out
	}
	eden, alignment, largestTLAB := geometry(v, collector)
	sized := settings.Heap.Given(v) || policy.SizedByRAM(v) || settings.InitialHeap.Given(v)
	if initial, most := policy.YoungGiven(v); eden != 0 && (sized || initial+most > 0) {
		needed := int64(leastEden)
		if newFlagSet(o.Unmodelled).find("AggressiveOpts").is(true) {
			needed += boxCacheBytes
		}
		if eden < needed {
			return nil, fmt.Errorf("a JVM cannot start in an Eden of %s: raise young, so that Eden has %s",
				units.Size(eden), units.Size(needed))
		}
		largestTLAB = min(largestTLAB, policy.Down(eden/startingThreads, units.KiB))
	}
	if share := settings.TLABPercent.In(v); share > 0 {
		if eden == 0 {
			return nil, errors.New("HotSpot has no flag for tlab-percent, and Eden's size is not fixed: " +
				"give tlab-size instead")
		}
		size := policy.Down(int64(float64(eden)*share/100), 8)
		size = min(largestTLAB, max(settings.MinTLABSize.In(v), size))
		v[settings.TLABSize.Name], v[settings.ResizeTLAB.Name] = units.ExactSize(size), "false"
	}
	most := policy.HeapBytes(v) / alignment
	if ratio := settings.SurvivorRatio.In(v); sized && settings.SurvivorRatio.Given(v) && int64(ratio) > most {
		return nil, fmt.Errorf("HotSpot refuses survivor-ratio %d in this heap: give at most %d", ratio, most)
	}
	return v, o.checkTLABs(v, jdk, largestTLAB)
}

// checkExpressible refuses the settings whose effect no flag of a release can give.
func checkExpressible(v settings.Values, collector *family.Collector, jdk int) error {
	serialOld := !settings.ParallelOld.In(v) && slices.Contains(collector.Aliases, settings.ParallelOld.XX)
	switch {
	case settings.GCEvery.In(v) != 0:
		return errors.New("HotSpot has no flag for gc-every: leave it out")
	case settings.Allocator.In(v) != settings.Allocator.Default:
		return fmt.Errorf("HotSpot has no flag for allocator=%s: leave it out", settings.Allocator.In(v))
	case serialOld && !lookUp(settings.ParallelOld.XX).obeyed(jdk):
		return fmt.Errorf("JDK %d cannot switch parallel-old off: use JDK 13 or earlier", jdk)
	}
	for _, info := range settings.All() {
		if info.XX != "" && info.Given(v) && lookUp(info.XX).obeyed(jdk) && shortForms[info] == "" {
			if err := refusal(Flag(info, v), jdk); err != nil {
				return fmt.Errorf("JDK %d refuses %w", jdk, err)
			}
		}
	}
	return nil
}

// checkOrder refuses a lower bound above its upper one.
func checkOrder(v settings.Values, collector *family.Collector) error {
	pairs := [][2]settings.Setting[int]{{settings.MinHeapFree, settings.MaxHeapFree}}
	if settings.InitialTenuring.Given(v) {
		pairs = append(pairs, [2]settings.Setting[int]{settings.InitialTenuring, settings.MaxTenuring})
	}
	if collector.Layout == family.Regions {
		pairs = append(pairs, [2]settings.Setting[int]{settings.MinYoungPercent, settings.MaxYoungPercent})
	}
	for _, pair := range pairs {
		if low, high := pair[0], pair[1]; low.In(v) > high.In(v) {
			return fmt.Errorf("HotSpot refuses %s above %s: give at most %d", low.Name, high.Name, high.In(v))
		}
	}
	return policy.CheckHeap(v)
}

// checkRoom refuses a heap that is known to be too small for a JVM's start.
func checkRoom(v settings.Values, collector *family.Collector) error {
	const leastRegions = 3
	size, least := policy.HeapBytes(v), max(collector.LeastHeap, settings.Heap.Min)
	if !settings.Heap.Given(v) {
		if !settings.MaxRAM.Given(v) {
			return nil
		}
		share := float64(settings.MaxRAM.In(v)) * settings.MinRAMPercent.In(v) / 100
		size = min(size, max(int64(share), settings.InitialHeap.In(v))) // before it is rounded up
	}
	if collector.Layout == family.Regions {
		least = leastRegions * policy.NewG1(v).RegionBytes
	}
	if size < least {
		return fmt.Errorf("a JVM cannot start %s in a heap of %s: give at least %s",
			collector.Title, units.Size(size), units.ExactSize(least))
	}
	return nil
}

func (o Options) checkTLABs(v settings.Values, jdk int, largest int64) error {
	size, least := settings.TLABSize.In(v), settings.MinTLABSize.In(v)
	// Copy buffers must be as large as the smallest TLAB, and those for old have 8k by default.
	hasCopyBuffers := o.Collector == "" || family.Named(o.Collector).Workers
	resized := newFlagSet(o.Unmodelled).find("OldPLABSize") != nil
	const mostForThreeRefills = 16 // 100 / (2 * 16)
	switch {
	case jdk == 21 && family.Named(o.Collector).Layout == family.AdaptiveSpaces && size == 0 &&
		settings.TLABWasteTarget.In(v) > mostForThreeRefills: // or the starting threads take all of Eden
		return fmt.Errorf("JDK 21 cannot start this collector with a tlab-waste-target over %d", mostForThreeRefills)
	case size != 0 && size < least:
		return fmt.Errorf("HotSpot refuses a tlab-size under min-tlab-size: give at least %s", units.ExactSize(least))
	case jdk > 8 && hasCopyBuffers && !resized && least > 8*units.KiB:
		return fmt.Errorf("JDK %d refuses a min-tlab-size over 8k under this collector", jdk)
	case max(size, least) > largest:
		return fmt.Errorf("a JVM cannot start with a TLAB this large in this heap: give at most %s",
			units.ExactSize(largest))
	}
	return nil
}

// geometry returns the first size of Eden (0 if it has none), the unit of the spaces, and the
// largest TLAB.
func geometry(v settings.Values, collector *family.Collector) (eden, alignment, largestTLAB int64) {
	const anyTLAB = 4 * units.GiB
	switch collector.Layout {
	case family.AdaptiveSpaces:
		sizes, _ := policy.ParallelSizes(v)
		return sizes.Eden, policy.ParallelAlignment, anyTLAB
	case family.FixedSpaces:
		sizes, _ := policy.SerialSizes(v)
		return sizes.Eden, policy.SerialAlignment, anyTLAB
	case family.Undivided:
		if collector.MovesConcurrently {
			const mostRegions, smallObject = 2048, 256 * units.KiB
			if collector.Granule > smallObject { // pages of one size, whatever the heap
				return 0, collector.Granule, smallObject
			}
			return 0, collector.Granule, max(smallObject, policy.Down(policy.HeapBytes(v)/mostRegions/2, smallObject))
		}
		return 0, policy.SerialAlignment, anyTLAB
	}
	region := policy.NewG1(v).RegionBytes
	if !settings.Heap.Given(v) && !settings.RegionSize.Given(v) && !policy.SizedByRAM(v) {
		return 0, region, 16 * units.MiB // the region follows a heap that is not known
	}
	return 0, region, region / 2
}
