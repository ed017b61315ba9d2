package workloads

import (
	"math/bits"

	"github.com/heaplab/heaplab/internal/shape"
	"github.com/heaplab/heaplab/mutator"
)

// A keeper holds the objects of one lifetime of one phase. It has a ring of cohorts, each of which
// dies at once. A cohort is a list of structures, the newest first. Each structure has a head:
//
//	cohort ── head ── head ── ...
//	           ├── first member ── the other members, as a tree or a list
//	           └── hook ── hook ── ...     one for each array, since those hold no references
//
// Members refer to those made after them, so one that dies in old keeps young ones alive.
type keeper struct {
	lifetime  int64
	structure shape.Structure
	members   int

	// firstSlot is where its cohorts lie in the thread's array. The last member of a list follows them.
	firstSlot int
	newest    int   // cohort
	period    int64 // of the newest cohort
	room      int   // in the newest structure
}

const (
	cohorts     = 16
	keeperSlots = cohorts + 1
)

const (
	headOlder = iota
	headMembers
	headHooks
	headBytes = 32
)

// A member has two references: left and right in a tree, and these in a list. A hook has them too.
const (
	linkNext     = 0
	linkPrevious = 1
	hookArray    = 1
	hookBytes    = 24
)

// linker builds structures, and reads each back as it dies.
type linker struct {
	mimic
	head, hook mutator.Class
	count      mutator.IntField // of a head: its members, less the arrays
	serial     mutator.IntField // of a member
}

func newLinker(thread mimic) linker {
	m := thread.m
	l := linker{mimic: thread, head: m.Define(mutator.Layout{Refs: 3, Ints: 1})}
	l.hook = l.memberClass(hookBytes)
	l.count, l.serial = m.IntField(l.head, 0), m.IntField(l.hook, 0)
	return l
}

func (l *linker) memberClass(bytes int) mutator.Class {
	const headerAndLinks = 12 + 2*4
	return l.m.Define(mutator.Layout{Refs: 2, Ints: (bytes - headerAndLinks + 3) / 4})
}

// join makes room for an object in the keeper's newest structure. It returns where the structure's
// head and the object are now, since it is a safepoint.
func (l *linker) join(k *keeper, object mutator.Ref) (head, moved mutator.Ref) {
	m, slot := l.m, k.firstSlot+k.newest
	if k.room == 0 {
		head, object = l.newBeside(l.head, object)
		m.Store(head, headOlder, m.LoadAt(l.f[mimicKept], slot))
		m.StoreAt(l.f[mimicKept], slot, head)
		k.room = k.members
	}
	k.room--
	return m.LoadAt(l.f[mimicKept], slot), object
}

// newBeside allocates an instance, and keeps another object alive meanwhile.
func (l *linker) newBeside(class mutator.Class, object mutator.Ref) (instance, moved mutator.Ref) {
	l.f[mimicNewest] = object
	instance = l.m.New(class)
	moved = l.f[mimicNewest]
	l.f[mimicNewest] = 0
	return instance, moved
}

// keepArray is a safepoint.
func (l *linker) keepArray(k *keeper, array mutator.Ref) {
	m := l.m
	hook, array := l.newBeside(l.hook, array)
	m.Store(hook, hookArray, array)
	head, hook := l.join(k, hook)
	m.Store(hook, linkNext, m.Load(head, headHooks))
	m.Store(head, headHooks, hook)
}

// keepMember is a safepoint.
func (l *linker) keepMember(k *keeper, member mutator.Ref) {
	m := l.m
	head, member := l.join(k, member)
	number := m.Int(head, l.count) + 1
	m.SetInt(head, l.count, number)
	if number == 1 {
		m.Store(head, headMembers, member)
	}
	if k.structure == shape.Tree {
		if number > 1 {
			m.Store(l.inTree(head, number/2), int(number%2), member)
		}
		return
	}
	lastSlot := k.firstSlot + cohorts
	last := m.LoadAt(l.f[mimicKept], lastSlot)
	if last != 0 && (number > 1 || k.structure == shape.Queue) {
		m.Store(last, linkNext, member)
		if k.structure == shape.DoublyLinked {
			m.Store(member, linkPrevious, last)
		}
	}
	m.StoreAt(l.f[mimicKept], lastSlot, member)
}

// inTree returns a tree's member by its number, from 1. The bits after the first spell its path.
func (l *linker) inTree(head mutator.Ref, number int32) mutator.Ref {
	member := l.m.Load(head, headMembers)
	for bit := bits.Len32(uint32(number)) - 2; bit >= 0; bit-- {
		member = l.m.Load(member, int(number>>bit&1))
	}
	return member
}

// dropAll is a safepoint.
func (l *linker) dropAll(k *keeper) {
	for range cohorts {
		l.dropOldest(k)
	}
}

// dropOldest lets the oldest cohort die, and starts a new one in its place. It is a safepoint.
func (l *linker) dropOldest(k *keeper) {
	m := l.m
	k.newest, k.room = (k.newest+1)%cohorts, 0
	if k.structure != shape.Queue {
		m.StoreAt(l.f[mimicKept], k.firstSlot+cohorts, 0)
	}
	slot := k.firstSlot + k.newest
	const head, link = 0, 1
	f := m.Enter(2)
	defer m.Leave(f)
	for f[head] = m.LoadAt(l.f[mimicKept], slot); f[head] != 0; f[head] = m.Load(f[head], headOlder) {
		for f[link] = m.Load(f[head], headHooks); f[link] != 0; f[link] = m.Load(f[link], linkNext) {
			m.Poll()
			l.sum += digestPayload(m, m.Load(f[link], hookArray))
		}
		f[link] = m.Load(f[head], headMembers)
		for i := range m.Int(f[head], l.count) {
			m.Poll()
			if k.structure == shape.Tree {
				l.sum += l.digestMember(l.inTree(f[head], i+1))
				continue
			}
			l.sum += l.digestMember(f[link])
			f[link] = m.Load(f[link], linkNext)
		}
	}
	m.StoreAt(l.f[mimicKept], slot, 0)
}

func (l *linker) digestMember(member mutator.Ref) uint64 { return uint64(l.m.Int(member, l.serial)) }
