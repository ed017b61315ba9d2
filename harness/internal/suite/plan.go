package suite

import (
	"fmt"
	"hash/fnv"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/runner"
	"github.com/heaplab/heaplab/results"
)

// Plan is the trials of a suite, or of one shard of it.
type Plan struct {
	*Suite
	// Notes are what the user should know before the trials start.
	Notes []string

	entries []*entry
	rounds  []int
}

// entry is one configuration of a plan.
type entry struct {
	config results.Config // canonical; without its heap while that is still to be found
	label  string
	asked  results.Plan // as in its matrix
	filmed bool
	// key identifies the entry. It does not depend on a heap that has to be found, which may differ
	// between machines.
	key string

	factor  float64 // the heap as a multiple of the minimum, or 0
	minHeap int64   // the minimum, if the suite gives it
	// tightest is set if the heap is the smallest in which this very configuration finishes.
	tightest bool
	search   *heapSearch
	sized    bool // it never collects, and gets the heap that it needs

	// Set once the heap has been found.
	ready   bool
	warning string
	failure *results.Trial // stands for every trial, when there is no heap to run them in
	skipped bool           // the failure is that of its workload's check
}

// Shard is part Index of Count, counted from 1. The zero value is the whole suite.
type Shard struct{ Index, Count int }

// UnmarshalText reads "2/8".
func (s *Shard) UnmarshalText(text []byte) error {
	index, count, _ := strings.Cut(string(text), "/")
	s.Index, _ = strconv.Atoi(index)
	s.Count, _ = strconv.Atoi(count)
	if s.Index < 1 || s.Index > s.Count {
		return fmt.Errorf("%q is not a shard: write I/N with I from 1 to N, such as 1/4", text)
	}
	return nil
}

// Plan expands the suite and checks every configuration. A shard takes whole rounds, so that each
// comparison stays on one machine.
func (s *Suite) Plan(shard Shard) (*Plan, error) {
	matrices, notes, err := s.matrices()
	if err != nil {
		return nil, err
	}
	p := &Plan{Suite: s, Notes: notes}
	for round := 1; round <= s.Rounds; round++ {
		if shard.Count == 0 || (round-1)%shard.Count == shard.Index-1 {
			p.rounds = append(p.rounds, round)
		}
	}
	if err := p.expand(matrices); err != nil {
		return nil, err
	}
	p.groupSearches()
	seen := map[string]bool{}
	p.entries = slices.DeleteFunc(p.entries, func(e *entry) bool {
		id := p.trial(e, 0).ID
		defer func() { seen[id] = true }()
		return seen[id]
	})
	return p, nil
}

func (p *Plan) expand(matrices []matrix) error {
	runnable, lacking := map[results.Engine]bool{}, map[results.Engine]error{}
	var leftOut error
	for _, m := range matrices {
		for point := range m.points() {
			e := p.entry(m, point)
			config, err := harness.Check(e.config, p.Options)
			if err == nil {
				e.config, e.key = config, runner.ConfigKey(config, p.Options)
				p.entries = append(p.entries, e)
				runnable[m.engine.Name] = true
				p.Notes = append(p.Notes, m.flagNotes(config)...)
				continue
			}
			switch {
			case m.optional:
				leftOut = placed(m.place, err)
			case m.oneOfSeveral:
				lacking[m.engine.Name] = placed(m.place, err)
			default:
				return placed(p.culprit(m, point), err)
			}
			p.Notes = append(p.Notes, fmt.Sprintf("left out on the %s engine: %v", m.engine.Name, err))
		}
	}
	for _, engine := range slices.Sorted(maps.Keys(lacking)) {
		if !runnable[engine] {
			return lacking[engine]
		}
	}
	if len(p.entries) == 0 {
		return leftOut
	}
	p.Notes = distinct(p.Notes)
	return nil
}

// culprit returns the place of the key without which a refused configuration would be accepted.
func (p *Plan) culprit(m matrix, point map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(point)) {
		without := maps.Clone(point)
		delete(without, key)
		if _, err := harness.Check(p.entry(m, without).config, p.Options); err == nil {
			return m.axes[key].place
		}
	}
	return m.place
}

// Configurations returns the number of trials in each round.
func (p *Plan) Configurations() int { return len(p.entries) }

// Replays returns the first configuration of each collector that a case asks for a replay of. One
// whose heap has not been found is left out.
func (p *Plan) Replays() (configs []results.Config) {
	for _, e := range p.entries {
		hasHeap := e.ready && e.failure == nil || e.factor == 0 && !e.sized && !e.tightest
		listed := slices.ContainsFunc(configs, func(c results.Config) bool { return c.Collector == e.config.Collector })
		if e.filmed && hasHeap && !listed {
			configs = append(configs, e.config)
		}
	}
	return configs
}

// Trials returns the number of trials planned.
func (p *Plan) Trials() int { return len(p.entries) * len(p.rounds) }

func (p *Plan) trial(e *entry, round int) results.Plan {
	plan := e.asked
	plan.Suite, plan.Round, plan.Variant, plan.HeapFactor = p.Name, round, e.label, e.factor
	plan.ID = runner.TrialID(e.key, plan)
	return plan
}

// trials yields the trials in order: round by round, each in its own seeded shuffle, so that drift
// in the machine favours no configuration.
func (p *Plan) trials() iter.Seq2[*entry, results.Plan] {
	return func(yield func(*entry, results.Plan) bool) {
		seed := fnv.New64()
		seed.Write([]byte(p.Name))
		for _, round := range p.rounds {
			for _, i := range rand.New(rand.NewPCG(seed.Sum64(), uint64(round))).Perm(len(p.entries)) {
				if !yield(p.entries[i], p.trial(p.entries[i], round)) {
					return
				}
			}
		}
	}
}

// describe names a configuration in a few words.
func describe(cfg results.Config) string {
	name := cfg.Collector
	if cfg.Engine != results.EngineHeaplab && name != string(cfg.Engine) {
		name = string(cfg.Engine) + " " + name
	}
	return name + " on " + describeWork(cfg)
}

func describeWork(cfg results.Config) string {
	if cfg.Threads == 1 {
		return cfg.Workload
	}
	return fmt.Sprintf("%s with %d threads", cfg.Workload, cfg.Threads)
}
