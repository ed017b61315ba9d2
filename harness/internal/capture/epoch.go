package capture

import (
	"math"

	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/internal/hprof"
)

// epoch orders what happened between two collections. The dump before the second shows every new object
// in the order of birth, and the last value of every reference, but not when that was stored. Time here
// counts births:
//
//   - A reference to or from a new object is stored when the later of the two is born, which is as early
//     as the program can have done it.
//   - Any other change that involves a dying object happens when that dies (see deaths).
//   - The rest keep nothing alive or dead, and are spread over the epoch.
type epoch struct {
	old *survivors
	now *hprof.Heap
	// shapeOf turns a type into a shape.
	shapeOf func(uint32) uint32

	// former maps now to old, and present old to now. A new object has no former one.
	former, present []index
	births          uint32
	// birth is the time of each new object, from 1.
	birth []uint32
	// death is the time of each old object that dies, and weight how many die with it.
	death  []float32
	weight []uint32

	// due has, for each time, the first of its changes.
	due     []uint32
	changes []change
	// id is that of each old object that the epoch mentions. New ones follow lastOld.
	id      []capture.ID
	lastOld capture.ID
}

// change is a store into an object of now, or the end of a root of old.
type change struct {
	object     index
	slot, next uint32
}

const (
	endOfRoot = math.MaxUint32
	// wanted marks an old object that is to be loaded.
	wanted = capture.ID(math.MaxUint32)
)

// plan works the epoch out. survivor says which objects of now outlive it.
func (e *epoch) plan(survivor []index) {
	e.identify()
	e.deaths(survivor)
	e.nameRoots()
	e.due, e.changes = zeroed(e.due, int(e.births)+1), append(e.changes[:0], change{})
	for _, root := range e.old.roots {
		if e.weight[root] > 0 {
			e.schedule(uint32(e.death[root]), root, endOfRoot)
		}
	}
	// Changes are listed latest first, so this keeps those of one time in the order of the heap.
	for holder := index(len(e.former) - 1); holder > 0; holder-- {
		if e.former[holder] == 0 {
			e.planNew(holder)
		} else {
			e.planOld(holder)
		}
	}
}

func (e *epoch) nameRoots() {
	e.id = zeroed(e.id, len(e.old.parent))
	for i, root := range e.old.roots {
		e.id[root] = capture.ID(i + 1)
	}
}

// identify finds the old objects, which have not moved since the last collection.
func (e *epoch) identify() {
	e.former, e.present = zeroed(e.former, len(e.now.Objects)), zeroed(e.present, len(e.old.parent))
	for was, cell := range e.old.heap.Cells() {
		is := e.now.Find(cell)
		x, y := e.old.heap.Objects[was], e.now.Objects[is]
		if is != 0 && e.old.parent[was] != 0 && x.Type == y.Type && x.Length == y.Length {
			e.former[is], e.present[was] = was, is
		}
	}
	e.birth, e.births = zeroed(e.birth, len(e.former)), 0
	for is := 1; is < len(e.former); is++ {
		if e.former[is] == 0 {
			e.births++
			e.birth[is] = e.births
		}
	}
}

// deaths estimates when the old objects that die do so. They die at an even rate, oldest first, but none
// lasts longer than it has lived already. One that others hang from dies at the mean of their times, since
// they all go with it.
func (e *epoch) deaths(survivor []index) {
	e.death, e.weight = zeroed(e.death, len(e.present)), zeroed(e.weight, len(e.present))
	var dying, rank float64
	for was, is := range e.present {
		if e.old.parent[was] != 0 && survivor[is] == 0 {
			e.weight[was] = 1
			dying++
		}
	}
	for was, weight := range e.weight {
		if weight > 0 {
			e.death[was] = float32(min((rank+0.5)/dying*float64(e.births), float64(e.old.age[was])))
			rank++
		}
	}
	for i := len(e.old.order) - 1; i >= 0; i-- {
		child := e.old.order[i]
		if parent := e.old.parent[child]; parent != child && e.weight[parent] > 0 && e.weight[child] > 0 {
			e.weight[parent] += e.weight[child]
			e.death[parent] += (e.death[child] - e.death[parent]) * float32(e.weight[child]) / float32(e.weight[parent])
		}
	}
}

