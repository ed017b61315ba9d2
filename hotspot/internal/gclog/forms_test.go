package gclog

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var formFixtures = []string{"jdk8-cms", "jdk8-g1", "jdk8-parallel", "jdk17-serial", "jdk17-g1", "jdk25-parallel"}

func eachLine(change func(line string) string) func(string) string {
	return func(text string) string {
		var changed strings.Builder
		for line := range strings.Lines(text) {
			changed.WriteString(change(line))
		}
		return changed.String()
	}
}

func prefix(text string) func(string) string {
	return eachLine(func(line string) string { return text + line })
}

func replace(pattern, with string) func(string) string {
	compiled := regexp.MustCompile("(?m)" + pattern)
	return func(text string) string { return compiled.ReplaceAllString(text, with) }
}

func utf16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
}

func asCSV(comma rune, newestFirst bool) func(string) string {
	return func(text string) string {
		var rows [][]string
		for line := range strings.Lines(text) {
			rows = append(rows, []string{"2026-03-01 10:00:00", strings.TrimSpace(line), "prod"})
		}
		if newestFirst {
			slices.Reverse(rows)
		}
		var table strings.Builder
		w := csv.NewWriter(&table)
		w.Comma = comma
		w.WriteAll(slices.Insert(rows, 0, []string{"@timestamp", "@Message", "env"}))
		return table.String()
	}
}

func sameFigures(t *testing.T, label string, got, want *Log) {
	t.Helper()
	g, w := got.Trial, want.Trial
	if !reflect.DeepEqual([]any{g.GC, g.TLAB, g.Heap, g.Safepoint, g.AllocatedBytes, got.JVM.Collector, got.Restarts, got.Gaps},
		[]any{w.GC, w.TLAB, w.Heap, w.Safepoint, w.AllocatedBytes, want.JVM.Collector, 0, 0}) {
		a, _ := json.Marshal(g.GC)
		b, _ := json.Marshal(w.GC)
		t.Errorf("%s: %+v\n got %d %s\nwant %d %s", label, got.Log, g.AllocatedBytes, a, w.AllocatedBytes, b)
	}
	if got.Source.Timed && math.Abs(*got.AllocationRate / *want.AllocationRate - 1) > 0.02 {
		t.Errorf("%s: allocation rate %g; want %g", label, *got.AllocationRate, *want.AllocationRate)
	}
}

func TestOrdinaryForms(t *testing.T) {
	const date = `\d{4}-\d\d-\d\dT[\d:.]+\+0000`
	forms := map[string]func(string) string{
		"decimal commas":  replace(`(\d)\.(\d)`, "$1,$2"),
		"no decorators":   replace(`^\[\d(.*?\]) |`+date+`: [\d.]+: `, ""),
		"wall clock only": replace(`^(\[`+date+`\])(?:\[[^]]*\])+|(`+date+`: )[\d.]+: `, "$1$2"),
		"uptime only":     replace(`^\[`+date+`\](\[[^]]*\])(?:\[[^]]*\])+|`+date+`: `, "$1"),
		"more decorators": replace(`^\[`+date+`\]\[0\.(\d+)s\]`, "[${1}ms][box-7][4211][4213]"),
		"service wrapper": prefix("INFO   | jvm 1    | 2026/01/02 03:04:05 | "),
		"journald":        prefix("Jan 02 03:04:05 box java[4211]: "),
		"containerd":      prefix("2026-01-02T03:04:05.123456789Z stdout F "),
		"kubectl":         prefix("[pod/shop-1/app] "),
		"compose":         prefix("\x1b[36mapp-1  |\x1b[0m "),
		"docker": eachLine(func(line string) string {
			record, _ := json.Marshal(map[string]string{"log": line, "stream": "stdout"})
			return string(record) + "\n"
		}),
		"application output": eachLine(func(line string) string {
			return line + "12:00:01.123 [main] INFO Using cache (mixed up -- sorry] a->b [took 1.5 secs] [unclosed\n"
		}),
		"grep":    eachLine(func(line string) string { return "gc.log.0:17:" + line }),
		"colours": replace(`^(.+)$`, "\x1b[0;32m$1\x1b[m"),
		"doubled": eachLine(func(line string) string { return line + line }),
		"twice":   func(text string) string { return text + text },
		"overlap": func(text string) string {
			half := text[:len(text)/2]
			end := max(strings.LastIndex(half, "Reaching safepoint"), strings.LastIndex(half, "Stopping threads"))
			return text[:end] + text[end:][:strings.Index(text[end:], "\n")+1] + text
		},
		"shipper's JSON": eachLine(func(line string) string {
			record, _ := json.Marshal(map[string]any{"log": map[string]int{"offset": 1}, "_source": map[string]any{
				"message": strings.TrimSpace(line), "kubernetes": map[string]string{"pod_name": "shop-1"}}})
			return string(record) + "\n"
		}),
		"CSV":               asCSV(',', false),
		"CSV, newest first": asCSV(';', true),
		"no-break spaces":   replace(" ", "\u00a0"),
		"CR":                replace("\n", "\r"),
		"CRLF":              replace("\n", "\r\n"),
		"UTF-8 BOM":         func(text string) string { return "\ufeff" + text },
		"UTF-16LE":          utf16(unicode.LittleEndian),
		"UTF-16BE":          utf16(unicode.BigEndian),
	}
	for _, name := range formFixtures {
		text := fixture(t, name)
		clean := read(t, text, Options{})
		for form, change := range forms {
			log, err := Read(strings.NewReader(change(text)), Options{})
			if err != nil {
				t.Errorf("%s, %s: %v", name, form, err)
				continue
			}
			sameFigures(t, name+", "+form, log, clean)
			if len(log.Warnings) > 0 {
				t.Errorf("%s, %s: %q", name, form, log.Warnings)
			}
			if log.Source.Timed == (form == "no decorators") {
				t.Errorf("%s, %s: timed is %v", name, form, log.Source.Timed)
			}
			if form == "application output" && log.SkippedLines != int64(strings.Count(text, "\n")) {
				t.Errorf("%s: skipped %d of %d foreign lines", name, log.SkippedLines, strings.Count(text, "\n"))
			}
		}
		zipped, err := ReadFiles([]string{filepath.Join("testdata", name+".log.gz")}, nil, Options{})
		if err != nil {
			t.Fatal(err)
		}
		sameFigures(t, name+", gzip", zipped, clean)
	}
}

