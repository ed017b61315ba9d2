package jfr

import (
	"errors"
	"strings"
)

// decoder reads the values of one chunk. After a failure every read gives zero, and err stays set.
type decoder struct {
	data []byte
	at   int
	// steps is the work that is still allowed.
	steps int
	err   error

	classes     map[int64]*class
	strings     *class
	zoneSeconds int
	// pools holds where each value starts that is a string, or has one as its only field.
	pools map[poolKey]int
}

type poolKey struct {
	class *class
	key   int64
}

var errValue = errors.New("a value that cannot be decoded")

func (d *decoder) fail() { d.err, d.at = errValue, len(d.data) }

// step reports whether one more value may be read, at a depth of nesting.
func (d *decoder) step(depth int) bool {
	const maxDepth = 16
	d.steps--
	if d.steps < 0 || depth > maxDepth {
		d.fail()
	}
	return d.err == nil
}

func (d *decoder) bytes(n int) []byte {
	if n > len(d.data)-d.at {
		d.fail()
		return nil
	}
	d.at += n
	return d.data[d.at-n : d.at]
}

func (d *decoder) byte() byte {
	if b := d.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// integer reads 7 bits a byte, lowest first. A ninth byte gives all 8, unlike encoding/binary's.
func (d *decoder) integer() (n int64) {
	for shift := 0; shift < 56; shift += 7 {
		b := d.byte()
		n |= int64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
	return n | int64(d.byte())<<56
}

func (d *decoder) skipIntegers(n int) {
	for range n {
		d.integer()
	}
}

// count reads the length of a list, and charges its items to the work allowed.
func (d *decoder) count() int {
	n := d.integer()
	if n < 0 || n > int64(len(d.data)-d.at) || n > int64(d.steps) {
		d.fail()
		return 0
	}
	d.steps -= int(n)
	return int(n)
}

// The ways in which a string is written.
const (
	nullString = iota
	emptyString
	pooledString
	utf8String
	utf16String
	latin1String
)

// text reads a string, or skips it. Those that are wanted are short, and in ASCII.
func (d *decoder) text(keep bool) string {
	var text []byte
	switch d.byte() {
	case nullString, emptyString:
	case pooledString:
		key := d.integer()
		if keep {
			return d.named(d.strings, key)
		}
	case utf8String, latin1String:
		text = d.bytes(d.count())
	case utf16String:
		for range d.count() {
			unit := d.integer()
			if keep && len(text) < maxStringBytes {
				text = append(text, byte(min(unit, '\x7f')))
			}
		}
	default:
		d.fail()
	}
	if !keep {
		return ""
	}
	return string(text[:min(len(text), maxStringBytes)])
}

// named returns the string in a pool's entry.
func (d *decoder) named(c *class, key int64) string {
	at, found := d.pools[poolKey{c, key}]
	if !found || !d.step(0) {
		return ""
	}
	if c == d.strings && d.data[at] == pooledString { // which could refer to itself
		return ""
	}
	back := d.at
	d.at = at
	text := d.text(true)
	d.at = back
	return text
}

func (d *decoder) poolRecord() {
	const maxEntries = 1 << 21
	d.skipIntegers(3) // start, duration, and the distance to the pool before
	d.byte()
	for range d.count() {
		c := d.classes[d.integer()]
		if c == nil {
			d.fail()
			return
		}
		named := c == d.strings || len(c.fields) == 1 && c.fields[0].class == d.strings
		for range d.count() {
			key := d.integer()
			if named && len(d.pools) < maxEntries && d.at < len(d.data) {
				d.pools[poolKey{c, key}] = d.at
			}
			d.value(c, nil, "", 0)
		}
	}
}

// value reads a value that is written in place, at a path in an event. The event is nil if nothing is kept.
func (d *decoder) value(c *class, e *Event, path string, depth int) (v value) {
	switch c.name {
	case "long", "char":
		v.number = d.integer()
	case "int":
		v.number = int64(int32(d.integer()))
	case "short":
		v.number = int64(int16(d.integer()))
	case "boolean", "byte":
		v.number = int64(d.byte())
	case "float":
		d.bytes(4)
	case "double":
		d.bytes(8)
	case stringClass:
		v.text = d.text(e.slot(path) != nil)
	default:
		for _, f := range c.fields {
			d.field(f, e, path, depth+1)
		}
	}
	return v
}

// field reads a field of the value at a path, and stores it if it is wanted.
func (d *decoder) field(f field, e *Event, path string, depth int) {
	items := 1
	if f.array {
		items, e = d.count(), nil
	}
	if e != nil {
		path = strings.TrimPrefix(path+"."+f.name, ".")
	}
	for slot := e.slot(path); items > 0 && d.step(depth); items-- {
		switch {
		case f.pooled && slot != nil:
			slot.text = d.named(f.class, d.integer())
		case f.pooled:
			d.integer()
		case slot != nil:
			*slot = d.value(f.class, e, path, depth)
		default:
			d.value(f.class, e, path, depth)
		}
	}
}
