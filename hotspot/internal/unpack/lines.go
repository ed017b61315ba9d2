package unpack

import (
	"io"
	"regexp"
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
	blocks := make(chan string, 4)
	var stop atomic.Bool
	var err error
	go func() {
		defer close(blocks)
		for r := transform.NewReader(r, unicode.BOMOverride(transform.Nop)); err == nil && !stop.Load(); {
			var block strings.Builder
			block.Grow(blockBytes)
			_, err = io.CopyN(&block, r, blockBytes)
			blocks <- block.String()
		}
	}()
	s := splitter{yield: yield}
	for block := range blocks {
		s.block(block)
		stop.Store(s.stopped)
	}
	s.block("\n")
	s.endRow()
	if s.stopped || err == io.EOF {
		return nil
	}
	return err
}

type splitter struct {
	yield   func(Line) bool
	stopped bool
	number  int64
	// rest is the start of the next line, unless that is overlong and has been thrown away.
	rest     string
	overlong bool
	table    table
}

func (s *splitter) block(text string) {
	text = s.rest + text
	end := 1 + strings.LastIndexAny(strings.TrimSuffix(text, "\r"), "\r\n")
	text, s.rest = strings.ReplaceAll(text[:end], "\u00a0", " "), text[end:] // a space, as copied from a web page
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	for line := range strings.Lines(text) {
		s.line(trimEnd(line))
	}
	if len(s.rest) > MaxLineBytes {
		s.rest, s.overlong = "", true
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
