package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/perf/benchfmt"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/internal/analysis"
)

var exporters = map[string]func(io.Writer, study) error{
	"bench":    writeBench,
	"csv":      writeCSV,
	"json":     writeJSON,
	"markdown": func(w io.Writer, s study) error { return PrintPage(w, s.fullPage(nil), Markdown) },
	"text":     func(w io.Writer, s study) error { return PrintPage(w, s.terminalPage(), Text) },
}

// Print writes trials in a format:
//
//	bench     Go's benchmark format, a line for each trial that finished
//	csv       a row for each trial
//	json      one object: findings, the ranking, warnings, and the medians of each configuration
//	markdown  the report's findings and tables
//	text      the short answer, as Table prints it
func Print(w io.Writer, format string, trials []results.Trial, opts Options) error {
	write := exporters[strings.ToLower(format)]
	if write == nil {
		return suggest.Unknown("format", format, slices.Sorted(maps.Keys(exporters)))
	}
	s, err := newStudy(trials, opts)
	if err != nil {
		return err
	}
	return write(w, s)
}

// benchUnits are costs only, since benchstat takes lower to be better.
var benchUnits = []struct {
	metric *analysis.Metric
	unit   string
}{
	{analysis.Wall, "ns/op"}, {analysis.CPU, "cpu-ns/op"}, {analysis.Paused, "gc-ns/op"},
	{analysis.Pauses, "pauses/op"},
	{analysis.PauseP99, "p99-pause-ns"}, {analysis.LatencyP99, "p99-latency-ns"}, {analysis.Promoted, "promoted-B/op"},
}

// writeBench puts the machine in the file's configuration, by which benchstat splits its tables.
func writeBench(w io.Writer, s study) error {
	writer := benchfmt.NewWriter(w)
	for _, c := range s.Cells {
		for _, t := range c.OK {
			result := benchfmt.Result{Name: benchName(c), Iters: 1}
			m := t.Machine
			machine := [][2]string{{"goos", m.OS}, {"goarch", m.Arch}, {"cpu", m.CPU}, {"cores", strconv.Itoa(m.Cores)}}
			for _, pair := range machine {
				if pair[1] != "" {
					result.Config = append(result.Config,
						benchfmt.Config{Key: pair[0], Value: []byte(page.Printable(pair[1])), File: true})
				}
			}
			for _, b := range benchUnits {
				if v, ok := b.metric.Of(t); ok {
					result.Values = append(result.Values, benchfmt.Value{Value: v, Unit: b.unit})
				}
			}
			if err := writer.Write(&result); err != nil {
				return err
			}
		}
	}
	return nil
}

// benchName ends with the thread count, as Go's names do, so that benchstat takes no other
// trailing number for it.
func benchName(c *analysis.Cell) benchfmt.Name {
	word := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool {
			return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("/=()", r)
		}), "_")
	}
	parts := []string{"Heaplab", "workload=" + word(c.Case.Workload()), "collector=" + word(c.Collector)}
	for _, given := range c.Case.Distinguishing() {
		parts = append(parts, word(given[0])+"="+word(given[1]))
	}
	return benchfmt.Name(strings.Join(parts, "/") + "-" + strconv.Itoa(max(c.First().Threads, 1)))
}

func writeCSV(w io.Writer, s study) error {
	writer := csv.NewWriter(w)
	header := []string{"suite", "round", "case", "variant", "engine", "collector", "workload", "params", "threads",
		"seed", "settings", "heap_factor", "machine", "status", "error", "checksum"}
	for _, m := range results.Metrics() {
		header = append(header, m.Key)
	}
	header = append(header, "configuration")
	_ = writer.Write(header) // Error reports what any Write met
	for _, c := range s.Cells {
		for _, t := range c.Trials {
			var plan results.Plan
			var round, factor string
			if t.Plan != nil {
				plan, round = *t.Plan, strconv.Itoa(t.Plan.Round)
			}
			if plan.HeapFactor > 0 {
				factor = fmt.Sprint(plan.HeapFactor)
			}
			row := []string{
				inert(plan.Suite), round, inert(c.Case.Label), inert(plan.Variant), inert(string(t.Engine)),
				inert(t.Collector), inert(t.Workload), inert(assignments(t.Params)), strconv.Itoa(t.Threads),
				strconv.FormatInt(t.Seed, 10), inert(assignments(t.Settings)), factor,
				inert(analysis.MachineName(t.Machine)), inert(string(t.Status)), inert(t.Error), inert(t.Checksum),
			}
			for _, m := range results.Metrics() {
				field := ""
				if v, ok := c.Of(m, t); ok {
					field = strconv.FormatFloat(v, 'f', -1, 64)
				}
				row = append(row, field)
			}
			_ = writer.Write(append(row, inert(c.Given())))
		}
	}
	writer.Flush()
	return writer.Error()
}

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string {
	text = page.Printable(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}

func assignments(values map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		words = append(words, name+"="+values[name])
	}
	return strings.Join(words, " ")
}

func writeJSON(w io.Writer, s study) error {
	type configuration struct {
		Case string `json:"case"`
		results.Config
		Machine  string                     `json:"machine,omitempty"`
		Trials   int                        `json:"trials"`
		Finished int                        `json:"finished"`
		Figures  map[string]sample.Estimate `json:"figures"`
	}
	type standing struct {
		Collector string          `json:"collector"`
		Rank      int             `json:"rank,omitempty"`
		Figure    sample.Estimate `json:"figure,omitzero"`
		Unranked  string          `json:"unranked,omitempty"`
	}
	var out struct {
		Findings       []string        `json:"findings"`
		Notes          []string        `json:"notes,omitempty"`
		Corrupt        []string        `json:"corrupt,omitempty"`
		RankedBy       string          `json:"ranked_by,omitempty"`
		Ranking        []standing      `json:"ranking,omitempty"`
		Warnings       []string        `json:"warnings,omitempty"`
		Configurations []configuration `json:"configurations"`
	}
	a, ranking := s.answer(), s.Overall(s.chosen)
	out.Findings = mapped(a.findings, func(f page.Finding) string {
		return strings.TrimSpace(f.Question + " " + f.Claim + " " + f.Cause)
	})
	out.Notes = where(append([]string{string(a.doubt)}, a.notes...), func(note string) bool { return note != "" })
	out.Corrupt, out.Warnings = s.Corrupt, append(a.grave, a.lesser...)
	for _, g := range slices.Concat(ranking.Ranks...) {
		out.Ranking = append(out.Ranking,
			standing{Collector: g.Name, Rank: int(rankCell(ranking, g).Value), Figure: g.Figure})
	}
	for i, g := range ranking.Others {
		out.Ranking = append(out.Ranking, standing{Collector: g.Name, Figure: g.Figure, Unranked: ranking.Unranked[i]})
	}
	if out.Ranking != nil {
		out.RankedBy = ranking.Metric.Key
	}
	for _, c := range s.Cells {
		figures := map[string]sample.Estimate{}
		for _, m := range results.Metrics() {
			if e := c.Median(m); e.N > 0 {
				figures[m.Key] = e
			}
		}
		out.Configurations = append(out.Configurations,
			configuration{c.Case.Label, c.First().Config, analysis.MachineName(c.First().Machine), len(c.Trials),
				len(c.OK), figures})
	}
	return json.NewEncoder(w).Encode(out)
}
