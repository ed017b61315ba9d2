package suite

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// keepJVMFlags holds a table's flags back until it is known which JDK they are for.
func (t *table) keepJVMFlags(n *node) error {
	text, err := n.text()
	if err != nil {
		return errors.New("jvm-flags takes one string of flags: to compare sets of flags, give each a [[case]]")
	}
	path := t.resolve(strings.TrimPrefix(text, "@"))
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		text = "@" + path
	}
	t.axes[keyJVMFlags] = axis{values: []string{text}, place: n.place}
	return nil
}

// layer returns the axes of a table, with those that its JVM flags imply for some JDK releases. The
// table's own keys win. The axis of jvm-flags is left with the flags that only a real JVM gets.
func layer(t table, releases []string) (map[string]axis, error) {
	given, hasFlags := t.axes[keyJVMFlags]
	if !hasFlags {
		return t.axes, nil
	}
	flags, err := readJVMFlags(given, releases)
	if err != nil {
		return nil, placed(given.place, err)
	}
	implied := settings.Values(flags.Settings).With(settings.Values{keyJVMFlags: strings.Join(flags.Steering(), " ")})
	if flags.Collector != "" {
		implied[keyCollector] = flags.Collector
	}
	axes := map[string]axis{}
	for key, value := range implied {
		axes[key] = axis{values: []string{value}, place: given.place, flags: &flags}
	}
	for key, own := range t.axes {
		if key != keyJVMFlags {
			axes[key] = own
		}
	}
	return axes, nil
}

func readJVMFlags(given axis, releases []string) (flags hotspot.FlagSet, err error) {
	if len(releases) == 0 {
		return hotspot.ReadFlags(given.values[0], 0)
	}
	var warnings []string
	for i, release := range releases {
		jdk, _ := strconv.Atoi(release) // checked when it was read
		other, err := hotspot.ReadFlags(given.values[0], jdk)
		if err != nil {
			return flags, err
		}
		if i > 0 && !sameMeaning(flags, other) {
			return flags, errors.New("these flags mean something else on each jdk: give each jdk a [[case]]")
		}
		flags, warnings = other, append(warnings, other.Warnings...)
	}
	flags.Warnings = warnings
	return flags, nil
}

func sameMeaning(a, b hotspot.FlagSet) bool {
	words := func(f hotspot.FlagSet) []string {
		return slices.Concat([]string{f.Collector}, settings.Values(f.Settings).Flags(), f.Steering())
	}
	return slices.Equal(words(a), words(b))
}

// applyJVMFlags returns a table whose own flags, and those of its [when] tables, have become axes.
func applyJVMFlags(t table, releases []string) (_ table, err error) {
	t.axes, err = layer(t, releases)
	conditional := map[condition]table{}
	for when, inner := range t.when {
		axes, innerErr := layer(inner, releases)
		inner.axes, err = axes, cmp.Or(err, innerErr)
		conditional[when] = inner
	}
	t.when = conditional
	return t, err
}

// flagNotes says what a checked configuration of a matrix leaves out of the matrix's JVM flags.
func (m matrix) flagNotes(cfg results.Config) (notes []string) {
	all, place := hotspot.FlagSet{Collector: cfg.Collector}, ""
	for _, a := range m.jvmFlags {
		all.Words, place = append(all.Words, a.flags.Words...), a.place
		if m.engine.JVM {
			cfg.JVMFlags = a.flags.Steering() // one that a later table overrides is not left out
		}
		for _, warning := range engine.Warnings(*a.flags, cfg) {
			notes = append(notes, place+": "+warning)
		}
	}
	if len(all.Words) > 0 {
		for _, warning := range all.Ergonomics(cfg) {
			notes = append(notes, place+": "+warning)
		}
	}
	return notes
}
