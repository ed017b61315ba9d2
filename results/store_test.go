package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func planned(id string) Trial {
	return Trial{Schema: Schema, Status: OK, Config: Config{Collector: "serial", Workload: "churn"},
		Plan: &Plan{ID: id}}
}

func linesOf(trials ...Trial) string {
	var text strings.Builder
	for _, t := range trials {
		json.NewEncoder(&text).Encode(t)
	}
	return text.String()
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), TrialsFile)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func readIDs(t *testing.T, paths ...string) (ids, warnings string) {
	t.Helper()
	trials, notes, err := Read(paths...)
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range trials {
		ids += trial.Plan.ID
	}
	return ids, strings.Join(notes, "\n")
}

func TestAWriteCutAnywhereLosesOnlyItsOwnTrial(t *testing.T) {
	first, second := linesOf(planned("a")), linesOf(planned("b"))
	whole := first + second
	path := fileWith(t, "")
	for cut := 0; cut <= len(whole); cut++ {
		if cut%7 != 0 && cut%len(first) > 2 && cut%len(first) < len(first)-2 {
			continue // each append waits for the disk
		}
		os.WriteFile(path, []byte(whole[:cut]), 0o666)
		want := "ab"[:(cut+1)/len(first)]
		torn := cut%len(first) != 0 && (cut+1)%len(first) != 0
		var kept string
		store, warnings, err := OpenStore(path, func(t Trial) { kept += t.Plan.ID })
		if err != nil {
			t.Fatalf("cut at %d: %v", cut, err)
		}
		if kept != want || (len(warnings) == 1) != torn {
			t.Fatalf("cut at %d: kept %q with warnings %q, want %q and torn = %v", cut, kept, warnings, want, torn)
		}
		if err := errors.Join(store.Append(planned("c")), store.Close()); err != nil {
			t.Fatal(err)
		}
		if ids, warnings := readIDs(t, path); ids != want+"c" || warnings != "" {
			t.Fatalf("cut at %d: read back %q with warnings %q", cut, ids, warnings)
		}
	}
}

func TestReadSkipsDamageAndSaysWhere(t *testing.T) {
	ids, warnings := readIDs(t, fileWith(t, linesOf(planned("a"))+"{\"sch\n"+linesOf(planned("b"))+`{"schema":1,"sta`))
	if ids != "ab" || !strings.Contains(warnings, ":2: skipped a damaged line") ||
		!strings.Contains(warnings, ":4: skipped a torn last line") {
		t.Errorf("got %q with warnings %q", ids, warnings)
	}
}

func TestReadTakesFilesAsEditorsSaveThem(t *testing.T) {
	clean := linesOf(planned("a"), planned("b"))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{"\ufeff" + clean, wide, strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		strings.TrimSpace(clean)} {
		if ids, warnings := readIDs(t, fileWith(t, text)); ids != "ab" || warnings != "" {
			t.Errorf("%q: got %q with warnings %q", text, ids, warnings)
		}
	}
}

func TestWhatIsNotUnderstoodIsRefusedAndLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		linesOf(planned("a")) + `{"wall_ns":"soon","schema":2}` + "\n":      ":2 has schema 2",
		"collector,time\nserial,3\n":                                        "is not a file of trials",
		strings.ReplaceAll(linesOf(planned("a"), planned("b")), "\n", "\r"): "is not a file of trials",
		`{"schema":1,"wall_ns":"soon"}`:                                     "is not a file of trials",
		"my notes":                                                          "is not a file of trials",
		"{}\n":                                                              "lacks schema",
	} {
		path := fileWith(t, text)
		_, _, readErr := Read(path)
		_, _, openErr := OpenStore(path, func(Trial) {})
		for _, err := range []error{readErr, openErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", text, err, want)
			}
		}
		if after, _ := os.ReadFile(path); string(after) != text {
			t.Errorf("%q became %q", text, after)
		}
	}
}

func TestOneWriterAtATime(t *testing.T) {
	path := fileWith(t, linesOf(planned("a")))
	first, _, err := OpenStore(path, func(Trial) {})
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := OpenStore(path, func(Trial) {}); !errors.Is(err, errLocked) {
		t.Errorf("a second writer got %v", err)
	}
	if ids, _ := readIDs(t, path); ids != "a" {
		t.Errorf("a reader got %q", ids)
	}
	first.Close()
	second, _, err := OpenStore(path, func(Trial) {})
	if err != nil {
		t.Fatal(err)
	}
	second.Close()
}

