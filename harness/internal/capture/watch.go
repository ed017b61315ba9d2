package capture

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/heaplab/heaplab/harness/internal/launch"
	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/internal/hprof"
	"github.com/heaplab/heaplab/internal/units"
)

const (
	// shortestEpoch is the allocation between two collections, while the heap is small. Beyond that an epoch
	// is half as long as the last dump of the live objects, so that each byte allocated costs the same.
	shortestEpoch = 4 * units.MiB
	// The program runs on while a dump is read, unless that is this large.
	largeDump = 128 * units.MiB
	// A dump that the log has not mentioned after so many looks shows that the log cannot be written.
	mostUnlogged = 500
)

// watch makes one JVM collect at the end of each epoch, and records its dumps.
type watch struct {
	launch.JVM
	*session
	socket attachment
	log    gcLog
	// dumps counts the JVM's dumps that were dealt with, and length is that of the next epoch.
	dumps  int
	length int64

	draft    *os.File
	buffer   *bufio.Writer
	recorder *recorder
	// recorded has a value while no epoch is being recorded: nil, or why one could not be.
	recorded chan error
}

// recording is what came of a JVM.
type recording struct {
	main string
	file *os.File
	capture.Summary
	unseen int64
	// cut, if it is set, is why the capture ends before the program did.
	cut error
}

var (
	errEnded  = errors.New("the JVM ended")
	errNoRoom = errors.New("a heap dump could not be written whole, so the disk is probably full: " +
		"set TMPDIR to a folder with more room")
)

// record follows the JVM until it ends, or the work does. A JVM that allocates too little has no epochs.
func (w *watch) record(working context.Context) (recording, error) {
	w.length, w.recorded = shortestEpoch, make(chan error, 1)
	w.recorded <- nil
	cut := w.attach(working)
	defer func() { w.log.file.Close() }()
	if cut == nil && w.From > 0 {
		cut = w.skipStartUp(working)
	}
	if cut == nil {
		cut = w.follow(working)
	}
	ended := cut == errEnded
	if ended {
		cut = nil
	}
	cut = cmp.Or(<-w.recorded, cut)
	if errors.Is(cut, hprof.ErrCutShort) || errors.Is(cut, fs.ErrNotExist) {
		cut = errNoRoom
	}
	if cut != nil {
		w.abandon()
	}
	w.removeDumps()
	r := recording{main: w.Main, cut: cut}
	if w.recorder == nil || len(w.recorder.ends) == 0 || w.ctx.Err() != nil {
		return r, cut
	}
	var tail int64
	if cut == nil {
		if tail = w.log.tail(); ended && w.log.atExit == "" {
			r.cut = errors.New("the JVM was killed, or stopped taking commands")
		}
	}
	summary, err := w.recorder.finish(w.Release, tail, w.From > 0)
	r.file, r.Summary, r.unseen = w.draft, summary, w.recorder.unseen
	if err := cmp.Or(err, w.buffer.Flush()); err != nil {
		return recording{}, fmt.Errorf("cannot write the capture: %w", err)
	}
	return r, nil
}

// attach waits for the JVM's socket.
func (w *watch) attach(working context.Context) (err error) {
	if err := w.Require(slices.Concat(requiredFlags, requiredDefaults)); err != nil {
		return err
	}
	w.socket = attachTo(w.PID)
	var old space
	const patience = time.Minute
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		if _, old, err = w.spaces(); err != errEnded {
			break
		}
		if working.Err() != nil || !alive(w.PID) {
			return errEnded
		}
		if time.Since(began) > patience {
			return fmt.Errorf("the JVM takes no commands at %s", w.socket)
		}
	}
	if err != nil {
		return err
	}
	name := fmt.Sprint(w.PID, ".log")
	if w.Release <= 8 {
		name = "pid" + name
	}
	if w.log.file, err = os.Open(filepath.Join(w.dir, name)); err != nil {
		return errors.New("the JVM does not write the GC log that it was asked for")
	}
	if w.draft, err = w.newDraft(); err != nil {
		return err
	}
	w.buffer = bufio.NewWriter(w.draft)
	w.recorder = newRecorder(w.buffer, old.bottom)
	return nil
}

// spaces also shows that every collection in the log so far has finished its dumps.
func (w *watch) spaces() (eden, old space, err error) {
	text, err := w.socket.ask("jcmd", "GC.heap_info")
	if err != nil || text == "" {
		return eden, old, errEnded
	}
	return spacesIn(text)
}

