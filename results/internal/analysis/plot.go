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
}

// Flags returns the plot as arguments of the command.
func (p Plot) Flags() (flags []string) {
	add := func(name string, values ...string) {
		if value := strings.Join(values, ","); value != "" {
			flags = append(flags, "--"+name, value)
		}
	}
	add("y", p.Y...)
	add("x", p.X)
	add("by", p.By...)
	add("panels", p.Panels...)
	for _, clause := range p.Where {
		add("where", clause)
	}
	add("relative", p.Relative)
	if p.Mean {
		flags = append(flags, "--mean")
	}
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
	at            dims
	x, y          sample.Estimate
	failed        string
	panel, series []Dim
}

func (d *datum) key(names ...Dim) string { return d.at.spelledOut(names) }

// drawing is a plot in the making.
type drawing struct {
	Plot
	data   []*datum
	gauges []*gauge
	axes   map[*gauge]page.Axis
	// across is the dimension on X. It is "" if X is a metric, or the figure brings its own.
	across  Dim
	xMetric *Metric
	numeric bool
	notes   []string
}

// Draw makes the chart of a plot. Configurations are never pooled: whatever else tells them apart
// makes further lines or panels.
func (s *Set) Draw(p Plot) (page.Chart, error) {
	d := &drawing{Plot: p, axes: map[*gauge]page.Axis{}}
	if d.Scale = strings.ToLower(p.Scale); !slices.Contains([]string{"", "log", "linear"}, d.Scale) {
		return page.Chart{}, suggest.Unknown("scale", p.Scale, []string{"log", "linear"})
	}
	onlyMean := len(p.Panels) == 1 && strings.EqualFold(p.Panels[0], "mean")
	if onlyMean {
		d.Panels, d.Mean = nil, true
	}
	for _, step := range []func(*Set) error{d.gather, d.chooseX, d.measure, d.arrange, d.divide, d.average} {
		if err := step(s); err != nil {
			return page.Chart{}, err
		}
	}
	if onlyMean {
		d.data = preferring(d.data, func(e *datum) bool { return e.at[DimWorkload] == meanName })
	}
	return d.chart(), nil
}

func (d *drawing) gather(s *Set) error {
	var places []*datum
	for _, c := range s.Cases {
		for _, cell := range c.Cells {
			places = append(places, &datum{Cell: cell, at: c.place(cell)})
		}
	}
	places, err := s.filter(places, d.Where)
	if err != nil {
		return err
	}
	d.gauges, err = gaugesNamed(d.Y, mapped(places, func(e *datum) *Cell { return e.Cell }))
	for _, place := range places {
		for _, g := range d.gauges {
			e := &datum{Cell: place.Cell, gauge: g, at: maps.Clone(place.at)}
			e.at[dimMetric] = g.axis.Label
			d.data = append(d.data, e)
		}
	}
	return err
}

func (d *drawing) values(name Dim) []string {
	return distinct(mapped(d.data, func(e *datum) string { return e.at.value(name) }))
}

func (d *drawing) chooseX(s *Set) (err error) {
	if d.data[0].of == nil {
		if d.X != "" || d.Relative != "" || d.Mean {
			return fmt.Errorf("%s has axes of its own: leave out --x, --relative and --mean", d.Y[0])
		}
		return nil
	}
	if d.X == "" {
		d.across = d.widest(s)
	} else if d.across, err = s.dim(d.X); err != nil {
		if d.xMetric, _ = results.FindMetric(d.X); d.xMetric == nil {
			return err
		}
		return nil
	}
	given := where(d.data, func(e *datum) bool { return e.at.number(d.across).numeric })
	d.numeric = len(groupBy(given, func(e *datum) string { return e.key(d.across) })) > 1 && d.across != dimSeed
	switch {
	case d.across == dimHeapMultiple && len(given) == 0:
		return errors.New(`no heap was given as a multiple of the minimum: use --x heap, or run a suite with --heap 1x,2x,4x`)
	case (d.numeric || d.across == dimHeapMultiple) && len(given) < len(d.data):
		d.notes = append(d.notes, fmt.Sprintf("Configurations that give no %s are left out.", d.across))
		d.data = given
	}
	return nil
}

