package hprof

import (
	"io"
	"math"
	"slices"
)

// The tags within a segment.
const (
	tagClass          = 0x20
	tagInstance       = 0x21
	tagRefArray       = 0x22
	tagPrimitiveArray = 0x23
	tagBootClass      = 0x05
)

// rootBytes is what follows the id of each kind of root.
var rootBytes = map[byte]int{0xff: 0, 0x01: 8, 0x02: 8, 0x03: 8, 0x04: 4, 0x05: 0, 0x06: 4, 0x07: 0, 0x08: 8}

// Reader reads the dumps of one JVM.
type Reader struct {
	origin  uint64
	dumps   int
	types   []typeInfo
	numbers map[Type]uint32
	arrays  [typeLast + 1]uint32 // by the type of their elements

	// These are of the dump being read.
	in         input
	texts      map[uint64][2]int // where each name lies in letters
	letters    []byte
	classNames map[uint64]uint64
	classes    map[uint64]*class
	// recent saves most look-ups in classes.
	recent [1024]*class
	slots  int64
}

// NewReader returns a reader whose cells count from an address in the JVM's heap.
func NewReader(origin uint64) *Reader {
	r := &Reader{
		origin:     origin,
		types:      make([]typeInfo, 1), // no object has type 0
		numbers:    map[Type]uint32{},
		in:         input{buffer: make([]byte, bufferBytes)},
		texts:      map[uint64][2]int{},
		classNames: map[uint64]uint64{},
		classes:    map[uint64]*class{},
	}
	for valueType, p := range primitives {
		if p.bytes > 0 {
			r.arrays[valueType] = r.number(Type{Name: p.name + "[]", Kind: PrimitiveArray, Narrow: p.bytes})
		}
	}
	return r
}

// Read replaces the contents of h by a dump. References point both ways, so a first pass finds the
// objects, and a second fills them in.
func (r *Reader) Read(file io.ReaderAt, h *Heap) error {
	return catch(func() {
		r.dumps++
		r.in.file, r.letters, r.slots = file, r.letters[:0], 1
		clear(r.texts)
		clear(r.classNames)
		clear(r.classes)
		clear(r.recent[:])
		h.cells.clear()
		segments := r.findObjects(h)
		if r.slots > math.MaxUint32 {
			failf("the heap has more than %d references", uint32(math.MaxUint32))
		}
		count := int(h.cells.number())
		h.Objects = slices.Grow(h.Objects[:0], count)[:count]
		h.slots, h.Roots = slices.Grow(h.slots[:0], int(r.slots))[:1], h.Roots[:0]
		r.in.seek(segments)
		r.records(func(tag byte, length int64) {
			for end := r.in.offset() + length; tag == tagSegment && r.in.offset() < end; {
				r.fill(h)
			}
		})
	})
}

// records calls visit at the body of each record, up to the last.
func (r *Reader) records(visit func(tag byte, length int64)) {
	for {
		head := r.in.take(recordBytes)
		tag, length := head[0], int64(order.Uint32(head[5:]))
		if tag == tagEnd {
			return
		}
		end := r.in.offset() + length
		visit(tag, length)
		if r.in.offset() > end {
			failf("the heap dump has a record that is longer than it says")
		}
		r.in.skip(end - r.in.offset())
	}
}

func (r *Reader) cell(address uint64) Cell { return Cell((address - r.origin) / 8) }

func (r *Reader) index(h *Heap, address uint64) Index {
	if address == 0 {
		return 0
	}
	return h.Find(r.cell(address))
}

func (r *Reader) text(id uint64) []byte {
	span := r.texts[id]
	return r.letters[span[0]:span[1]]
}

// findObjects reads the classes, notes where objects start, and returns the first segment's offset.
func (r *Reader) findObjects(h *Heap) (segments int64) {
	in := &r.in
	in.seek(0)
	if string(in.take(headerBytes)[:len(header)]) != header {
		failf("this is not a heap dump of a 64-bit HotSpot JVM")
	}
	r.records(func(tag byte, length int64) {
		switch {
		case tag == tagString && length >= idBytes:
			id, start := in.id(), len(r.letters)
			r.letters = append(r.letters, in.take(int(length-idBytes))...)
			r.texts[id] = [2]int{start, len(r.letters)}
		case tag == tagLoadClass:
			body := in.take(2 * (4 + idBytes))
			r.classNames[order.Uint64(body[4:])] = order.Uint64(body[16:])
		case tag == tagSegment:
			if segments == 0 {
				segments = in.offset() - recordBytes
			}
			for end := in.offset() + length; in.offset() < end; {
				r.find(h)
			}
		}
	})
	if segments == 0 {
		failf("the heap dump has no objects")
	}
	return segments
}

