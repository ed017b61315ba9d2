package jvmflags

import (
	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/settings"
)

// CollectorOn returns the collector that the flags name, or else the one that a JVM with these cores
// and this memory chooses.
func (o Options) CollectorOn(cores int, memoryBytes int64) string {
	given := newFlagSet(o.Words)
	switch {
	case o.Collector != "":
		return o.Collector
	case given.find("NeverActAsServerClassMachine").is(true):
		return family.Serial.Name
	case given.find("AlwaysActAsServerClassMachine").is(true):
		return family.ServerDefault(o.Release()).Name
	}
	return family.Default(o.Release(), settings.Processors.Or(o.Settings, cores), memoryBytes).Name
}

// Value returns the last value that the words give one of HotSpot's flags: a size in bytes, a switch as
// "true" or "false". -Xms counts as InitialHeapSize, and so on.
func (o Options) Value(name string) (value string, given bool) {
	if f := newFlagSet(o.Words).find(name); f != nil {
		return f.value, true
	}
	return "", false
}

// Empty reports whether nothing was given: no option, not even a private one, and no file that lacks any.
func (o Options) Empty() bool { return len(o.Words)+len(o.Withheld)+len(o.Warnings) == 0 }
