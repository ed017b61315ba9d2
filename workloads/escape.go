package workloads

import (
	"maps"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/mutator"
)

var escapeModes = map[string]func(escaper, int) uint64{
	"heap":   escaper.onHeap,
	"frame":  escaper.inFrame,
	"scalar": escaper.asScalars,
}

var escape = Workload{
	Name:    "escape",
	Summary: "One computation on the heap, in the frame or as scalars: what escape analysis saves",
	Params: []Param{
		opsParam(20_000_000, "Steps of each thread, with two vectors in each"),
		{Name: "mode", Default: "heap", Help: "Where the vectors live: heap, frame or scalar"},
	},
	Prepare: func(s Setup) (Program, error) {
		run := escapeModes[strings.ToLower(s.Params["mode"])]
		if run == nil {
			return Program{}, suggest.Unknown("escape mode", s.Params["mode"], slices.Sorted(maps.Keys(escapeModes)))
		}
		return perThread(s, func(m *mutator.Mutator, _ int) uint64 {
			vector := m.Define(mutator.Layout{Refs: 1, Longs: 2})
			m.Steady()
			return run(escaper{m, vector, m.LongField(vector, 0), m.LongField(vector, 1)}, s.Int("ops"))
		}), nil
	},
}

// escaper makes a vector, turns it into a second, and adds their product to the sum. A few first
// vectors have a label, which is on the heap in every mode, and which only the vector keeps alive
// across a safepoint.
type escaper struct {
	m      *mutator.Mutator
	vector mutator.Class
	x, y   mutator.LongField
}

const labelMask = 255

// label is a safepoint.
func label(m *mutator.Mutator, i int) mutator.Ref {
	if i&labelMask != 0 {
		return 0
	}
	return newPayload(m, 8, i)
}

func (e escaper) onHeap(ops int) (sum uint64) {
	m, f := e.m, e.m.Enter(2)
	defer m.Leave(f)
	for i := range ops {
		f[1] = label(m, i)
		a := m.New(e.vector)
		m.Store(a, 0, f[1])
		m.SetLong(a, e.x, int64(i))
		m.SetLong(a, e.y, int64(sum>>7))
		f[0], f[1] = a, 0
		b := m.New(e.vector)
		a = f[0]
		m.SetLong(b, e.x, m.Long(a, e.x)+m.Long(a, e.y))
		m.SetLong(b, e.y, m.Long(a, e.x)-3)
		sum += uint64(m.Long(a, e.x)*m.Long(b, e.x)+m.Long(a, e.y)*m.Long(b, e.y)) + digestPayload(m, m.Load(a, 0))
	}
	return sum
}

func (e escaper) inFrame(ops int) (sum uint64) {
	m := e.m
	for i := range ops {
		aRefs, a := m.NewInFrame(1, 2)
		aRefs[0] = label(m, i)
		a[0], a[1] = int64(i), int64(sum>>7)
		m.Poll()
		bRefs, b := m.NewInFrame(1, 2)
		b[0], b[1] = a[0]+a[1], a[0]-3
		sum += uint64(a[0]*b[0]+a[1]*b[1]) + digestPayload(m, aRefs[0])
		m.Drop(bRefs, b)
		m.Drop(aRefs, a)
	}
	return sum
}

func (e escaper) asScalars(ops int) (sum uint64) {
	m, f := e.m, e.m.Enter(1)
	defer m.Leave(f)
	for i := range ops {
		f[0] = label(m, i)
		ax, ay := int64(i), int64(sum>>7)
		m.Poll()
		bx, by := ax+ay, ax-3
		sum += uint64(ax*bx+ay*by) + digestPayload(m, f[0])
	}
	return sum
}
