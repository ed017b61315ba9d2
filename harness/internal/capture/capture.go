// Package capture records the heap of a Java program, on an unmodified JVM.
//
// The program runs under Serial, with so large an Eden that it never collects by itself, and without TLABs,
// so that addresses are in the order of birth. After each epoch of allocation the JVM is asked for a full
// collection (watch.go), and dumps its heap before and after. The first dump has every object of the epoch,
// the dead too, and the second says which survive (match.go). Survivors then stay where they are until the
// next collection, so comparing dumps shows which of their references changed (epoch.go).
//
// Dumps hold all that the program knows. They lie in the launcher's private folder, and each is deleted
// as it is opened. Nothing but class names, layouts, lengths and references is taken from them.
package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heaplab/heaplab/harness/internal/launch"
	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/units"
)

// Options say what to capture, and where to.
type Options struct {
	Path  string
	Files output.Writer
	// From leaves out what the program does before this time, but not what it then has alive.
	From time.Duration
	// Progress, if it is set, is told of the capture so far after each epoch.
	Progress func(capture.Summary)
}

// Result describes a capture that was written.
type Result struct {
	capture.Summary
	FileBytes int64 `json:"file_bytes"`
	// UnseenBytes is the part of AllocatedBytes that no dump showed, and that is replayed as garbage.
	UnseenBytes int64    `json:"unseen_bytes"`
	Warnings    []string `json:"warnings,omitempty"`
}

// session is one run of the program.
type session struct {
	Options
	// ctx ends if the user gives up. abandon stops the program, and keeps what was recorded.
	ctx     context.Context
	abandon func()
	dir     string
	began   time.Time

	mu         sync.Mutex
	drafts     []*os.File
	recordings []recording
	err        error
	shown      int64
}

// Record runs a program once, and writes the capture of the JVM that allocated most.
func Record(ctx context.Context, l *launch.Launcher, p launch.Program, o Options) (Result, error) {
	if !supported {
		return Result{}, errors.New("a program can be captured on Linux and macOS; the capture then runs anywhere")
	}
	dir, err := os.MkdirTemp(l.Dir, "dumps")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	s := &session{Options: o, ctx: ctx, dir: dir}
	defer s.closeDrafts()
	// Nearly all the memory is in a few arrays without pointers, so collecting often costs little.
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	flags, err := s.laterFlags()
	if err != nil {
		return Result{}, err
	}
	failure := s.run(l, p, flags)
	if len(s.recordings) == 0 && failure != nil && strings.Contains(failure.Error(), "Unrecognized VM option VMOptionsFile") {
		failure = s.run(l, p, s.jdk8Flags())
	}
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	}
	return s.keepLargest(failure)
}

// run returns how the program failed, or nil.
func (s *session) run(l *launch.Launcher, p launch.Program, flags []string) error {
	running, abandon := context.WithCancel(s.ctx)
	defer abandon()
	s.abandon, s.began = abandon, time.Now()
	outcome, err := l.Run(running, p, launch.Options{Add: flags, Inherit: true, Watch: s.watch})
	if running.Err() != nil {
		return nil // the cause is with the JVM's recording
	}
	return cmp.Or(err, outcome.Failure)
}

func (s *session) watch(working context.Context, jvm launch.JVM) {
	r, err := (&watch{JVM: jvm, session: s}).record(working)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = cmp.Or(s.err, err)
	if r.file != nil {
		s.recordings = append(s.recordings, r)
	}
}

// newDraft returns a file with no name, on the disk that the capture goes to.
func (s *session) newDraft() (*os.File, error) {
	draft, err := os.CreateTemp(filepath.Dir(s.Path), ".heaplab-*.tmp")
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drafts = append(s.drafts, draft)
	return draft, os.Remove(draft.Name())
}

func (s *session) closeDrafts() {
	for _, draft := range s.drafts {
		draft.Close()
	}
}

func (s *session) show(r *recorder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if summary := r.out.Summary; s.Progress != nil && summary.AllocatedBytes > s.shown {
		s.shown = summary.AllocatedBytes
		s.Progress(summary)
	}
}

func (s *session) keepLargest(failure error) (Result, error) {
	slices.SortFunc(s.recordings, func(a, b recording) int { return cmp.Compare(b.AllocatedBytes, a.AllocatedBytes) })
	switch {
	case s.err != nil:
		return Result{}, s.err
	case failure != nil && (len(s.recordings) == 0 || s.recordings[0].Epochs < 2):
		return Result{}, fmt.Errorf("the program failed: %w. Run it by itself to see its output", failure)
	case len(s.recordings) == 0 && s.From > 0:
		return Result{}, fmt.Errorf("the program ended within the %v that --from leaves out", s.From)
	case len(s.recordings) == 0:
		return Result{}, fmt.Errorf("the program ended before its heap could be dumped, which is after the first %s: "+
			"give it more work", units.Size(shortestEpoch))
	}
	r := s.recordings[0]
	result := Result{Summary: r.Summary, UnseenBytes: r.unseen}
	result.Shapes = nil
	warn := func(format string, args ...any) {
		result.Warnings = append(result.Warnings, fmt.Sprintf(format, args...))
	}
	if r.cut != nil {
		warn("the capture has only the first %d epochs: %v", r.Epochs, r.cut)
	}
	if failure != nil {
		warn("the program failed: %v. The capture has the %d epochs before that", failure, r.Epochs)
	}
	if r.unseen > r.AllocatedBytes/10 {
		warn("no dump showed %s of the allocation, which is replayed as garbage", units.Size(r.unseen))
	}
	if len(s.recordings) > 1 && s.recordings[1].AllocatedBytes > r.AllocatedBytes/10 {
		warn("the command ran %d JVMs, and this is the one that allocated most: %s",
			len(s.recordings), filepath.Base(r.main))
	}
	result.FileBytes, _ = r.file.Seek(0, io.SeekCurrent)
	return result, s.Files.Stream(s.Path, func(file io.Writer) error {
		_, err := io.Copy(file, io.NewSectionReader(r.file, 0, result.FileBytes))
		return err
	})
}
