package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/results"
)

// Plot describes a figure in the words of "heaplab plot". All but Y may be left out.
type Plot struct {
	// Y names the figures. X is a dimension or a metric; By and Panels are dimensions.
	Y          []string
	X          string
	By, Panels []string
	// Where has clauses such as "collector=serial,g1".
	Where []string
	// Relative is "best", "first", a collector or an engine.
	Relative    string
	Mean, Stack bool
	// Scale is "log" or "linear".
	Scale string

	// some, if set, are the only cases that a report has room for.
	some []*Case
}

// Flags returns a plot of a report as arguments of the command.
func (p Plot) Flags() (flags []string) {
	add := func(name string, values ...string) {
		for _, value := range without(values, "") {
			flags = append(flags, "--"+name, value)
		}
	}
	add("y", strings.Join(p.Y, ","))
	add("x", p.X)
	add("by", strings.Join(p.By, ","))
	add("panels", strings.Join(p.Panels, ","))
	add("where", p.Where...)
	add("relative", p.Relative)
	if p.Stack {
		flags = append(flags, "--stack")
	}
	return flags
}

const meanName = "geometric mean"

// datum is one figure of one cell, and where it is drawn.
type datum struct {
	*Cell
	*gauge
	in            *Case
	at            dims
	x, y          sample.Estimate
	failed        string
	panel, series []Dim
}

func (e *datum) place() dims { return e.at }

// on returns the function that groups data by some dims.
func on(names ...Dim) func(*datum) string {
	return func(e *datum) string { return e.at.only(names...) }
}

func (e *datum) inPanel() string { return e.at.only(e.panel...) }

func (e *datum) inSeries() string { return e.inPanel() + e.at.only(e.series...) }

// drawing is a plot in the making.
type drawing struct {
	Plot
	set        *Set
	data       []*datum
	gauges     []*gauge
	by, panels []Dim
	// across is the dimension on X. It is "" if X is a metric, or the figure brings its own.
	across  Dim
	xMetric *Metric
	// named is set when X has categories.
	named bool
	notes []string
}

// Draw makes the chart of a plot. Configurations are never pooled: whatever else tells them apart
// makes further lines or panels.
func (s *Set) Draw(p Plot) (page.Chart, error) {
	p.Scale, p.Relative = strings.ToLower(p.Scale), strings.ToLower(p.Relative)
	if !slices.Contains([]string{"", "log", "linear"}, p.Scale) {
		return page.Chart{}, suggest.Unknown("scale", p.Scale, []string{"log", "linear"})
	}
	onlyMean := strings.EqualFold(strings.Join(p.Panels, ","), "mean")
	if onlyMean {
		p.Panels, p.Mean = nil, true
	}
	d := &drawing{Plot: p, set: s}
	for _, step := range []func() error{d.gather, d.chooseX, d.measure, d.arrange, d.divide, d.average} {
		if err := step(); err != nil {
			return page.Chart{}, err
		}
	}
	d.data = preferring(d.data, func(e *datum) bool { return !onlyMean || e.at[dimWorkload] == meanName })
	return d.chart(), nil
}

func (d *drawing) gather() error {
	places, err := d.set.filter(d.Where)
	if err != nil {
		return err
	}
	places = preferring(places, func(e datum) bool { return slices.Contains(d.some, e.in) })
	var errs [3]error
	d.gauges, errs[0] = gaugesNamed(d.Y, kinds(places, func(e datum) *Cell { return e.Cell }))
	d.by, errs[1] = d.set.dims(d.By...)
	d.panels, errs[2] = d.set.dims(d.Panels...)
	for _, place := range places {
		for _, g := range d.gauges {
			e := &datum{Cell: place.Cell, gauge: g, at: maps.Clone(place.at), x: place.x}
			e.at[dimMetric], d.data = g.axis.Label, append(d.data, e)
		}
	}
	return cmp.Or(errs[:]...)
}

// count returns how many values some dims take among the data.
func (d *drawing) count(names ...Dim) int { return len(groupBy(d.data, on(names...))) }

// keep drops the data that fail a test, unless that is all, and says so in the caption.
func (d *drawing) keep(test func(*datum) bool, note string) {
	if kept := preferring(d.data, test); len(kept) < len(d.data) {
		d.data, d.notes = kept, append(d.notes, note)
	}
}

