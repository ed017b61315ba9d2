// Package output is the one way in which heaplab writes a file.
//
// A file is written whole or not at all. It replaces only a file of the same kind that heaplab wrote
// and nobody has changed, unless the user forces it. Stored trials are never replaced.
package output

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Kind is what a file is, in words that follow "heaplab's" in a message. Receipts store it, so the
// words of a kind never change.
type Kind string

// The kinds. A page and its plots share one.
const (
	Report     Kind = "report of trials"
	Comparison Kind = "comparison"
	Diagnosis  Kind = "report of a GC log"
	Prediction Kind = "prediction"
	Tuning     Kind = "tuning"
	Plot       Kind = "plot"
	Replay     Kind = "replay"
	GCLog      Kind = "GC log"
	Trace      Kind = "trace"
	Workload   Kind = "workload file"
	Capture    Kind = "capture"
)

// Writer writes files of one kind.
type Writer struct {
	Kind Kind
	// Force replaces anything but stored trials.
	Force bool
	// Folder, if set, holds all the files at any depth, and keeps their receipts in one place.
	Folder string
	// Warn, if set, is told of what was set aside.
	Warn func(...string)
}

// Refusal is the error for a file that may not be replaced.
type Refusal struct {
	Path, Reason string
	// Final is set if forcing would not help.
	Final bool
}

func (r *Refusal) Error() string {
	if r.Final {
		return fmt.Sprintf("%s %s: name another file", r.Path, r.Reason)
	}
	return fmt.Sprintf("%s %s: move it, write elsewhere, or replace it with --force", r.Path, r.Reason)
}

// Check says why a path could not be written, and changes nothing. Call it before long work. An
// empty path, as of a flag that was not given, passes.
func (w Writer) Check(path string) error {
	if path == "" || isStream(path) {
		return nil
	}
	if _, err := w.inspect(path); err != nil {
		return err
	}
	probe, err := createBeside(resolve(path))
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Write writes a file from memory. A file that has these very bytes already is never refused.
func (w Writer) Write(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(data)) && !isStream(path) {
		if present, _ := os.ReadFile(path); bytes.Equal(present, data) {
			w.Force = true
		}
	}
	return w.Stream(path, func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	})
}

// Stream writes a file of any size through a buffer. If write fails, the path is as it was.
func (w Writer) Stream(path string, write func(io.Writer) error) error {
	if isStream(path) {
		return pour(path, write)
	}
	if _, err := w.inspect(path); err != nil {
		return err
	}
	draft, err := createBeside(resolve(path))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(buffered(draft, write), draft.Close()); err != nil {
		return err
	}
	return w.Move(draft.Name(), path)
}

// Move puts a finished file, such as one that a JVM wrote, at a path on the same file system.
func (w Writer) Move(draft, path string) error {
	present, err := w.inspect(path)
	if err != nil {
		return err
	}
	digest, err := flush(draft)
	if err != nil {
		return err
	}
	target := resolve(path)
	if present.mode != 0 {
		os.Chmod(draft, present.mode) // not every file system has modes
	}
	if present.unvouched {
		if err := w.setAside(target); err != nil {
			return err
		}
	}
	// Until the rename the receipt vouches for both versions, so a crash leaves nothing to refuse.
	if err := w.vouch(target, digest, present.digest); err != nil {
		return err
	}
	if err := os.Rename(draft, target); err != nil {
		return err
	}
	return w.vouch(target, digest)
}

// Prune removes the unchanged files of this kind in a folder, except those whose names keep accepts.
func (w Writer) Prune(dir string, keep func(name string) bool) error {
	entries, _ := os.ReadDir(dir) // without the folder there is nothing to remove
	w.Force = false
	for _, entry := range entries {
		if keep(entry.Name()) || !entry.Type().IsRegular() {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if present, _ := w.inspect(path); present.digest != "" {
			if err := errors.Join(os.Remove(path), os.Remove(w.receiptPath(resolve(path)))); err != nil {
				return err
			}
		}
	}
	return nil
}

// setAside renames a file that may hold a user's changes.
func (w Writer) setAside(path string) error {
	aside := path + ".old"
	for n := 2; exists(aside); n++ {
		aside = fmt.Sprint(path, ".old", n)
	}
	if w.Warn != nil {
		w.Warn(fmt.Sprintf("kept the earlier %s as %s, since nothing shows whether it was changed",
			filepath.Base(path), aside))
	}
	return os.Rename(path, aside)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// resolve follows links, so that a link stays one.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// createBeside differs from os.CreateTemp in giving the usual permissions.
func createBeside(path string) (*os.File, error) {
	name := filepath.Join(filepath.Dir(path), fmt.Sprintf(".heaplab-%016x.tmp", rand.Uint64()))
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", path, failed.Err)
	}
	return file, err
}

func buffered(file io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(file, 256<<10)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// isStream reports whether a path is a device, a pipe or standard output, which store nothing to lose.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() && !info.IsDir() || standardFile(info) != nil)
}

func standardFile(info fs.FileInfo) *os.File {
	for _, file := range []*os.File{os.Stdout, os.Stderr} {
		if own, err := file.Stat(); err == nil && os.SameFile(own, info) {
			return file
		}
	}
	return nil
}

func pour(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && standardFile(info) != nil {
		return buffered(standardFile(info), write)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(buffered(file, write), file.Close())
}
