package predict

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

var ramSettings = []*settings.Info{
	settings.MaxRAM.Info, settings.MaxRAMPercent.Info, settings.MinRAMPercent.Info, settings.InitialRAMPercent.Info,
}

// forgetRAM takes out the settings that size a heap by a machine, once its sizes are spelt out.
func forgetRAM(v settings.Values) {
	for _, info := range ramSettings {
		delete(v, info.Name)
	}
}

// namesOf returns HotSpot's names for a setting, as jvmflags.Names gives them.
func namesOf(info *settings.Info) []string {
	if info == settings.Young.Info {
		return jvmflags.Names("-Xmn1m")
	}
	return []string{strings.ToLower(info.XX)}
}

func setsAny(word string, names []string) bool {
	return slices.ContainsFunc(jvmflags.Names(word), func(name string) bool { return slices.Contains(names, name) })
}

func says(words []string, info *settings.Info) bool {
	return slices.ContainsFunc(words, func(word string) bool { return setsAny(word, namesOf(info)) })
}

func sizesMaximum(v settings.Values) bool {
	return settings.MaxRAM.Given(v) || settings.MaxRAMPercent.Given(v) || settings.MinRAMPercent.Given(v)
}

// merge returns the log's flags with others over them. Flags that name both a collector and a
// heap size are a whole command line, and what they leave out has its default.
func (m *Model) merge(given jvmflags.Options) jvmflags.Options {
	given.Words = m.spelt(given)
	o := given
	o.Settings = given.Settings.With(nil)
	if given.Collector == "" || !settings.Heap.Given(given.Settings) && !sizesMaximum(given.Settings) {
		o.Collector = cmp.Or(given.Collector, m.present.Collector)
		o.Settings = m.present.Settings.With(nil)
		o.Words = slices.DeleteFunc(slices.Clone(m.present.Words), func(word string) bool {
			return m.displaced(word, given)
		})
		o.Words = append(o.Words, given.Words...)
		for _, young := range []*settings.Info{settings.Young.Info, settings.InitialYoung.Info, settings.MaxYoung.Info} {
			if sizesYoung(given.Settings) {
				delete(o.Settings, young.Name)
			}
		}
		maps.Copy(o.Settings, given.Settings)
	}
	m.resolveHeap(o.Settings, given)
	// The log's own first size follows a heap that was fixed, or that is now smaller.
	initial := settings.InitialHeap
	fromLog := !says(given.Words, initial.Info) && says(o.Words, initial.Info)
	if fromLog && initial.In(o.Settings) != initial.In(m.present.Settings) {
		o.Words, _ = replace(o.Words, namesOf(initial.Info), jvmflags.Flag(initial.Info, o.Settings))
	}
	return o
}

func sizesYoung(v settings.Values) bool {
	return settings.Young.Given(v) || settings.InitialYoung.Given(v) || settings.MaxYoung.Given(v) ||
		settings.NewRatio.Given(v)
}

// spelt returns the words of some flags, with those settings that came in heaplab's terms.
func (m *Model) spelt(o jvmflags.Options) []string {
	read, _ := jvmflags.Parse(jvmflags.Join(o.Words), m.jdk)
	words := slices.Clone(o.Words)
	if o.Collector != read.Collector {
		words, _ = m.swapCollector(words, o.Collector)
	}
	for _, info := range settings.All() {
		value := o.Settings[info.Name]
		spellable := info.XX != "" || info == settings.Young.Info
		implied := info == settings.MinHeap.Info || len(o.Words) > 0 && value == m.present.Settings[info.Name]
		if spellable && value != "" && value != read.Settings[info.Name] && !implied {
			words, _ = replace(words, namesOf(info), jvmflags.Flag(info, o.Settings))
		}
	}
	return words
}

func (m *Model) swapCollector(words []string, name string) (swapped, removed []string) {
	var names []string
	for _, c := range family.All() {
		for _, flag := range append([]string{c.Flag}, c.Aliases...) {
			names = append(names, strings.ToLower(flag))
		}
	}
	return replace(words, names, "-XX:+"+family.Named(name).Flag)
}

// replace takes out the words that set some names, and puts others where the first one stood.
func replace(words, names []string, with ...string) (replaced, removed []string) {
	for _, word := range words {
		if setsAny(word, names) {
			replaced, removed, with = append(replaced, with...), append(removed, word), nil
		} else {
			replaced = append(replaced, word)
		}
	}
	return append(replaced, with...), removed
}