func (d *drawing) chooseX() error {
	given, err := d.set.dims(d.X)
	switch {
	case d.gauges[0].of == nil && (d.X != "" || d.Relative != "" || d.Mean):
		return fmt.Errorf("%s has axes of its own: leave out --x, --relative and --mean", d.Y[0])
	case d.gauges[0].of == nil:
		return nil
	case d.X == "":
		d.across = d.widest()
	case err == nil:
		d.across = given[0]
	default:
		if d.xMetric, _ = results.FindMetric(d.X); d.xMetric == nil {
			return err
		}
		return nil
	}
	numeric := func(e *datum) bool { return !math.IsNaN(e.at.number(d.across)) }
	numbers := len(where(firsts(d.data, on(d.across)), numeric))
	if d.across == dimHeapMultiple && numbers == 0 {
		return errors.New("no heap was given as a multiple of the minimum: use --x heap, or a suite with --heap 2x,4x")
	}
	if d.named = numbers < 2 || d.across == "seed"; !d.named || d.across == dimHeapMultiple {
		d.keep(numeric, fmt.Sprintf("Configurations that give no %s are left out.", d.across))
	}
	return nil
}

// widest returns the dimension with the longest sweep among the data, or else what tells them apart.
// A count belongs to the settings that steer it.
func (d *drawing) widest() Dim {
	free := func(names ...Dim) []Dim {
		return where(without(names, slices.Concat(d.by, d.panels)...), func(dim Dim) bool { return d.count(dim) > 1 })
	}
	swept := preferring(free(d.set.Swept...),
		func(dim Dim) bool { return slices.Contains(dim.Counts(), d.gauges[0].metric) })
	swept = sortedBy(swept, func(dim Dim) int { return -d.count(dim) })
	best := slices.Concat(swept, free(dimWorkload, dimCollector, dimCase), []Dim{dimCollector})[0]
	if best == dimHeap && d.count(dimHeapMultiple) > 1 {
		return dimHeapMultiple
	}
	return best
}

// measure reads the figures, and drops the data to which they do not apply.
func (d *drawing) measure() error {
	if d.gauges[0].of == nil {
		return nil
	}
	for _, e := range d.data {
		e.failed, e.y = cmp.Or(e.distrusted, e.Failed()), e.of(e.Cell)
		switch used := e.unheeded[string(d.across)]; {
		case d.xMetric != nil:
			e.x = e.Median(d.xMetric)
		case used != "" && d.across.unit() == page.Bytes:
			e.x.Value = d.across.quantity(used)
			d.notes = append(d.notes, fmt.Sprintf("A %s that did not fit is drawn at the size that was used.",
				d.across))
		case d.across != dimHeapMultiple:
			e.x.Value = e.at.number(d.across)
		}
	}
	d.data = where(d.data, func(e *datum) bool { return e.x.N > 0 && (e.y.N > 0 || e.failed != "") })
	if !slices.ContainsFunc(d.data, func(e *datum) bool { return e.failed == "" }) {
		return fmt.Errorf("no configuration finished with a figure for %s", strings.Join(d.Y, " or "))
	}
	return nil
}

// arrange gives each datum the dimensions that name its panel and its series.
func (d *drawing) arrange() error {
	by, oneUnit := d.by, len(kinds(d.gauges, func(g *gauge) page.Unit { return g.axis.Unit })) == 1
	switch lone := d.across == dimCollector || d.across == dimCase && d.count(dimCollector) == 1; {
	case !oneUnit && (d.Stack || slices.Contains(by, dimMetric)):
		return fmt.Errorf("%s have different units, so they cannot share an axis", listed(d.Y, 4))
	case d.Stack && !d.named:
		return errors.New("--stack draws bars: give an --x that is no number, such as collector or case")
	case d.gauges[0].view != nil:
		by = nil
	case d.Stack || by == nil && oneUnit && lone && len(d.gauges) > 1:
		by = []Dim{dimMetric}
	case by == nil:
		by = without([]Dim{dimCollector}, d.panels...)
	}
	// Unlike workloads, machines and figures share a panel only on request.
	taken := append(slices.Clip(by), d.across)
	mixed := where([]Dim{dimMachine, dimChecked}, func(dim Dim) bool { return d.count(dim) > 1 })
	apart := without(slices.Concat([]Dim{dimWorkload}, d.panels, mixed, []Dim{dimMetric}), taken...)
	for _, group := range groupBy(d.data, on(apart...)) {
		places := mapped(group, (*datum).place)
		rest := without(varying(places), append(taken, dimCase, dimEngine)...)
		// A heap follows its multiple, parameters often follow from the rest, and a variant names the rest.
		optional := sortedBy(rest, func(dim Dim) int {
			return map[Dim]int{dimHeap: -1, dimVariant: 1, dimCollector: 2}[dim]
		})
		rest = without(needed(places, slices.Concat(taken, rest), optional), taken...)
		// With one collector, the lines are free for whatever else was varied.
		free := d.by == nil && slices.Equal(by, []Dim{dimCollector}) && len(kinds(group, on(by...))) == 1
		panel, series := slices.Clone(apart), by
		for _, dim := range rest {
			more := append(without(series, dimCollector), dim)
			if free && d.across != dimCollector && len(groupBy(group, on(more...))) <= mostLines {
				series = more
			} else {
				panel = append(panel, dim)
			}
		}
		for _, e := range group {
			e.panel, e.series = panel, series
		}
	}
	if !slices.Contains([]Dim{"", dimCollector, dimWorkload, dimCase}, d.across) {
		wide := map[string]bool{}
		for _, panel := range groupBy(d.data, (*datum).inPanel) {
			wide[panel[0].inPanel()] = len(groupBy(panel, on(d.across))) > 1
		}
		d.keep(func(e *datum) bool { return wide[e.inPanel()] },
			fmt.Sprintf("Work that ran with only one %s is left out.", d.across))
	}
	return nil
}

