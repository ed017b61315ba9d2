package workloads

import "github.com/heaplab/heaplab/mutator"

var fragment = Workload{
	Name:    "fragment",
	Summary: "Interleaved lifetimes, with sizes that double by phase: free lists and promotion failure",
	Params: []Param{
		opsParam(5_000_000, "Arrays that each thread allocates; each phase has half of those that are left"),
		{Name: "phases", Default: "6", Help: "Phases; the arrays of the first have 32 to 64 bytes", Min: 1, Max: 20},
		{Name: "live-size", Default: "8388608", Help: "Bytes a thread keeps in a phase", Min: 1, Max: 16 << 30},
		countParam("every", 16, "One kept array in this many outlives its phase"),
	},
	Prepare: func(s Setup) (Program, error) {
		return perThread(s, func(m *mutator.Mutator, thread int) uint64 {
			return runFragment(m, newDice(s, thread), s.Int("ops"), s.Int("phases"), s.Int("live-size"), s.Int("every"))
		}), nil
	},
}

// runFragment leaves a few arrays of each phase scattered among the dead, where the holes between
// them suit the later phases less and less.
func runFragment(m *mutator.Mutator, d dice, ops, phases, live, every int) (sum uint64) {
	const keepOneIn = 8
	tables := m.Enter(phases)
	defer m.Leave(tables)
	m.Steady()
	for phase := range phases {
		least := 32 << phase
		entries := max(1, live/(least*3/2+16))
		tables[phase] = m.NewRefs(entries)
		count := ops
		if phase < phases-1 {
			count = ops / 2
		}
		ops -= count
		for i := range count {
			payload := newPayload(m, least+d.below(least), i)
			if d.below(keepOneIn) == 0 {
				slot := d.below(entries)
				sum += digestPayload(m, m.LoadAt(tables[phase], slot))
				m.StoreAt(tables[phase], slot, payload)
			}
		}
		pins := m.NewRefs((entries + every - 1) / every)
		f := m.Enter(1)
		f[0] = pins
		for i := range m.Len(pins) {
			m.Poll()
			m.StoreAt(f[0], i, m.LoadAt(tables[phase], i*every))
		}
		tables[phase] = f[0]
		m.Leave(f)
	}
	for phase := range tables {
		sum += digestAll(m, &tables[phase], digestPayload)
	}
	return sum
}
