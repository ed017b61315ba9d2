package suite

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/policy"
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
	implied := flags.Settings.With(settings.Values{keyJVMFlags: strings.Join(flags.Steering(), " ")})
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
		return slices.Concat([]string{f.Collector}, f.Settings.Flags(), f.Steering())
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
	for _, a := range m.jvmFlags {
		if m.engine.JVM {
			cfg.JVMFlags = a.flags.Steering() // one that a later table overrides is not left out
		}
		for _, warning := range engine.Warnings(*a.flags, cfg) {
			notes = append(notes, a.place+": "+warning)
		}
	}
	return append(notes, engine.UnknownRelease(cfg)...)
}

// sizeAsJVM returns the settings that a matrix's JVM flags imply, sized as a JVM would unless the suite
// has a heap of its own.
func (m matrix) sizeAsJVM(implied settings.Values) settings.Values {
	if heap, given := m.axes[settings.Heap.Name]; given && heap.flags == nil || m.sized || m.engine.OwnCollector {
		return implied
	}
	var all hotspot.FlagSet
	for _, a := range m.jvmFlags {
		all.Words, all.Collector = append(all.Words, a.flags.Words...), cmp.Or(a.flags.Collector, all.Collector)
	}
	return engine.SizeAsJVM(all, implied, all.Collector == m.collector.Name)
}

// withFixedHeap returns an entry as the first releases planned it, when JVM flags without -Xms gave a fixed
// heap. It returns e itself if that makes no difference.
func (p *Plan) withFixedHeap(e *entry) *entry {
	v := settings.Values(e.config.Settings).With(nil)
	delete(v, settings.MaxRAM.Name)
	if settings.MaxRAM.In(e.config.Settings) != host.TotalMemory() || policy.SizedByRAM(v) ||
		settings.InitialHeap.Given(v) && !settings.Heap.Given(v) {
		return e
	}
	fixed := *e
	fixed.config.Settings = v
	checked, err := harness.Check(fixed.config, p.Options)
	if err != nil {
		return e
	}
	fixed.config, fixed.key = checked, runner.ConfigKey(checked, p.Options)
	return &fixed
}

// resumeFixedHeaps makes the plan go on with the fixed heaps that another release began in a folder.
func (p *Plan) resumeFixedHeaps(f Folder) {
	const note = "the folder's trials ran in a fixed heap, as JVM flags without -Xms used to mean, and so will " +
		"the rest: for a heap that starts small, choose another folder with --out"
	stored := func(e *entry) bool {
		return slices.ContainsFunc(p.rounds, func(round int) bool {
			_, found := f.Stored(p.trial(e, round).ID)
			return found
		})
	}
	fixed, begun := slices.Clone(p.entries), false
	for i, e := range p.entries {
		fixed[i] = p.withFixedHeap(e)
		planned := func(other *entry) bool { return other.key == fixed[i].key && other.label == e.label }
		if fixed[i] != e && stored(e) {
			return
		}
		begun = begun || fixed[i] != e && stored(fixed[i]) && !slices.ContainsFunc(p.entries, planned)
	}
	if begun {
		p.entries, f.Warnings = fixed, append(f.Warnings, note)
	}
}