// collect asks for a full collection. A JVM may run a young one instead, if native code holds an array.
func (w *watch) collect() {
	command := "GC.run"
	if w.Release <= 8 {
		command = "GC.class_histogram" // there GC.run passes for the program's own System.gc
	}
	w.socket.ask("jcmd", command) // if the JVM has ended, the next question tells
}

// skipStartUp lets the program run without dumps, and leaves only what it has kept.
func (w *watch) skipStartUp(working context.Context) error {
	select {
	case <-time.After(time.Until(w.began.Add(w.From))):
	case <-working.Done():
		return errEnded
	}
	w.collect()
	for _, flag := range dumpFlags {
		if _, err := w.socket.ask("setflag", flag, "1"); err != nil {
			return errEnded
		}
	}
	// The program may have collected meanwhile, so count at a moment when it has not.
	for settled := false; !settled; {
		w.log.read()
		w.log.full, w.log.unseen = nil, 0
		w.dumps += w.removeDumps()
		if _, _, err := w.spaces(); err != nil {
			return err
		}
		w.log.read()
		settled = len(w.log.full) == 0 && len(w.dumpFiles()) == 0
	}
	w.length = 0
	return nil
}

// follow ends each epoch, and a last one when the work is over.
func (w *watch) follow(working context.Context) error {
	unlogged := 0
	for last := false; w.ctx.Err() == nil; {
		w.log.read()
		finished := len(w.log.full)
		eden, old, err := w.spaces()
		if _, absent := os.Stat(w.dumpPath(w.dumps)); absent == nil && finished == 0 {
			unlogged++
		} else {
			unlogged = 0
		}
		switch {
		case err == errEnded:
			w.log.read()
			return cmp.Or(w.handOver(len(w.log.full), false), errEnded)
		case err != nil:
			return err
		case unlogged > mostUnlogged:
			return errNoRoom
		case old.top > old.end-(old.end-old.bottom)/20:
			return fmt.Errorf("the program keeps more than %s alive, which is the limit here",
				units.Size(int64(old.end-old.bottom)))
		case finished > 0:
			if err := w.handOver(finished, true); err != nil || last {
				return err
			}
		case eden.used()+w.log.unseen >= min(w.length, int64(eden.end-eden.bottom)/2) || working.Err() != nil:
			last = working.Err() != nil
			w.collect()
		default:
			const fastest = 2 // bytes a nanosecond
			time.Sleep(min(max(time.Duration((w.length-eden.used())/fastest), time.Millisecond), 20*time.Millisecond))
		}
	}
	return nil
}

// handOver has the next collections recorded. A JVM that runs is stopped while it would get ahead.
func (w *watch) handOver(collections int, running bool) error {
	resume := func() {}
	defer func() { resume() }()
	stop := func() {
		if running {
			running, resume = false, suspend(w.PID)
		}
	}
	for _, c := range w.log.full[:collections] {
		c.before, c.after = w.dumpPath(w.dumps), w.dumpPath(w.dumps+1)
		w.dumps += 2
		w.length = max(shortestEpoch, sizeOf(c.after)/2)
		large := sizeOf(c.before) > largeDump
		if large || len(w.recorded) == 0 {
			stop()
		}
		if err := <-w.recorded; err != nil {
			w.recorded <- err
			return err
		}
		room := make(chan struct{})
		go func() {
			err := w.recorder.record(c, func() { close(room) })
			if err == nil {
				w.show(w.recorder)
			}
			if large {
				debug.FreeOSMemory() // the arrays that the heap has outgrown
			}
			w.recorded <- err
		}()
		if large {
			<-room
		}
	}
	w.log.full = w.log.full[collections:]
	return nil
}

func (w *watch) dumpPath(number int) string {
	path := filepath.Join(w.dir, fmt.Sprintf("java_pid%d.hprof", w.PID))
	if number == 0 {
		return path
	}
	return fmt.Sprint(path, ".", number)
}

func (w *watch) dumpFiles() []string {
	paths, _ := fs.Glob(os.DirFS(w.dir), filepath.Base(w.dumpPath(0))+"*") // the pattern is valid
	return paths
}

func (w *watch) removeDumps() (count int) {
	for _, name := range w.dumpFiles() {
		os.Remove(filepath.Join(w.dir, name))
		count++
	}
	return count
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0 // reading it will fail
	}
	return info.Size()
}
