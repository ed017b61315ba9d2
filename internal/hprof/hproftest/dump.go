// Package hproftest writes heap dumps as HotSpot does, for tests that have no JVM.
package hproftest

import "encoding/binary"

// The types of fields and elements.
const (
	Ref  = 2
	Char = 5
	Byte = 8
	Int  = 10
	Long = 11
)

// Field is a field of a class. Value is that of a static one.
type Field struct {
	Name  string
	Type  byte
	Value uint64
}

// Dump collects a dump. Ids are addresses.
type Dump struct {
	head, body []byte
	names      uint64
}

// put appends numbers of fixed size, and slices of them.
func put(to []byte, values ...any) []byte {
	for _, v := range values {
		to, _ = binary.Append(to, binary.BigEndian, v) // all have a fixed size
	}
	return to
}

func record(to []byte, tag byte, body []byte) []byte {
	return put(to, tag, uint32(0), uint32(len(body)), body)
}

func (d *Dump) name(text string) uint64 {
	d.names++
	d.head = record(d.head, 0x01, put(nil, d.names, []byte(text)))
	return d.names
}

// Class adds a class. Its static fields are references.
func (d *Dump) Class(id, super uint64, name string, statics, fields []Field) {
	nameID := d.name(name)
	d.head = record(d.head, 0x02, put(nil, uint32(0), id, uint32(0), nameID))
	d.body = put(d.body, byte(0x20), id, uint32(0), super, [5]uint64{}, uint32(0), uint16(0), uint16(len(statics)))
	for _, f := range statics {
		d.body = put(d.body, d.name(f.Name), byte(Ref), f.Value)
	}
	d.body = put(d.body, uint16(len(fields)))
	for _, f := range fields {
		d.body = put(d.body, d.name(f.Name), f.Type)
	}
}

// Instance adds an object whose values are numbers of the sizes of its fields, or slices of them.
func (d *Dump) Instance(id, class uint64, values ...any) {
	packed := put(nil, values...)
	d.body = put(d.body, byte(0x21), id, uint32(0), class, uint32(len(packed)), packed)
}

// Refs adds an array of references.
func (d *Dump) Refs(id, class uint64, elements []uint64) {
	d.body = put(d.body, byte(0x22), id, uint32(0), uint32(len(elements)), class, elements)
}

// Bytes adds an array of bytes.
func (d *Dump) Bytes(id uint64, elements []byte) {
	d.body = put(d.body, byte(0x23), id, uint32(0), uint32(len(elements)), byte(Byte), elements)
}

// Local adds a root in a thread's frame.
func (d *Dump) Local(id uint64, thread, frame uint32) {
	d.body = put(d.body, byte(0x03), id, thread, frame)
}

// File returns the dump's bytes.
func (d *Dump) File() []byte {
	file := put([]byte("JAVA PROFILE 1.0.2\x00"), uint32(8), uint64(0), d.head)
	return record(record(file, 0x1c, d.body), 0x2c, nil)
}
