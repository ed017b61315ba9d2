package unpack

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLineBytes is the length of the longest line that is read.
const MaxLineBytes = 1 << 20

const blockBytes = 64 << 10

// Line is a line of the log itself, which is never blank.
type Line struct {
	// Text shares its memory with many other lines: clone what is kept.
	Text string
	// Writer holds the fields in which a shipper names the host or container.
	Writer string
	// Number counts the lines of the file, from 1.
	Number int64
	// Overlong is set, and Text empty, for a line of over MaxLineBytes.
	Overlong bool
}

// Lines hands each line to yield, until that returns false.
func Lines(r io.Reader, yield func(Line) bool) error {
	// Reading and decompressing run beside the caller's parsing.
	blocks := make(chan block, 4)
	var stop atomic.Bool
	var err error
	go func() {
		defer close(blocks)
		err = readBlocks(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), blocks, &stop)
	}()
	s := splitter{yield: yield}
	for b := range blocks {
		if !s.stopped {
			s.block(b.text)
			s.overlong = s.overlong || b.overflows
		}
		stop.Store(s.stopped)
	}
	if s.stopped {
		return nil
	}
	s.flush()
	return err
}

// block is whole lines. If it overflows, the start of the next line has been thrown away.
type block struct {
	text      string
	overflows bool
}

func readBlocks(r io.Reader, blocks chan<- block, stop *atomic.Bool) error {
	buffer := make([]byte, 0, blockBytes)
	for !stop.Load() {
		buffer = slices.Grow(buffer, 1)
		n, err := fill(r, buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		if err != nil {
			blocks <- block{text: string(buffer)}
			if err == io.EOF {
				return nil
			}
			return err
		}
		end := bytes.LastIndexByte(buffer, '\n') + 1
		if end == 0 {
			end = bytes.LastIndexByte(buffer, '\r') + 1
		}
		overflows := len(buffer)-end > MaxLineBytes
		blocks <- block{string(buffer[:end]), overflows}
		if overflows {
			end = len(buffer)
		}
		buffer = buffer[:copy(buffer, buffer[end:])]
	}
	return nil
}

// fill is io.ReadFull, but tells the end of the data from compressed data that is cut short.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}

type splitter struct {
	yield   func(Line) bool
	stopped bool
	number  int64
	// overlong is set while the start of the next line has been thrown away.
	overlong bool
	table    table
}

func (s *splitter) block(text string) {
	text = strings.ReplaceAll(text, "\u00a0", " ") // a space, as copied from a web page
	hasReturns := strings.Contains(text, "\r")
	for line := range strings.Lines(text) {
		line = trimEnd(line)
		if !hasReturns {
			s.line(line)
			continue
		}
		for part := range strings.SplitSeq(line, "\r") {
			s.line(part)
		}
	}
}

func trimEnd(text string) string {
	for text != "" && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

func (s *splitter) line(text string) {
	s.number++
	switch {
	case s.overlong || len(text) > MaxLineBytes:
		s.overlong = false
		s.emit(Line{Number: s.number, Overlong: true})
	case text == "":
	case s.row(text), s.object(text, ""):
	default:
		s.text(text, "")
	}
}

// flush ends the input.
func (s *splitter) flush() {
	if s.overlong {
		s.line("")
	}
	s.endRow()
}

// message takes a shipper's field, which may hold many lines, or another shipper's record.
func (s *splitter) message(text, writer string) {
	for line := range strings.Lines(text) {
		if !s.object(line, writer) {
			s.text(line, writer)
		}
	}
}

// colour matches a terminal's control sequence.
var colour = regexp.MustCompile("\x1b(\\[[0-9;?]*[A-Za-z]|\\(B)")

func (s *splitter) text(text, writer string) {
	if strings.IndexByte(text, '\x1b') >= 0 {
		text = colour.ReplaceAllLiteralString(text, "")
	}
	text = trimEnd(text)
	if text != "" {
		s.emit(Line{Text: text, Writer: writer, Number: s.number})
	}
}

func (s *splitter) emit(line Line) { s.stopped = s.stopped || !s.yield(line) }