// widest returns the dimension with the longest sweep among the data, or else what tells them apart.
func (d *drawing) widest(s *Set) Dim {
	taken := mapped(slices.Concat(d.By, d.Panels), func(name string) Dim { dim, _ := s.dim(name); return dim })
	steps := func(dim Dim) int { return len(without(d.values(dim), dims{}.value(dim))) }
	swept := where(without(s.Swept(), taken...), func(dim Dim) bool { return len(d.values(dim)) > 1 })
	if m := d.data[0].metric; m != nil { // a count belongs to the settings that steer it
		swept = preferring(swept, func(dim Dim) bool { return slices.Contains(dim.Counts(), m) })
	}
	if len(swept) > 0 {
		best := slices.MaxFunc(swept, func(a, b Dim) int { return steps(a) - steps(b) })
		if best == DimHeap && steps(dimHeapMultiple) > 1 {
			return dimHeapMultiple
		}
		return best
	}
	varied := where(without([]Dim{DimWorkload, dimCollector, dimCase}, taken...),
		func(dim Dim) bool { return len(d.values(dim)) > 1 })
	return append(varied, dimCollector)[0]
}

// measure reads the figures, and drops the data to which they do not apply.
func (d *drawing) measure(*Set) error {
	var measured []*datum
	for _, e := range d.data {
		e.failed = cmp.Or(e.distrusted, e.Failed())
		e.x = sample.Estimate{Value: e.at.number(d.across).number, N: 1}
		switch used := e.Capped(d.across); {
		case d.xMetric != nil:
			e.x = e.Median(d.xMetric)
		case d.across == dimHeapMultiple:
			e.x.Value = e.at.number(DimHeap).number / e.at.number(dimMinHeap).number
		case used != "" && d.across.Unit() == page.Bytes:
			e.x.Value = levelOf(d.across, used).number
			d.notes = append(d.notes, fmt.Sprintf("A %s that did not fit is drawn at the size that was used.", d.across))
		}
		if e.of != nil {
			e.y = e.of(e.Cell)
		}
		if e.of == nil || e.x.N > 0 && (e.y.N > 0 || e.failed != "") {
			measured = append(measured, e)
		}
	}
	if !slices.ContainsFunc(measured, func(e *datum) bool { return e.of == nil || e.failed == "" }) {
		return fmt.Errorf("no configuration finished with a figure for %s", strings.Join(d.Y, " or "))
	}
	d.data = measured
	return nil
}

