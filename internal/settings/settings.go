// Package settings declares each heap and collector setting once. Its command-line flag, its key
// in suite files and records, its HotSpot name, its validation and its help all come from here.
package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/suggest"
)

// Values holds the settings that were given, as canonical text by name. An absent setting has its
// default; the difference matters because HotSpot's ergonomics react to what was given.
type Values map[string]string

// Kind is the type of a setting's value.
type Kind int

// The kinds, with the canonical text of each.
const (
	KindBool     Kind = iota // true
	KindInt                  // 8
	KindSize                 // 64m
	KindPercent              // 0.5
	KindDuration             // 30ms
	KindChoice               // cas
	KindDecimal              // 1.5
)

// Group names the mechanism that a setting steers. A collector lists the groups that it obeys.
type Group string

// The groups.
const (
	GroupHeap        Group = "heap"
	GroupTLAB        Group = "tlab"
	GroupBump        Group = "shared pointer"
	GroupGenerations Group = "generations"
	GroupTenuring    Group = "tenuring"
	GroupAges        Group = "age table"
	GroupPretenure   Group = "pretenuring"
	GroupCards       Group = "cards"
	GroupWorkers     Group = "GC threads"
	GroupPauseGoal   Group = "pause goal"
	GroupParallel    Group = "parallel"
	GroupIncremental Group = "incremental"
	GroupCMS         Group = "cms"
	GroupG1          Group = "g1"
	GroupRefcount    Group = "refcount"
)

// Info describes a setting.
type Info struct {
	Name string // the flag without its dashes
	// XX is HotSpot's name after -XX:, or "" if it has none. HotSpot takes durations as whole
	// milliseconds.
	XX       string
	Group    Group
	Kind     Kind
	Default  string // canonical text, or "" when the collector derives it, as Help then says
	Min, Max int64  // of a number, a size, or a duration in nanoseconds
	Choices  []string
	Help     string
	// Stress is the values that the stress tester draws from, where - leaves the setting out. Without
	// any, a switch or a choice takes all of its values. Thresholds and goals are low, so that a short
	// round has concurrent cycles, mixed pauses and incremental compaction.
	Stress string

	canonical func(text string) (string, error)
}

// Setting reads one setting's value with its type.
type Setting[T any] struct {
	*Info
	parse  func(text string) (T, error)
	format func(T) string
}

// In returns the value given in v, or the default. It is zero for a derived default.
func (s Setting[T]) In(v Values) T {
	text, given := v[s.Name]
	if !given {
		text = s.Default
	}
	value, _ := s.parse(text) // Values holds only text that Set has accepted
	return value
}

// Or returns the value given in v, or fallback.
func (s Setting[T]) Or(v Values, fallback T) T {
	if s.Given(v) {
		return s.In(v)
	}
	return fallback
}

// Format returns a value's canonical text.
func (s Setting[T]) Format(value T) string { return s.format(value) }

// Given reports whether v sets the setting.
func (i *Info) Given(v Values) bool {
	_, given := v[i.Name]
	return given
}

var all []*Info

// All returns every setting, in the order of the reference page.
func All() []*Info { return slices.Clone(all) }

// Find returns the setting with a name, in any letter case and with _ for -.
func Find(name string) (*Info, error) {
	wanted := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	names := make([]string, len(all))
	for i, info := range all {
		if info.Name == wanted {
			return info, nil
		}
		names[i] = info.Name
	}
	return nil, suggest.Unknown("setting", name, names)
}

// Set checks text as a value of the named setting and stores it in canonical form.
func (v Values) Set(name, text string) error {
	info, err := Find(name)
	if err != nil {
		return err
	}
	canonical, err := info.canonical(strings.TrimSpace(text))
	if err != nil {
		return fmt.Errorf("%s: %w", info.Name, err)
	}
	v[info.Name] = canonical
	return nil
}

// Parse checks settings that come from outside and returns them in canonical form.
func Parse(given map[string]string) (Values, error) {
	v := Values{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := v.Set(name, given[name]); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// With returns a copy of v in which the settings of over win.
func (v Values) With(over Values) Values {
	merged := Values{}
	maps.Copy(merged, v)
	maps.Copy(merged, over)
	return merged
}

// Flags returns the given settings as command-line flags, in the order of All.
func (v Values) Flags() []string {
	var flags []string
	for _, info := range all {
		if text, given := v[info.Name]; given {
			flags = append(flags, "--"+info.Name+"="+text)
		}
	}
	return flags
}
