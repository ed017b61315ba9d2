package output

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// receipts is the hidden folder that says what heaplab wrote beside it. Each file has a receipt of
// the same name, with its kind on the first line and its SHA-256 after that. One receipt a file lets
// many processes write into one folder without a lock.
const receipts = ".heaplab"

// occupant is what stands at a path that may be written. The zero value is nothing.
type occupant struct {
	mode fs.FileMode
	// digest is set if a receipt vouches for the file.
	digest string
	// unvouched marks a file of the right kind without a receipt, as earlier releases left them.
	unvouched bool
}

var (
	trialsName  = regexp.MustCompile(`(?i)^(trials|probes)\.jsonl$`)
	trialsStart = regexp.MustCompile(`\A\x{feff}?\s*\{"schema":`)
)

// inspect decides whether a path may be written.
func (w Writer) inspect(path string) (occupant, error) {
	target := resolve(path)
	head, err := readHead(target)
	if trialsName.MatchString(filepath.Base(target)) || trialsStart.Match(head) {
		return occupant{}, &Refusal{path, "is for stored trials, which are never replaced", true}
	}
	info, absent := os.Stat(target)
	switch {
	case absent != nil:
		return occupant{}, nil // creating the file will name any other cause
	case info.IsDir():
		return occupant{}, &Refusal{path, "is a folder", true}
	case err != nil:
		return occupant{}, err
	}
	found := occupant{mode: info.Mode().Perm()}
	if w.Force {
		return found, nil
	}
	kind, digests := w.receipt(target)
	if kind == "" {
		kind = recognise(head)
	}
	refuse := func(reason string) (occupant, error) { return occupant{}, &Refusal{Path: path, Reason: reason} }
	switch {
	case found.mode&0o200 == 0:
		return refuse("is read-only")
	case info.Size() == 0:
		return found, nil
	case kind == "":
		return refuse("exists, and heaplab did not write it")
	case kind != w.Kind:
		return refuse(fmt.Sprintf("is heaplab's %s, and no %s", kind, w.Kind))
	case digests == nil:
		found.unvouched = true
		return found, nil
	}
	found.digest, err = Digest(target)
	if err == nil && !slices.Contains(digests, found.digest) {
		return refuse("was changed after heaplab wrote it")
	}
	return found, err
}

func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 64<<10))
}

// Digest returns a file's SHA-256 in hexadecimal.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// flush waits until a file is on disk, and returns its digest.
func flush(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return "", err
	}
	return Digest(path)
}

func (w Writer) receiptPath(target string) string {
	if w.Folder != "" {
		folder := resolve(w.Folder)
		if name, err := filepath.Rel(folder, target); err == nil && filepath.IsLocal(name) {
			return filepath.Join(folder, receipts, name)
		}
	}
	return filepath.Join(filepath.Dir(target), receipts, filepath.Base(target))
}

func (w Writer) receipt(target string) (Kind, []string) {
	text, _ := os.ReadFile(w.receiptPath(target)) // without one, nothing is vouched for
	kind, digests, whole := strings.Cut(string(text), "\n")
	if !whole {
		return "", nil
	}
	return Kind(strings.TrimSpace(kind)), strings.Fields(digests)
}

func (w Writer) vouch(target string, digests ...string) error {
	path := w.receiptPath(target)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := createBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintf(draft, "%s\n%s\n", w.Kind, strings.Join(digests, " "))
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// Adopt gives a file without a receipt one, if its digest starts with the digits that its page lists.
func (w Writer) Adopt(path, listed string) error {
	target := resolve(path)
	if kind, _ := w.receipt(target); kind != "" {
		return nil
	}
	if digest, err := Digest(target); err == nil && strings.HasPrefix(digest, listed) {
		return w.vouch(target, digest)
	}
	return nil
}

func titled(title string) *regexp.Regexp {
	return regexp.MustCompile(`\A<!doctype html>(?s:.*)<title>(` + title + `) · heaplab</title>`)
}

// signatures tell the files of releases that left no receipts by how they start. The first match counts.
var signatures = []struct {
	kind  Kind
	start *regexp.Regexp
}{
	{Diagnosis, titled(`GC log`)},
	{Comparison, titled(`Results|Two GC logs`)},
	{Prediction, titled(`Prediction from a GC log`)},
	{Tuning, titled(`Tuning .*|Advice from a GC log`)},
	{Report, titled(`.*`)},
	{Replay, regexp.MustCompile(`\A<!doctype html>(?s:.*): heaplab replay</title>`)},
	// A JVM gives its version between these two lines.
	{GCLog, regexp.MustCompile(`\A\[0\.000s\]\[info *\]\[gc *\] Using .*\n\[0\.000s\].*\] CPUs: `)},
	{Trace, regexp.MustCompile(`\A\{"displayTimeUnit":"ns","traceEvents":\[\{"name":"process_name"`)},
	{Workload, regexp.MustCompile(`\A# Fitted to a GC log\.`)},
}

// A page names its kind, so that it is known in a folder that was copied without its hidden files.
var generator = regexp.MustCompile(`<meta name="generator" content="heaplab ([^"]+)">`)

func recognise(head []byte) Kind {
	if named := generator.FindSubmatch(head); named != nil {
		return Kind(named[1])
	}
	for _, s := range signatures {
		if s.start.Match(head) {
			return s.kind
		}
	}
	return ""
}
