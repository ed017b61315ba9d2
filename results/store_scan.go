package results

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLineBytes = 64 << 20
	// Damaged lines are named one by one up to this many a file.
	maxNamedLines = 5
)

// scan calls visit with each trial of a file in order, and with its line. It returns the length of a
// last line that was torn.
func scan(file io.Reader, path string, visit func(Trial, []byte)) (tornBytes int, warnings []string, _ error) {
	decoded := transform.NewReader(bufio.NewReaderSize(file, 256<<10), unicode.BOMOverride(transform.Nop))
	limited := &io.LimitedReader{R: decoded}
	lines := bufio.NewReader(limited)
	var trials, damaged int
	var firstDamage error
	for number := 1; ; number++ {
		limited.N = maxLineBytes
		line, err := lines.ReadBytes('\n')
		if err != nil && limited.N == 0 {
			return 0, nil, fmt.Errorf("%s has a line of over %d MiB, the limit for one trial", path, maxLineBytes>>20)
		} else if err != nil && err != io.EOF {
			return 0, nil, err
		} else if len(line) == 0 {
			break
		}
		var t Trial
		text := bytes.TrimSpace(line)
		if err = json.Unmarshal(text, &t); err == nil && (t.Schema < 1 || t.Status == "" || t.Workload == "") {
			err = errors.New("it lacks schema, status or workload")
		}
		switch {
		case len(text) == 0:
		case t.Schema > Schema: // set even if other fields have changed their types
			return 0, nil, fmt.Errorf("%s:%d has schema %d, and this heaplab reads up to %d: use a newer heaplab",
				path, number, t.Schema, Schema)
		case err == nil:
			trials++
			visit(t, text)
		case torn(line):
			tornBytes = len(line)
			warnings = append(warnings, fmt.Sprintf("%s:%d: skipped a torn last line, left by an interrupted write",
				path, number))
		default:
			firstDamage = cmp.Or(firstDamage, fmt.Errorf("line %d: %w", number, err))
			if damaged++; damaged <= maxNamedLines {
				warnings = append(warnings, fmt.Sprintf("%s:%d: skipped a damaged line: %v", path, number, err))
			}
		}
	}
	if trials == 0 && damaged > 0 {
		return 0, nil, fmt.Errorf("%s is not a file of trials, which has one JSON record a line: %w", path, firstDamage)
	}
	if damaged > maxNamedLines {
		warnings = append(warnings, fmt.Sprintf("%s: %d damaged lines skipped in all", path, damaged))
	}
	return tornBytes, warnings, nil
}

// torn reports whether a line that does not decode is the start of a record, cut short.
func torn(line []byte) bool {
	start := []byte(`{"schema":`)
	text := bytes.TrimRight(line, "\x00") // what a file system leaves after a power cut
	if bytes.HasSuffix(text, []byte("\n")) || !bytes.HasPrefix(text, start) && !bytes.HasPrefix(start, text) {
		return false
	}
	err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	return err == io.ErrUnexpectedEOF || err == io.EOF
}
