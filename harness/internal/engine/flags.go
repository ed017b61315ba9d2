package engine

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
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
	if len(left) > 0 {
		warnings = append(warnings, "not modelled: "+hotspot.JoinFlags(left))
	}
	return warnings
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
