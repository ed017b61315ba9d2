package stress

import "github.com/heaplab/heaplab/mutator"

// root is a handle, a static or a slot of a frame.
type root interface {
	Get() mutator.Ref
	Set(mutator.Ref)
}

type frameRoot struct{ slot *mutator.Ref }

func (f frameRoot) Get() mutator.Ref  { return *f.slot }
func (f frameRoot) Set(r mutator.Ref) { *f.slot = r }

// The first roots of a graph hold arrays that nothing else refers to, outside its budget.
const (
	tableRoot = iota // lives as long as the graph, so it grows old
	largeRoot        // is replaced now and then
	firstFreeRoot
)

// graph is some roots and all that they reach, with its model. One thread uses it at a time.
type graph struct {
	roots  []root
	model  []*node // of each root
	budget int64
	bytes  int64 // at least what is reachable
	audits int
}

func (w *worker) newGraph(roots []root, budget int64) *graph {
	g := &graph{roots: roots, model: make([]*node, len(roots)), budget: budget}
	w.anchor(g, tableRoot, &node{kind: refArray, length: 2 + int(budget)>>(6+w.IntN(6))})
	return g
}

// newOwnGraph has every kind of root that one thread can keep to itself.
func (w *worker) newOwnGraph() *graph {
	m, frame := w.m, w.m.Enter(4)
	roots := []root{pick[root](w.Rand, frameRoot{&frame[0]}, m.NewLocal(0)), m.NewLocal(0)}
	for i := 1; i < len(frame); i++ {
		roots = append(roots, frameRoot{&frame[i]}, m.NewLocal(0))
	}
	return w.newGraph(append(roots, m.NewGlobal(0)), w.liveBytes/2/int64(w.threads))
}

// anchor drops the array in one of the first roots, and makes another. It is a safepoint.
func (w *worker) anchor(g *graph, i int, n *node) {
	at := place{i: i}
	w.put(g, at, 0, nil)
	if r := w.create(n); r != 0 {
		w.put(g, at, r, n)
	}
}

// place is reference number i of an object or, with no object, a root. It is stale after a safepoint.
type place struct {
	object mutator.Ref
	node   *node
	i      int
}

func (w *worker) get(g *graph, at place) (mutator.Ref, *node) {
	if at.node != nil {
		return w.follow(at.object, at.node, at.i)
	}
	r, n := g.roots[at.i].Get(), g.model[at.i]
	w.check(r, n)
	return r, n
}

func (w *worker) put(g *graph, at place, r mutator.Ref, n *node) {
	switch {
	case at.node == nil:
		g.roots[at.i].Set(r)
		g.model[at.i] = n
		return
	case at.node.kind == instance:
		w.m.Store(at.object, at.i, r)
	default:
		w.m.StoreAt(at.object, at.i, r)
	}
	at.node.refs[at.i] = n
}

func (w *worker) freeRoot(g *graph) place {
	return place{i: firstFreeRoot + w.IntN(len(g.roots)-firstFreeRoot)}
}

// largeSlots is how many of the large array's slots are used, so that what is put there is found again.
const largeSlots = 300

// wander returns the end of a short random walk, checking all that it passes.
func (w *worker) wander(g *graph) place {
	at := place{i: tableRoot}
	switch n := w.IntN(8); {
	case n == 0:
		at = w.freeRoot(g)
	case n == 1 && g.model[largeRoot] != nil && g.model[largeRoot].kind == refArray:
		at.i = largeRoot
	}
	for hops := 1 + w.IntN(8); hops > 0; hops-- {
		r, n := w.get(g, at)
		if n == nil || len(n.refs) == 0 {
			break
		}
		at = place{r, n, w.IntN(len(n.refs))}
		if n == g.model[largeRoot] {
			at.i = w.IntN(largeSlots) * (len(n.refs) - 1) / (largeSlots - 1)
		}
	}
	if at.node == nil {
		return w.freeRoot(g)
	}
	return at
}

