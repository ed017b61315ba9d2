package stress

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/heaplab/heaplab/mutator"
)

// worker is one mutator of a round.
type worker struct {
	*round
	*rand.Rand
	m   *mutator.Mutator
	own *graph
	// starved is set when a heap that leaks is full. The worker then only checks what it has.
	starved bool

	// token was taken from the board, and had the stamp tokenStamp.
	token      mutator.Handle
	tokenStamp int64
	// child is closed when the thread that this one started last has ended.
	child <-chan struct{}
}

func (r *round) newWorker(m *mutator.Mutator, seed uint64) *worker {
	return &worker{round: r, Rand: rand.New(rand.NewPCG(seed, 0)), m: m, token: m.NewLocal(0)}
}

// live is the whole life of one of the round's threads.
func (w *worker) live() {
	steps := w.steps / w.threads
	w.work(steps / 2)
	if w.exhaust {
		w.exhaustHeap()
	}
	w.work(steps / 2)
	w.join()
	w.audit(w.own)
}

// Threads work in turns of so many changes to a graph, with other things in between.
const turnSteps = 16

func (w *worker) work(steps int) {
	turns := w.steps / turnSteps // of all threads together
	for ; steps > 0 && !w.starved && !w.hurry.Load(); steps -= turnSteps {
		if w.IntN(3) == 0 {
			w.withShared(w.turn)
		} else {
			w.turn(w.own)
		}
		w.litter(w.garbageBytes / int64(turns))
		w.interlude()
		if w.IntN(turns) < w.largeArrays {
			w.withShared(w.replaceLarge)
		}
		if w.explicit && w.IntN(turns) < 4 {
			w.m.Collect()
		}
		if w.IntN(16) == 0 { // seldom, since the race detector takes it for synchronisation
			w.progress.Add(1)
		}
	}
	w.progress.Add(1)
}

func (w *worker) turn(g *graph) {
	for range turnSteps {
		w.m.Poll()
		w.change(g)
	}
}

func (w *worker) interlude() {
	switch n := w.IntN(100); {
	case n < 40:
		w.trade()
	case n < 60:
		w.m.Block(runtime.Gosched)
	case n < 70:
		w.m.Native(func() { spin(500) })
	case n < 78:
		w.recurse(w.IntN(1 + min(100, int(w.own.budget/256))))
	case n < 86:
		w.holdLock()
	case n < 92:
		w.intern()
	case n < 94:
		w.startChild()
	case n == 94 && w.IntN(16) == 0:
		w.m.Block(func() { time.Sleep(100 * time.Microsecond) })
	case n == 95 && w.IntN(16) == 0:
		w.overflow()
	}
}

// withShared runs f on the shared graph, under the lock of an object that moves meanwhile.
func (w *worker) withShared(f func(*graph)) {
	w.m.Lock(w.guard.Get())
	if w.entered.Swap(true) {
		fail("two threads hold the lock of one object")
	}
	f(w.shared)
	w.entered.Store(false)
	w.m.Unlock(w.guard.Get())
}

// replaceLarge makes an array of up to an eighth of the heap, which is often more than Eden.
func (w *worker) replaceLarge(g *graph) {
	k := pick(w.Rand, refArray, refArray, byteArray, longArray)
	bytes := int(w.heapBytes()/8-64) >> pick(w.Rand, 0, 0, 0, 1, 2, 4)
	w.anchor(g, largeRoot, &node{kind: k, length: (bytes - w.IntN(bytes/2)) / elementBytes[k]})
}

// litter allocates about so many bytes that die at once, and leaves them dirty.
func (w *worker) litter(bytes int64) {
	m, cell := w.m, &w.classes[0]
	for left := w.Int64N(2*bytes + 1); left > 0 && !w.starved; {
		length := w.upTo(min(left, 4096))
		left -= int64(length) + 48
		w.try(length, func() {
			m.SetLong(m.New(cell.Class), cell.stamp, -1)
			r := m.NewBytes(length)
			checkPaint(r, m.Bytes(r), 0)
			paint(m.Bytes(r), -1)
		})
	}
}

// newCell returns a stamped cell, or 0 if there is no room. It is a safepoint.
func (w *worker) newCell(stamp int64) (r mutator.Ref) {
	cell := &w.classes[0]
	if w.try(0, func() { r = w.m.New(cell.Class) }) {
		w.m.SetLong(r, cell.stamp, stamp)
	}
	return r
}

