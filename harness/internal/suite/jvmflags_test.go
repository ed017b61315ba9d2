package suite

import (
	"strings"
	"testing"
)

func TestJVMFlagsStartSmallUnlessTheFolderBeganFixed(t *testing.T) {
	const top = "workload = 'churn'\nparams.ops = 10\ncollector = 'serial'\n"
	flags := top + "rounds = 2\njvm-flags = '-Xmx8m'"
	if lines := mustPlan(t, flags).lines(); !strings.Contains(lines[0], "--max-ram=") {
		t.Errorf("-Xmx alone gives %s", lines)
	}
	if lines := mustPlan(t, flags+"\nheap = '8m'").lines(); strings.Contains(lines[0], "--max-ram=") {
		t.Errorf("the suite's own heap gives %s", lines)
	}
	// This stores what the first releases did for -Xmx8m.
	dir := t.TempDir()
	runPlan(t, mustPlan(t, top+"rounds = 1\nheap = '8m'"), dir)
	outcome, said, trials := runPlan(t, mustPlan(t, flags), dir)
	if outcome.Reused != 1 || len(trials) != 2 || len(trials[1].Settings) != 1 || !strings.Contains(said[0], "fixed heap") {
		t.Errorf("got %+v, %q, and settings %v", outcome, said, trials[len(trials)-1].Settings)
	}
}
