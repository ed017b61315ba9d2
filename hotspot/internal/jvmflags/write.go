package jvmflags

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

// shortForms are the options that stand for a setting.
var shortForms = map[*settings.Info]string{
	settings.Heap.Info: "-Xmx", settings.InitialHeap.Info: "-Xms",
	settings.Young.Info: "-Xmn", settings.Stack.Info: "-Xss",
}

// CollectorFlags returns the flags that pick a collector on a JDK release, or why none does.
func CollectorFlags(collector string, jdk int) ([]string, error) {
	c := family.Named(collector)
	if !c.Known() {
		return nil, fmt.Errorf("HotSpot has no %.80s collector: choose from %s",
			collector, strings.Join(family.Names(), ", "))
	}
	return c.Flags(jdk)
}

// Flag writes one setting, which must have a HotSpot name, as HotSpot's flag.
func Flag(info *settings.Info, v settings.Values) string {
	value := cmp.Or(v[info.Name], info.Default)
	switch {
	case shortForms[info] != "":
		return shortForms[info] + value
	case info.Kind == settings.KindBool && value == "true":
		return "-XX:+" + info.XX
	case info.Kind == settings.KindBool:
		return "-XX:-" + info.XX
	case info.Kind == settings.KindDuration:
		d, _ := time.ParseDuration(value)
		value = fmt.Sprint(max(1, d.Round(time.Millisecond).Milliseconds()))
	case info.Kind == settings.KindPercent && !strings.Contains(value, "."):
		value += ".0" // which JDK 8 insists on
	}
	return "-XX:" + info.XX + "=" + value
}

// Args merges the collector, the settings and the unmodelled flags into one list that starts a
// JDK release; 0 stands for o.Release(). It also returns the
// flags left out because that release would refuse them or the settings override them. It fails if
// the release lacks the collector or refuses a setting's value.
func (o Options) Args(jdk int) (flags, dropped []string, err error) {
	o.Settings, err = settings.Parse(o.Settings)
	if err != nil {
		return nil, nil, err
	}
	collector := family.Named(o.Collector)
	jdk = cmp.Or(jdk, o.Release())
	if o.Collector != "" {
		flags, err = CollectorFlags(o.Collector, jdk)
		if err != nil {
			return nil, nil, err
		}
	}
	v, err := o.startable(jdk)
	if err != nil {
		return nil, nil, err
	}
	for _, info := range settings.All() {
		picksAnother := !slices.Contains(collector.Aliases, info.XX) && isAlias(info.XX)
		switch {
		case !info.Given(v) || info.XX == "" && shortForms[info] == "":
		case picksAnother || info.XX != "" && !lookUp(info.XX).obeyed(jdk) && !spelledByXms(info, v):
			dropped = append(dropped, Flag(info, v))
		default:
			flags = append(flags, write(info, v, jdk)...)
		}
	}
	written := newFlagSet(flags)
	var kept, refused []string
	for _, word := range o.Unmodelled {
		if o.refuses(word, jdk) || overridden(read(word)[0], written, collector) {
			refused = append(refused, word)
		} else {
			kept = append(kept, respell(word, jdk))
		}
	}
	return Unlocked(append(flags, kept...), jdk), append(refused, dropped...), nil
}

// refuses reports whether a release would not start with a word among the flags of o.
func (o Options) refuses(word string, jdk int) bool {
	f := read(word)[0]
	tolerated := f.isXX && !lookUp(f.name).obeyed(jdk) && slices.Contains(o.Unmodelled, "-XX:+IgnoreUnrecognizedVMOptions")
	return refusal(word, jdk) != nil && !tolerated
}

func isAlias(name string) bool {
	return family.Find(func(c *family.Collector) bool { return slices.Contains(c.Aliases, name) }).Known()
}

// spelledByXms reports whether a setting is the least size of a heap whose first size is given, which
// any release can be told.
func spelledByXms(info *settings.Info, v settings.Values) bool {
	return info == settings.MinHeap.Info && settings.InitialHeap.Given(v)
}

// write returns the flags of one setting.
func write(info *settings.Info, v settings.Values, jdk int) []string {
	grows := settings.InitialHeap.Given(v) || settings.MinHeap.Given(v) || policy.SizedByRAM(v)
	switch {
	case info == settings.Heap.Info && !grows:
		return []string{"-Xms" + v[info.Name], Flag(info, v)}
	case info == settings.InitialHeap.Info && settings.MinHeap.Given(v):
		first := "-XX:" + info.XX + "=" + v[info.Name]
		if least := settings.MinHeap.In(v); least != defaultMinHeap {
			return []string{"-Xms" + v[settings.MinHeap.Name], first}
		}
		return []string{first}
	case spelledByXms(info, v):
		return nil
	case info == settings.MaxRAM.Info && settings.MaxRAM.In(v) == host.TotalMemory():
		return nil // it is the default here, and would be wrong on another machine
	case info == settings.MaxTenuring.Info && v[info.Name] == tenurings["nevertenure"] && jdk <= 8:
		return []string{"-XX:+NeverTenure"}
	}
	return []string{Flag(info, v)}
}

// overridden reports whether the collector or a setting contradicts an unmodelled flag.
func overridden(f flag, written *flagSet, collector *family.Collector) bool {
	if other := collectorOf(f.name); other.Known() {
		return other.Name != collector.Includes
	}
	if f.name == "oldsize" {
		return written.find(settings.InitialYoung.XX) != nil
	}
	return !isUnlock(f.name) && written.find(f.name) != nil
}

// Unlocked returns words with the flags that unlock them first, and with none that locks again.
func Unlocked(words []string, jdk int) []string {
	needed := map[string]bool{}
	var rest []string
	for _, word := range words {
		f := read(word)[0]
		e := lookUp(f.name)
		if isUnlock(f.name) {
			needed["-XX:+"+e.name] = needed["-XX:+"+e.name] || f.is(true)
			continue
		}
		if unlock := unlockOf(f, jdk); unlock != "" {
			needed["-XX:+"+unlock] = true
		}
		rest = append(rest, word)
	}
	maps.DeleteFunc(needed, func(_ string, on bool) bool { return !on })
	return append(slices.Sorted(maps.Keys(needed)), rest...)
}
