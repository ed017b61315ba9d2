package workloads

import "github.com/heaplab/heaplab/mutator"

// A cell is 32 bytes: two references and a value.
var cellLayout = mutator.Layout{Refs: 2, Longs: 1}

const (
	cellNext    = 0
	cellPayload = 1
)

var churn = Workload{
	Name:    "churn",
	Summary: "Small objects that die at once: the allocation fast path and the write barrier",
	Params:  []Param{opsParam(20_000_000, "Objects that each thread allocates")},
	Prepare: func(s Setup) (Program, error) {
		return perThread(s, func(m *mutator.Mutator, _ int) uint64 { return runChurn(m, s.Int("ops")) }), nil
	},
}

func runChurn(m *mutator.Mutator, ops int) uint64 {
	class := m.Define(cellLayout)
	value := m.LongField(class, 0)
	f := m.Enter(1)
	f[0] = m.NewRefs(256)
	m.Steady()
	var sum int64
	for i := range ops {
		cell := m.New(class)
		m.SetLong(cell, value, int64(i))
		ring := f[0]
		if old := m.LoadAt(ring, i&255); old != 0 {
			sum += m.Long(old, value)
		}
		m.StoreAt(ring, i&255, cell)
	}
	m.Leave(f)
	return uint64(sum)
}
