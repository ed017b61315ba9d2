package workloads

import (
	"io"
	"time"

	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/mutator"
)

// replayer is a thread that does the steps of a capture.
//
// It holds an object only from its birth, or the load that finds it, to its last mention. One that is
// held briefly is in a frame. The others are in a table in the heap, like the program's own static fields
// and collections, so that a pause has no more roots to scan than a real thread's stack would give it.
//
// Each object with room for it gets a number at birth, which is added to the checksum whenever the object
// is loaded or leaves the table.
type replayer struct {
	m *mutator.Mutator
	// frame has the brief registers, and then the array of the table's chunks.
	frame  mutator.Frame
	chunks int
	shapes []replayedShape
	made   func(mutator.Ref, int)

	objects int64
	sum     uint64
}

const (
	tableRoot  = capture.BriefRegisters + 1
	chunkSlots = 256
)

// form is how an object of a shape is made, and where its number goes.
type form uint8

const (
	plainInstance form = iota
	intInstance
	longInstance
	refArray
	byteArray
	shortArray // as half as many ints, which have the same size
	intArray
	longArray
)

type replayedShape struct {
	form  form
	class mutator.Class
	int   mutator.IntField
	long  mutator.LongField
	// length is set for an instance that is too large for a class, and is an array of its size instead.
	length uint32
}

func shapeFor(m *mutator.Mutator, s capture.Shape) replayedShape {
	const largestInstance = 1024
	layout := mutator.Layout{Refs: s.Refs, Ints: (s.Narrow + 3) / 4, Longs: s.Longs}
	switch {
	case s.Element > 0 && s.Refs > 0:
		return replayedShape{form: refArray}
	case s.Element > 0:
		return replayedShape{form: [...]form{1: byteArray, 2: shortArray, 4: intArray, 8: longArray}[s.Element]}
	case s.Bytes(0) > largestInstance:
		// An array's length takes the place of one field.
		return replayedShape{form: refArray, length: uint32(max(s.Refs, s.Refs+layout.Ints+2*layout.Longs-1))}
	}
	shape := replayedShape{class: m.Define(layout)}
	if layout.Ints > 0 {
		shape.form, shape.int = intInstance, m.IntField(shape.class, 0)
	} else if layout.Longs > 0 {
		shape.form, shape.long = longInstance, m.LongField(shape.class, 0)
	}
	return shape
}

// replay marks the steady state when it has made setUp objects, and stops when it has made end.
func replay(m *mutator.Mutator, file io.ReaderAt, info *capture.Info, c *Capture, setUp, end int64) uint64 {
	r := &replayer{m: m, frame: m.Enter(tableRoot + 1), made: c.Made}
	defer m.Leave(r.frame)
	for _, s := range info.Shapes {
		r.shapes = append(r.shapes, shapeFor(m, s))
	}
	table := m.NewRefs((info.MaxHeld + chunkSlots - 1) / chunkSlots)
	r.frame[tableRoot] = table
	c.tableBytes.Add(m.SizeOf(table))

	decoder := capture.NewDecoder(file, info)
	var steps []capture.Step
	var err error
	var decoding time.Duration
	decode := func() {
		began := time.Now()
		steps, err = decoder.Next()
		decoding += time.Since(began)
	}
	for mark := setUp; r.objects < end; {
		if len(steps) == 0 {
			if m.Native(decode); err == io.EOF {
				break
			} else if err != nil {
				panic(err)
			}
			c.tableBytes.Add(r.growTable(decoder.TableSize()))
		}
		if steps = r.do(steps, mark); r.objects == mark && mark < end {
			mark = end
			if m.Steady(); c.FromSteady {
				decoding = 0
			}
		}
	}
	c.decoding.Add(int64(decoding))
	return r.sum
}

// growTable returns the bytes that it added. It is a safepoint.
func (r *replayer) growTable(registers int) (bytes int64) {
	for ; r.chunks*chunkSlots < registers; r.chunks++ {
		chunk := r.m.NewRefs(chunkSlots)
		r.m.StoreAt(r.frame[tableRoot], r.chunks, chunk)
		bytes += r.m.SizeOf(chunk)
	}
	return bytes
}

// get takes its slow path as an argument so that it is inlined, as does set.
func (r *replayer) get(register capture.Register, slow func(*replayer, uint) mutator.Ref) mutator.Ref {
	if register < tableRoot {
		return r.frame[register]
	}
	return slow(r, uint(register-tableRoot))
}