func TestShardsMergeWithoutDuplicates(t *testing.T) {
	again, elsewhere := planned("a"), planned("b")
	again.WallNs, elsewhere.Machine.CPU = 5, "another"
	dir := t.TempDir()
	for i, text := range []string{linesOf(planned("a"), planned("b")), linesOf(again, planned("c")),
		linesOf(elsewhere)} {
		shard := filepath.Join(dir, fmt.Sprint("shard-", i))
		os.Mkdir(shard, 0o777)
		os.WriteFile(filepath.Join(shard, TrialsFile), []byte(text), 0o666)
		os.WriteFile(filepath.Join(shard, "probes.jsonl"), []byte(linesOf(planned("p"))), 0o666)
	}
	if ids, warnings := readIDs(t, dir); ids != "abcb" || warnings != "duplicate trials dropped: 1" {
		t.Errorf("got %q with warnings %q", ids, warnings)
	}
}

func TestSingleRunsAreDuplicatesOnlyIfIdentical(t *testing.T) {
	one, two := planned(""), planned("")
	one.Plan, two.Plan, one.WallNs, two.WallNs = nil, nil, 1, 2
	path := fileWith(t, linesOf(one, two))
	trials, _, err := Read(path, path)
	if err != nil || !slices.EqualFunc(trials, []int64{1, 2}, func(t Trial, ns int64) bool { return t.WallNs == ns }) {
		t.Errorf("got %v, %v", trials, err)
	}
}

func TestLongTimelinesGiveWayFirst(t *testing.T) {
	timelines := allowance{budget: 1000}
	var trials []Trial
	for _, n := range []int{40, 900, 50, 900, 900} {
		trials = append(trials, Trial{Timeline: Timeline{Collections: make([]Collection, n), Pauses: make([]Pause, n)}})
		timelines.admit(trials)
	}
	held := 0
	for i, trial := range trials {
		held += len(trial.Collections) + len(trial.Pauses)/pausesPerCollection
		if short := i == 0 || i == 2; trial.Truncated == short || !short && len(trial.Collections) != timelines.longest {
			t.Errorf("trial %d has %d collections, truncated = %v", i, len(trial.Collections), trial.Truncated)
		}
	}
	if held > 1000 || held < 700 || len(trials[1].Pauses) != 900 {
		t.Errorf("%d are held, and %d of a trial's 900 pauses", held, len(trials[1].Pauses))
	}
}

// The sample was written by the first release. Later ones must read it, and drop none of it.
func TestStoredSample(t *testing.T) {
	const path = "testdata/v1.jsonl"
	trials, warnings, err := Read(path)
	stored, _ := os.ReadFile(path)
	lines := slices.Collect(strings.Lines(string(stored)))
	if err != nil || warnings != nil || len(trials) != len(lines) {
		t.Fatalf("got %d trials of %d, warnings %q, error %v", len(trials), len(lines), warnings, err)
	}
	for i, line := range lines {
		var before, after any
		json.Unmarshal([]byte(line), &before)
		json.Unmarshal([]byte(linesOf(trials[i])), &after)
		if !reflect.DeepEqual(before, after) {
			t.Errorf("line %d reads back as %s", i+1, linesOf(trials[i]))
		}
	}
}

func TestOnePlanWithOtherFlagsIsNoDuplicate(t *testing.T) {
	flagged := planned("a")
	flagged.JVMFlags = []string{"-XX:+UseLargePages"}
	if ids, warnings := readIDs(t, fileWith(t, linesOf(planned("a"), flagged))); ids != "aa" || warnings != "" {
		t.Errorf("got %q with warnings %q", ids, warnings)
	}
}

func TestALineOverTheLimitIsRefused(t *testing.T) {
	_, _, err := Read(fileWith(t, strings.Repeat("x", maxLineBytes+1<<20)))
	if err == nil || !strings.Contains(err.Error(), "over 64 MiB") {
		t.Errorf("got %v", err)
	}
}
