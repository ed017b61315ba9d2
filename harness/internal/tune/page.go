package tune

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// Page returns the report. With brief set it leaves out what only a browser has room for.
func (r *Result) Page(brief bool) page.Page {
	s := r.search
	advice := page.Section{Title: "Advice", Blocks: []page.Block{page.Text(r.headline())}}
	var reasons page.List
	for _, c := range r.Changes {
		reasons = append(reasons, fmt.Sprintf("%s: %s to %s. %s", c.Setting, c.From, c.To, c.Why))
	}
	advice.Blocks = append(advice.Blocks, reasons, page.Warnings(r.Warnings))
	sections := []page.Section{advice}
	for _, c := range r.Confirmations {
		sections = append(sections, page.Section{Title: fmt.Sprintf("Fresh trials on %s, %d of each", c.where(), c.Rounds), Blocks: []page.Block{c.table(r.Changed)}})
	}
	if !brief && s.start.usable {
		sections = append(sections,
			page.Section{Title: "Survivors", Blocks: []page.Block{s.survivorChart(), s.ageChart(r.winner, r.Changed)}},
			page.Section{Title: "TLABs", Blocks: []page.Block{s.bufferChart(), s.wasteChart(r.winner)}},
			page.Section{Title: "The search", Blocks: []page.Block{s.frontChart(r.winner), page.Text(s.prices.describe()), s.table()}})
	}
	start := s.Start
	return page.Page{
		Title: fmt.Sprintf("Tuning %s on %s for %s", start.Collector, start.Workload, r.Goal),
		Subtitle: fmt.Sprintf("%d trials in %v, from %s", r.Trials, time.Duration(r.SpentNs).Round(100*time.Millisecond),
			hotspot.JoinFlags(s.start.settings.Flags())),
		Sections: append(sections, page.Section{Title: "Settings", Blocks: []page.Block{
			page.Code{Title: "As heaplab flags", Text: hotspot.JoinFlags(slices.Insert(r.Settings.Flags(), 0, "--collector="+r.Collector))},
			page.Code{Title: "As a suite file", Text: suiteFile(start, r.Settings)},
			page.Code{Title: fmt.Sprintf("As flags for JDK %d", r.JDK), Text: r.JVMFlags},
		}}),
	}
}

func (r *Result) headline() string {
	if !r.Changed {
		return "Change nothing: " + r.Reason + "."
	}
	var gains []string
	m := r.search.decisive(r.winner)
	for _, c := range r.Confirmations {
		if f, logged := c.Figures[m.key]; logged {
			gain := fmt.Sprintf("from %s to %s on %s", m.unit.Format(f.Before.Value), m.unit.Format(f.After.Value), c.where())
			if f.Ratio.Low != f.Ratio.High {
				gain += fmt.Sprintf(" (%s; 95%% interval %s)", percent(f.Ratio.Value), f.interval())
			} else if f.Ratio.N > 0 {
				gain += fmt.Sprintf(" (%s)", percent(f.Ratio.Value))
			}
			gains = append(gains, gain)
		}
	}
	text := fmt.Sprintf("Set %s. That takes %s %s.", r.search.describe(r.winner), m.label, strings.Join(gains, ", and "))
	for _, l := range r.search.Limits.list() {
		if f := r.Confirmations[len(r.Confirmations)-1].Figures[l.key]; !l.soft && f.Significant && f.Before.Value > l.most {
			text += fmt.Sprintf(" It brings %s from %s to %s, within the limit of %s.", l.label, l.unit.Format(f.Before.Value), l.unit.Format(f.After.Value), l.unit.Format(l.most))
		}
	}
	return text
}

// percent writes a ratio as a change. Only all the way is -100%.
func percent(ratio float64) string {
	switch change := (ratio - 1) * 100; {
	case change < -99 && ratio > 0:
		return fmt.Sprintf("%.1f%%", max(change, -99.9))
	case math.Abs(change) < 0.5:
		return "0%"
	default:
		return fmt.Sprintf("%+.0f%%", change)
	}
}