// displaced reports whether a word from the log gives way to the user's flags, or only says what
// those come to by default.
func (m *Model) displaced(word string, given jvmflags.Options) bool {
	if slices.ContainsFunc(given.Words, func(own string) bool { return setsAny(own, jvmflags.Names(word)) }) {
		return true
	}
	var byDefault policy.Range
	if m.memoryBytes > 0 && len(given.Words) > 0 {
		byDefault = policy.HeapRange(policy.InContainer(given.Settings, m.memoryBytes))
	}
	logged := policy.HeapRange(m.present.Settings)
	read, _ := jvmflags.Parse(jvmflags.Join([]string{word}), m.loggedJDK)
	switch {
	case read.Collector != "":
		usual := family.Default(m.jdk, m.jvm.Cores, m.jvm.MemoryBytes).Name
		return given.Collector != "" || byDefault.Max > 0 && m.jvm.Cores > 0 && usual == read.Collector
	case setsAny(word, namesOf(settings.Heap.Info)):
		return sizesMaximum(given.Settings) || byDefault.Max == logged.Max
	case setsAny(word, namesOf(settings.InitialHeap.Info)):
		return settings.InitialRAMPercent.Given(given.Settings) || byDefault.Initial == logged.Initial
	case setsAny(word, namesOf(settings.Young.Info)):
		return sizesYoung(given.Settings)
	}
	return false
}

// resolveHeap spells out in v the first and the largest size that the given flags lead to.
func (m *Model) resolveHeap(v settings.Values, given jvmflags.Options) {
	own, logged := given.Settings, policy.HeapRange(m.present.Settings)
	memory := cmp.Or(settings.MaxRAM.In(own), m.memoryBytes)
	byRAM := policy.HeapRange(policy.InContainer(own, max(memory, settings.MaxRAM.Min)))
	most := max(logged.Max, settings.InitialHeap.In(own))
	if settings.Heap.Given(own) || sizesMaximum(own) && memory > 0 {
		most = byRAM.Max
	}
	whole := given.Collector != "" && (settings.Heap.Given(own) || sizesMaximum(own))
	initial := min(most, logged.Initial)
	switch {
	case settings.InitialHeap.Given(own):
		initial = settings.InitialHeap.In(own)
	case says(given.Words, settings.InitialHeap.Info): // which equals the maximum
		initial = most
	case memory > 0 && (settings.InitialRAMPercent.Given(own) || whole && most != logged.Max):
		initial = min(most, byRAM.Initial)
	case logged.Initial == logged.Max:
		initial = most
	}
	if initial != logged.Initial && !settings.MinHeap.Given(own) {
		delete(v, settings.MinHeap.Name)
	}
	forgetRAM(v)
	set(v, settings.Heap, most)
	set(v, settings.InitialHeap, initial)
}

// shown are the settings that a log reveals. The user's flags are the only word on the others.
var shown = []*settings.Info{
	settings.Heap.Info, settings.InitialHeap.Info, settings.MinHeap.Info, settings.Young.Info, settings.RegionSize.Info,
}

// Start returns the flags to tune from, and the words among them that are not the user's own.
func (m *Model) Start(given jvmflags.Options) (start jvmflags.Options, added []string, err error) {
	own := given.Settings.With(nil)
	if percent := settings.MaxRAMPercent; sizesMaximum(own) {
		// The header may give the memory of the host, where the flags meant that of a container.
		memory := settings.MaxRAM.In(own)
		if memory == 0 && m.maxKnown && percent.Given(own) && !settings.Heap.Given(own) {
			memory = int64(float64(m.jvm.MaxHeapBytes) * 100 / max(1, percent.In(own)))
		}
		m.memoryBytes = min(cmp.Or(memory, m.memoryBytes), cmp.Or(m.memoryBytes, memory))
	}
	if !m.maxKnown && (settings.Heap.Given(own) || sizesMaximum(own) && m.memoryBytes > 0) {
		m.maxKnown = true
		m.adopt(settings.Values{settings.Heap.Name: m.merge(given).Settings[settings.Heap.Name]})
	}
	forgetRAM(own)
	for _, info := range shown {
		delete(own, info.Name)
	}
	m.adopt(own)
	start = m.merge(given)
	if start.Collector != m.jvm.Collector {
		return start, nil, fmt.Errorf("the log is of %s, and cannot tell how to tune %s: record a log under that collector",
			m.jvm.Collector, start.Collector)
	}
	if len(given.Words) > 0 {
		spelt := m.spelt(given)
		added = slices.DeleteFunc(slices.Clone(start.Words), func(word string) bool { return slices.Contains(spelt, word) })
	}
	return start, added, nil
}

