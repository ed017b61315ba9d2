package suite

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

// matrix is the axes that apply to one case, workload, engine and collector.
type matrix struct {
	label, place string
	// asked has the question and its metric and place, for the plan of each trial.
	asked     results.Plan
	engine    engine.Facts
	workload  string
	collector collectors.Info
	// optional is set when what cannot run is left out, and oneOfSeveral when that is so only because
	// the engine is one of several, and may lack a collector or workload.
	optional, oneOfSeveral bool
	// filmed is set when the case asks for a replay of this collector.
	filmed bool
	// sized is set when the suite must find the heap that the collector needs.
	sized bool
	axes  map[string]axis
	// jvmFlags are the axes of jvm-flags, one for each table that has the key.
	jvmFlags []axis
}

// matrices resolves the tables of the suite. It refuses a suite of too many trials as soon as the
// count passes the limit, before anything is expanded.
func (s *Suite) matrices() (all []matrix, notes []string, err error) {
	offered, taken := map[string]string{}, map[string]bool{} // keys, the first with their places
	trials := 0.0
	for c, workloads := range s.chosenCases() {
		if len(workloads) == 0 {
			return nil, nil, fmt.Errorf(`%s: no workload: add a key such as workload = "cache"`, c.place)
		}
		tables, err := s.tablesOf(c)
		if err != nil {
			return nil, nil, err
		}
		top, c, flags := tables[0], tables[1], tables[2]
		engines := s.choice(keyEngine, string(results.EngineHeaplab), tables...)
		for _, engineName := range engines {
			facts := engine.FactsOf(results.Engine(engineName))
			ofEngine := condition{keyEngine, engineName}
			names := s.choice(keyCollector, "", top, top.when[ofEngine], c, c.when[ofEngine], flags)
			if facts.OwnCollector {
				names = []string{""}
			}
			for _, workload := range workloads {
				for _, name := range names {
					m := s.merge(tables, facts, workload, name)
					m.optional = c.optional || top.optional
					mayLack := facts.Name != results.EngineHeaplab || !slices.Contains(facts.Collectors, name)
					m.oneOfSeveral = len(engines) > 1 && mayLack
					for key, a := range m.axes {
						offered[key] = a.place
					}
					s.prune(&m)
					for key := range m.axes {
						taken[key] = taken[key] || !m.ignores(key)
					}
					trials += m.size() * float64(s.Rounds)
					if trials > maxTrials {
						return nil, nil, fmt.Errorf("%s has more than %d trials, the limit: give fewer values or fewer rounds",
							s.source, maxTrials)
					}
					all = append(all, m)
				}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(offered)) {
		param, isParam := strings.CutPrefix(key, paramPrefix)
		switch {
		case taken[key] || key == settings.Heap.Name:
		case isParam && !s.narrowedAway(key):
			return nil, nil, placed(offered[key], suggest.Unknown("parameter", param, s.paramNames(all)))
		case !isParam:
			notes = append(notes, fmt.Sprintf("%s: %s does nothing under the chosen collectors", offered[key], key))
		}
	}
	return all, notes, nil
}

// tablesOf returns the top, a case and the command line, each with its JVM flags read for the case's JDK.
func (s *Suite) tablesOf(c table) ([]table, error) {
	tables := []table{s.top, c, s.flags}
	releases := s.choice(settings.JDK.Name, "", tables...)
	for i, t := range tables {
		var err error
		tables[i], err = applyJVMFlags(t, releases)
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// narrowedAway reports whether a parameter of the file may be for a workload that --workload left out.
func (s *Suite) narrowedAway(key string) bool {
	return s.flags.axes[keyWorkload].values != nil && s.flags.axes[key].values == nil
}

func (s *Suite) paramNames(all []matrix) (names []string) {
	for _, m := range all {
		for _, param := range s.workload(m.workload).Params {
			names = append(names, param.Name)
		}
	}
	return distinct(names)
}

// chosenCases yields each case with its workloads. --workload keeps the cases that run its
// workloads, and adds a plain case for those that none runs.
func (s *Suite) chosenCases() iter.Seq2[table, []string] {
	return func(yield func(table, []string) bool) {
		plain := newTable(s.source, "")
		cases := s.cases
		if len(cases) == 0 {
			cases = []table{plain}
		}
		wanted := s.flags.axes[keyWorkload].values
		missing := slices.Clone(wanted)
		for _, c := range cases {
			workloads := slices.Clone(s.choice(keyWorkload, "", s.top, c))
			if wanted != nil {
				workloads = slices.DeleteFunc(workloads, func(w string) bool { return !slices.Contains(wanted, w) })
				missing = slices.DeleteFunc(missing, func(w string) bool { return slices.Contains(workloads, w) })
			}
			if (wanted == nil || len(workloads) > 0) && !yield(c, workloads) {
				return
			}
		}
		if len(missing) > 0 {
			yield(plain, missing)
		}
	}
}

// choice returns the values that the last of the tables gives a key.
func (s *Suite) choice(key, fallback string, tables ...table) []string {
	for _, t := range slices.Backward(tables) {
		if a, given := t.axes[key]; given {
			return a.values
		}
	}
	switch {
	case key == keyCollector:
		return ownCollectors()
	case fallback != "":
		return []string{fallback}
	}
	return nil
}

// merge lays the tables over each other, from the most general to the most particular.
func (s *Suite) merge(tables []table, on engine.Facts, workload, collector string) matrix {
	c := tables[1]
	m := matrix{label: c.label, place: c.place, engine: on, workload: workload, axes: map[string]axis{}}
	if s.asksTheSame() {
		m.asked.Question, m.asked.Metric = cmp.Or(c.question, s.top.question), cmp.Or(c.metric, s.top.metric)
		m.asked.Place, m.asked.Claims = c.number, slices.Concat(s.top.claims, c.claims)
		m.filmed = on.Name == results.EngineHeaplab && slices.Contains(c.replay, collector)
	}
	m.collector, _ = collectors.Find(cmp.Or(collector, engine.DefaultCollector)) // another engine's has no facts
	m.collector.Name = collector
	m.sized = m.collector.Traits.NeverCollects
	for _, t := range tables {
		m.overlay(t.axes)
		m.overlay(t.when[condition{keyWorkload, workload}].axes)
		m.overlay(t.when[condition{keyEngine, string(on.Name)}].axes)
		if m.engine.OwnCollector {
			continue
		}
		own := t.when[condition{keyCollector, collector}].axes
		m.overlay(own)
		if _, given := own[settings.Heap.Name]; given {
			m.sized = false
		}
	}
	delete(m.axes, keyEngine)
	delete(m.axes, keyCollector)
	delete(m.axes, keyWorkload)
	delete(m.axes, keyJVMFlags)
	if _, given := m.axes[settings.Heap.Name]; !given && workloads.IsCapture(workload) {
		m.axes[settings.Heap.Name] = axis{values: []string{captureHeap}, place: c.place}
	}
	m.shareOps()
	return m
}

// overlay lets a later table win, also where the two give the amount of work in different ways.
func (m *matrix) overlay(axes map[string]axis) {
	maps.Copy(m.axes, axes)
	if flags, given := axes[keyJVMFlags]; given {
		m.jvmFlags = append(m.jvmFlags, flags)
	}
	if _, given := axes[keyOps]; given {
		delete(m.axes, keyTotalOps)
	}
}

// shareOps divides total-ops by the largest thread count. The smaller counts get the same ops, since
// a sweep of threads must differ in nothing else.
func (m matrix) shareOps() {
	total, given := m.axes[keyTotalOps]
	if !given {
		return
	}
	most := int64(1)
	for _, text := range m.axes[keyThreads].values {
		threads, _ := strconv.ParseInt(text, 10, 64) // checked when it was read
		most = max(most, threads)
	}
	var each []string
	for _, text := range total.values {
		ops, _ := strconv.ParseInt(text, 10, 64)
		each = append(each, strconv.FormatInt(max(1, ops/most), 10))
	}
	m.axes[keyOps] = axis{values: distinct(each), place: total.place}
	delete(m.axes, keyTotalOps)
}

// prune drops the parameters that the workload lacks, and a heap that is to be found. A setting that
// the collector ignores stays, so that the report compares it with collectors that obey the setting.
func (s *Suite) prune(m *matrix) {
	workload := s.workload(m.workload)
	maps.DeleteFunc(m.axes, func(key string, _ axis) bool {
		param, isParam := strings.CutPrefix(key, paramPrefix)
		return isParam && paramName(workload, param) == "" || m.sized && key == settings.Heap.Name
	})
}

// ignores reports whether a key is a setting that does nothing under the collector.
func (m matrix) ignores(key string) bool {
	info, err := settings.Find(key)
	return err == nil && m.collector.New != nil && !m.collector.Obeys(info.Group)
}

// size returns the number of points, as a float because it may be huge.
func (m matrix) size() float64 {
	size := 1.0
	for _, a := range m.axes {
		size *= float64(len(a.values))
	}
	return size
}

// points yields every choice of one value from each axis. It reuses the map.
func (m matrix) points() iter.Seq[map[string]string] {
	return func(yield func(map[string]string) bool) {
		keys := slices.Sorted(maps.Keys(m.axes))
		point := map[string]string{}
		for i := range int(m.size()) {
			for _, key := range slices.Backward(keys) {
				values := m.axes[key].values
				point[key], i = values[i%len(values)], i/len(values)
			}
			if !yield(point) {
				return
			}
		}
	}
}

// entry returns the configuration at a point, not yet checked as a whole.
func (s *Suite) entry(m matrix, point map[string]string) *entry {
	e := &entry{label: m.label, asked: m.asked, filmed: m.filmed, sized: m.sized}
	e.config = results.Config{
		Engine: m.engine.Name, Collector: m.collector.Name, Workload: m.workload, Threads: 1, Seed: 1,
		Params: map[string]string{},
	}
	var steering []string
	for _, a := range m.jvmFlags {
		steering = append(steering, a.values...)
	}
	if m.engine.JVM && steering != nil {
		// As settings do, the flags of all the tables apply.
		all, _ := hotspot.ReadFlags(strings.Join(steering, " "), 0) // each has been read before
		e.config.JVMFlags = all.Unmodelled
	}
	implied, own := settings.Values{}, settings.Values{}
	for key, value := range point {
		param, isParam := strings.CutPrefix(key, paramPrefix)
		factor, isFactor := heapFactor(value)
		switch {
		case isParam:
			e.config.Params[paramName(s.workload(m.workload), param)] = value
		case key == keyThreads:
			e.config.Threads, _ = strconv.Atoi(value)
		case key == keySeed:
			e.config.Seed, _ = strconv.ParseInt(value, 10, 64)
		case key == keyWarmup:
			e.config.Warmup, _ = strconv.Atoi(value)
		case key == keySteady:
			e.config.Steady = value == "true"
		case key == keyMinHeap:
			e.minHeap = settings.Heap.In(settings.Values{settings.Heap.Name: value})
		case key == settings.Heap.Name && value == ownMinimum:
			e.tightest = true
		case key == settings.Heap.Name && isFactor:
			e.factor = factor
		case m.axes[key].flags != nil:
			implied[key] = value
		default:
			own[key] = value
		}
	}
	if e.factor == 0 {
		e.minHeap = 0
	}
	e.config.Settings = engine.Overrule(m.sizeAsJVM(implied), own)
	return e
}
