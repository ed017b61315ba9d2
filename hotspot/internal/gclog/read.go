package gclog

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heaplab/heaplab/hotspot/internal/family"
)

// Read reads one log, plain or gzipped.
func Read(r io.Reader, opts Options) (*Log, error) {
	p := newParser(opts)
	if err := p.read(r); err != nil {
		return nil, err
	}
	return p.finish()
}

// ReadFiles reads the files of one log, given in any order. The path "-" is stdin.
func ReadFiles(paths []string, stdin io.Reader, opts Options) (*Log, error) {
	paths, err := inOrder(paths)
	if err != nil {
		return nil, err
	}
	p := newParser(opts)
	for _, path := range paths {
		label, known, earlier := path, p.known, p.jvm.Collector
		if path == "-" {
			label, err = "standard input", p.read(stdin)
		} else {
			err = p.readFile(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", label, err)
		}
		if p.known == known {
			p.warn(label + " holds no GC log lines")
		}
		if rivals(earlier, p.jvm.Collector) {
			p.warn(fmt.Sprintf("%s is of %s and follows a log of %s, so the figures mix both: read each alone", label, p.jvm.Collector, earlier))
		}
		p.log.Files = append(p.log.Files, label)
	}
	log, err := p.finish()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(p.log.Files, ", "), err)
	}
	return log, nil
}

// rivals reports whether two collectors cannot be one run's. An old log reveals parnew or cms only
// by degrees.
func rivals(a, b string) bool {
	kin := family.Named(a).Layout == family.FixedSpaces && family.Named(b).Layout == family.FixedSpaces
	return a != "" && a != b && !kin
}

// inOrder sorts files by their first pause, and drops one that is named twice.
func inOrder(paths []string) ([]string, error) {
	type part struct {
		path  string
		info  os.FileInfo
		first draft
	}
	var parts []part
	for _, path := range paths {
		next := part{path: path}
		if path != "-" {
			var err error
			if next.info, err = os.Stat(path); err != nil {
				return nil, err
			}
			if next.info.IsDir() {
				return nil, fmt.Errorf("%s is a folder: name the log files in it", path)
			}
		}
		if slices.ContainsFunc(parts, func(p part) bool { return p.path == path || os.SameFile(p.info, next.info) }) {
			continue
		}
		// A pipe can be read only once, so it goes last.
		next.first = draft{id: math.MaxInt64, at: stamp{math.MaxInt64, math.MaxInt64, true, true}}
		if len(paths) > 1 && next.info != nil && next.info.Mode().IsRegular() {
			probe := newParser(Options{})
			probe.probing = true
			if err := probe.readFile(path); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			if len(probe.waiting) > 0 {
				next.first = probe.waiting[0]
			} else if probe.announced {
				next.first = draft{at: stamp{hasUptime: true, hasWall: true}}
			}
		}
		parts = append(parts, next)
	}
	byWall := !slices.ContainsFunc(parts, func(p part) bool { return !p.first.at.hasWall })
	slices.SortStableFunc(parts, func(a, b part) int {
		x, y := a.first, b.first
		if byWall {
			return cmp.Or(cmp.Compare(x.at.wall, y.at.wall), cmp.Compare(x.id, y.id))
		}
		if x.at.hasUptime && y.at.hasUptime {
			return cmp.Or(cmp.Compare(x.at.uptime, y.at.uptime), cmp.Compare(x.id, y.id))
		}
		return cmp.Compare(x.id, y.id)
	})
	sorted := make([]string, len(parts))
	for i, p := range parts {
		sorted[i] = p.path
	}
	return sorted, nil
}

func (p *parser) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return p.read(file)
}

func (p *parser) read(r io.Reader) error {
	raw := bufio.NewReaderSize(r, 64<<10)
	r = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return fmt.Errorf("damaged gzip data: %w", err)
		}
		r = unzipped
	}
	lines := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxLineBytes+len("\r\n"))
	p.newFile = true
	for !p.probing || len(p.waiting) == 0 {
		line, err := lines.ReadSlice('\n')
		if line = bytes.TrimRight(line, "\r\n"); len(line) > maxLineBytes || err == bufio.ErrBufferFull {
			for err == bufio.ErrBufferFull {
				_, err = lines.ReadSlice('\n')
			}
			p.log.Lines++
			p.log.Skipped++
			p.log.Overlong++
		} else if line = bytes.TrimRight(line, " \t"); len(line) > 0 {
			p.line(unwrap(line))
		}
		switch {
		case p.err != nil:
			return p.err
		case err == io.EOF:
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			p.warn("the gzip data ends early, and was read as far as it goes")
			return nil
		case err != nil:
			return err
		}
	}
	return nil
}

// unwrap returns a line's text, which Docker's json-file driver and journald's JSON output quote.
func unwrap(line []byte) string {
	if bytes.HasPrefix(line, []byte(`{"`)) {
		var record struct{ Log, Message string }
		if json.Unmarshal(line, &record) == nil {
			return strings.TrimRight(cmp.Or(record.Log, record.Message), " \r\n")
		}
	}
	return string(line)
}