func (r *replayer) set(register capture.Register, object mutator.Ref, slow func(*replayer, uint, mutator.Ref)) {
	if register >= tableRoot {
		slow(r, uint(register-tableRoot), object)
	} else if register != 0 {
		r.frame[register] = object
	}
}

func (r *replayer) fromTable(i uint) mutator.Ref {
	return r.m.LoadAt(r.m.LoadAt(r.frame[tableRoot], int(i/chunkSlots)), int(i%chunkSlots))
}

func (r *replayer) toTable(i uint, object mutator.Ref) {
	r.m.StoreAt(r.m.LoadAt(r.frame[tableRoot], int(i/chunkSlots)), int(i%chunkSlots), object)
}

// do returns the steps that are left when it would make one more object than most. It is a safepoint.
func (r *replayer) do(steps []capture.Step, most int64) []capture.Step {
	m := r.m
	for i := range steps {
		step := &steps[i]
		if step.Kind == capture.New {
			if r.objects == most {
				return steps[i:]
			}
			r.objects++
			object := r.make(&r.shapes[step.Shape], int(step.Slot))
			if r.made != nil {
				r.made(object, int(step.Shape))
			}
			r.set(step.Value, object, (*replayer).toTable)
			continue
		}
		if step.Kind == capture.Collect {
			m.Collect()
			continue
		}
		object := r.get(step.Object, (*replayer).fromTable)
		if step.Kind == capture.Use {
			r.read(object, &r.shapes[step.Shape])
			r.set(step.Object, 0, (*replayer).toTable)
			continue
		}
		inArray, slot := r.shapes[step.Holder].form == refArray, int(step.Slot)
		if step.Kind == capture.Load {
			r.load(step, object, inArray)
		} else if value := r.get(step.Value, (*replayer).fromTable); inArray {
			m.StoreAt(object, slot, value)
		} else {
			m.Store(object, slot, value)
		}
		r.frame[step.Clear[0]], r.frame[step.Clear[1]] = 0, 0
	}
	return nil
}

func (r *replayer) load(step *capture.Step, holder mutator.Ref, inArray bool) {
	var object mutator.Ref
	if inArray {
		object = r.m.LoadAt(holder, int(step.Slot))
	} else {
		object = r.m.Load(holder, int(step.Slot))
	}
	r.read(object, &r.shapes[step.Shape])
	r.set(step.Value, object, (*replayer).toTable)
}

// make is a safepoint.
func (r *replayer) make(s *replayedShape, length int) (object mutator.Ref) {
	m := r.m
	switch s.form {
	case plainInstance:
		object = m.New(s.class)
	case intInstance:
		object = m.New(s.class)
		m.SetInt(object, s.int, int32(r.objects))
	case longInstance:
		object = m.New(s.class)
		m.SetLong(object, s.long, r.objects)
	case refArray:
		object = m.NewRefs(length + int(s.length))
	case byteArray:
		object = m.NewBytes(length)
		setLast(m.Bytes(object), r.objects)
	case shortArray:
		length = (length + 1) / 2
		fallthrough
	case intArray:
		object = m.NewInts(length)
		setLast(m.Ints(object), r.objects)
	case longArray:
		object = m.NewLongs(length)
		setLast(m.Longs(object), r.objects)
	}
	return object
}

func (r *replayer) read(object mutator.Ref, s *replayedShape) {
	if object == 0 {
		panic("the replay found null where the capture has an object")
	}
	var n uint64
	switch m := r.m; s.form {
	case intInstance:
		n = uint64(m.Int(object, s.int))
	case longInstance:
		n = uint64(m.Long(object, s.long))
	case refArray:
		n = uint64(m.Len(object))
	case byteArray:
		n = last(m.Bytes(object))
	case shortArray, intArray:
		n = last(m.Ints(object))
	case longArray:
		n = last(m.Longs(object))
	}
	r.sum = r.sum*31 + n
}

func setLast[T byte | int32 | int64](elements []T, n int64) {
	if len(elements) > 0 {
		elements[len(elements)-1] = T(n)
	}
}

func last[T byte | int32 | int64](elements []T) uint64 {
	if len(elements) == 0 {
		return 0
	}
	return uint64(len(elements))<<32 + uint64(elements[len(elements)-1])
}
