package jvmtext

import (
	"fmt"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/jvmlog"
)

type comparison struct{ jvmlog.Comparison }

// side is one of two logs, with its account cut down to what both record.
type side struct {
	*jvmlog.Log
	cost.Account
}

func (c comparison) sides() (before, after side) {
	return side{c.Before, c.Costs[0]}, side{c.After, c.Costs[1]}
}

// ComparisonPage sets two logs side by side.
func ComparisonPage(logs jvmlog.Comparison) page.Page {
	c := comparison{logs}
	var warnings page.Warnings
	for _, log := range []*jvmlog.Log{c.Before, c.After} {
		for _, warning := range log.Warnings {
			warnings = append(warnings, log.Files[0]+": "+warning)
		}
	}
	names := page.Facts{{Name: "Before", Value: Summary(c.Before)}, {Name: "After", Value: Summary(c.After)}}
	return page.Page{Title: "Two GC logs", Sections: []page.Section{
		{Blocks: []page.Block{page.Verdict{Text: c.verdict()}, c.findings(), warnings}},
		{Blocks: []page.Block{names, c.table()}},
		{Title: "Plots", Blocks: c.charts()},
	}}
}

// Obstacle says why two logs allow no conclusion.
func Obstacle(c jvmlog.Comparison) string {
	lacking := "after"
	switch c.Inconclusive {
	case jvmlog.NoCollection:
		if !c.Before.Collects() {
			lacking = "before"
		}
		return fmt.Sprintf("The %s log has no collection, so how much work it did is unknown.", lacking)
	case jvmlog.Excerpt:
		return "One log is too short an excerpt to stand for its run."
	}
	return comparison{c}.detail()
}

// detail says what only one log records, or is "".
func (c comparison) detail() string {
	a, b := c.Before.Source.Shows, c.After.Source.Shows
	only := func(before, after bool, what string) string {
		if before {
			return when(!after, "Only the before log records %s, so that is left out.", what)
		}
		return when(after, "Only the after log records %s, so that is left out.", what)
	}
	return sentences(when(a != b, "The two logs differ in detail."),
		only(a.Pauses, b.Pauses, "the time in pauses"),
		only(a.Stalls, b.Stalls, "the time that threads wait for memory"),
		only(a.Safepoints, b.Safepoints, "the time in safepoints outside pauses"))
}

// verdict leads with totals and shares of the time. The cost of a GiB allocated stands for the cost of
// the work only if the change left allocation alone, so it comes with that condition.
func (c comparison) verdict() string {
	before, after := c.sides()
	if c.Inconclusive != "" {
		return "Could not conclude. " + Obstacle(c.Comparison)
	}
	what := "Stopped time"
	if before.StalledNs+after.StalledNs > 0 {
		what = "Time stopped or stalled"
	}
	allocation := after.gibibytes() / before.gibibytes()
	const alike = 1.1
	return sentences(
		when(before.OutOfMemory && after.OutOfMemory, "The heap ran out in both logs."),
		when(before.OutOfMemory && !after.OutOfMemory, "The heap ran out before the change, and not after it."),
		when(!before.OutOfMemory && after.OutOfMemory, "The heap ran out after the change, and not before it."),
		fmt.Sprintf("%s went from %s to %s in all.", what, duration(before.LostNs()), duration(after.LostNs())),
		when(before.Account.SpanNs > 0 && after.Account.SpanNs > 0, "That is %s of %s before, and %s of %s after.",
			percent(before.share()), span(before.Account.SpanNs), percent(after.share()), span(after.Account.SpanNs)),
		when(c.cycling(), "A concurrent cycle was running for %s of the time before, and %s after.",
			percent(before.Share(before.CyclingNs)), percent(after.Share(after.CyclingNs))),
		when(allocation > alike || allocation < 1/alike,
			"Allocation went from %s to %s. If the work was the same, that is part of the change; if the load or "+
				"the length of the run differed, go by the rows for each GiB allocated.",
			size(before.AllocatedBytes), size(after.AllocatedBytes)),
		when(c.Shared.Pauses, "The longest pause went from %s to %s.",
			page.Nanoseconds.Format(known(before.GC.PauseMaxNs)), page.Nanoseconds.Format(known(after.GC.PauseMaxNs))),
		c.detail(),
		"This is one run a side, so it cannot show whether a difference is more than chance.")
}

// cycling reports whether concurrent cycles matter on either side.
func (c comparison) cycling() bool {
	return slices.ContainsFunc(c.Costs[:], func(a cost.Account) bool {
		return cost.Account{SpanNs: a.SpanNs, CyclingNs: a.CyclingNs}.Matters()
	}) && c.Costs[0].SpanNs > 0 && c.Costs[1].SpanNs > 0
}

