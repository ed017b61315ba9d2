package suite

import (
	"slices"
	"testing"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/results"
)

// builtinTrials returns the first round of a built-in suite, on the engine that needs no JDK.
func builtinTrials(t *testing.T, name string) (trials []results.Trial) {
	t.Helper()
	s, err := Load(name, harness.Options{})
	if err != nil || s.Description == "" {
		t.Fatalf("%s: %v, or no description", name, err)
	}
	if name == "hotspot" {
		if err := s.Override(keyEngine, "heaplab"); err != nil {
			t.Fatal(err)
		}
	}
	p, err := s.Plan(Shard{})
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	for e, plan := range p.trials() {
		if plan.Round == 1 && e.config.Engine == results.EngineHeaplab {
			trials = append(trials, results.Trial{Config: e.config, Plan: &plan})
		}
	}
	return trials
}

func TestEveryBuiltinCaseAsksAQuestion(t *testing.T) {
	for _, name := range Names() {
		questions := map[string]bool{}
		for _, trial := range builtinTrials(t, name) {
			questions[trial.Plan.Question] = true
		}
		// A report has room for five findings. The hotspot suite's question went with its engine.
		if len(questions) == 0 || len(questions) > 5 || questions[""] && name != "hotspot" {
			t.Errorf("%s asks %v", name, questions)
		}
	}
}

func TestTheDefaultSuiteRunsEveryCollector(t *testing.T) {
	trials := builtinTrials(t, DefaultName)
	for _, info := range collectors.All() {
		if !slices.ContainsFunc(trials, func(trial results.Trial) bool { return trial.Collector == info.Name }) {
			t.Errorf("%s is left out", info.Name)
		}
	}
}

// A trial that never collects old shows only young collections. churn is there to keep nothing.
func TestSerialCollectsOldTwiceWhereCollectorsAreCompared(t *testing.T) {
	if testing.Short() {
		t.Skip("it allocates 2 GB")
	}
	for _, trial := range slices.Concat(builtinTrials(t, DefaultName), builtinTrials(t, "latency")) {
		if trial.Collector != "serial" || trial.Workload == "churn" {
			continue
		}
		if trial.Workload == "server" {
			trial.Params["rate"] = "1000000000" // it sets only how long the trial takes
		}
		ran, err := harness.Run(t.Context(), trial.Config, harness.Options{})
		if err != nil || ran.Status != results.OK {
			t.Fatal(err, ran.Error)
		}
		if ran.GC.Full < 2 {
			t.Errorf("%+v: %d full collections", trial.Config, ran.GC.Full)
		}
	}
}
