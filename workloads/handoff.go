package workloads

import "github.com/heaplab/heaplab/mutator"

var handoff = Workload{
	Name:    "handoff",
	Summary: "Producers allocate and consumers drop; threads block, start and exit",
	Params: []Param{
		opsParam(4_000_000, "Messages that each thread produces"),
		countParam("batch", 500, "Messages that are handed over together"),
		{Name: "backlog", Default: "16", Help: "Batches that may wait before the producer blocks", Max: 1 << 20},
		countParam("shift", 100, "Batches that a consumer takes before it exits and another starts"),
	},
	Prepare: func(s Setup) (Program, error) {
		return perThread(s, func(m *mutator.Mutator, thread int) uint64 {
			return produce(m, newDice(s, thread), s.Int("ops"), s.Int("batch"), s.Int("backlog"), s.Int("shift"))
		}), nil
	},
}

// produce sends lists of cells, each in a global handle, to one consumer after another.
func produce(m *mutator.Mutator, d dice, ops, batch, backlog, shift int) (sum uint64) {
	const list, payload = 0, 1
	class := m.Define(cellLayout)
	value := m.LongField(class, 0)
	f := m.Enter(2)
	defer m.Leave(f)
	batches := make(chan mutator.Handle, backlog)
	m.Steady()
	for ops > 0 {
		count := min(shift, (ops+batch-1)/batch)
		ended := m.Go(func(m *mutator.Mutator) { sum += consume(m, value, batches, count) })
		for range count {
			for range min(batch, ops) {
				ops--
				f[payload] = newPayload(m, 1+d.below(64), ops)
				cell := m.New(class)
				m.SetLong(cell, value, int64(ops))
				m.Store(cell, cellPayload, f[payload])
				m.Store(cell, cellNext, f[list])
				f[list] = cell
			}
			handle := m.NewGlobal(f[list])
			clear(f)
			m.Block(func() {
				select {
				case batches <- handle:
				case <-m.Done():
				}
			})
		}
		receive(m, ended)
	}
	return sum
}

func consume(m *mutator.Mutator, value mutator.LongField, batches <-chan mutator.Handle, count int) (sum uint64) {
	f := m.Enter(1)
	defer m.Leave(f)
	for range count {
		handle := receive(m, batches)
		f[0] = handle.Get()
		m.Release(handle)
		for ; f[0] != 0; f[0] = m.Load(f[0], cellNext) {
			m.Poll()
			sum += uint64(m.Long(f[0], value)) + digestPayload(m, m.Load(f[0], cellPayload))
		}
	}
	return sum
}
