package tune

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results/report"
)

// everyLog returns the logs of all packages, and those in the folders that HEAPLAB_TEST_LOGS lists.
func everyLog() (paths []string) {
	folders := append(filepath.SplitList(os.Getenv("HEAPLAB_TEST_LOGS")), "testdata", recorded, fitted, diagnosed, services)
	for _, folder := range folders {
		for _, pattern := range []string{"*.log", "*.log.gz"} {
			found, _ := filepath.Glob(filepath.Join(folder, pattern))
			paths = append(paths, found...)
		}
	}
	return paths
}

// Each log is asked one question, drawn by its name. HEAPLAB_TEST_SEED draws others, and the advice is
// given to the JDKs in HEAPLAB_TEST_JAVA.
func TestAdviceDoesNoHarm(t *testing.T) {
	if testing.Short() {
		t.Skip("replays many logs")
	}
	paths := everyLog()
	if len(paths) < 50 {
		t.Fatalf("found only %d logs", len(paths))
	}
	homes := testJDKs(t)
	for _, path := range paths {
		log, err := hotspot.ReadLog([]string{path}, nil, hotspot.LogOptions{})
		if err != nil {
			continue
		}
		seed := fnv.New64()
		seed.Write([]byte(filepath.Base(path) + os.Getenv("HEAPLAB_TEST_SEED")))
		random := rand.New(rand.NewPCG(seed.Sum64(), 1))
		r := Request{
			Goal:    []string{"throughput", "throughput", "pause", "promotion", "footprint"}[random.IntN(5)],
			MaxHeap: []int64{0, 0, 384 << 20, 1 << 40}[random.IntN(4)],
		}
		flags := []string{"", "-Dshop=1 -XX:+ExitOnOutOfMemoryError", "-XX:MaxRAMPercentage=75.0", "-XX:SurvivorRatio=6"}[random.IntN(4)]
		got := advise(t, log, r, flags)
		for _, harm := range harms(log, r, flags, got) {
			t.Errorf("%s, %+v, from %q: %s\n%s\n%s", path, r, flags, harm, got.JVMFlags, got.Reason)
		}
		if home := homes[got.JDK]; home != "" && got.Changed && policy.HeapRange(got.Settings).Initial < 1<<30 {
			advised, _ := hotspot.ReadFlags(got.JVMFlags, got.JDK)
			java := exec.Command(filepath.Join(home, "bin", "java"), append(advised.Words, "-version")...)
			java.Dir = t.TempDir()
			if output, err := java.CombinedOutput(); err != nil {
				t.Errorf("%s: JDK %d refuses %s: %s", path, got.JDK, got.JVMFlags, output)
			}
		}
	}
}

// harms judges advice by its printed flags, as a JVM would read them.
func harms(log *hotspot.Log, r Request, flags string, got *Result) (found []string) {
	harm := func(when bool, format string, args ...any) {
		if when {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	var text strings.Builder
	err := report.PrintPage(&text, got.Page, report.Markdown)
	harm(err != nil || strings.Contains(text.String(), "NaN") || strings.Contains(text.String(), "Inf "), "a broken page")
	harm(got.Reason == "" || got.Changed != (got.Verdict == DoChange) || got.Changed != (len(got.Changes) > 0), "a muddled verdict")
	if got.Before == nil {
		return found
	}
	read := func(text string) hotspot.FlagSet {
		set, err := hotspot.ReadFlags(text, got.JDK)
		harm(err != nil, "unreadable flags: %v", err)
		return set
	}
	own, start, advised := read(flags), read(got.Before.JVMFlags), read(got.JVMFlags)
	harm(len(advised.Warnings) > len(start.Warnings), "the JDK would say %q", advised.Warnings)
	var listed []string
	for _, c := range got.Changes {
		listed = slices.Concat(listed, read(c.Flag).Words, read(c.Replaces).Words)
	}
	for _, word := range slices.Concat(own.Words, start.Words, advised.Words) {
		kept := slices.Contains(start.Words, word) && slices.Contains(advised.Words, word)
		harm(!kept && !slices.Contains(listed, word), "%s comes or goes unlisted", word)
	}

	model, _ := hotspot.Fit(log, 0)
	resolved, _ := model.Start(own)
	assumptions, before, after := model.Assumptions(), policy.HeapRange(resolved.Settings), policy.HeapRange(got.Settings)
	most := settings.Heap.Or(advised.Settings, before.Max)
	harm(!assumptions.MaxKnown && settings.Heap.Given(advised.Settings), "a maximum heap that nothing names")
	harm(most > max(before.Max, r.MaxHeap), "the maximum heap rises")
	harm(most < before.Max && r.Goal != "footprint", "the maximum heap falls")
	harm(settings.InitialHeap.In(advised.Settings) > most, "the heap starts above its maximum")
	if memory := assumptions.MemoryBytes; memory > 0 {
		harm(most > max(before.Max, memory) || after.Initial > max(before.Initial, memory), "more than the machine has")
	}
	if got.Changed && assumptions.Flaw == "" {
		was, _ := model.Simulate(resolved, hotspot.Likeliest)
		now, err := model.Simulate(hotspot.FlagSet{Collector: got.Collector, Settings: got.Settings}, hotspot.Likeliest)
		harm(err != nil || now.Status != "ok", "it does not run: %v", err)
		harm(err == nil && *now.Heap.OldBytes < min(assumptions.OldBytes, *was.Heap.OldBytes), "old is near failure")
	}
	return found
}