func (e *epoch) schedule(time uint32, object index, slot uint32) {
	time = min(time, e.births)
	e.changes = append(e.changes, change{object, slot, e.due[time]})
	e.due[time] = uint32(len(e.changes) - 1)
}

// want has an old object loaded, and so all on the path to it.
func (e *epoch) want(was index) {
	for was != 0 && e.id[was] == 0 {
		e.id[was] = wanted
		was = e.old.parent[was]
	}
}

// planNew leaves the references to earlier objects to ops, which stores them at the holder's birth.
func (e *epoch) planNew(holder index) {
	for slot, target := range e.now.Slots(holder) {
		if e.birth[target] > e.birth[holder] {
			e.schedule(e.birth[target], holder, uint32(slot))
		} else {
			e.want(e.former[target])
		}
	}
}

func (e *epoch) planOld(holder index) {
	was := e.former[holder]
	earlier := e.old.heap.Slots(was)
	for slot, target := range e.now.Slots(holder) {
		replaced := earlier[slot]
		if e.birth[target] == 0 && replaced == e.former[target] {
			continue
		}
		e.want(was)
		e.want(e.former[target])
		time := e.birth[target]
		if time == 0 {
			time = e.timeOf(was, replaced, e.former[target])
		}
		e.schedule(time, holder, uint32(slot))
	}
}

// timeOf returns the time of a store that involves no new object.
func (e *epoch) timeOf(holder, replaced, target index) uint32 {
	time := float32(math.Inf(1))
	for _, was := range [...]index{holder, replaced, target} {
		if was != stale && e.weight[was] > 0 {
			time = min(time, e.death[was])
		}
	}
	if time > math.MaxFloat32 {
		return uint32(uint64(e.births) * uint64(holder) / uint64(len(e.present)))
	}
	return uint32(time)
}

// loads walks from the roots to the objects that are wanted. The first time, that gives them their IDs.
func (e *epoch) loads(emit func(capture.Op)) {
	type place struct {
		holder index
		slot   uint32
	}
	var path []place
	e.lastOld = capture.ID(len(e.old.roots))
	for _, root := range e.old.roots {
		for path = append(path, place{root, 0}); len(path) > 0; {
			at := &path[len(path)-1]
			slots := e.old.heap.Slots(at.holder)
			if int(at.slot) == len(slots) {
				path = path[:len(path)-1]
				continue
			}
			slot, child := at.slot, slots[at.slot]
			at.slot++
			if child != stale && e.id[child] > e.lastOld && e.old.parent[child] == at.holder {
				emit(capture.Op{Kind: capture.Load, Object: e.id[at.holder], Slot: slot,
					Shape: e.shapeOf(e.old.heap.Objects[child].Type)})
				e.lastOld++
				e.id[child] = e.lastOld
				path = append(path, place{child, 0})
			}
		}
	}
}

// idOf returns the ID of an object of now.
func (e *epoch) idOf(is index) capture.ID {
	if e.birth[is] == 0 {
		return e.id[e.former[is]]
	}
	return e.lastOld + capture.ID(e.birth[is])
}

// ops emits the loads, and then the births and the changes in their order.
func (e *epoch) ops(emit func(capture.Op)) {
	store := func(holder index, slot uint32, target index) {
		emit(capture.Op{Kind: capture.Store, Object: e.idOf(holder), Slot: slot, Value: e.idOf(target)})
	}
	catchUp := func(time uint32) {
		for c := e.changes[e.due[time]]; c.object != 0; c = e.changes[c.next] {
			if c.slot == endOfRoot {
				emit(capture.Op{Kind: capture.Use, Object: e.id[c.object]})
			} else {
				store(c.object, c.slot, e.now.Slots(c.object)[c.slot])
			}
		}
	}
	e.loads(emit)
	catchUp(0)
	for is, time := range e.birth {
		if time == 0 {
			continue
		}
		o := e.now.Objects[is]
		emit(capture.Op{Kind: capture.New, Shape: e.shapeOf(o.Type), Length: o.Length})
		for slot, target := range e.now.Slots(index(is)) {
			if target != 0 && e.birth[target] <= time {
				store(index(is), uint32(slot), target)
			}
		}
		catchUp(time)
	}
}