// arrange gives each datum the dimensions that name its panel and its series.
func (d *drawing) arrange(s *Set) error {
	by, err := s.dims(d.By)
	panels, panelsErr := s.dims(d.Panels)
	if err = cmp.Or(err, panelsErr); err != nil {
		return err
	}
	oneUnit := len(groupBy(d.data, func(e *datum) page.Unit { return e.axis.Unit })) == 1
	switch {
	case !oneUnit && (d.Stack || slices.Contains(by, dimMetric)):
		return fmt.Errorf("%s have different units, so they cannot share an axis", listed(d.Y, 4))
	case d.Stack && (d.numeric || d.across == ""):
		return errors.New("--stack draws bars: give an --x that is no number, such as collector or case")
	case d.data[0].view != nil:
		by = nil
	case d.Stack || by == nil && oneUnit && (d.across == dimCollector || d.across == dimCase && len(d.values(dimCollector)) == 1):
		by = []Dim{dimMetric}
	case by == nil:
		by = without([]Dim{dimCollector}, append(panels, d.across)...)
	}
	// Unlike machines, figures and workloads share a panel only on request.
	apart := where([]Dim{dimMachine, dimChecked}, func(dim Dim) bool { return len(d.values(dim)) > 1 })
	panels = without(distinct(slices.Concat([]Dim{DimWorkload}, panels, apart, []Dim{dimMetric})), append(by, d.across)...)
	if slices.Contains(panels, dimCase) {
		panels = without(panels, DimWorkload) // a case's label has it
	}
	for _, group := range groupBy(d.data, func(e *datum) string { return e.key(panels...) }) {
		own, series := slices.Clone(panels), slices.Clone(by)
		count := func(names ...Dim) int { return len(groupBy(group, func(e *datum) string { return e.key(names...) })) }
		// With one collector, the lines are free for whatever else was varied.
		free := d.By == nil && slices.Equal(by, []Dim{dimCollector}) && count(dimCollector) == 1
		for _, dim := range d.separating(group, append(slices.Clip(by), d.across)) {
			if more := append(without(series, dimCollector), dim); free && count(more...) <= mostLines {
				series = more
			} else {
				own = append(own, dim)
			}
		}
		for _, e := range group {
			e.panel, e.series = own, series
		}
	}
	d.dropLonePoints()
	return nil
}

// separating returns few dimensions that, with those taken, tell all of the data apart.
func (d *drawing) separating(data []*datum, taken []Dim) (more []Dim) {
	candidates := varying(mapped(data, func(e *datum) *Case { return &Case{dims: e.at} }))
	candidates = without(candidates, dimCase, dimEngine, dimMinHeap)
	if slices.Contains(candidates, dimHeapMultiple) || data[0].at[dimHeapMultiple] != "" {
		candidates = without(candidates, DimHeap) // it follows the minimum, which moves with the work
	}
	params := where(candidates, Dim.isParam) // they often follow from the rest, so they come last
	candidates = append(without(candidates, params...), params...)
	count := func(extra ...Dim) int {
		names := slices.Concat(taken, more, extra)
		return len(groupBy(data, func(e *datum) string { return e.key(names...) }))
	}
	for count() < len(data) {
		counts := mapped(candidates, func(dim Dim) int { return count(dim) })
		if len(counts) == 0 || slices.Max(counts) == count() {
			return append(more, dimCase)
		}
		more = append(more, candidates[slices.Index(counts, slices.Max(counts))])
	}
	return slices.SortedFunc(slices.Values(more), compareDims)
}

func (d *drawing) panels() [][]*datum {
	return groupBy(d.data, func(e *datum) string { return e.key(e.panel...) })
}

// dropLonePoints leaves out the panels in which X does not vary, if it does in others.
func (d *drawing) dropLonePoints() {
	if slices.Contains([]Dim{"", dimCollector, DimWorkload, dimCase}, d.across) {
		return
	}
	all := len(d.data)
	d.data = slices.Concat(preferring(d.panels(), func(panel []*datum) bool {
		return slices.ContainsFunc(panel, func(e *datum) bool { return e.key(d.across) != panel[0].key(d.across) })
	})...)
	if len(d.data) < all {
		d.notes = append(d.notes, fmt.Sprintf("Work that ran with only one %s is left out.", d.across))
	}
}

