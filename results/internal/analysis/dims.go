package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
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

// Dim names something in which configurations can differ: one of the constants, a setting, or a
// parameter of the workload.
type Dim string

const (
	dimWorkload    Dim = "workload"
	dimVariant     Dim = "variant"
	dimThreads     Dim = "threads"
	dimHeap        Dim = "heap"
	dimTLAB        Dim = "tlab"
	dimInitialHeap Dim = "initial-heap"
	dimChecked     Dim = "checked"
	dimMachine     Dim = "machine"
	// These tell the cells of a case apart, and the rest are for plots.
	dimCollector    Dim = "collector"
	dimEngine       Dim = "engine"
	dimCase         Dim = "case"
	dimMetric       Dim = "metric"
	dimHeapMultiple Dim = "heap-multiple"

	paramPrefix = "param:"
)

// String returns the name as users type it.
func (d Dim) String() string { return strings.TrimPrefix(string(d), paramPrefix) }

func (d Dim) isParam() bool { return strings.HasPrefix(string(d), paramPrefix) }

// named reports whether d's values are names, which need no "d=" before them.
func (d Dim) named() bool {
	return slices.Contains([]Dim{dimWorkload, dimVariant, dimCollector, dimEngine, dimCase, dimMetric}, d)
}

// setting returns the setting that d names, or one without a name or a group.
func (d Dim) setting() *settings.Info { return cmp.Or(settingsByName[d], noSetting) }

var noSetting = &settings.Info{Kind: settings.KindInt}
var settingsByName = map[Dim]*settings.Info{}

func init() {
	for _, info := range settings.All() {
		settingsByName[Dim(info.Name)] = info
	}
}

var unitOfKind = map[settings.Kind]page.Unit{settings.KindSize: page.Bytes, settings.KindDuration: page.Nanoseconds}

func (d Dim) unit() page.Unit { return unitOfKind[d.setting().Kind] }

// quantity reads a value as a number, a size or a duration. A word is NaN, which sorts first.
func (d Dim) quantity(text string) float64 {
	if duration, err := time.ParseDuration(text); err == nil && d.setting().Kind == settings.KindDuration {
		return float64(duration)
	}
	if v, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(v, 0) {
		return v
	}
	if size, err := units.ParseSize(text); err == nil {
		return float64(size)
	}
	return math.NaN()
}

// inOrder gives dims the order of labels, which is also that of sorting. Settings have place 0.
func inOrder(names []Dim) []Dim {
	place := func(d Dim) int {
		if d.isParam() {
			return -2
		}
		return map[Dim]int{dimWorkload: -4, dimVariant: -3, dimThreads: -1, dimMachine: 1}[d]
	}
	return sortedBy(slices.Sorted(slices.Values(distinct(names))), place)
}

// dims places a configuration. What was not given is absent.
type dims map[Dim]string

func dimsOf(t *results.Trial) dims {
	d := dims{"seed": "0"}
	// Every field is a dimension, so that one added to Config keeps unlike trials apart by itself.
	rest := t.Config
	rest.Engine, rest.Collector, rest.Params, rest.Inputs, rest.Settings = "", "", nil, nil, nil
	for field, value := range reflect.ValueOf(rest).Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		text := fmt.Sprint(value)
		if words, ok := value.Interface().([]string); ok {
			text = strings.Join(words, " ")
		}
		if !value.IsZero() && text != "" {
			d[Dim(strings.ReplaceAll(key, "_", "-"))] = text
		}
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
		if value != info.Default || info.Kind != settings.KindBool && info.Kind != settings.KindChoice {
			d[Dim(name)] = value
		}
	}
	if t.Plan != nil && t.Plan.Variant != "" {
		d[dimVariant] = t.Plan.Variant
	}
	if t.Plan != nil && t.Plan.MinHeapBytes > 0 && t.Plan.HeapFactor == 0 {
		d[dimHeap] = "min" // each collector's own, so that they meet in one case
	}
	return d
}

func (d dims) names() []Dim { return inOrder(slices.Collect(maps.Keys(d))) }

// key is equal for dims that agree in all but those left out.
func (d dims) key(but ...Dim) string {
	names := slices.AppendSeq(make([]Dim, 0, len(d)), maps.Keys(d))
	slices.Sort(names)
	return d.only(slices.DeleteFunc(names, func(name Dim) bool { return slices.Contains(but, name) })...)
}

// only is equal for dims that agree in those named.
func (d dims) only(names ...Dim) string {
	key := make([]byte, 0, 256)
	for _, name := range names {
		key = append(append(append(append(key, name...), 0), d[name]...), 0)
	}
	return string(key)
}

// value fills in the default of a setting that was not given.
func (d dims) value(name Dim) string {
	if d[name] == "" && name == dimInitialHeap { // a fixed heap starts at its maximum
		name = dimHeap
	}
	if usual := name.setting().Default; usual != "0" { // which leaves it to the collector
		return cmp.Or(d[name], usual, "default")
	}
	return cmp.Or(d[name], "default")
}

func (d dims) number(name Dim) float64 {
	if name.named() {
		return math.NaN()
	}
	return name.quantity(d.value(name))
}

// say writes one value, as "threads=2".
func (d dims) say(name Dim) string {
	switch {
	case name.named():
		return d.value(name)
	case name == dimMachine:
		return "on " + d.value(name)
	}
	return name.String() + "=" + d.value(name)
}

// label writes those of the named dims that were given.
func (d dims) label(names ...Dim) string {
	return strings.Join(mapped(where(names, d.gives), d.say), " ")
}

func (d dims) gives(name Dim) bool { return d[name] != "" }

// common writes those of a case's labels in which some cells agree.
func common(cells ...*Cell) string {
	return cells[0].dims.label(without(cells[0].Case.labels, varying(mapped(cells, (*Cell).place))...)...)
}

// varying returns the dims in which places differ, in order.
func varying(places []dims) []Dim {
	var found []Dim
	for _, d := range places {
		for _, given := range []dims{d, places[0]} {
			for name := range given {
				if !slices.Contains(found, name) && d[name] != places[0][name] {
					found = append(found, name)
				}
			}
		}
	}
	return inOrder(found)
}

// needed drops from names each of the optional ones, in turn, if the rest tell the places apart as well.
func needed(places []dims, names, optional []Dim) []Dim {
	count := func(names []Dim) int { return len(groupBy(places, func(d dims) string { return d.only(names...) })) }
	all := count(names)
	for _, d := range optional {
		if fewer := without(names, d); len(fewer) < len(names) && count(fewer) == all {
			names = fewer
		}
	}
	return names
}

// setByVariant returns the dims that differ between the variants of a workload and within none.
func setByVariant(places []dims) []Dim {
	labelled := where(places, func(d dims) bool { return d[dimVariant] != "" })
	set := without(varying(labelled), dimVariant, dimMachine)
	for _, variant := range groupBy(labelled, func(d dims) string { return d[dimVariant] }) {
		set = without(set, varying(variant)...)
	}
	return set
}