// A figure is NaN where the log does not give it.
func known[T int64 | float64](figure *T) float64 {
	if figure == nil {
		return math.NaN()
	}
	return float64(*figure)
}

func positive(n int64) float64 {
	if n <= 0 {
		return math.NaN()
	}
	return float64(n)
}

func (s side) share() float64   { return float64(s.LostNs()) / positive(s.Account.SpanNs) }
func (s side) seconds() float64 { return positive(s.Account.SpanNs) / 1e9 }

// gibibytes is unknown where the log gives only a lower bound.
func (s side) gibibytes() float64 {
	if s.AllocatedAtLeast {
		return math.NaN()
	}
	return positive(s.AllocatedBytes) / units.GiB
}

var comparedFigures = []struct {
	name  string
	unit  page.Unit
	value func(side) float64
}{
	{"Span", page.Nanoseconds, func(s side) float64 { return positive(s.Log.SpanNs) }},
	{"Allocated", page.Bytes, func(s side) float64 { return s.gibibytes() * units.GiB }},
	{"Young pauses", page.Count, func(s side) float64 { return float64(s.YoungPauses) }},
	{"Full pauses", page.Count, func(s side) float64 { return float64(s.FullPauses) }},
	{"Other pauses", page.Count, func(s side) float64 { return float64(s.OtherPauses) }},
	{"Concurrent cycles", page.Count, func(s side) float64 { return known(s.GC.Old) }},
	{"Stopped time", page.Nanoseconds, func(s side) float64 { return float64(s.Account.StoppedNs) }},
	{"Stalled time", page.Nanoseconds, func(s side) float64 { return float64(s.StalledNs) }},
	{"Share stopped or stalled", page.Share, side.share},
	{"Median pause", page.Nanoseconds, func(s side) float64 { return known(s.GC.PauseP50Ns) }},
	{"p99 pause", page.Nanoseconds, func(s side) float64 { return known(s.GC.PauseP99Ns) }},
	{"Longest pause", page.Nanoseconds, func(s side) float64 { return known(s.GC.PauseMaxNs) }},
	{"Live set, at most", page.Bytes, func(s side) float64 { return positive(s.LiveBytes) }},
	{"Each second: young pauses", page.Count, func(s side) float64 { return float64(s.YoungPauses) / s.seconds() }},
	{"Each second: allocated", page.Bytes, func(s side) float64 { return s.gibibytes() * units.GiB / s.seconds() }},
	{"Each second: promoted", page.Bytes, func(s side) float64 { return known(s.PromotionRate) }},
	{"Each GiB allocated: stopped or stalled", page.Nanoseconds,
		func(s side) float64 { return float64(s.LostNs()) / s.gibibytes() }},
	{"Each GiB allocated: young pauses", page.Count, func(s side) float64 { return float64(s.YoungPauses) / s.gibibytes() }},
	{"Each GiB allocated: promoted", page.Bytes, func(s side) float64 { return known(s.GC.PromotedBytes) / s.gibibytes() }},
}

// table has the figures that both logs give, and their changes if those mean anything.
func (c comparison) table() page.Table {
	table := page.Table{Columns: []string{"Figure", "Before", "After", "Change"}}
	first, second := c.sides()
	for _, figure := range comparedFigures {
		before, after := figure.value(first), figure.value(second)
		if !(before+after > 0) {
			continue
		}
		row := []page.Cell{page.Word(figure.name), figure.unit.Cell(before), figure.unit.Cell(after), {}}
		if before > 0 && c.Inconclusive == "" {
			row[3] = page.Cell{Text: fmt.Sprintf("%+d%%", int(math.Round(100*(after/before-1)))), Value: after / before, Numeric: true}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// findings calls one gone, or new, only if the other log could have shown it.
func (c comparison) findings() (facts page.Facts) {
	var gone, stay, fresh, unknown []jvmlog.Finding
	sort := func(of, other *jvmlog.Log, only *[]jvmlog.Finding) {
		for _, f := range of.Findings {
			switch {
			case slices.ContainsFunc(other.Findings, func(o jvmlog.Finding) bool { return o.Name == f.Name }):
				if of == c.Before {
					stay = append(stay, f)
				}
			case other.Checked(f.Name):
				*only = append(*only, f)
			default:
				unknown = append(unknown, f)
			}
		}
	}
	sort(c.Before, c.After, &gone)
	sort(c.After, c.Before, &fresh)
	titles := []string{"Findings gone", "Findings that stay", "Findings that are new", "Findings that only one log can show"}
	for i, findings := range [][]jvmlog.Finding{gone, stay, fresh, unknown} {
		if len(findings) > 0 {
			facts = append(facts, page.Fact{Name: titles[i], Value: names(findings)})
		}
	}
	return facts
}
