package suite

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

// The axes that are not settings.
const (
	keyEngine    = "engine"
	keyCollector = "collector"
	keyWorkload  = "workload"
	keyThreads   = "threads"
	keySeed      = "seed"
	keyWarmup    = "warmup"
	keySteady    = "steady"
	keyMinHeap   = "min-heap"
	// keyTotalOps becomes keyOps once the thread counts are known.
	keyTotalOps = "total-ops"
	keyOps      = paramPrefix + "ops"
	// keyJVMFlags is an axis only for the flags that heaplab does not model.
	keyJVMFlags = "jvm-flags"
	paramPrefix = "params."
)

// table is the top of a suite, a case, a [when...] table or the command line.
type table struct {
	place string
	dir   string // what its paths are relative to
	label string
	// question is what its trials are there to answer, and metric the figure that answers it.
	question, metric string
	claims           []results.Claim
	// number counts the cases from 1.
	number int
	// replay names the collectors whose heaps are filmed.
	replay []string
	// optional is set if what cannot run here is to be left out.
	optional bool
	axes     map[string]axis
	// when holds the tables that apply to one engine, collector or workload.
	when map[condition]table
}

// axis is the distinct values of a key, in canonical form.
type axis struct {
	values []string
	place  string
	// flags are the JVM flags that implied the value, if any did.
	flags *hotspot.FlagSet
}

type condition struct{ key, value string }

func newTable(place, dir string) table {
	return table{place: place, dir: dir, axes: map[string]axis{}, when: map[condition]table{}}
}

// readKey adds a key to a table. The caller has dealt with otherKeys.
func (s *Suite) readKey(t *table, n *node, otherKeys ...string) error {
	switch n.key {
	case "params":
		return readParams(t, n)
	case "when":
		return s.readWhen(t, n)
	case keyJVMFlags:
		return t.keepJVMFlags(n)
	}
	known := append(otherKeys, "params", "when", keyJVMFlags, keyEngine, keyCollector, keyWorkload,
		keyThreads, keySeed, keyWarmup, keySteady, keyMinHeap, keyTotalOps)
	for _, info := range settings.All() {
		known = append(known, info.Name)
	}
	if !slices.Contains(known, n.key) {
		return s.unknownKey(n, known)
	}
	texts, err := n.list()
	if err != nil {
		return err
	}
	var values []string
	for _, text := range texts {
		if n.key == keyCollector && strings.EqualFold(text, "all") {
			values = append(values, ownCollectors()...)
			continue
		}
		value, err := s.canonical(t, n.key, strings.TrimSpace(text))
		if err != nil {
			return err
		}
		values = append(values, value)
	}
	if n.key == keyMinHeap && len(values) > 1 {
		return errors.New("min-heap takes one size")
	}
	t.axes[n.key] = axis{values: distinct(values), place: n.place}
	return nil
}

func (s *Suite) unknownKey(n *node, known []string) error {
	if slices.Contains([]string{"name", "description", "rounds", "timeout"}, n.key) {
		return fmt.Errorf("%s belongs at the top of the file, before any table", n.name)
	}
	for _, w := range s.workloads() {
		if paramName(w, n.key) != "" {
			return fmt.Errorf("unknown key %q: for a workload's parameter, write %s%s", n.name, paramPrefix, n.key)
		}
	}
	if n.isTable && len(n.children) > 0 && slices.Contains(known, n.children[0].key) {
		return fmt.Errorf("%w (keys such as %s need no table around them)",
			suggest.Unknown("key", n.name, known), n.children[0].name)
	}
	return suggest.Unknown("key", n.name, known)
}

