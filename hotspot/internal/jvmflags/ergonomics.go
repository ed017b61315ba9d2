package jvmflags

import (
	"cmp"
	"fmt"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// Ergonomics says where a JVM with these cores and this memory would have filled the gaps in o
// otherwise than a trial of this collector and these settings does.
func (o Options) Ergonomics(collector string, v settings.Values, cores int, memory int64) (notes []string) {
	given := newFlagSet(o.Words)
	chosen := family.Named(collector)
	jdk := cmp.Or(settings.JDK.In(v), chosen.UsualJDK())
	cores = settings.Processors.Or(v, cores)
	usual := family.Default(jdk, cores, memory)
	if given.find("NeverActAsServerClassMachine").is(true) {
		usual = family.Serial
	} else if given.find("AlwaysActAsServerClassMachine").is(true) {
		usual = family.ServerDefault(jdk)
	}
	speaksOfJVM := len(o.Words) > 0 || SizedByRAM(v) || settings.Processors.Given(v)
	if o.Collector == "" && speaksOfJVM && usual.Name != collector {
		const note = "no collector is named, so this is %s; a JVM on this machine would have chosen %s (-XX:+%s)"
		notes = append(notes, fmt.Sprintf(note, collector, usual.Title, usual.Flag))
	}
	heap := policy.HeapRange(v)
	first := policy.HeapRange(policy.InContainer(v, memory)).Initial
	unsaid := settings.Heap.Given(v) && given.find(settings.InitialHeap.XX) == nil
	if unsaid && chosen.Generational() && first < heap.Initial {
		const note = "the heap is fixed at %s; a JVM on this machine would have started smaller (-Xms%s)"
		notes = append(notes, fmt.Sprintf(note, units.ExactSize(heap.Max), units.ExactSize(first)))
	}
	return notes
}
