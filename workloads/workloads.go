// Package workloads defines the programs that heaplab runs. A workload sees only a mutator.Mutator,
// and reads its objects back into a checksum, so a collector that loses one gives a wrong answer.
package workloads

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// Workload is a program with parameters.
type Workload struct {
	Name    string
	Summary string
	Params  []Param
	// Captured is set if it replays a capture of a real program.
	Captured bool
	// Prepare is called once to check the setup, and again for each run. It must be quick.
	Prepare func(Setup) (Program, error)
}

// Param is a parameter: a whole number from Min to Max, or any text if Max is 0.
type Param struct {
	Name     string
	Default  string
	Help     string
	Min, Max int64
}

// Setup is what a run was asked to do.
type Setup struct {
	Threads int
	Seed    int64
	// Params has a checked value for every parameter.
	Params map[string]string
}

// Int returns the value of a numeric parameter.
func (s Setup) Int(name string) int {
	n, err := strconv.Atoi(s.Params[name])
	if err != nil {
		panic(fmt.Sprintf("the workload has no numeric parameter %q", name))
	}
	return n
}

// Program is one run of a workload.
type Program struct {
	// Thread is called on each mutator, numbered from 0. The results add up to the checksum.
	Thread func(m *mutator.Mutator, thread int) uint64
	// Ops is the work that all threads do together, for throughput.
	Ops int64
	// SetUpOps is the part of Ops that comes before the threads call Mutator.Steady.
	SetUpOps int64
	// Latency, if set, is called after the threads have ended.
	Latency func() *results.Latency
	// Capture is set if the program replays one.
	Capture *Capture
}

// All returns the built-in workloads.
func All() []Workload {
	return []Workload{
		churn, trees, cache, window, queue,
		gcbench, server, handoff, graph, fragment, arrays, escape, custom,
		luceneCapture, hsqldbCapture, javacCapture, xalanCapture,
		javacModel, h2Model, luceneModel, hsqldbModel,
	}
}

// Find returns the workload with a name, in any letter case, from extra or the built-in ones. The path
// of a capture names its replay.
func Find(name string, extra ...Workload) (Workload, error) {
	if IsCapture(name) {
		return capturedFile(strings.TrimSpace(name)), nil
	}
	var names []string
	for _, w := range slices.Concat(extra, All()) {
		if strings.EqualFold(w.Name, strings.TrimSpace(name)) {
			return w, nil
		}
		names = append(names, w.Name)
	}
	return Workload{}, suggest.Unknown("workload", name, names)
}

// Resolve checks the given parameters, and returns them in canonical form with the defaults filled in.
func (w Workload) Resolve(given map[string]string) (map[string]string, error) {
	params, names := map[string]string{}, []string{}
	for _, p := range w.Params {
		params[p.Name] = p.Default
		names = append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		typed := strings.TrimSpace(name)
		i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, typed) })
		if i < 0 {
			return nil, suggest.Unknown(w.Name+" parameter", name, names)
		}
		value, err := w.Params[i].canonical(strings.TrimSpace(given[name]))
		if err != nil {
			return nil, fmt.Errorf("%s parameter %s: %w", w.Name, names[i], err)
		}
		params[names[i]] = value
	}
	return params, nil
}

func (p Param) canonical(text string) (string, error) {
	if p.Max == 0 {
		return text, nil
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if err != nil && strings.HasSuffix(p.Name, "size") {
		n, err = units.ParseSize(text)
	}
	if err != nil || n < p.Min || n > p.Max {
		return "", fmt.Errorf("%q is not a whole number from %d to %d", text, p.Min, p.Max)
	}
	return strconv.FormatInt(n, 10), nil
}

// maxOps keeps the work of all threads inside 64 bits.
const maxOps = 1e15

// opsParam is the parameter that every built-in workload has.
func opsParam(fallback int, help string) Param {
	return Param{Name: "ops", Default: strconv.Itoa(fallback), Help: help, Max: maxOps}
}

// countParam is a number of things, of which there is at least one.
func countParam(name string, fallback int, help string) Param {
	return Param{Name: name, Default: strconv.Itoa(fallback), Help: help, Min: 1, Max: 1 << 30}
}

// perThread is the Program of threads that each do ops of the same work.
func perThread(s Setup, thread func(m *mutator.Mutator, thread int) uint64) Program {
	return Program{Thread: thread, Ops: int64(s.Int("ops")) * int64(s.Threads)}
}
