package results

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"runtime"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLineBytes = 64 << 20
	// Lines are decoded on every core, about this much at a time.
	batchBytes = 2 << 20
	// Damaged lines are named one by one up to this many a file.
	maxNamedLines = 5
)

var lineSeed = maphash.MakeSeed()

// record is one line of a file of trials.
type record struct {
	number int
	text   []byte // with its line ending, if it has one
	hash   uint64
	trial  Trial
	err    error
}

func (r *record) decode() {
	text := bytes.TrimSpace(r.text)
	r.hash = maphash.Bytes(lineSeed, text)
	r.err = json.Unmarshal(text, &r.trial)
	r.trial.compact()
	if t := &r.trial; r.err == nil && (t.Schema < 1 || t.Status == "" || t.Workload == "") {
		r.err = errors.New("it lacks schema, status or workload")
	}
}

// torn reports whether a line that does not decode is the start of a record, cut short.
func (r *record) torn() bool {
	start := []byte(`{"schema":`)
	text := bytes.TrimRight(r.text, "\x00") // what a file system leaves after a power cut
	if bytes.HasSuffix(text, []byte("\n")) || !bytes.HasPrefix(text, start) && !bytes.HasPrefix(start, text) {
		return false
	}
	err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	return err == io.ErrUnexpectedEOF || err == io.EOF
}

// findings are what a scan met.
type findings struct {
	trials, damaged int
	firstDamage     error
	tornBytes       int
	warnings        []string
}

// scan calls visit with each trial of a file in order, holding only one batch in memory.
func scan(file io.Reader, path string, visit func(record)) (findings, error) {
	decoded := transform.NewReader(bufio.NewReaderSize(file, 256<<10), unicode.BOMOverride(transform.Nop))
	lines := bufio.NewScanner(decoded)
	lines.Buffer(make([]byte, 256<<10), maxLineBytes)
	lines.Split(linesWithEndings())
	var found findings
	var batch []record
	for number, more := 0, true; more; {
		batch = batch[:0]
		for size := 0; size < batchBytes && len(batch) < 1024; {
			more = lines.Scan()
			if !more {
				break
			}
			number++
			if len(bytes.TrimSpace(lines.Bytes())) > 0 {
				batch = append(batch, record{number: number, text: bytes.Clone(lines.Bytes())})
				size += len(lines.Bytes())
			}
		}
		decodeAll(batch)
		for _, r := range batch {
			if err := found.add(r, path, visit); err != nil {
				return found, err
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return found, fmt.Errorf("%s has a line of over %d MiB, the limit for one trial", path, maxLineBytes>>20)
	case err != nil:
		return found, err
	case found.trials == 0 && found.damaged > 0:
		return found, fmt.Errorf("%s is not a file of trials, which has one JSON record a line: %w", path,
			found.firstDamage)
	case found.damaged > maxNamedLines:
		found.warnings = append(found.warnings, fmt.Sprintf("%s: %d damaged lines skipped in all", path, found.damaged))
	}
	return found, nil
}

func decodeAll(batch []record) {
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		group.Go(func() {
			for i := worker; i < len(batch); i += workers {
				batch[i].decode()
			}
		})
	}
	group.Wait()
}

func (f *findings) add(r record, path string, visit func(record)) error {
	switch {
	case r.trial.Schema > Schema: // set even if other fields have changed their types
		return fmt.Errorf("%s:%d has schema %d, and this heaplab reads up to %d: use a newer heaplab", path, r.number,
			r.trial.Schema, Schema)
	case r.err == nil:
		f.trials++
		visit(r)
	case r.torn():
		f.tornBytes = len(r.text)
		f.warnings = append(f.warnings, fmt.Sprintf("%s:%d: skipped a torn last line, left by an interrupted write",
			path, r.number))
	default:
		f.damaged++
		if f.damaged == 1 {
			f.firstDamage = fmt.Errorf("line %d: %w", r.number, r.err)
		}
		if f.damaged <= maxNamedLines {
			f.warnings = append(f.warnings, fmt.Sprintf("%s:%d: skipped a damaged line: %v", path, r.number, r.err))
		}
	}
	return nil
}

// linesWithEndings remembers how far it has searched, or a long line would be searched again from
// its start after every read.
func linesWithEndings() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		length := len(data)
		if i := bytes.IndexByte(data[searched:], '\n'); i >= 0 {
			length = searched + i + 1
		} else if !atEOF || length == 0 {
			searched = length
			return 0, nil, nil
		}
		searched = 0
		return length, data[:length], nil
	}
}