// adopt takes the user's settings to be those of the log, unless it is then replayed worse.
func (m *Model) adopt(own settings.Values) {
	v := m.present.Settings.With(nil)
	hasOwn := func(group settings.Group) bool {
		return slices.ContainsFunc(settings.All(), func(i *settings.Info) bool { return i.Group == group && i.Given(own) })
	}
	for _, info := range settings.All() {
		tlab := info.Group == settings.GroupTLAB
		switch {
		case tlab && m.tlabs != nil && (settings.ResizeTLAB.In(own) || settings.ResizeTLAB.In(m.present.Settings)):
			// The log's own TLAB lines say otherwise.
		case info.Given(own) && (!info.Given(v) || info.Given(m.guesses) || info == settings.Heap.Info):
			v[info.Name] = own[info.Name]
		case info.Given(m.guesses) && !tlab && (hasOwn(settings.GroupG1) || hasOwn(settings.GroupPauseGoal)):
			delete(v, info.Name)
		}
	}
	const noise = 0.05
	o := m.replayOf(v)
	likeLog := math.Abs(o.promoted-m.replayed.promoted) <= m.replayed.promoted/10 || m.miss(o) < m.miss(m.replayed)-noise
	if m.jvm.Flags == "" && o.young > 0 && m.miss(o) <= m.miss(m.replayed)+noise && (likeLog || m.regional()) {
		m.settle(v, o)
	}
}

// Edit is one difference between two sets of flags.
type Edit struct {
	Setting     string
	Add, Remove []string
}

// Rewrite returns the words of start, with only those edits that give another collector or other
// settings. It fails if the JDK would refuse them.
func (m *Model) Rewrite(start, to jvmflags.Options) (words []string, edits []Edit, err error) {
	to.Unmodelled = nil
	if _, _, err := to.Args(m.jdk); err != nil {
		return nil, nil, err
	}
	words, _ = m.accepted(start)
	if to.Collector != start.Collector {
		edit := Edit{Setting: "collector", Add: []string{"-XX:+" + family.Named(to.Collector).Flag}}
		words, edit.Remove = m.swapCollector(words, to.Collector)
		edits = append(edits, edit)
	}
	for _, dropping := range []bool{true, false} { // so that a drop cannot take out what was just added
		for _, info := range settings.All() {
			if to.Settings[info.Name] == start.Settings[info.Name] || info.Given(to.Settings) == dropping {
				continue
			}
			edit := Edit{Setting: info.Name}
			edit.Add, err = m.flagFor(info, start, to.Settings)
			if err != nil {
				return nil, nil, err
			}
			words, edit.Remove = replace(words, namesOf(info), edit.Add...)
			if unlocked := jvmflags.Unlocked(words, m.jdk); len(unlocked) > len(words) {
				words, edit.Add = unlocked, append(slices.Clone(unlocked[:1]), edit.Add...)
			}
			if len(edit.Add)+len(edit.Remove) > 0 {
				edits = append(edits, edit)
			}
		}
	}
	return words, edits, nil
}

// flagFor returns the word that gives a setting its value in v, or none if taking one out does.
func (m *Model) flagFor(info *settings.Info, start jvmflags.Options, v settings.Values) ([]string, error) {
	switch {
	case info == settings.MinHeap.Info: // which -Xms sets
		return nil, nil
	case info == settings.Young.Info && info.Given(v) && !m.maxKnown && settings.Young.In(v) > m.cohorts[0].sizes.Young():
		// The heap may be free to grow far beyond what the log saw, and young with it.
		return []string{"-XX:" + settings.InitialYoung.XX + "=" + v[info.Name]}, nil
	case info.Given(v):
	case says(start.Words, info), info == settings.TLABSize.Info: // whose default of 0 a JVM refuses to be given
		return nil, nil
	case info == settings.PauseGoal.Info && m.regional():
		return []string{fmt.Sprintf("-XX:%s=%d", info.XX, policy.NewG1(nil).PauseGoal/time.Millisecond)}, nil
	case info.Default == "":
		return nil, fmt.Errorf("no flag gives %s its default again", info.Name)
	}
	return []string{jvmflags.Flag(info, v)}, nil
}

// accepted divides the words of some flags into those that the JDK takes and those that it refuses.
func (m *Model) accepted(o jvmflags.Options) (kept, refused []string) {
	if slices.Equal(o.Words, m.acceptedWords) || jvmflags.Check(o.Words, m.jdk) == nil {
		m.acceptedWords = o.Words
		return o.Words, nil
	}
	read, _ := jvmflags.Parse(jvmflags.Join(o.Words), m.jdk)
	_, dropped, _ := read.Args(m.jdk)
	for _, word := range o.Words {
		if slices.ContainsFunc(dropped, func(other string) bool { return setsAny(other, jvmflags.Names(word)) }) {
			refused = append(refused, word)
		} else {
			kept = append(kept, word)
		}
	}
	return jvmflags.Unlocked(kept, m.jdk), refused
}