func rotate(t *testing.T, text string, n int) (paths []string) {
	lines := strings.SplitAfter(text, "\n")
	for i := range n {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint("gc.log.", i)))
		if err := os.WriteFile(paths[i], []byte(strings.Join(lines[i*len(lines)/n:(i+1)*len(lines)/n], "")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func TestRotatedFilesInAnyOrder(t *testing.T) {
	for _, name := range formFixtures {
		text := fixture(t, name)
		p := rotate(t, text, 4)
		log, err := ReadFiles([]string{p[2], p[0], p[3], p[1], p[0]}, nil, Options{})
		if err != nil {
			t.Fatal(err)
		}
		sameFigures(t, name, log, read(t, text, Options{}))
	}
	p := rotate(t, fixture(t, "jdk17-serial"), 3)
	if log, err := ReadFiles([]string{p[2], p[0]}, nil, Options{}); err != nil || log.Gaps != 1 {
		t.Errorf("a missing file gave %+v, %v", log, err)
	}
}

func TestNoRateCrossesARestart(t *testing.T) {
	for _, name := range formFixtures {
		text := fixture(t, name)
		once := read(t, text, Options{})
		nextDay := replace(`\d{4}(-\d\d-\d\dT)`, "2100$1")(text)
		headless := nextDay[strings.LastIndex(nextDay[:strings.Index(nextDay, "(System.gc())")], "\n")+1:]
		for _, second := range []string{nextDay, headless} {
			twice := read(t, text+second, Options{})
			if twice.Restarts != 1 || twice.YoungPauses != 2*once.YoungPauses || math.Abs(*twice.AllocationRate / *once.AllocationRate - 1) > 0.001 {
				t.Errorf("%s: %d restarts, %d young, rate %g against %g", name, twice.Restarts, twice.YoungPauses, *twice.AllocationRate, *once.AllocationRate)
			}
		}
	}
}

// Wherever a log is cut, the two halves hold every pause but at most the one that was cut.
func TestCutAnywhere(t *testing.T) {
	for _, name := range formFixtures {
		text := fixture(t, name)
		whole := read(t, text, Options{})
		for cut := len(text) / 3; cut < len(text)*2/3; cut += len(text)/40 + 1 {
			head, tail := read(t, text[:cut], Options{}), read(t, text[cut:], Options{})
			lost := len(whole.Trial.Collections) - len(head.Trial.Collections) - len(tail.Trial.Collections)
			lostNs := whole.Trial.GC.PauseTotalNs - head.Trial.GC.PauseTotalNs - tail.Trial.GC.PauseTotalNs
			if lost < 0 || lost > 1 || lostNs != int64(lost)*whole.Trial.Collections[len(head.Trial.Collections)].DurationNs {
				t.Errorf("%s cut at %d: lost %d pauses and %d ns", name, cut, lost, lostNs)
			}
		}
	}
}