// canonical checks one value of an axis.
func (s *Suite) canonical(t *table, key, text string) (string, error) {
	if key == keyWorkload && workloads.IsCapture(text) {
		return t.resolve(text), nil
	}
	switch key {
	case keyEngine, keyCollector, keyWorkload:
		names := s.names(key)
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, text) }); i >= 0 {
			return names[i], nil
		}
		return "", suggest.Unknown(key, text, names)
	case keyThreads, keySeed, keyWarmup, keyTotalOps:
		least := map[string]int64{keyThreads: 1, keyTotalOps: 1, keySeed: math.MinInt64}[key]
		n, err := wholeNumber(key, text, least, math.MaxInt64)
		return strconv.FormatInt(n, 10), err
	case keySteady:
		on, err := boolean(key, text)
		return strconv.FormatBool(on), err
	case keyMinHeap:
		key = settings.Heap.Name
	case settings.Heap.Name:
		if strings.EqualFold(text, ownMinimum) {
			return ownMinimum, nil
		}
		if factor, isFactor := heapFactor(text); isFactor {
			if !(factor >= 1 && factor <= maxHeapFactor) {
				return "", fmt.Errorf("heap: %q is not a multiple of the minimum heap from 1x to %dx",
					text, maxHeapFactor)
			}
			return strconv.FormatFloat(factor, 'f', -1, 64) + "x", nil
		}
	}
	values := settings.Values{}
	err := values.Set(key, text)
	if _, bare := strconv.ParseFloat(text, 64); err != nil && bare == nil && key == settings.Heap.Name {
		err = fmt.Errorf(`heap: %s needs a unit: write "%[1]sm" for a size, or "%[1]sx" for a multiple of the minimum heap`,
			text)
	}
	return values[key], err
}

func (s *Suite) workloads() []workloads.Workload {
	return slices.Concat(s.Options.Workloads, workloads.All())
}

func (s *Suite) workload(name string) workloads.Workload {
	w, _ := workloads.Find(name, s.Options.Workloads...) // checked when it was read
	return w
}

// paramName returns a workload's own spelling of a parameter, or "" if it has no such parameter.
func paramName(w workloads.Workload, key string) string {
	for _, param := range w.Params {
		if keyOf(param.Name) == key {
			return param.Name
		}
	}
	return ""
}

// names returns the engines, collectors or workloads that there are.
func (s *Suite) names(key string) (names []string) {
	switch key {
	case keyEngine:
		return engine.Names()
	case keyCollector:
		for _, name := range engine.Names() {
			names = append(names, engine.FactsOf(results.Engine(name)).Collectors...)
		}
		return distinct(names)
	case keyWorkload:
		for _, w := range s.workloads() {
			names = append(names, w.Name)
		}
	}
	return names
}

// ownCollectors returns what "all" stands for.
func ownCollectors() []string { return engine.FactsOf(results.EngineHeaplab).Collectors }

func readParams(t *table, params *node) error {
	if !params.isTable {
		return errors.New("params is a table: write params.ops = 1000")
	}
	for _, n := range params.children {
		values, err := n.list()
		if err != nil {
			return n.blame(err)
		}
		if n.key == engine.FileParam {
			for i, path := range values {
				values[i] = t.resolve(path)
			}
		}
		t.axes[paramPrefix+n.key] = axis{values: distinct(values), place: n.place}
	}
	return nil
}

func (t *table) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(t.dir, path)
}

// readWhen reads tables such as [when.collector.g1].
func (s *Suite) readWhen(t *table, when *node) error {
	usage := errors.New("write [when.collector.NAME], [when.engine.NAME] or [when.workload.NAME]")
	if len(when.children) == 0 {
		return usage
	}
	for _, kind := range when.children {
		if s.names(kind.key) == nil || !kind.isTable {
			return kind.blame(usage)
		}
		for _, chosen := range kind.children {
			name, err := s.canonical(t, kind.key, chosen.name)
			if err != nil {
				return chosen.blame(err)
			}
			if !chosen.isTable {
				return chosen.blame(usage)
			}
			inner := newTable(chosen.place, t.dir)
			for _, n := range chosen.children {
				// An engine's table may choose its collectors; nothing else may change what is tested.
				if n.key == "when" || s.names(n.key) != nil && (kind.key != keyEngine || n.key != keyCollector) {
					return n.blame(fmt.Errorf("%s cannot be set in this table: use a [[case]]", n.name))
				}
				if err := s.readKey(&inner, n); err != nil {
					return n.blame(err)
				}
			}
			t.when[condition{kind.key, name}] = inner
		}
	}
	return nil
}

func wholeNumber(key, text string, least, most int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%s: %q is not a whole number", key, text)
	case n < least:
		return 0, fmt.Errorf("%s: %d is too few: give at least %d", key, n, least)
	case n > most:
		return 0, fmt.Errorf("%s: %d is too many: the limit is %d", key, n, most)
	}
	return n, nil
}

func boolean(key, text string) (bool, error) {
	values := settings.Values{}
	if err := values.Set(settings.Verify.Name, text); err != nil { // any switch reads the same words
		return false, fmt.Errorf("%s: %w", key, errors.Unwrap(err))
	}
	return settings.Verify.In(values), nil
}

func distinct(values []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		defer func() { seen[value] = true }()
		return seen[value]
	})
}
