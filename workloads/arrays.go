package workloads

import (
	"math/bits"

	"github.com/heaplab/heaplab/mutator"
)

const smallestArray = 1 << 10

var arrays = Workload{
	Name:    "arrays",
	Summary: "Arrays from 1 KiB to several MiB: TLAB waste, pretenuring and humongous regions",
	Params: []Param{
		opsParam(3000, "Arrays that each thread allocates"),
		{Name: "size", Default: "4194304", Help: "Largest array, in bytes", Min: smallestArray, Max: 1 << 30},
		countParam("entries", 16, "Arrays that each thread keeps"),
	},
	Prepare: func(s Setup) (Program, error) {
		return perThread(s, func(m *mutator.Mutator, thread int) uint64 {
			return runArrays(m, newDice(s, thread), s.Int("ops"), s.Int("size"), s.Int("entries"))
		}), nil
	},
}

// runArrays keeps arrays of references in every fourth entry, and arrays of bytes in the rest.
func runArrays(m *mutator.Mutator, d dice, ops, largest, entries int) (sum uint64) {
	f := m.Enter(2)
	defer m.Leave(f)
	f[0] = m.NewRefs(entries)
	m.Steady()
	holdsRefs := func(slot int) bool { return slot%4 == 3 }
	digest := func(slot int) uint64 {
		array := m.LoadAt(f[0], slot)
		if array != 0 && holdsRefs(slot) {
			return uint64(m.Len(array)) + digestPayload(m, m.LoadAt(array, m.Len(array)-1))
		}
		return digestPayload(m, array)
	}
	octaves := max(1, bits.Len(uint((largest-1)/smallestArray)))
	for i := range ops {
		least := smallestArray << d.below(octaves) // every doubling of the size is as likely
		bytes, slot := least+d.below(min(least, largest-least)+1), d.below(entries)
		var array mutator.Ref
		if holdsRefs(slot) {
			f[1] = newPayload(m, 8, i)
			array = m.NewRefs(bytes / 4)
			m.StoreAt(array, bytes/4-1, f[1])
		} else {
			array = newPayload(m, bytes, i)
		}
		sum += digest(slot)
		m.StoreAt(f[0], slot, array)
	}
	for slot := range entries {
		m.Poll()
		sum += digest(slot)
	}
	return sum
}