// change makes one random change to a graph. It is a safepoint.
func (w *worker) change(g *graph) {
	switch n := w.IntN(100); {
	case n < 35:
		w.grow(g)
	case n < 80:
		// Most objects have one reference. Moving it behind the marker hides the object from all
		// but a barrier.
		w.swap(g, w.wander(g), w.wander(g))
	case n < 90:
		w.swap(g, w.wander(g), w.freeRoot(g)) // the root alone holds it for a while
	case n < 93:
		r, target := w.get(g, w.wander(g))
		w.put(g, w.wander(g), r, target)
	case n < 95:
		if at := w.wander(g); at.node != nil && at.node != g.model[tableRoot] && at.node != g.model[largeRoot] {
			w.closeCycle(g, at)
		}
	case n < 98:
		if r, target := w.get(g, w.wander(g)); target != nil {
			target.hash = w.m.Hash(r)
		}
	default:
		w.put(g, w.wander(g), 0, nil)
	}
}

func (w *worker) swap(g *graph, a, b place) {
	ra, na := w.get(g, a)
	rb, nb := w.get(g, b)
	w.put(g, a, rb, nb)
	w.put(g, b, ra, na)
}

// closeCycle makes an object's child refer back to it or, failing that, the object refer to itself.
func (w *worker) closeCycle(g *graph, at place) {
	back := at
	if r, child := w.get(g, at); child != nil && len(child.refs) > 0 {
		back = place{r, child, w.IntN(len(child.refs))}
	}
	w.put(g, back, at.object, at.node)
}

// grow puts a new object in some place. If it can, the object takes over what was there.
func (w *worker) grow(g *graph) {
	n := w.randomNode(g.budget / 8)
	r := w.create(n)
	if r == 0 {
		return
	}
	at := w.wander(g)
	old, oldNode := w.get(g, at)
	if len(n.refs) > 0 {
		w.put(g, place{r, n, w.IntN(len(n.refs))}, old, oldNode)
	}
	w.put(g, at, r, n)
	if w.IntN(32) == 0 { // many ways to one young object make GC threads race to copy it
		for range 16 {
			if at := w.wander(g); at.node != nil && at.node.refs[at.i] == nil {
				w.put(g, at, r, n)
			}
		}
	}
	if g.bytes += n.bytes; g.bytes > g.budget {
		for w.audit(g); g.bytes > g.budget*2/3; w.audit(g) {
			w.prune(g)
		}
	}
}

// randomNode describes an object that is usually small, and an array of at most so many bytes.
func (w *worker) randomNode(most int64) *node {
	bytes := w.IntN(48)
	switch n := w.IntN(1000); {
	case n < 2:
		return &node{class: &w.classes[len(w.classes)-1]}
	case n < 700:
		return &node{class: &w.classes[w.IntN(len(w.classes)-1)]}
	case n < 710:
		bytes = w.upTo(min(most, 1<<16))
	}
	k := pick(w.Rand, refArray, refArray, refArray, byteArray, byteArray, intArray, longArray)
	return &node{kind: k, length: bytes / elementBytes[k]}
}

// upTo returns a number below limit, of which every order of magnitude is as likely.
func (w *worker) upTo(limit int64) int { return w.IntN(int(limit)>>w.IntN(8) + 1) }

// prune drops about a quarter of what the roots and their arrays hold.
func (w *worker) prune(g *graph) {
	for i := range g.roots {
		if i >= firstFreeRoot {
			if w.IntN(4) == 0 {
				w.put(g, place{i: i}, 0, nil)
			}
		} else if r, n := w.get(g, place{i: i}); n != nil {
			for slot, target := range n.refs {
				if target != nil && w.IntN(4) == 0 {
					w.put(g, place{r, n, slot}, 0, nil)
				}
			}
		}
	}
}

// audit compares the whole graph with its model, and measures it. It is no safepoint, so each
// object must be found at one address.
func (w *worker) audit(g *graph) {
	g.audits++
	g.bytes = 0
	var pending []*node
	reach := func(r mutator.Ref, n *node) {
		switch {
		case n == nil:
		case n.audit != g.audits:
			n.audit, n.at = g.audits, r
			g.bytes += n.bytes
			pending = append(pending, n)
		case n.at != r:
			fail("one object is at both %#x and %#x", n.at, r)
		}
	}
	for i := range g.roots {
		r, n := w.get(g, place{i: i})
		reach(r, n)
		if i < firstFreeRoot && n != nil {
			g.bytes -= n.bytes
		}
	}
	for len(pending) > 0 {
		n := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for i := range n.refs {
			reach(w.follow(n.at, n, i))
		}
	}
}