// divide makes each figure a ratio to a baseline's median.
func (d *drawing) divide(*Set) error {
	d.Relative = strings.ToLower(d.Relative)
	name := d.Relative
	// A baseline serves the data that have the same key. It is the best of them that qualifies.
	key := func(e *datum) string {
		names := without(slices.Concat(e.panel, e.series, []Dim{d.across}), dimCollector)
		return e.key(append(names, DimWorkload)...)
	}
	qualifies := func(e *datum) bool { return strings.EqualFold(e.Collector, name) }
	switch {
	case name == "":
		return nil
	case name == "best":
		key = func(e *datum) string {
			sameWork := where(e.panel, func(dim Dim) bool { return dim.isParam() || dim == DimThreads || dim == dimMachine })
			return e.key(append(sameWork, DimWorkload, dimMetric)...)
		}
		qualifies = func(*datum) bool { return true }
	case name == "first":
		key = func(e *datum) string { return e.key(slices.Concat(e.panel, e.series)...) }
		qualifies = func(*datum) bool { return true }
	case slices.Contains(d.values(dimEngine), name) && !slices.ContainsFunc(d.data, qualifies):
		sameCase := key
		key = func(e *datum) string { return sameCase(e) + "\x00" + e.First().Collector }
		qualifies = func(e *datum) bool { return e.at[dimEngine] == name }
		defer func() { d.data = preferring(d.data, func(e *datum) bool { return !qualifies(e) }) }()
	case !slices.ContainsFunc(d.data, qualifies):
		return suggest.Unknown("baseline", d.Relative, append([]string{"best", "first"}, d.values(dimCollector)...))
	}
	lacking := map[string]bool{}
	for _, group := range groupBy(d.data, key) {
		bases := where(group, func(e *datum) bool { return qualifies(e) && e.failed == "" && e.y.Value > 0 })
		if len(bases) == 0 {
			d.notes = append(d.notes, "Where the baseline failed or is 0, there is no ratio.")
			lacking[key(group[0])] = true
			continue
		}
		base := slices.MinFunc(bases, func(a, b *datum) int {
			switch {
			case name == "first":
				return cmp.Compare(a.x.Value, b.x.Value)
			case a.metric != nil && a.metric.Better == results.Higher:
				return cmp.Compare(b.y.Value, a.y.Value)
			}
			return cmp.Compare(a.y.Value, b.y.Value)
		}).y.Value
		for _, e := range group {
			e.y = e.y.Over(base)
		}
	}
	d.data = where(d.data, func(e *datum) bool { return !lacking[key(e)] })
	if len(d.data) == 0 {
		return fmt.Errorf("the baseline, %s, has no figure above 0 to divide by", d.Relative)
	}
	return nil
}

// average adds the geometric mean of each point that every workload has.
func (d *drawing) average(*Set) error {
	workloads := len(d.values(DimWorkload))
	if !d.Mean || workloads == 1 {
		return nil
	}
	all := len(d.data)
	for _, same := range groupBy(d.data, func(e *datum) string {
		return e.key(without(slices.Concat(e.panel, e.series, []Dim{d.across}), DimWorkload)...)
	}) {
		if len(same) < workloads {
			continue
		}
		mean := *same[0]
		mean.at = maps.Clone(mean.at)
		mean.at[DimWorkload] = meanName
		mean.x = meanOf(mapped(same, func(e *datum) sample.Estimate { return e.x }))
		mean.y = meanOf(mapped(same, func(e *datum) sample.Estimate { return e.y }))
		mean.failed = cmp.Or(mapped(same, func(e *datum) string { return e.failed })...)
		d.data = append(d.data, &mean)
	}
	if len(d.data) == all {
		return fmt.Errorf("the workloads share no point to take a mean of: they differ in %s", cmp.Or(d.across, "their cases"))
	}
	return nil
}

// meanOf takes the geometric mean of the ends of the intervals too, which errs on the wide side.
func meanOf(all []sample.Estimate) sample.Estimate {
	of := func(part func(sample.Estimate) float64) float64 {
		if values := mapped(all, part); len(distinct(values)) > 1 {
			return geoMean(values)
		}
		return part(all[0])
	}
	mean := sample.Estimate{Value: of(func(e sample.Estimate) float64 { return e.Value }), N: math.MaxInt, Bounded: true}
	for _, e := range all {
		mean.N, mean.Bounded = min(mean.N, e.N), mean.Bounded && e.Bounded
	}
	if mean.Bounded {
		mean.Low = of(func(e sample.Estimate) float64 { return e.Low })
		mean.High = of(func(e sample.Estimate) float64 { return e.High })
	}
	return mean
}
