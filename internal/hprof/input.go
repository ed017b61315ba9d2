package hprof

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The tags of records.
const (
	tagString    = 0x01
	tagLoadClass = 0x02
	tagSegment   = 0x1c
	tagEnd       = 0x2c
)

const (
	// header ends with the size of an id. The time follows it.
	header      = "JAVA PROFILE 1.0.2\x00\x00\x00\x00\x08"
	headerBytes = len(header) + 8
	// A record starts with its tag, a time, and the length of its body.
	recordBytes = 9
	idBytes     = 8
	bufferBytes = 1 << 20
)

var order = binary.BigEndian

// ErrCutShort is the error of a dump that the JVM did not finish.
var ErrCutShort = errors.New("the heap dump is cut short")

// input reads a file through a buffer, and panics with a failure at its end.
type input struct {
	file   io.ReaderAt
	buffer []byte
	rest   []byte // read, and not yet taken
	next   int64  // the offset that follows rest
}

type failure struct{ error }

func failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func catch(f func()) (err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			err = caught.error
		default:
			panic(caught)
		}
	}()
	f()
	return nil
}

func (in *input) offset() int64 { return in.next - int64(len(in.rest)) }

func (in *input) seek(offset int64) { in.rest, in.next = nil, offset }

// take returns the next n bytes, which last until the next call.
func (in *input) take(n int) []byte {
	if n > len(in.rest) {
		in.fill(n)
	}
	taken := in.rest[:n]
	in.rest = in.rest[n:]
	return taken
}

func (in *input) fill(n int) {
	if n > len(in.buffer) {
		failf("the heap dump has an instance or a name of %d bytes", n)
	}
	start := in.offset()
	got, err := in.file.ReadAt(in.buffer, start)
	if got < n && err == io.EOF {
		err = ErrCutShort
	}
	if got < n {
		panic(failure{err})
	}
	in.rest, in.next = in.buffer[:got], start+int64(got)
}

func (in *input) skip(n int64) {
	if n > int64(len(in.rest)) {
		in.seek(in.offset() + n)
	} else {
		in.rest = in.rest[n:]
	}
}

func (in *input) u1() byte   { return in.take(1)[0] }
func (in *input) u2() int    { return int(order.Uint16(in.take(2))) }
func (in *input) id() uint64 { return order.Uint64(in.take(idBytes)) }
