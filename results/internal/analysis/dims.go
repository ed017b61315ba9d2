package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results"
)

// Dim names something other than the collector in which configurations can differ: one of the
// constants, a setting, or a parameter of the workload.
type Dim string

// The dimensions that need a name in code.
const (
	DimWorkload    Dim = "workload"
	DimVariant     Dim = "variant"
	DimThreads     Dim = "threads"
	DimHeap        Dim = "heap"
	DimTLAB        Dim = "tlab"
	DimInitialHeap Dim = "initial-heap"
	dimAllocator   Dim = "allocator"
	dimYoung       Dim = "young"
	dimSeed        Dim = "seed"
	dimWarmup      Dim = "warmup"
	dimChecked     Dim = "checked"
	dimMachine     Dim = "machine"

	paramPrefix = "param:"
)

// String returns the name as users type it.
func (d Dim) String() string { return strings.TrimPrefix(string(d), paramPrefix) }

func (d Dim) isParam() bool { return strings.HasPrefix(string(d), paramPrefix) }

// named reports whether d's values are names, which need no "d=" before them.
func (d Dim) named() bool {
	return slices.Contains([]Dim{DimWorkload, DimVariant, dimCollector, dimEngine, dimCase, dimMetric}, d)
}

// Unit returns the unit of d's numbers.
func (d Dim) Unit() page.Unit {
	switch info := d.setting(); {
	case info != nil && info.Kind == settings.KindSize:
		return page.Bytes
	case info != nil && info.Kind == settings.KindDuration:
		return page.Nanoseconds
	}
	return page.Count
}

// SizesHeap reports whether d is the size of the heap, at its start or at its largest.
func (d Dim) SizesHeap() bool { return d == DimHeap || d == DimInitialHeap }

// setting returns the setting that d names, or nil.
func (d Dim) setting() *settings.Info { return settingsByName[d] }

// Group returns the mechanism that d steers, if it is a setting.
func (d Dim) Group() settings.Group {
	if info := d.setting(); info != nil {
		return info.Group
	}
	return ""
}

var settingsByName = func() map[Dim]*settings.Info {
	byName := map[Dim]*settings.Info{}
	for _, info := range settings.All() {
		byName[Dim(info.Name)] = info
	}
	return byName
}()

// compareDims gives the order of labels, which is also that of sorting.
func compareDims(a, b Dim) int {
	rank := func(d Dim) int {
		switch {
		case d == DimWorkload:
			return 0
		case d == DimVariant:
			return 1
		case d.isParam():
			return 2
		case d == DimThreads:
			return 3
		case d == dimMachine:
			return 5
		}
		return 4
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// dims places a configuration. What was not given is absent.
type dims map[Dim]string

func dimsOf(t *results.Trial) dims {
	d := dims{dimSeed: "0"}
	// Every field is a dimension, so that one added to Config keeps unlike trials apart by itself.
	rest := t.Config
	rest.Engine, rest.Collector, rest.Params, rest.Inputs, rest.Settings = "", "", nil, nil, nil
	for field, value := range reflect.ValueOf(rest).Fields() {
		if value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0 {
			continue
		}
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		text := fmt.Sprint(reflect.Indirect(value))
		if words, ok := value.Interface().([]string); ok {
			text = strings.Join(words, " ")
		}
		d[Dim(strings.ReplaceAll(key, "_", "-"))] = text
	}
	if t.Plan != nil && t.Plan.Variant != "" {
		d[DimVariant] = t.Plan.Variant
	}
	for name, value := range t.Params {
		d[Dim(paramPrefix+name)] = value
	}
	for name, digest := range t.Inputs {
		d[Dim(paramPrefix+name)] += "@" + digest[max(0, len(digest)-10):]
	}
	for name, value := range t.Settings {
		// A number that is given can steer ergonomics even at its default; a switch cannot.
		info := Dim(name).setting()
		if info == nil || value != info.Default || info.Kind != settings.KindBool && info.Kind != settings.KindChoice {
			d[Dim(name)] = value
		}
	}
	if t.Plan != nil && t.Plan.MinHeapBytes > 0 && t.Plan.HeapFactor == 0 {
		d[DimHeap] = "min" // each collector's own, so that they meet in one case
	}
	return d
}

func (d dims) names() []Dim { return slices.SortedFunc(maps.Keys(d), compareDims) }

// key is equal for dims that agree in all but those left out.
func (d dims) key(without ...Dim) string {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if !slices.Contains(without, name) {
			key.WriteString(string(name) + "\x00" + d[name] + "\x00")
		}
	}
	return key.String()
}

// value fills in the default of a setting that was not given.
func (d dims) value(name Dim) string {
	if value, given := d[name]; given {
		return value
	}
	if info := name.setting(); info != nil && info.Default != "" {
		return info.Default
	}
	return "default"
}

// label writes those of the named dims that were given.
func (d dims) label(names []Dim) string { return d.write(names, false) }

// spelledOut is label with the defaults of the settings that were not given.
func (d dims) spelledOut(names []Dim) string { return d.write(names, true) }

func (d dims) write(names []Dim, defaults bool) string {
	text := make([]byte, 0, 128)
	for _, name := range names {
		value := d[name]
		if value == "" && defaults && name.setting() != nil {
			value = d.value(name)
		}
		switch {
		case value == "":
		case name.named():
			text = append(text, " "+value...)
		case name == dimMachine:
			text = append(text, " on "+value...)
		default:
			text = append(text, " "+name.String()+"="+value...)
		}
	}
	return strings.TrimPrefix(string(text), " ")
}

// quantity reads a value as a number, a size or a duration.
func quantity(name Dim, text string) (float64, bool) {
	if info := name.setting(); info != nil && info.Kind == settings.KindDuration {
		duration, err := time.ParseDuration(text)
		return float64(duration), err == nil
	}
	if size, err := units.ParseSize(text); err == nil {
		return float64(size), true
	}
	v, err := strconv.ParseFloat(text, 64)
	return v, err == nil && v-v == 0
}

// level is a value of a dimension, parsed once for sorting.
type level struct {
	text    string
	number  float64
	numeric bool
}

func levelOf(name Dim, text string) level {
	number, numeric := quantity(name, text)
	return level{text, number, numeric}
}

// compareLevels puts words before numbers, so that an absent value comes first.
func compareLevels(a, b level) int {
	switch {
	case a.numeric && b.numeric:
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
	case a.numeric:
		return 1
	case b.numeric:
		return -1
	}
	return cmp.Compare(a.text, b.text)
}

// groupBy splits items by key, keeping the order of both groups and items.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i = len(groups)
			index[k] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// varying returns the dims in which cases differ, in order.
func varying(cases []*Case) []Dim {
	found := map[Dim]bool{}
	for _, c := range cases {
		for _, pair := range [][2]dims{{c.dims, cases[0].dims}, {cases[0].dims, c.dims}} {
			for name, value := range pair[0] {
				if pair[1][name] != value {
					found[name] = true
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), compareDims)
}
