package unpack

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLineBytes is the length of the longest line that is read.
const MaxLineBytes = 1 << 20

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
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	s := splitter{yield: yield}
	const blockBytes = 64 << 10
	buffer := make([]byte, 0, blockBytes)
	for !s.stopped {
		if len(buffer) == cap(buffer) {
			buffer = append(buffer, 0)[:len(buffer)]
		}
		n, err := fill(r, buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		if err != nil {
			s.block(string(buffer))
			s.flush()
			if err == io.EOF {
				return nil
			}
			return err
		}
		end := bytes.LastIndexByte(buffer, '\n') + 1
		if end == 0 {
			end = bytes.LastIndexByte(buffer, '\r') + 1
		}
		s.block(string(buffer[:end]))
		buffer = buffer[:copy(buffer, buffer[end:])]
		if len(buffer) > MaxLineBytes {
			buffer, s.overlong = buffer[:0], true
		}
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
