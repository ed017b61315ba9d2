package engine

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// Overrule returns the settings of a trial, given those that JVM flags imply and heaplab's own,
// which win. As on a JVM, flags that give only a first size leave the maximum to this machine's memory.
func Overrule(implied, own settings.Values) settings.Values {
	v := implied.With(own)
	yield := func(bound settings.Setting[int64], overruled bool) {
		if overruled && !bound.Given(own) {
			delete(v, bound.Name)
		}
	}
	for _, bound := range []settings.Setting[int64]{settings.InitialYoung, settings.MaxYoung} {
		yield(bound, settings.Young.Given(own))
	}
	for _, bound := range []settings.Setting[int64]{settings.InitialHeap, settings.MinHeap} {
		yield(bound, settings.Heap.Given(own) && bound.In(v) > settings.Heap.In(own))
	}
	if settings.InitialHeap.Given(implied) && !settings.Heap.Given(v) {
		return policy.InContainer(v, host.TotalMemory())
	}
	return v
}

// Collector returns the collector of a trial whose own flags name none: the one that the JVM flags name,
// or that a JVM on this machine would choose under them.
func Collector(flags hotspot.FlagSet, own settings.Values) string {
	if flags.Empty() {
		return DefaultCollector
	}
	flags.Settings = flags.Settings.With(own)
	return flags.CollectorOn(runtime.GOMAXPROCS(0), host.TotalMemory())
}

// SizeAsJVM returns the settings that JVM flags imply, with this machine's memory if a JVM would size its
// heap by that: the first size unless -Xms gives it, and the maximum too unless -Xmx does. Flags that
// give no size and do not decide the collector only adjust a trial, which keeps its default heap.
func SizeAsJVM(flags hotspot.FlagSet, implied settings.Values, decideCollector bool) settings.Values {
	initial, given := flags.Value(settings.InitialHeap.XX)
	if flags.Empty() || given && initial != "0" || !settings.Heap.Given(implied) && !decideCollector {
		return implied
	}
	const mostCompressed = 30 * units.GiB // a JVM's own choice stays within reach of compressed references
	v := policy.InContainer(implied, host.TotalMemory())
	if !settings.Heap.Given(v) && policy.HeapBytes(v) > mostCompressed {
		v[settings.Heap.Name] = settings.Heap.Format(mostCompressed)
	}
	return v
}

// withMemory puts the machine's memory among settings that take a share of it, since it decides
// what the trial does.
func withMemory(v settings.Values) settings.Values {
	for _, share := range []settings.Setting[float64]{
		settings.MaxRAMPercent, settings.MinRAMPercent, settings.InitialRAMPercent,
	} {
		if share.Given(v) {
			return policy.InContainer(v, host.TotalMemory())
		}
	}
	return v
}

// Warnings says what a checked configuration leaves out of the JVM flags that it came from.
func Warnings(flags hotspot.FlagSet, cfg results.Config) []string {
	warnings := slices.Clone(flags.Warnings)
	left := slices.DeleteFunc(slices.Clone(flags.Unmodelled), func(flag string) bool {
		return slices.Contains(cfg.JVMFlags, flag)
	})
	if left = append(left, flags.Withheld...); len(left) > 0 {
		warnings = append(warnings, "not modelled: "+strings.Join(left, " "))
	}
	return warnings
}

// UnknownRelease warns if a configuration asks heaplab's own collectors for rules that they lack.
func UnknownRelease(cfg results.Config) []string {
	if err := policy.CheckRelease(settings.JDK.In(cfg.Settings)); err != nil && settings.JDK.Given(cfg.Settings) &&
		cfg.Engine == results.EngineHeaplab {
		return []string{err.Error()}
	}
	return nil
}

// Ignored warns of the settings of a checked configuration that do nothing under its collector. Those
// that are not among own came from JVM flags.
func Ignored(cfg results.Config, own settings.Values) (warnings []string) {
	collector, err := collectors.Find(cfg.Collector)
	if err != nil {
		return nil // it is another engine's alone
	}
	for _, info := range settings.All() {
		// A real JVM resizes its heap under any collector.
		obeyed := collector.Obeys(info.Group) || FactsOf(cfg.Engine).JVM && info.Group == settings.GroupGrowth
		if obeyed || !info.Given(cfg.Settings) {
			continue
		}
		name := "--" + info.Name
		if !info.Given(own) {
			name = fmt.Sprintf("%s (%s)", info.XX, info.Name)
		}
		warnings = append(warnings, fmt.Sprintf("%s does nothing under %s", name, collector.Name))
	}
	return warnings
}
