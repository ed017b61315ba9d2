package jvmflags

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
)

// Edit is one difference between two sets of flags.
type Edit struct {
	// Setting is heaplab's name for what changes, or "collector", or else HotSpot's name.
	Setting     string
	Add, Remove []string
}

// namesOf returns HotSpot's names for a setting, as Names gives them.
func namesOf(info *settings.Info) []string {
	if info == settings.Young.Info {
		return shorthands["mn"]
	}
	return []string{strings.ToLower(info.XX)}
}

func setsAny(word string, names []string) bool {
	return slices.ContainsFunc(Names(word), func(name string) bool { return slices.Contains(names, name) })
}

// Says reports whether any of some words gives a setting.
func Says(words []string, info *settings.Info) bool {
	return slices.ContainsFunc(words, func(word string) bool { return setsAny(word, namesOf(info)) })
}

// Overrides reports whether any of some words sets what another word does.
func Overrides(words []string, other string) bool {
	names := Names(other)
	return slices.ContainsFunc(words, func(word string) bool { return setsAny(word, names) })
}

// editor changes the words of a command line, and keeps the rest in their order.
type editor struct {
	jdk   int
	words []string
	edits []Edit
}

// replace takes out the words that set some names, and puts others where the first one stood.
func (e *editor) replace(setting string, names []string, with ...string) {
	edit := Edit{Setting: setting, Add: with}
	var words []string
	for _, word := range e.words {
		if setsAny(word, names) {
			words, edit.Remove, with = append(words, with...), append(edit.Remove, word), nil
		} else {
			words = append(words, word)
		}
	}
	e.words = append(words, with...)
	if unlocked := Unlocked(e.words, e.jdk); len(unlocked) > len(e.words) {
		edit.Add = append(slices.DeleteFunc(slices.Clone(unlocked), func(word string) bool {
			return slices.Contains(e.words, word)
		}), edit.Add...)
		e.words = unlocked
	}
	if !slices.Equal(edit.Add, edit.Remove) {
		e.edits = append(e.edits, edit)
	}
}

func (e *editor) pick(collector *family.Collector) {
	var names []string
	for _, c := range family.All() {
		for _, flag := range append([]string{c.Flag}, c.Aliases...) {
			names = append(names, strings.ToLower(flag))
		}
	}
	e.replace("collector", names, "-XX:+"+collector.Flag)
}

// Rewrite returns the words of o, with only those edits that give the collector and the settings of
// another set. It fails if the release of o would refuse those.
func (o Options) Rewrite(to Options) (words []string, edits []Edit, err error) {
	to.Unmodelled = nil
	if _, _, err := to.Args(o.Release()); err != nil {
		return nil, nil, err
	}
	return o.rewrite(to)
}

func (o Options) rewrite(to Options) ([]string, []Edit, error) {
	e := editor{jdk: o.Release(), words: o.Words}
	if to.Collector != o.Collector {
		e.pick(family.Named(to.Collector))
	}
	for _, dropping := range []bool{true, false} { // so that a drop cannot take out what was just added
		for _, info := range settings.All() {
			if to.Settings[info.Name] == o.Settings[info.Name] || info.Given(to.Settings) == dropping {
				continue
			}
			switch {
			case info == settings.MinHeap.Info, info.XX == "" && shortForms[info] == "": // -Xms sets the first
			case info.Given(to.Settings):
				e.replace(info.Name, namesOf(info), Flag(info, to.Settings))
			case Says(o.Words, info), info == settings.TLABSize.Info: // whose default of 0 a JVM refuses to be given
				e.replace(info.Name, namesOf(info))
			case info.Default != "":
				e.replace(info.Name, namesOf(info), Flag(info, nil))
			default:
				return nil, nil, fmt.Errorf("no flag gives %s its default again", info.Name)
			}
		}
	}
	return e.words, e.edits, nil
}

// Edit returns o without the flags that have some names, such as "SoftMaxHeapSize", and with some words
// set, such as "-Xmx1g". It fails if its release would refuse the result.
func (o Options) Edit(set, drop []string) (Options, []Edit, error) {
	e := editor{jdk: o.Release(), words: o.Words}
	touched := slices.Clone(set)
	for _, name := range drop {
		touched = append(touched, "-XX:"+name)
		e.replace(settingOf("-XX:"+name), []string{strings.ToLower(name)})
	}
	for _, word := range set {
		if c := collectorOf(read(word)[0].name); c.Known() {
			e.pick(c)
		} else {
			e.replace(settingOf(word), Names(word), word)
		}
	}
	edited, err := interpret(e.words, e.jdk)
	if err = cmp.Or(err, Check(e.words, e.jdk)); err != nil {
		return o, nil, err
	}
	// The settings may hold more than the words say, such as the sizes that a log showed.
	v := o.Settings.With(nil)
	for _, info := range settings.All() {
		if Says(touched, info) {
			delete(v, info.Name)
			if info.Given(edited.Settings) {
				v[info.Name] = edited.Settings[info.Name]
			}
		}
	}
	if initial := newFlagSet(e.words).find(settings.InitialHeap.XX); initial.bytes() > 0 {
		v[settings.InitialHeap.Name] = settings.InitialHeap.Format(initial.bytes())
	}
	o.Collector, o.Words, o.Unmodelled = cmp.Or(edited.Collector, o.Collector), e.words, edited.Unmodelled
	o.Settings = v
	return o, e.edits, policy.CheckHeap(v)
}

// settingOf returns Edit.Setting for a word.
func settingOf(word string) string {
	names := Names(word)
	for _, info := range settings.All() {
		if slices.Equal(namesOf(info), names) || len(names) > 1 && shortForms[info] == word[:len("-Xms")] {
			return info.Name
		}
	}
	return cmp.Or(lookUp(names[0]).name, word)
}

// Spelt returns o with a word for its collector and each of its settings, where those were not read from
// its words.
func (o Options) Spelt() Options {
	said, _ := interpret(o.Words, o.JDK)
	said.Words = o.Words
	o.Words, _, _ = said.rewrite(Options{Collector: o.Collector, Settings: said.Settings.With(o.Settings)}) // which drops nothing
	return o
}

// Accepted returns o without the words that its release refuses, and with a warning that lists them.
func (o Options) Accepted() Options {
	jdk := o.Release()
	if Check(o.Words, jdk) == nil {
		return o
	}
	said, _ := interpret(o.Words, jdk)
	_, dropped, _ := said.Args(jdk)
	var kept, refused []string
	for _, word := range o.Words {
		if Overrides(dropped, word) {
			refused = append(refused, word)
		} else {
			kept = append(kept, word)
		}
	}
	o.Words = Unlocked(kept, jdk)
	if len(refused) > 0 {
		if left, _ := interpret(kept, jdk); left.Collector != said.Collector { // an alias picked it
			o.Words = append(o.Words, "-XX:+"+family.Named(said.Collector).Flag)
		}
		o.Warnings = append(slices.Clip(o.Warnings), fmt.Sprintf("left out, since JDK %d refuses them: %s", jdk, Join(refused)))
	}
	return o
}
