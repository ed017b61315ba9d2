package capture

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Register is where a replay holds an object. 0 holds null. Objects that are held briefly take turns in
// the first few, and the others are the table's.
type Register uint32

// BriefRegisters is the last register before the table's.
const BriefRegisters = recent + 1

// Step is an operation whose objects have been given registers. Fields that its kind does not name have
// any value.
//
//	New      Value = a new object of Shape, with the length Slot. It is not held if Value is 0
//	Load     the same for the reference number Slot of Object, which has the shape Holder; then Clear
//	Store    the reference number Slot of Object, which has the shape Holder, = Value; then Clear
//	Use      let go of Object, which has Shape
//	Collect
type Step struct {
	Kind Kind
	// Clear are brief registers to let go of, or 0.
	Clear         [2]uint16
	Shape, Holder uint32
	Object, Value Register
	Slot          uint32
}

// Decoder turns a capture into steps.
type Decoder struct {
	in      *bufio.Reader
	maxHeld int
	model
	block   []byte
	streams [streams]cursor
	err     error

	steps [batch + 2]Step // an operation gives up to three
	count int

	objects []holding // by ID
	kept    []holding
	held    int // objects of this epoch that are in registers, and not kept
	free    []Register
	highest Register
}

// batch is as many steps as stay in the processor's cache.
const batch = 2048

type holding struct {
	shape    uint32
	register Register
}

// NewDecoder starts at the beginning of the file that info describes.
func NewDecoder(file io.ReaderAt, info *Info) *Decoder {
	d := &Decoder{
		in:      bufio.NewReader(unpack(io.NewSectionReader(file, headBytes, info.blocksEnd-headBytes))),
		maxHeld: info.MaxHeld,
		objects: make([]holding, 1),
		highest: BriefRegisters,
	}
	for _, s := range info.Shapes {
		d.define(s)
	}
	return d
}

// TableSize returns how many of the table's registers the steps so far use.
func (d *Decoder) TableSize() int { return int(d.highest - BriefRegisters) }

// Next returns some steps, which last until the next call. After the last it returns io.EOF.
func (d *Decoder) Next() ([]Step, error) {
	for ops := &d.streams[streamOps]; d.err == nil && ops.at >= len(ops.data); {
		d.err = d.readBlock()
	}
	if d.err == nil {
		d.decode()
	}
	for i := range d.streams {
		if d.streams[i].at > len(d.streams[i].data) {
			d.fail("a number that is cut short")
		}
	}
	switch {
	case d.TableSize() > d.maxHeld:
		d.fail("more objects held than it says")
	case len(d.objects) > MaxEpochObjects:
		d.fail("an epoch that is too long")
	}
	if d.err != nil {
		return nil, d.err
	}
	return d.steps[:d.count], nil
}

func (d *Decoder) fail(what string) {
	if d.err == nil {
		d.err = errors.New("the capture is damaged: it has " + what)
	}
}

// longestOp is the most bytes that an operation has in the first stream.
const longestOp = 16

func (d *Decoder) readBlock() error {
	if _, err := d.in.Peek(1); err == io.EOF {
		return io.EOF
	}
	var ends [streams + 1]int
	for i := range streams {
		// The writer ends a block by the length of its first stream, and no other grows this much faster.
		const most = 4 * blockBytes
		length, err := binary.ReadUvarint(d.in)
		if err != nil || length > most {
			return errors.New("the capture is damaged: a block cannot be read")
		}
		ends[i+1] = ends[i] + int(length)
	}
	d.block = slices.Grow(d.block[:0], ends[streams]+longestOp)[:ends[streams]]
	if _, err := io.ReadFull(d.in, d.block); err != nil {
		return fmt.Errorf("the capture is damaged: a block cannot be read: %v", err)
	}
	for i := range d.streams {
		d.streams[i] = cursor{data: d.block[ends[i]:ends[i+1]]}
	}
	return nil
}

// cursor reads a stream of varints. Past its end it gives zeros, and at is beyond the data.
type cursor struct {
	data []byte
	at   int
}

func (c *cursor) number() (n uint32) {
	for shift := 0; c.at < len(c.data); shift += 7 {
		b := c.data[c.at]
		c.at++
		n |= uint32(b&0x7f) << (shift & 31)
		if b < 0x80 {
			return n
		}
	}
	c.at++
	return 0
}

func (c *cursor) change() uint32 {
	n := c.number()
	return n>>1 ^ -(n & 1)
}

// operand reads a varint of the first stream, which has at most three bytes, and returns the next offset.
func operand(op *[longestOp]byte, at int) (uint32, int) {
	n := uint32(op[at%longestOp])
	if n < 0x80 {
		return n, at + 1
	}
	n += uint32(op[(at+1)%longestOp])<<7 - 1<<7
	if n < 1<<14 {
		return n, at + 2
	}
	return n + uint32(op[(at+2)%longestOp])<<14 - 1<<14, at + 3
}

