package generational

import (
	"testing"

	"github.com/prometheus/procfs"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/mutator"
)

func resident(t *testing.T) int64 {
	self, err := procfs.Self()
	if err != nil {
		t.Error(err)
	}
	stat, err := self.Stat()
	if err != nil {
		t.Error(err)
	}
	return int64(stat.ResidentMemory())
}

func TestResidentMemoryFollowsTheHeap(t *testing.T) {
	if host.RaceDetector {
		t.Skip("the arena is on Go's heap")
	}
	const slack = 24 << 20 // side tables, huge pages, and Go's own memory
	base := resident(t)
	run(t, "initial-heap=8m heap=512m shrink-in-steps=false pre-touch=true", 0, func(m *mutator.Mutator, g *Heap) {
		check := func(when string, least, most int64) {
			committed, used := g.Runtime.CommittedBytes(), resident(t)-base
			t.Logf("%s: %d MiB committed, %d MiB resident", when, committed>>20, used>>20)
			if committed < least || committed > most || used < committed-slack || used > committed+slack {
				t.Errorf("%s, %d bytes are committed and %d resident", when, committed, used)
			}
		}
		check("at the start", 8<<20, 8<<20)
		large := m.NewLocal(m.NewBytes(48 << 20))
		m.Collect()
		check("after growing", 100<<20, 140<<20)
		m.Release(large)
		m.Collect()
		check("after shrinking", 8<<20, 9<<20)
	})
}
