package stress

import (
	"unsafe"

	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
)

// class is a class of instances whose last field, if it has any, holds a stamp.
type class struct {
	mutator.Class
	refs    int
	stamped bool
	stamp   mutator.LongField
}

// The first class is the cell of lists and tokens, with two references.
func defineClasses(m *mutator.Mutator) (classes []class) {
	for _, layout := range []mutator.Layout{
		{Refs: 2, Longs: 1}, {Refs: 1, Longs: 1}, {Longs: 1}, {Refs: 3, Ints: 1, Longs: 1},
		{Refs: 2, Ints: 3, Longs: 2}, {Refs: 7, Longs: 1}, {}, {Refs: 200, Longs: 100},
	} {
		c := class{Class: m.Define(layout), refs: layout.Refs, stamped: layout.Longs > 0}
		if c.stamped {
			c.stamp = m.LongField(c.Class, layout.Longs-1)
		}
		classes = append(classes, c)
	}
	return classes
}

type kind uint8

const (
	instance kind = iota
	refArray
	byteArray
	intArray
	longArray
)

func (k kind) holdsNumbers() bool { return k != instance && k != refArray }

var elementBytes = [...]int{refArray: 4, byteArray: 1, intArray: 4, longArray: 8}

// node is the model of one object.
type node struct {
	kind   kind
	class  *class // of an instance
	length int    // of an array
	bytes  int64
	stamp  int64 // what its data is made from
	hash   uint32
	refs   []*node

	// An audit notes where it found the object.
	audit int
	at    mutator.Ref
}

// smallBytes is the size of object that must fit a heap that is mostly free, however fragmented.
const smallBytes = 128

// try runs an allocation of about so many bytes, while most of the heap is garbage or free. It
// reports whether there was room, and fails the round if there should have been.
func (w *worker) try(bytes int, allocate func()) bool {
	err := w.m.Try(allocate)
	switch {
	case err == nil:
		return true
	case bytes > smallBytes && w.info.Traits.Moving == vm.Never:
	case w.leaks():
		w.starved = true
	default:
		fail("out of memory for about %s, though most of the heap is garbage: %v", units.Size(int64(bytes)), err)
	}
	return false
}

func (w *worker) newArray(k kind, length int) mutator.Ref {
	switch k {
	case refArray:
		return w.m.NewRefs(length)
	case byteArray:
		return w.m.NewBytes(length)
	case intArray:
		return w.m.NewInts(length)
	}
	return w.m.NewLongs(length)
}

// create allocates the object that n describes, checks that it is blank, and stamps it. It returns
// 0 if there is no room. It is a safepoint.
func (w *worker) create(n *node) (r mutator.Ref) {
	m := w.m
	if n.kind == instance {
		w.try(16+4*n.class.refs, func() { r = m.New(n.class.Class) })
		n.refs = make([]*node, n.class.refs)
	} else {
		w.try(n.length*elementBytes[n.kind], func() { r = w.newArray(n.kind, n.length) })
		if n.kind == refArray {
			n.refs = make([]*node, n.length)
		}
	}
	if r == 0 {
		return 0
	}
	n.bytes = m.SizeOf(r)
	w.check(r, n)
	for i := range n.refs {
		w.follow(r, n, i)
	}
	n.stamp = w.Int64() | 1
	if n.kind == instance && n.class.stamped {
		m.SetLong(r, n.class.stamp, n.stamp)
	} else if n.kind.holdsNumbers() {
		paint(w.data(r, n.kind), n.stamp)
	}
	return r
}

// data returns the elements of an array of numbers, as bytes.
func (w *worker) data(r mutator.Ref, k kind) []byte {
	var first unsafe.Pointer
	switch k {
	case byteArray:
		return w.m.Bytes(r)
	case intArray:
		first = unsafe.Pointer(unsafe.SliceData(w.m.Ints(r)))
	default:
		first = unsafe.Pointer(unsafe.SliceData(w.m.Longs(r)))
	}
	return unsafe.Slice((*byte)(first), w.m.Len(r)*elementBytes[k])
}

// Only so many bytes at each end of an array are painted, and every so many between.
const paintStride = 61

func nextPainted(i, length int) int {
	if i < paintStride || i >= length-2*paintStride {
		return i + 1
	}
	return i + paintStride
}

// colour is 0 throughout for the stamp 0.
func colour(stamp int64, i int) byte { return byte(stamp * int64(i+1) >> 40) }

func paint(data []byte, stamp int64) {
	for i := 0; i < len(data); i = nextPainted(i, len(data)) {
		data[i] = colour(stamp, i)
	}
}

func checkPaint(r mutator.Ref, data []byte, stamp int64) {
	for i := 0; i < len(data); i = nextPainted(i, len(data)) {
		if data[i] != colour(stamp, i) {
			fail("lost object: byte %d of %d in the array at %#x is %#x, and should be %#x", i, len(data), r, data[i], colour(stamp, i))
		}
	}
}

// check compares an object with its model, apart from its references.
func (w *worker) check(r mutator.Ref, n *node) {
	m := w.m
	switch {
	case r == 0 && n == nil:
		return
	case n == nil:
		fail("a reference that should be null is %#x", r)
	case r == 0:
		fail("lost object: the reference to it is null")
	case m.SizeOf(r) != n.bytes:
		fail("lost object: the one at %#x has %d bytes, and should have %d", r, m.SizeOf(r), n.bytes)
	case n.kind != instance && m.Len(r) != n.length:
		fail("lost object: the array at %#x has %d elements, and should have %d", r, m.Len(r), n.length)
	}
	if n.kind == instance && n.class.stamped {
		w.checkStamp(r, n.class, n.stamp)
	} else if n.kind.holdsNumbers() {
		checkPaint(r, w.data(r, n.kind), n.stamp)
	}
	if n.hash != 0 && m.Hash(r) != n.hash {
		fail("the identity hash of the object at %#x changed from %#x to %#x", r, n.hash, m.Hash(r))
	}
}

func (w *worker) checkStamp(r mutator.Ref, c *class, want int64) {
	if r == 0 {
		fail("lost object: the reference to the one stamped %#x is null", want)
	}
	if got := w.m.Long(r, c.stamp); got != want {
		fail("lost object: the one at %#x is stamped %#x, and should be %#x", r, got, want)
	}
}

// follow returns an object's reference number i with its model, checked against each other.
func (w *worker) follow(r mutator.Ref, n *node, i int) (mutator.Ref, *node) {
	if n.kind == instance {
		r = w.m.Load(r, i)
	} else {
		r = w.m.LoadAt(r, i)
	}
	w.check(r, n.refs[i])
	return r, n.refs[i]
}