// An object starts with its id and a stack trace's number. These are the sizes up to its values.
const (
	instanceBytes       = idBytes + 4 + idBytes + 4
	refArrayBytes       = idBytes + 4 + 4 + idBytes
	primitiveArrayBytes = idBytes + 4 + 4 + 1
)

func (r *Reader) find(h *Heap) {
	in := &r.in
	var id uint64
	switch tag := in.u1(); tag {
	case tagInstance:
		head := in.take(instanceBytes)
		id = order.Uint64(head)
		r.slots += int64(len(r.classOf(order.Uint64(head[12:])).offsets))
		in.skip(int64(order.Uint32(head[20:])))
	case tagRefArray:
		head := in.take(refArrayBytes)
		length := int64(order.Uint32(head[12:]))
		id = order.Uint64(head)
		r.slots += length
		in.skip(length * idBytes)
	case tagPrimitiveArray:
		id, _ = r.primitiveArray()
	case tagClass:
		var c *class
		id, c = r.readClass()
		r.classes[id] = c
		r.slots += int64(len(c.mirrored))
	default:
		r.root(tag)
		return
	}
	h.cells.add(r.cell(id))
}

func (r *Reader) primitiveArray() (id uint64, o Object) {
	head := r.in.take(primitiveArrayBytes)
	id, o.Length = order.Uint64(head), order.Uint32(head[12:])
	elementBytes := valueBytes(head[16])
	o.Type = r.arrays[head[16]]
	r.in.skip(int64(o.Length) * int64(elementBytes))
	return id, o
}

func (r *Reader) root(tag byte) (id, site uint64) {
	n, known := rootBytes[tag]
	if !known {
		failf("the heap dump has an entry of the unknown kind %#x", tag)
	}
	id, site = r.in.id(), uint64(tag)
	for _, b := range r.in.take(n) {
		site = site*257 + uint64(b)
	}
	return id, site
}

func (r *Reader) fill(h *Heap) {
	in := &r.in
	var id uint64
	o := Object{first: uint32(len(h.slots))}
	switch tag := in.u1(); tag {
	case tagInstance:
		head := in.take(instanceBytes)
		id = order.Uint64(head)
		c := r.classOf(order.Uint64(head[12:]))
		values := in.take(int(order.Uint32(head[20:])))
		if len(values) != c.valueBytes {
			failf("in the heap dump, an instance of %s does not have its class's fields", sourceName(c.name))
		}
		for _, offset := range c.offsets {
			var target Index
			if offset >= 0 {
				target = r.index(h, order.Uint64(values[offset:]))
			}
			h.slots = append(h.slots, target)
		}
		o.Type, o.Length = c.typeNumber, uint32(len(c.offsets))
		r.measure(h, o.Type, r.cell(id))
	case tagRefArray:
		head := in.take(refArrayBytes)
		id, o.Length = order.Uint64(head), order.Uint32(head[12:])
		o.Type = r.classOf(order.Uint64(head[16:])).typeNumber
		for range o.Length {
			h.slots = append(h.slots, r.index(h, in.id()))
		}
	case tagPrimitiveArray:
		id, o = r.primitiveArray()
	case tagClass:
		var c *class
		id, c = r.readClass()
		for _, address := range c.mirrored {
			h.slots = append(h.slots, r.index(h, address))
		}
		o.Type = r.number(Type{Name: c.name, Kind: Mirror, Refs: len(c.mirrored), Narrow: c.staticBytes})
		o.Length = uint32(len(c.mirrored))
		r.measure(h, o.Type, r.cell(id))
	default:
		id, site := r.root(tag)
		if object := r.index(h, id); object != 0 && tag != tagBootClass {
			h.Roots = append(h.Roots, Root{site, object})
		}
		return
	}
	h.Objects[h.Find(r.cell(id))] = o
}
