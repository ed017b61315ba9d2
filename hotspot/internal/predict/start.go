package predict

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// Baseline is the flags that a log was written under, as far as it shows them.
type Baseline struct {
	jvm gclog.JVM
	// jdk is the release that flags are meant for, and loggedJDK the one that wrote the log.
	jdk, loggedJDK int
	// present has the settings that the log shows, and words for those that are certain.
	present jvmflags.Options
	// maxKnown is false if present has no heap, or only the most that the JVM was seen to commit.
	maxKnown bool
	// MemoryBytes is that of the machine or the container, or 0 if neither the log nor the flags show it.
	MemoryBytes int64
}

// BaselineOf reads a log's header, under any collector. Flags are meant for a release; 0 is the log's.
func BaselineOf(jvm gclog.JVM, jdk int) Baseline {
	b := Baseline{jvm: jvm, jdk: cmp.Or(jdk, jvm.Release()), loggedJDK: jvm.Release()}
	if jvm.Version == "" && jvm.Unified == (jdk > 8) { // then the user knows better than the guess
		b.loggedJDK = b.jdk
	}
	// A flag that cannot be read, as of another vendor's JDK, is left out.
	words := slices.DeleteFunc(strings.Fields(jvm.Flags), func(word string) bool {
		_, err := jvmflags.Of([]string{word}, b.loggedJDK)
		return err != nil
	})
	b.present, _ = jvmflags.Of(jvmflags.Unlocked(words, b.loggedJDK), b.loggedJDK)
	b.present.JDK, b.present.Collector, b.present.Settings = b.loggedJDK, jvm.Collector, b.present.Settings.With(nil)
	b.MemoryBytes = lesser(jvm.MemoryBytes, settings.MaxRAM.In(b.present.Settings))
	b.maxKnown = jvm.MaxHeapBytes >= settings.Heap.Min
	if b.maxKnown {
		b.setHeap(cmp.Or(jvm.InitialHeapBytes, jvm.MaxHeapBytes), jvm.MaxHeapBytes)
	}
	if jvm.CompactHeaders {
		set(b.present.Settings, settings.CompactHeaders, true)
	}
	b.spell()
	return b
}

// loggedValues returns the log's settings with its release, whose defaults they rest on.
func (b *Baseline) loggedValues() settings.Values {
	return b.present.Settings.With(settings.Values{settings.JDK.Name: settings.JDK.Format(b.loggedJDK)})
}

// lesser returns the lesser of two sizes, either of which is 0 if it is not known.
func lesser(a, b int64) int64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func set[T any](v settings.Values, s settings.Setting[T], value T) { v[s.Name] = s.Format(value) }

// spellHeap replaces the settings that size a heap by a machine with the sizes themselves.
func spellHeap(v settings.Values, initial, most int64) {
	for _, info := range policy.RAMSettings {
		delete(v, info.Name)
	}
	set(v, settings.Heap, most)
	set(v, settings.InitialHeap, min(initial, most))
}

func (b *Baseline) setHeap(initial, most int64) {
	const alignment = 2 * units.MiB
	v := b.present.Settings
	spellHeap(v, policy.Up(initial, alignment), policy.Up(most, alignment))
	delete(v, settings.MinHeap.Name)
	if least := b.jvm.MinHeapBytes; least >= settings.MinHeap.Min && least < settings.InitialHeap.In(v) {
		set(v, settings.MinHeap, least)
	}
}

// spell adds the words for what the log shows, unless it has the whole command line. Without the maximum
// heap it shows too little to tell a flag from a default.
func (b *Baseline) spell() {
	o, f := &b.present, b.jvm.Family()
	add := func(when bool, words ...string) {
		for _, word := range words {
			if when && !b.jvm.HasCommandLine() && !jvmflags.Overrides(o.Words, word) {
				o.Words = append(o.Words, word)
			}
		}
	}
	picks, _ := f.Flags(b.loggedJDK)
	add(f.Known(), picks...)
	add(b.jvm.Generational && f.GenerationsFlag != "" && f.GenerationsOptional.Has(b.loggedJDK), f.GenerationsFlag)
	add(b.maxKnown && b.jvm.InitialHeapBytes > 0, jvmflags.Flag(settings.InitialHeap.Info, o.Settings))
	for _, info := range settings.All() {
		if info.Given(o.Settings) && info != settings.InitialHeap.Info && info != settings.MinHeap.Info {
			add(b.maxKnown, jvmflags.Flag(info, o.Settings))
		}
	}
	soft := b.jvm.SoftMaxHeapBytes
	add(soft > 0 && soft < b.jvm.MaxHeapBytes, "-XX:SoftMaxHeapSize="+units.ExactSize(soft))
}

func sizesMaximum(v settings.Values) bool {
	return settings.MaxRAM.Given(v) || settings.MaxRAMPercent.Given(v) || settings.MinRAMPercent.Given(v)
}

func sizesYoung(v settings.Values) bool {
	return settings.Young.Given(v) || settings.InitialYoung.Given(v) || settings.MaxYoung.Given(v) ||
		settings.NewRatio.Given(v)
}

