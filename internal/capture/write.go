package capture

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// Op is an operation to write.
type Op struct {
	Kind          Kind
	Object, Value ID
	// Slot is a field's number among the references, or an index.
	Slot uint32
	// Shape is that of the object made or loaded, and Length that of a new array.
	Shape, Length uint32
}

// Writer writes a capture, an epoch at a time.
type Writer struct {
	// Summary is complete but for JDK, MaxLiveBytes, Epochs and SetUpObjects, which the caller sets.
	Summary Summary

	out     io.Writer
	digest  hash.Hash
	packer  *zstd.Encoder
	err     error
	numbers map[Shape]uint32
	model
	streams [streams][]byte

	objects []written // by ID
	kept    []written
	held    int
}

type written struct {
	shape uint32
	// last is the number of the operation that mentions it last, from 1.
	last uint32
	long bool
}

// NewWriter starts a capture. An error in writing is returned by Epoch or Close.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{digest: sha256.New(), numbers: map[Shape]uint32{}}
	w.out = io.MultiWriter(out, w.digest)
	w.write(w.out, binary.BigEndian.AppendUint32([]byte(magic), Version))
	w.packer, _ = zstd.NewWriter(w.out, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), // the options are valid
		zstd.WithWindowSize(windowBytes), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	return w
}

func (w *Writer) write(to io.Writer, data []byte) {
	if w.err == nil {
		_, w.err = to.Write(data)
	}
}

// Shape returns the number of a shape.
func (w *Writer) Shape(s Shape) uint32 {
	n, known := w.numbers[s]
	if !known {
		n = uint32(len(w.shapes))
		w.numbers[s], w.Summary.Shapes = n, append(w.Summary.Shapes, s)
		w.define(s)
	}
	return n
}

// Epoch writes an epoch. It calls ops twice, first to find each object's last mention.
// A Keep must be its object's last.
func (w *Writer) Epoch(ops func(emit func(Op))) error {
	carried := ID(len(w.kept))
	w.objects, w.kept = append(append(w.objects[:0], written{}), w.kept...), w.kept[:0]
	w.findLastMentions(ops)
	if len(w.objects) > MaxEpochObjects || len(w.shapes) > maxShapes || len(w.sites) > maxSites {
		return fmt.Errorf("a capture holds at most %d classes, and %d objects in an epoch", maxShapes, MaxEpochObjects)
	}
	for id := ID(1); id <= carried; id++ {
		if w.objects[id].last == 0 {
			w.encode(Op{Kind: Use, Object: id}, 0, carried)
		}
	}
	newest, number := carried, uint32(0)
	ops(func(op Op) {
		number++
		w.encode(op, number, newest)
		if op.Kind <= Load {
			newest++
		}
	})
	w.encode(Op{Kind: endEpoch}, 0, newest)
	return w.err
}

func (w *Writer) findLastMentions(ops func(emit func(Op))) {
	var number uint32
	ops(func(op Op) {
		number++
		for _, id := range [...]ID{op.Object, op.Value} {
			o := &w.objects[id]
			o.last = number
			o.long = o.long || len(w.objects)-int(id) > recent || op.Kind == Keep
		}
		if op.Kind <= Load {
			w.objects = append(w.objects, written{shape: op.Shape})
		}
	})
}

func (w *Writer) encode(op Op, number uint32, newest ID) {
	first := byte(op.Kind)
	if op.Kind <= Load {
		if result := w.objects[newest+1]; result.long {
			first |= holdLong
			w.held++
			w.Summary.MaxHeld = max(w.Summary.MaxHeld, w.held)
		} else if result.last != 0 {
			first |= holdBriefly
		}
	}
	ends := func(id ID) bool {
		o := &w.objects[id]
		if id == 0 || o.last != number || op.Kind == Keep {
			return false
		}
		if o.long {
			w.held--
		}
		return true
	}
	if ends(op.Object) {
		first |= lastObject
	}
	if op.Value != op.Object && ends(op.Value) {
		first |= lastValue
	}
	w.streams[streamOps] = append(w.streams[streamOps], first)
	if op.Object != 0 {
		w.object(op.Object, w.objectSite(), newest)
	}
	switch op.Kind {
	case New:
		w.result(op.Shape)
		if w.shapes[op.Shape].array {
			w.number(streamLengths, op.Length)
		}
		w.Summary.Objects++
		w.Summary.AllocatedBytes += w.Summary.Shapes[op.Shape].Bytes(op.Length)
	case Load:
		w.slot(op)
		w.result(op.Shape)
	case Store:
		w.object(op.Value, w.valueSite(w.slot(op), op.Slot), newest)
		w.Summary.Stores++
	case Keep:
		w.kept = append(w.kept, written{shape: w.objects[op.Object].shape, long: true})
	}
	if len(w.streams[streamOps]) >= blockBytes {
		w.flush()
	}
}

func (w *Writer) number(stream int, n uint32) {
	w.streams[stream] = binary.AppendUvarint(w.streams[stream], uint64(n))
}

func (w *Writer) change(stream int, from, to uint32) {
	d := int32(to - from)
	w.number(stream, uint32(d<<1^d>>31))
}

func (w *Writer) result(shape uint32) {
	w.number(streamOps, shape)
	w.newest = shape
}

func (w *Writer) slot(op Op) (holder *shapeState) {
	holder = &w.shapes[w.objects[op.Object].shape]
	if holder.array {
		w.change(streamIndexes, holder.index, op.Slot)
		holder.index = op.Slot
	} else {
		w.number(streamOps, op.Slot)
	}
	return holder
}

func (w *Writer) object(id ID, site *ID, newest ID) {
	switch {
	case id == 0:
		w.number(streamOps, codeNull)
	case newest-id < recent:
		w.number(streamOps, codeRecent+uint32(newest-id))
	case id == *site:
		w.number(streamOps, codeSame)
	default:
		w.number(streamOps, codeDistant)
		w.change(streamDistant, uint32(*site), uint32(id))
		*site = id
	}
}

func (w *Writer) flush() {
	var lengths []byte
	for _, stream := range w.streams {
		lengths = binary.AppendUvarint(lengths, uint64(len(stream)))
	}
	w.write(w.packer, lengths)
	for i, stream := range w.streams {
		w.write(w.packer, stream)
		// Each stream has its own frequencies, so it starts a block of the compressor's.
		w.err = cmp.Or(w.err, w.packer.Flush())
		w.streams[i] = stream[:0]
	}
}

// Close completes the file.
func (w *Writer) Close() error {
	w.flush()
	w.err = cmp.Or(w.err, w.packer.Close())
	text, _ := json.Marshal(w.Summary) // plain data
	summary := w.packer.EncodeAll(text, nil)
	w.write(w.out, slices.Concat(binary.BigEndian.AppendUint32(summary, uint32(len(summary))), []byte(endMagic)))
	w.write(w.out, w.digest.Sum(nil))
	return w.err
}
