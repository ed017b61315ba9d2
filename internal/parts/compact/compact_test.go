package compact

import (
	"fmt"
	"testing"

	"github.com/heaplab/heaplab/allocators"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/gang"
	"github.com/heaplab/heaplab/internal/parts/trace"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

const spaceBytes = 2 << 20

// threeSpaces fills its spaces from the highest down, and compacts them when it is asked to.
type threeSpaces struct {
	rt        *vm.Runtime
	spaces    [3]*allocators.Bump
	compactor *Compactor
	prefix    Prefix
}

func (c *threeSpaces) Allocate(t *vm.Thread, n heap.Cells) heap.Ref {
	for i := len(c.spaces) - 1; i >= 0; i-- {
		if taken := c.spaces[i].Take(&t.Shared, n, n); !taken.Empty() {
			return taken.Start
		}
	}
	return 0
}

func (c *threeSpaces) Collect(request vm.Request) heap.Ref {
	c.rt.Collect(results.Full, request.Cause, func(event *vm.Collection) {
		var spaces []Space
		for _, space := range c.spaces {
			spaces = append(spaces, Space{Span: space.Span, Top: space.Used().End})
		}
		c.compactor.Run(event, spaces, c.prefix)
		for i, space := range c.spaces {
			space.SetTop(spaces[i].Top)
		}
	})
	return 0
}

func (c *threeSpaces) Usage() (u results.Usage) {
	for _, space := range c.spaces {
		u.UsedBytes += space.Used().Bytes()
		u.CapacityBytes += space.Bytes()
	}
	return u
}

func (c *threeSpaces) Objects(visit func(heap.Ref)) {
	for _, space := range c.spaces {
		c.rt.Heap.Walk(space.Used(), visit)
	}
}

func (c *threeSpaces) run(t *testing.T, workers int, body func(*mutator.Mutator)) results.Trial {
	info := vm.Info{Traits: vm.Traits{Moving: vm.InPauses}, New: func(rt *vm.Runtime) (vm.Collector, error) {
		rt.MapHeap(3*spaceBytes, 0)
		rest := rt.Span
		for i := range c.spaces {
			c.spaces[i] = allocators.NewBump(rest.Cut(heap.CellsOf(spaceBytes)), nil)
		}
		c.rt = rt
		c.compactor = New(rt, gang.New(rt, workers), trace.NewMarks(rt))
		return c, nil
	}}
	return vmtest.Run(t, info, "verify=true", body)
}

func TestWhatDoesNotFitGoesOnInTheNextSpace(t *testing.T) {
	for _, workers := range []int{1, 3} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			const entries, size = 30, 100_000 // each crosses a chunk
			c := new(threeSpaces)
			trial := c.run(t, workers, func(m *mutator.Mutator) {
				table := m.NewLocal(m.NewRefs(entries))
				vmtest.Refill(m, table, 0, 1, size)
				vmtest.Refill(m, table, 0, 2, size)
				m.Collect()
				vmtest.CheckTable(t, m, table)
			})
			const live = entries*size + 16 + 4*entries
			if used := trial.Collections[0].After.UsedBytes; used != live || *trial.GC.TracedBytes != live {
				t.Errorf("%d bytes are left and %d were traced, not %d", used, *trial.GC.TracedBytes, live)
			}
			if c.spaces[0].Free().Bytes() >= size || !c.spaces[2].Used().Empty() {
				t.Errorf("the spaces hold %v and %v", c.spaces[0].Used(), c.spaces[2].Used())
			}
		})
	}
}

// A nearly solid MiB lies below a sparse part. Only its few gaps are worth leaving.
func TestAPrefixLeavesFewGapsAndSavesMoving(t *testing.T) {
	const entries, size, solid = 1900, 1024, 1024
	for name, c := range map[string]struct {
		prefix           Prefix
		leastDead, moved int64
	}{
		"none":         {nil, 0, 1200},
		"dead wood":    {DeadWood, spaceBytes/20 - 3*size, 219},
		"dense prefix": {DensePrefix, 4 * size, 219},
	} {
		spaces := &threeSpaces{prefix: c.prefix}
		var live, filled int64
		trial := spaces.run(t, 2, func(m *mutator.Mutator) {
			table := m.NewLocal(m.NewRefs(entries))
			vmtest.Refill(m, table, 0, 1, size)
			m.Collect()
			filled = spaces.Usage().UsedBytes
			live = filled
			for i := range entries {
				if i < solid && i%200 == 0 || i >= solid && i%4 != 0 {
					m.StoreAt(table.Get(), i, 0)
					live -= size
				}
			}
			m.Collect()
			vmtest.CheckTable(t, m, table)
		})
		dead := trial.Collections[1].After.UsedBytes - live
		moved := (*trial.GC.CopiedBytes - filled) / size
		if dead < c.leastDead || dead > spaceBytes/20 || (c.prefix == nil) != (dead == 0) {
			t.Errorf("%s: %d dead bytes stay", name, dead)
		}
		if moved < c.moved*3/4 || moved > c.moved*5/4 {
			t.Errorf("%s: %d objects moved, not about %d", name, moved, c.moved)
		}
	}
}
