package tune

import (
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/report/jvmtext"
	"github.com/heaplab/heaplab/results/report/tuning"
)

// Stress is the advice against the start, under a load that the log did not have.
type Stress struct {
	Case     string  `json:"case"`
	Gain     float64 `json:"gain"`
	Survives bool    `json:"survives"`
}

// report adds the model's figures to a result. A model with an obstacle gives none.
func (p *replay) report(r *Result) {
	r.Before = p.prediction(p.advisor.start.Settings, p.advisor.start.Words)
	switch {
	case !r.Changed:
		p.suggestHeap(r)
		return
	case p.origin == nil || p.origin.figures == nil || !p.winner.usable:
		return
	case r.Verdict != DoChange && p.gainIn(hotspot.Likeliest, p.origin, p.winner, p.goal.figure) < p.goal.share:
		return // the cure is of something that the model does not follow
	}
	if err := policy.CheckRelease(r.JDK); err != nil {
		r.Warnings = append(r.Warnings, err.Error())
	}
	r.Verdict, r.Reason, r.After = DoChange, jvmtext.Gain(p.moves(p.winner)), p.prediction(r.Settings, strings.Fields(r.JVMFlags))
	figure := p.goal.figure
	if figure == heapSize {
		figure = gcTime
	}
	var gains [2]float64
	for i, name := range jvmtext.StressCases {
		gains[i] = p.gainIn(hotspot.Stresses[i], p.origin, p.winner, figure)
		r.Stresses = append(r.Stresses, Stress{name, gains[i], gains[i] >= -toleratedLoss})
	}
	r.note(jvmtext.Stresses(figure.Label, gains))
}

func (p *replay) prediction(v settings.Values, words []string) *hotspot.Prediction {
	flags := hotspot.FlagSet{Collector: p.advisor.start.Collector, Settings: v, Words: words}
	prediction, _ := p.advisor.model.Predict(flags) // of settings that rewrite has accepted
	prediction.JVMFlags = hotspot.JoinFlags(flags.Words)
	return &prediction
}

// moves returns what a candidate does to the figure that it is for, and then to those that pay for it.
func (p *replay) moves(c *candidate) (moves []jvmtext.Move) {
	first := p.goal.figure
	for _, l := range p.limits {
		if !l.soft && p.origin.figures[l.figure] > l.most {
			first = l.figure
		}
	}
	others := slices.DeleteFunc([]*figure{gcTime, p99}, func(f *figure) bool { return f == first })
	for _, f := range append([]*figure{first}, others...) {
		move := f.move(p.origin.figures[f], c.figures[f])
		move.Low, move.High = move.To, move.To
		for _, scenario := range hotspot.Plausible {
			if other := p.figuresIn(scenario, c); other != nil {
				move.Low, move.High = min(move.Low, other[f]), max(move.High, other[f])
			}
		}
		moves = append(moves, move)
	}
	return moves
}

// resized replays a candidate in another heap, whether or not that could be advised. It is nil if there are no figures.
func (p *replay) resized(c *candidate, factor float64) *candidate {
	size := policy.Up(int64(factor*c.figures[heapSize]), 2*units.MiB)
	other := &candidate{settings: p.space.move(c.settings, &knob{Info: settings.Heap.Info}, size)}
	if young := settings.Young; young.Given(c.settings) { // or the rest would all go to old
		other.settings[young.Name] = young.Format(round(factor * float64(young.In(c.settings))))
	}
	if !p.advisor.assumptions.MaxKnown || p.measure(other, 0) != nil || other.figures == nil || other.trial.GC.Pauses < fewestCollections {
		return nil
	}
	return other
}

// suggestHeap says what more memory would bring, if the user has allowed none.
func (p *replay) suggestHeap(r *Result) {
	if p.advisor.MaxHeap > 0 || !p.goal.is(throughput) || len(p.tried) < 2 {
		return
	}
	larger := p.resized(p.start, 2)
	if larger != nil && p.gains(larger) && p.space.harm(larger.settings, 0) == "" {
		r.note(jvmtext.TwiceTheHeap(p.moves(larger)[0], policy.HeapBytes(larger.settings)))
	}
}

// evidence returns what the page shows after the answer.
func (p *replay) evidence(r *Result) []page.Section {
	if p.origin == nil || !p.winner.usable {
		return nil
	}
	var columns []jvmtext.Predicted
	if before := r.Before.Counts; before != nil && before.Young != p.advisor.assumptions.Replayed.Young {
		columns = append(columns, jvmtext.Predicted{Title: "Start", Counts: before})
	}
	if r.After != nil {
		columns = append(columns, jvmtext.Predicted{Title: "Advised", Counts: r.After.Counts})
	}
	var heaps []*candidate
	for _, factor := range []float64{0.25, 0.35, 0.5, 0.6, 0.7, 0.85, 1, 1.25, 1.5, 2, 3, 4} {
		if other := p.resized(p.winner, factor); other != nil {
			heaps = append(heaps, other)
		}
	}
	marks := p.marks(p.winner, r.Changed)
	return slices.Concat(jvmtext.ModelSections(p.advisor.assumptions, columns...), []page.Section{
		tuning.HeapSection(shownAll(heaps), marks),
		tuning.SurvivorSection(p.survivorGrid(p.winner, marks)),
		{Title: "Settings", Folded: true, Blocks: []page.Block{r.ownFlags()}},
	}, p.sections(p.winner, r.Changed, jvmtext.ReplayMethod))
}