// Start returns the flags that the JVM ran with, given the user's own, and the words that the log adds to those.
func (b *Baseline) Start(given jvmflags.Options) (start jvmflags.Options, added []string) {
	// The header may give the memory of the host, where the flags meant that of a container.
	memory, percent := settings.MaxRAM.In(given.Settings), settings.MaxRAMPercent
	if memory == 0 && b.maxKnown && percent.Given(given.Settings) && !settings.Heap.Given(given.Settings) {
		memory = int64(float64(b.jvm.MaxHeapBytes) * 100 / max(1, percent.In(given.Settings)))
	}
	b.MemoryBytes, given.JDK = lesser(memory, b.MemoryBytes), b.jdk
	start, own := b.merge(given), given.Spelt().Words
	if !given.Empty() {
		added = slices.DeleteFunc(slices.Clone(start.Words), func(word string) bool { return slices.Contains(own, word) })
	}
	return start, added
}

// merge returns the log's flags with others over them. Flags that name both a collector and a
// heap size are a whole command line, and what they leave out has its default.
func (b *Baseline) merge(given jvmflags.Options) jvmflags.Options {
	given.JDK = b.jdk
	given = given.Spelt()
	o := given
	o.Settings = given.Settings.With(nil)
	whole := given.Collector != "" && (settings.Heap.Given(o.Settings) || sizesMaximum(o.Settings))
	if !whole {
		o.Collector, o.Settings = cmp.Or(given.Collector, b.present.Collector), b.present.Settings.With(nil)
		o.Words = slices.DeleteFunc(slices.Clone(b.present.Words), func(word string) bool { return b.displaced(word, given) })
		o.Words = append(o.Words, given.Words...)
		if sizesYoung(given.Settings) {
			for _, young := range []settings.Setting[int64]{settings.Young, settings.InitialYoung, settings.MaxYoung} {
				delete(o.Settings, young.Name)
			}
		}
		maps.Copy(o.Settings, given.Settings)
	}
	b.resolveHeap(o.Settings, given, whole)
	// The log's own first size follows a heap that was fixed, or that is now smaller.
	initial := settings.InitialHeap.Info
	for i, word := range o.Words {
		moved := o.Settings[initial.Name] != b.present.Settings[initial.Name]
		if moved && !slices.Contains(given.Words, word) && jvmflags.Says([]string{word}, initial) {
			o.Words[i] = jvmflags.Flag(initial, o.Settings)
		}
	}
	return o.Accepted()
}

// displaced reports whether a word from the log gives way to the user's flags, or only says what
// those come to by default.
func (b *Baseline) displaced(word string, given jvmflags.Options) bool {
	var byDefault policy.Range
	if b.MemoryBytes > 0 && !given.Empty() {
		byDefault = policy.HeapRange(policy.InContainer(given.Settings, b.MemoryBytes))
	}
	logged := policy.HeapRange(b.present.Settings)
	read, _ := jvmflags.Of([]string{word}, b.loggedJDK)
	switch {
	case jvmflags.Overrides(given.Words, word):
		return true
	case read.Collector != "":
		usual := family.Default(b.jdk, b.jvm.Cores, b.jvm.MemoryBytes).Name
		return given.Collector != "" || byDefault.Max > 0 && b.jvm.Cores > 0 && usual == read.Collector
	case jvmflags.Says(read.Words, settings.Heap.Info):
		return sizesMaximum(given.Settings) || byDefault.Max == logged.Max
	case jvmflags.Says(read.Words, settings.InitialHeap.Info):
		return settings.InitialRAMPercent.Given(given.Settings) || byDefault.Initial == logged.Initial
	}
	return jvmflags.Says(read.Words, settings.Young.Info) && sizesYoung(given.Settings)
}

// resolveHeap spells out in v the first and the largest size that the given flags lead to, if those are known.
func (b *Baseline) resolveHeap(v settings.Values, given jvmflags.Options, whole bool) {
	own, logged := given.Settings, policy.HeapRange(b.present.Settings)
	memory := cmp.Or(settings.MaxRAM.In(own), b.MemoryBytes)
	byRAM := policy.HeapRange(policy.InContainer(own, max(memory, settings.MaxRAM.Min)))
	most := max(logged.Max, settings.InitialHeap.In(own))
	if settings.Heap.Given(own) || sizesMaximum(own) && memory > 0 {
		most = byRAM.Max
	} else if !settings.Heap.Given(b.present.Settings) {
		return
	}
	initial := min(most, logged.Initial)
	switch {
	case settings.InitialHeap.Given(own):
		initial = settings.InitialHeap.In(own)
	case jvmflags.Says(given.Words, settings.InitialHeap.Info): // which equals the maximum
		initial = most
	case memory > 0 && (settings.InitialRAMPercent.Given(own) || whole && most != logged.Max):
		initial = min(most, byRAM.Initial)
	case logged.Initial == logged.Max:
		initial = most
	}
	if initial != logged.Initial && !settings.MinHeap.Given(own) {
		delete(v, settings.MinHeap.Name)
	}
	spellHeap(v, initial, most)
}