// decode fills the steps. It is half of a replay's time, so its common cases make no call. It goes on past a
// fault, with null in place of what was wrong.
func (d *Decoder) decode() {
	ops := &d.streams[streamOps]
	data, at, end := ops.data[:cap(ops.data)], ops.at, len(ops.data)
	for d.count = 0; at < end && d.count < batch; {
		op := (*[longestOp]byte)(data[at:])
		first, read := op[0], 1
		step := &d.steps[d.count]
		step.Kind = Kind(first & kindMask)
		var object, value ID
		var n uint32

		if step.Kind-Load <= Keep-Load {
			n, read = operand(op, read)
			if object = d.recentID(n); object == 0 {
				object = d.otherID(n, d.objectSite())
			}
			o := d.objects[object]
			if step.Object, step.Holder = o.register, o.shape; o.register == 0 {
				d.fail("an object that is not held")
			}
		}
		if step.Kind == Load || step.Kind == Store {
			holder := &d.shapes[step.Holder]
			if holder.array {
				holder.index += d.streams[streamIndexes].change()
				step.Slot = holder.index
			} else {
				step.Slot, read = operand(op, read)
			}
			if step.Slot >= holder.slots {
				d.fail("a field that its class lacks")
			}
			if step.Kind == Store {
				n, read = operand(op, read)
				if value = d.recentID(n); value == 0 && n != codeNull {
					value = d.otherID(n, d.valueSite(holder, step.Slot))
				}
				if step.Value = d.objects[value].register; step.Value == 0 && n != codeNull {
					d.fail("an object that is not held")
				}
			}
		}
		if step.Kind <= Load {
			if step.Shape, read = operand(op, read); int(step.Shape) >= len(d.shapes) {
				d.fail("an unknown class")
				step.Shape = 0
			}
			if step.Kind == New {
				step.Slot = 0
				if d.shapes[step.Shape].array {
					step.Slot = d.streams[streamLengths].number() & maxLength
				}
			}
			step.Value = 0
			if first&holdBriefly != 0 {
				step.Value = Register(1 + uint(len(d.objects))%BriefRegisters)
				d.held++
			} else if first&holdLong != 0 {
				step.Value = d.takeRegister()
			}
			d.newest, d.objects = step.Shape, append(d.objects, holding{step.Shape, step.Value})
		}
		at += read
		if step.Kind > Store {
			d.decodeRare(first, object)
			continue
		}
		d.count++
		step.Clear = [2]uint16{}
		if first&lastObject != 0 {
			step.Clear[0] = d.release(object, (*Decoder).releaseByStep)
		}
		if first&lastValue != 0 {
			step.Clear[1] = d.release(value, (*Decoder).releaseByStep)
		}
	}
	ops.at = at
}

func (d *Decoder) decodeRare(first byte, object ID) {
	switch Kind(first & kindMask) {
	case Use:
		if first&lastObject != 0 {
			d.releaseByStep(&d.objects[object])
		}
	case Keep:
		o := &d.objects[object]
		if o.register <= BriefRegisters {
			d.fail("a kept object that is not in the table")
		}
		d.kept = append(d.kept, *o)
		o.register = 0
		d.held--
	case Collect:
		d.count++
	case endEpoch:
		if d.held != 0 {
			d.fail("an object that is held past its epoch")
		}
		d.objects, d.held, d.kept = append(d.objects[:1], d.kept...), len(d.kept), d.kept[:0]
	default:
		d.fail("an unknown operation")
	}
}

// recentID returns 0 unless the code is that of a recent object.
func (d *Decoder) recentID(code uint32) ID {
	if since := code - codeRecent; since < min(recent, uint32(len(d.objects))) {
		return ID(len(d.objects)) - 1 - ID(since)
	}
	return 0
}

// otherID returns 0 unless the code is that of an object in the table.
func (d *Decoder) otherID(code uint32, site *ID) ID {
	if code == codeDistant {
		*site += ID(d.streams[streamDistant].change())
	} else if code != codeSame {
		return 0
	}
	if uint(*site) >= uint(len(d.objects)) || d.objects[*site].register <= BriefRegisters {
		return 0
	}
	return *site
}

func (d *Decoder) takeRegister() (r Register) {
	d.held++
	if last := len(d.free) - 1; last >= 0 {
		r, d.free = d.free[last], d.free[:last]
		return r
	}
	d.highest++
	return d.highest
}

// release returns the brief register to clear. It takes its slow path as an argument so that it is inlined.
func (d *Decoder) release(id ID, slow func(*Decoder, *holding)) (brief uint16) {
	o := &d.objects[id]
	if o.register-1 >= BriefRegisters {
		slow(d, o)
		return 0
	}
	brief, o.register = uint16(o.register), 0
	d.held--
	return brief
}

func (d *Decoder) releaseByStep(o *holding) {
	if o.register == 0 {
		d.fail("an object that is not held")
	}
	if o.register > BriefRegisters {
		d.free = append(d.free, o.register)
	}
	step := &d.steps[d.count]
	step.Kind, step.Shape, step.Object = Use, o.shape, o.register
	d.count++
	o.register = 0
	d.held--
}
