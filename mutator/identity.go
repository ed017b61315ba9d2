package mutator

import (
	"runtime"
	"slices"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

// Hash returns an object's identity hash: 31 bits, never 0, and the same wherever the object moves.
func (m *Mutator) Hash(object Ref) uint32 {
	m.classOf(object)
	word := m.t.Mark(heap.Ref(object))
	for {
		mark := word.Load()
		if mark.Hash() != 0 {
			return mark.Hash()
		}
		m.hashes++
		word.Replace(mark, mark.WithHash((m.hashes+uint32(m.t.ID)<<20)*0x9e3779b1))
	}
}

// A thread that waits for a lock yields this many times, and then sleeps between tries.
const (
	lockYields = 20
	lockSleep  = 20 * time.Microsecond
)

// Lock takes the lock in an object's mark word. It is not reentrant. It is a safepoint, and
// returns where the object is now.
func (m *Mutator) Lock(object Ref) Ref {
	m.classOf(object)
	if m.heldLock(object) >= 0 {
		panic(vm.Misuse("Lock of an object that the thread has locked already: locks are not reentrant"))
	}
	for tries := 0; ; {
		word := m.t.Mark(heap.Ref(object))
		mark := word.Load()
		if mark&heap.Locked == 0 {
			if word.Replace(mark, mark|heap.Locked) {
				if m.t.Checked {
					m.locks = append(m.locks, m.NewLocal(object))
				}
				return object
			}
			continue
		}
		f := m.Enter(1)
		f[0] = object
		if tries++; tries <= lockYields {
			m.Block(runtime.Gosched)
		} else {
			m.Block(func() { time.Sleep(lockSleep) })
		}
		object = f[0]
		m.Leave(f)
	}
}

// Unlock gives up an object's lock.
func (m *Mutator) Unlock(object Ref) {
	m.classOf(object)
	if i := m.heldLock(object); i >= 0 {
		m.Release(m.locks[i])
		m.locks = slices.Delete(m.locks, i, i+1)
	} else if m.t.Checked {
		panic(vm.Misuse("Unlock of an object that is not locked by this thread"))
	}
	word := m.t.Mark(heap.Ref(object))
	for {
		mark := word.Load()
		if mark&heap.Locked == 0 {
			panic(vm.Misuse("Unlock of an object that is not locked"))
		}
		if word.Replace(mark, mark&^heap.Locked) {
			return
		}
	}
}

// heldLock returns an object's place in m.locks, or -1.
func (m *Mutator) heldLock(object Ref) int {
	return slices.IndexFunc(m.locks, func(h Handle) bool { return h.Get() == object })
}