// point is equal for the data that differ only in some dims.
func (d *drawing) point(e *datum, but ...Dim) string {
	return e.at.label(without(slices.Concat(e.panel, e.series, []Dim{d.across, dimWorkload}), but...)...)
}

// divide makes each figure a ratio to a baseline's median. A baseline serves the data that have the
// same key, and is the best or the first of them that qualifies.
func (d *drawing) divide() error {
	key := func(e *datum) string { return d.point(e, dimCollector) }
	qualifies := func(e *datum) bool { return strings.EqualFold(e.Collector, d.Relative) }
	byEngine := func(e *datum) bool { return e.at[dimEngine] == d.Relative }
	switch {
	case d.Relative == "":
		return nil
	case d.Relative == "best":
		qualifies, key = nil, func(e *datum) string {
			sameWork := where(e.panel, func(dim Dim) bool {
				return dim.isParam() || dim == dimThreads || dim == dimMachine
			})
			return e.at.label(append(sameWork, dimWorkload, dimMetric)...)
		}
	case d.Relative == "first":
		qualifies, key = nil, func(e *datum) string { return d.point(e, d.across) }
	case slices.ContainsFunc(d.data, qualifies):
	case slices.ContainsFunc(d.data, byEngine):
		qualifies = byEngine
		key = func(e *datum) string { return d.point(e, dimCollector) + "\x00" + e.First().Collector }
		defer func() { d.data = preferring(d.data, func(e *datum) bool { return !byEngine(e) }) }()
	default:
		return suggest.Unknown("baseline", d.Relative,
			append([]string{"best", "first"}, kinds(d.data, (*datum).collector)...))
	}
	cost := func(e *datum) float64 {
		switch {
		case d.Relative == "first":
			return e.x.Value
		case e.metric != nil && e.metric.Better == results.Higher:
			return -e.y.Value
		}
		return e.y.Value
	}
	bases := map[string]float64{}
	for _, e := range sortedBy(d.data, cost) {
		if e.failed == "" && (qualifies == nil || qualifies(e)) && e.y.Value > 0 {
			bases[key(e)] = cmp.Or(bases[key(e)], e.y.Value)
		}
	}
	if len(bases) == 0 {
		return fmt.Errorf("the baseline, %s, has no figure above 0 to divide by", d.Relative)
	}
	d.keep(func(e *datum) bool { return bases[key(e)] > 0 }, "Where the baseline failed or is 0, there is no ratio.")
	for _, e := range d.data {
		e.y = e.y.Over(bases[key(e)])
	}
	return nil
}

// average adds the geometric mean of each point that every workload has. It takes that of the ends
// of the intervals too, which errs on the wide side.
func (d *drawing) average() error {
	all, workloads := len(d.data), d.count(dimWorkload)
	if !d.Mean || workloads == 1 {
		return nil
	}
	for _, same := range groupBy(d.data, func(e *datum) string { return d.point(e, dimWorkload) }) {
		of := func(part func(*datum) sample.Estimate) sample.Estimate {
			mean := func(end func(sample.Estimate) float64) float64 { return geoMean(mapped(mapped(same, part), end)) }
			return sample.Estimate{
				Value: mean(func(e sample.Estimate) float64 { return e.Value }),
				Low:   mean(func(e sample.Estimate) float64 { return e.Low }),
				High:  mean(func(e sample.Estimate) float64 { return e.High }),
			}
		}
		mean := *same[0]
		mean.x = of(func(e *datum) sample.Estimate { return e.x })
		mean.y = of(func(e *datum) sample.Estimate { return e.y })
		mean.failed, mean.at = cmp.Or(mapped(same, func(e *datum) string { return e.failed })...), maps.Clone(mean.at)
		if mean.at[dimWorkload] = meanName; len(same) >= workloads {
			d.data = append(d.data, &mean)
		}
	}
	if len(d.data) == all {
		return fmt.Errorf("the workloads share no point to take a mean of: they differ in %s",
			cmp.Or(d.across, "their cases"))
	}
	return nil
}