func (f Comparison) interval() string {
	if !f.Ratio.Bounded {
		return ""
	}
	if f.Ratio.Low == f.Ratio.High {
		return "exact"
	}
	return percent(f.Ratio.Low) + " to " + percent(f.Ratio.High)
}

func (c Confirmation) table(advised bool) page.Table {
	t := page.Table{Columns: []string{"Median", "Start", bestName(advised), "Change", "95% interval", "Note"}}
	for _, m := range measures {
		f, logged := c.Figures[m.key]
		if !logged || f.Before.Value == 0 && f.After.Value == 0 {
			continue
		}
		row := []page.Cell{page.Word(m.label), m.unit.Median(f.Before), m.unit.Median(f.After), {}, page.Word(f.interval()), {}}
		if f.Ratio.N > 0 {
			row[3] = page.Cell{Text: percent(f.Ratio.Value), Value: f.Ratio.Value, Numeric: true}
		}
		if !f.Significant {
			row[5] = page.Word("no difference found")
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func bestName(advised bool) string {
	if advised {
		return "Advised"
	}
	return "Best tried"
}

func (p prices) describe() string {
	source := "measured"
	if _, seen := p.pauseNs[results.Full]; !seen {
		source = "assumed, since no trial had one"
	}
	ns := page.Nanoseconds.Format
	return fmt.Sprintf("Each candidate had one trial, and its times below are its counts at prices fitted to all of them: "+
		"%s for a young collection, plus %s for each KiB kept young and %s for each KiB promoted. "+
		"Promotion is charged its share of old collections, with at most %s alive and %s for a full one (%s).",
		ns(p.fixedNs), ns(p.survivedNs*1024), ns(p.promotedNs*1024), page.Bytes.Format(p.live), ns(p.fullNs()), source)
}

// table lists the candidates, the best first.
func (s *search) table() page.Table {
	columns := []measured{gcTime, p99, youngGCs, oldGCs, promoted, trips, waste}
	t := page.Table{Title: "Every candidate", Columns: []string{"Changes"}}
	for _, m := range columns {
		t.Columns = append(t.Columns, m.label)
	}
	t.Columns = append(t.Columns, "Note")
	rank := func(c *candidate) float64 {
		if !c.usable {
			return math.Inf(1)
		}
		return s.Goal.of(c.figures)
	}
	for _, c := range slices.SortedStableFunc(slices.Values(s.tried), func(a, b *candidate) int { return cmp.Compare(rank(a), rank(b)) }) {
		row := make([]page.Cell, len(t.Columns))
		row[0] = page.Word(s.describe(c))
		for i, m := range columns {
			if c.usable {
				row[i+1] = m.unit.Cell(m.of(c.figures))
			}
		}
		switch note := &row[len(row)-1].Text; {
		case c.trial.Status != results.OK:
			*note = string(c.trial.Status)
		case !c.usable:
			*note = "too few collections"
		case c.aside != "":
			*note = c.aside
		default:
			*note = c.overstep
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// suiteFile writes a suite that runs the tuned trial.
func suiteFile(cfg results.Config, v settings.Values) string {
	var text strings.Builder
	line := func(key, value string) {
		if value == "true" || value == "false" || fmt.Sprint(number(value)) == value {
			fmt.Fprintf(&text, "%s = %s\n", key, value)
		} else {
			quoted, _ := toml.Marshal(map[string]string{key: value})
			text.Write(quoted)
		}
	}
	line("collector", cfg.Collector)
	for _, info := range settings.All() {
		if info.Given(v) {
			line(info.Name, v[info.Name])
		}
	}
	line("workload", cfg.Workload)
	line("threads", fmt.Sprint(cfg.Threads))
	if cfg.Seed != 1 {
		line("seed", fmt.Sprint(cfg.Seed))
	}
	if cfg.Warmup != 0 {
		line("warmup", fmt.Sprint(cfg.Warmup))
	}
	text.WriteString("[params]\n")
	for _, name := range slices.Sorted(maps.Keys(cfg.Params)) {
		line(name, cfg.Params[name])
	}
	return text.String()
}
