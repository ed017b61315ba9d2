package hprof

import "strings"

// Kind is what sort of object a Type describes.
type Kind uint8

// The kinds.
const (
	Instance Kind = iota
	// Mirror is a java.lang.Class. Each class has a Type of its own for it.
	Mirror
	RefArray
	PrimitiveArray
)

// Type is what objects of a class have in common. Classes of one name and layout share it.
type Type struct {
	// Name is as in Java's source: java.util.HashMap$Node[].
	Name string
	Kind Kind
	// Refs and Longs count an instance's fields. Narrow is the bytes of its others, or of an element.
	Refs, Longs, Narrow int
}

type typeInfo struct {
	Type
	// hidden is the least space that followed the fields, in the first dump that had an instance.
	hidden, measuredIn int
}

// The types of values.
const (
	typeRef  = 2
	typeLast = 11
)

var primitives = [typeLast + 1]struct {
	name  string
	code  string
	bytes int
}{
	4: {"boolean", "Z", 1}, 5: {"char", "C", 2}, 6: {"float", "F", 4}, 7: {"double", "D", 8},
	8: {"byte", "B", 1}, 9: {"short", "S", 2}, 10: {"int", "I", 4}, 11: {"long", "J", 8},
}

func valueBytes(valueType byte) int {
	if valueType == typeRef {
		return idBytes
	}
	if valueType > typeLast || primitives[valueType].bytes == 0 {
		failf("the heap dump has a value of the unknown type %d", valueType)
	}
	return primitives[valueType].bytes
}

// class is a class of one dump.
type class struct {
	name      string
	id, super uint64
	fields    []field
	// mirrored are the references in its mirror, and staticBytes the size of the other static fields.
	mirrored    []uint64
	staticBytes int

	// These are set by Reader.layOut.
	laidOut    bool
	typeNumber uint32
	valueBytes int
	// offsets are those of the references among an instance's values, or -1 for one to leave null.
	offsets []int
}

type field struct {
	name      uint64
	valueType byte
}

// A mirror's first references. A dump lists the last two as static fields, but only while they are set.
const (
	slotLoader = iota
	slotDomain
	slotResolved
	slotInitLock
	fixedSlots
)

func (r *Reader) readClass() (id uint64, c *class) {
	in := &r.in
	head := in.take(idBytes + 4 + 6*idBytes + 4)
	id = order.Uint64(head)
	c = &class{id: id, name: string(r.text(r.classNames[id])), super: order.Uint64(head[12:])}
	c.mirrored = make([]uint64, fixedSlots)
	c.mirrored[slotLoader], c.mirrored[slotDomain] = order.Uint64(head[20:]), order.Uint64(head[36:])
	if in.u2() != 0 {
		failf("the heap dump has a constant pool, which HotSpot does not write")
	}
	for range in.u2() {
		name, valueType := in.id(), in.u1()
		if valueType != typeRef {
			c.staticBytes += len(in.take(valueBytes(valueType)))
			continue
		}
		switch value := in.id(); string(r.text(name)) {
		case "<resolved_references>":
			c.mirrored[slotResolved] = value
		case "<init_lock>":
			c.mirrored[slotInitLock] = value
		default:
			c.mirrored = append(c.mirrored, value)
		}
	}
	c.fields = make([]field, in.u2())
	for i := range c.fields {
		c.fields[i] = field{in.id(), in.u1()}
	}
	return id, c
}

// classOf returns the class of an instance or an array of references.
func (r *Reader) classOf(id uint64) *class {
	recent := &r.recent[id/8%uint64(len(r.recent))]
	if *recent != nil && (*recent).id == id {
		return *recent
	}
	c := r.classes[id]
	if c == nil {
		failf("the heap dump has an object of a class that it does not describe")
	}
	if !c.laidOut {
		r.layOut(c)
	}
	*recent = c
	return c
}

func (r *Reader) layOut(c *class) {
	t := Type{Name: sourceName(c.name)}
	if strings.HasPrefix(c.name, "[") {
		t.Kind, t.Narrow = RefArray, 4
	}
	// A soft reference keeps its referent until memory is short, and a finalizer's until it has run.
	weak := false
	for depth, declaring := 0, c; declaring != nil; depth, declaring = depth+1, r.classes[declaring.super] {
		if depth > len(r.classes) {
			failf("in the heap dump, %s inherits from itself", t.Name)
		}
		weak = weak || declaring.name == "java/lang/ref/WeakReference" ||
			declaring.name == "java/lang/ref/PhantomReference"
		for _, f := range declaring.fields {
			size := valueBytes(f.valueType)
			switch {
			case f.valueType == typeRef:
				offset := c.valueBytes
				if declaring.name == "java/lang/ref/Reference" {
					name := string(r.text(f.name))
					// A collection changes the first two, to pass references to the thread that enqueues them.
					if name == "discovered" || name == "next" || name == "referent" && weak {
						offset = -1
					}
				}
				c.offsets = append(c.offsets, offset)
			case size == 8:
				t.Longs++
			default:
				t.Narrow += size
			}
			c.valueBytes += size
		}
	}
	t.Refs = len(c.offsets)
	c.laidOut, c.typeNumber = true, r.number(t)
}

func (r *Reader) number(t Type) uint32 {
	n, known := r.numbers[t]
	if !known {
		n = uint32(len(r.types))
		r.numbers[t], r.types = n, append(r.types, typeInfo{Type: t, hidden: -1})
	}
	return n
}

// sourceName turns [Ljava/lang/String; into java.lang.String[].
func sourceName(name string) string {
	element := strings.TrimLeft(name, "[")
	dimensions := len(name) - len(element)
	if dimensions > 0 {
		for _, p := range primitives {
			if p.code == element {
				return p.name + strings.Repeat("[]", dimensions)
			}
		}
		element = strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";")
	}
	return strings.ReplaceAll(element, "/", ".") + strings.Repeat("[]", dimensions)
}

// measure learns how much the JVM adds to the fields that a dump shows: fields of its own, padding
// against false sharing, and the gaps that older JVMs leave in a subclass.
func (r *Reader) measure(h *Heap, number uint32, at Cell) {
	// More than this is an object that the dump leaves out.
	const instanceHeader, mostHidden = 12, 512
	t := &r.types[number]
	if t.measuredIn != 0 && t.measuredIn != r.dumps || t.hidden == 0 {
		return
	}
	t.measuredIn = r.dumps
	fields := (instanceHeader + 4*t.Refs + 8*t.Longs + t.Narrow + 7) &^ 7
	if hidden := h.gap(at, fields+mostHidden) - fields; hidden >= 0 && (t.hidden < 0 || hidden < t.hidden) {
		t.hidden = hidden
	}
}

// Kind returns the kind of the type with a number.
func (r *Reader) Kind(number uint32) Kind { return r.types[number].Kind }

// Type returns the type with a number, which is the same in all the dumps that r reads. What the JVM
// adds to the declared fields counts as narrow ones.
func (r *Reader) Type(number uint32) Type {
	t := r.types[number]
	t.Narrow += max(0, t.hidden)
	return t.Type
}
