// Package jfr decodes chosen events of a JDK Flight Recorder file.
//
// A recording holds the environment, the system properties and command lines, and so often
// passwords. Only the fields that the caller lists are ever turned into values; all else is
// skipped by its length, and no error quotes the file.
//
// A file is a series of chunks. Each describes its own types (the metadata), and keeps shared
// values such as the names of causes in pools, to which events refer by key.
package jfr

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// Magic starts every chunk.
const Magic = "FLR\x00"

// Limits of the reader. The JDK ends a chunk soon after 12 MiB.
const (
	maxChunkBytes  = 512 << 20
	maxChunkEvents = 1 << 20
	maxStringBytes = 200
)

// ErrCutShort means that the file ends inside a chunk, or in one that is still being written.
var ErrCutShort = errors.New("the recording ends inside a chunk")

var errDamaged = errors.New("a damaged flight recording")

// Wanted lists the fields to decode for each type of event. A field of a field is "outer.inner".
type Wanted map[string][]string

// Event holds the wanted fields that this JDK has.
type Event struct {
	Type string
	// StartNs counts from 1970.
	StartNs, DurationNs int64

	fields []string
	values []value
}

type value struct {
	number int64
	text   string
}

// slot returns where a field is kept, or nil if it is not wanted.
func (e *Event) slot(field string) *value {
	if e == nil || !slices.Contains(e.fields, field) {
		return nil
	}
	return &e.values[slices.Index(e.fields, field)]
}

// Int returns a whole number, or a boolean as 0 or 1. A field that is absent gives 0.
func (e *Event) Int(field string) int64 { return cmp.Or(e.slot(field), &value{}).number }

// Text returns a string, or the name for which a pool's key stands.
func (e *Event) Text(field string) string { return cmp.Or(e.slot(field), &value{}).text }

// Chunk is the wanted events of one chunk, which are not in the order of time.
type Chunk struct {
	Events []Event
	// ZoneSeconds is how far the recording machine's clock was east of UTC.
	ZoneSeconds int
}

type header struct {
	Magic                              [4]byte
	Major, Minor                       uint16
	Size, LastPool, Metadata           int64
	StartNs, DurationNs                int64
	StartTicks, TicksPerSecond         int64
	State, Padding1, Padding2, Options uint8
}

const headerBytes = 68

// Read hands each chunk to yield, until that returns false.
func Read(r io.Reader, wanted Wanted, yield func(Chunk) bool) error {
	var data bytes.Buffer // grows with what is really there, whatever size a header claims
	for n := 1; ; n++ {
		h, err := readChunk(r, &data)
		switch {
		case err == io.EOF:
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return ErrCutShort
		case err != nil:
			return err
		}
		chunk, err := decode(h, data.Bytes(), wanted)
		switch open := h.State != 0; {
		case err != nil && !open:
			return fmt.Errorf("%w: chunk %d has %w", errDamaged, n, err)
		case err == nil && !yield(chunk):
			return nil
		case open: // its size is that of what has been flushed, and more may follow
			return ErrCutShort
		}
	}
}

func readChunk(r io.Reader, data *bytes.Buffer) (h header, err error) {
	data.Reset()
	err = binary.Read(io.TeeReader(r, data), binary.BigEndian, &h)
	switch {
	case err != nil:
		return h, err
	case string(h.Magic[:]) != Magic:
		return h, fmt.Errorf("%w: a chunk has no header", errDamaged)
	case h.Major != 2:
		return h, errors.New("only flight recordings of format 2 are read, as OpenJDK 8u262 and later write them")
	case h.Size == 0 || h.Metadata == 0: // these are written last
		return h, ErrCutShort
	case h.Size < headerBytes || h.Metadata < headerBytes || h.Metadata >= h.Size || h.TicksPerSecond <= 0:
		return h, fmt.Errorf("%w: a chunk's header makes no sense. Write it again with jcmd PID JFR.dump", errDamaged)
	case h.Size > maxChunkBytes:
		return h, errors.New("a chunk of the flight recording is over the limit of 512 MiB")
	}
	_, err = io.CopyN(data, r, h.Size-headerBytes)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return h, err
}

// The records of a chunk that are not events.
const metadataRecord, poolRecord = 0, 1

func decode(h header, data []byte, wanted Wanted) (Chunk, error) {
	const stepsPerByte = 8 // types that nest without taking space could otherwise take for ever
	d := &decoder{data: data, steps: stepsPerByte * len(data), pools: map[poolKey]int{}}
	if err := d.metadata(int(h.Metadata)); err != nil {
		return Chunk{}, err
	}
	var events []int // where the wanted ones start
	for at := headerBytes; at < len(data) && d.err == nil; {
		d.at = at
		size, id := d.integer(), d.integer()
		if size <= 0 || size > int64(len(data)-at) || len(events) > maxChunkEvents {
			return Chunk{}, errors.New("a record of impossible size, or too many")
		}
		if c := d.classes[id]; id == poolRecord {
			d.poolRecord()
		} else if c != nil && wanted[c.name] != nil && id != metadataRecord {
			events = append(events, at)
		}
		at += int(size)
	}
	// A key may be used before its pool is written, so events come last.
	chunk := Chunk{ZoneSeconds: d.zoneSeconds, Events: make([]Event, 0, len(events))}
	nanoseconds := func(ticks int64) int64 {
		return int64(float64(ticks) * float64(time.Second) / float64(h.TicksPerSecond))
	}
	for _, at := range events {
		d.at = at
		_, c := d.integer(), d.classes[d.integer()]
		e := Event{Type: c.name, fields: slices.Concat(wanted[c.name], []string{"startTime", "duration"})}
		e.values = make([]value, len(e.fields))
		d.value(c, &e, "", 0)
		e.StartNs = h.StartNs + nanoseconds(e.Int("startTime")-h.StartTicks)
		e.DurationNs = nanoseconds(e.Int("duration"))
		chunk.Events = append(chunk.Events, e)
	}
	return chunk, d.err
}