const boardSlots = 8

// trade loads and stores the slots of the board with no lock, racing with other threads. No model
// can say what a slot holds, so a token describes itself: it is a cell whose child has the next stamp.
func (w *worker) trade() {
	m, cell := w.m, &w.classes[0]
	f := m.Enter(1)
	defer m.Leave(f)
	stamp := w.Int64()
	f[0] = w.newCell(stamp + 1)
	token := w.newCell(stamp)
	if token == 0 || f[0] == 0 {
		return
	}
	m.Store(token, 0, f[0])
	if held := w.token.Get(); held != 0 {
		w.checkStamp(held, cell, w.tokenStamp)
		w.checkStamp(m.Load(held, 0), cell, w.tokenStamp+1)
	}
	for range 4 {
		slot := w.IntN(boardSlots)
		taken := m.LoadAt(w.board.Get(), slot)
		m.StoreAt(w.board.Get(), slot, token)
		if token = taken; token != 0 {
			w.token.Set(token)
			w.tokenStamp = m.Long(token, cell.stamp)
			w.checkStamp(m.Load(token, 0), cell, w.tokenStamp+1)
			m.Hash(token)
		}
	}
}

// recurse keeps an object in each of many frames while the graph changes.
func (w *worker) recurse(depth int) {
	if depth == 0 {
		w.turn(w.own)
		return
	}
	f, stamp := w.m.NewInFrame(1+w.IntN(3), 1)
	defer w.m.Drop(f, stamp)
	stamp[0] = w.Int64()
	if f[0] = w.newCell(stamp[0]); f[0] != 0 {
		w.recurse(depth - 1)
		w.checkStamp(f[0], &w.classes[0], stamp[0])
	}
}

// overflow fills the stack, and carries on.
func (w *worker) overflow() {
	_ = w.m.Try(func() { // it can only end by failing
		for {
			w.m.NewInFrame(1000, 100)
			w.m.Poll()
		}
	})
}

// holdLock keeps an object of the thread's own locked while it may move. Unlock checks that it still is.
func (w *worker) holdLock() {
	if r, n := w.get(w.own, w.wander(w.own)); n != nil {
		held := w.m.NewLocal(w.m.Lock(r))
		w.litter(1024)
		w.m.Block(runtime.Gosched)
		w.check(held.Get(), n)
		w.m.Unlock(held.Get())
		w.m.Release(held)
	}
}

func (w *worker) intern() {
	text := fmt.Sprint("text ", w.IntN(50))
	w.try(0, func() {
		if r := w.m.Intern(text); string(w.m.Bytes(r)[:len(text)]) != text {
			fail("lost object: the interned %q at %#x has changed", text, r)
		}
	})
}

// startChild starts a thread that changes the shared graph and exits at once, with whatever its
// buffers and barriers still hold.
func (w *worker) startChild() {
	w.join()
	seed, stamp := w.Uint64(), w.Int64()
	gift := w.newCell(stamp)
	if gift == 0 {
		return
	}
	handle := w.m.NewGlobal(gift)
	w.child = w.m.Go(func(m *mutator.Mutator) {
		child := w.newWorker(m, seed)
		child.trade()
		child.checkStamp(handle.Get(), &child.classes[0], stamp)
		m.Release(handle)
		child.withShared(child.turn)
	})
}

func (w *worker) join() {
	if w.child != nil {
		w.await(w.child)
	}
}

func (w *worker) await(c <-chan struct{}) {
	w.m.Block(func() {
		select {
		case <-c:
		case <-w.m.Done():
		}
	})
}

// buildList makes a list that no collector can follow by recursion, and returns its length.
func (w *worker) buildList(head mutator.Handle) (nodes int) {
	for ; nodes < w.listNodes && !w.hurry.Load(); nodes++ {
		r := w.newCell(int64(nodes))
		if r == 0 {
			break
		}
		w.m.Store(r, 0, head.Get())
		head.Set(r)
		w.progress.Add(1)
	}
	return nodes
}

// checkList also drops the list, and has a long one reclaimed all at once.
func (w *worker) checkList(head mutator.Handle, nodes int) {
	r := head.Get()
	for i := nodes - 1; i >= 0; i-- {
		w.checkStamp(r, &w.classes[0], int64(i))
		r = w.m.Load(r, 0)
	}
	w.check(r, nil)
	w.m.Release(head)
	if nodes == longNodes {
		w.m.Collect()
	}
}
