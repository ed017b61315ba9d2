package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heaplab/heaplab/hotspot"
)

// JVM is one that a run started.
type JVM struct {
	hotspot.Report
	// Options are its Args, without those that were added to observe it.
	Options []string
	// Direct is set if it is the command's own process.
	Direct bool
	// Log is the path of its GC log, or "".
	Log string
	// CPU is user and system time. It and PeakRSS are 0 where the system does not tell.
	CPU     time.Duration
	PeakRSS int64
}

// Blocked is the error for flags that the command keeps from its JVM, whatever their values.
type Blocked struct{ Cause string }

func (b Blocked) Error() string { return b.Cause }

// Require fails, with the cause, unless some flags of Options.Add are in force in the JVM. The error is
// Blocked, unless the JVM itself changed a value.
func (j JVM) Require(flags []string) error {
	var overridden, changed []string
	for _, m := range j.Missing(flags) {
		switch {
		case m.Override != "":
			overridden = append(overridden, m.Flag+" is overridden by "+m.Override)
		case m.Value != "":
			changed = append(changed, "the JVM changes "+m.Flag+" to "+m.Value)
		default:
			return Blocked{fmt.Sprintf("%s is lost, because the command replaces %s", m.Flag, lastOptions)}
		}
	}
	switch {
	case len(overridden) > 0:
		return Blocked{fmt.Sprintf("%s, which the command puts later in %s", strings.Join(overridden, " and "), lastOptions)}
	case len(changed) > 0:
		return errors.New(strings.Join(changed, ", and "))
	}
	return nil
}

// Peer returns the JVM of this run that has the place which one had in another run: the same main class,
// with as many of that class before it.
func (o Outcome) Peer(place Place) (JVM, bool) {
	i := slices.IndexFunc(o.JVMs, func(j JVM) bool { return o.PlaceOf(j) == place })
	if i < 0 {
		return JVM{}, false
	}
	return o.JVMs[i], true
}

// Place tells a JVM from the others of its run.
type Place struct {
	Main    string
	Earlier int
}

// PlaceOf returns the place of one of the run's JVMs.
func (o Outcome) PlaceOf(jvm JVM) Place {
	place := Place{Main: filepath.Base(jvm.Main)}
	for _, other := range o.JVMs {
		if other.PID == jvm.PID {
			break
		}
		if filepath.Base(other.Main) == place.Main {
			place.Earlier++
		}
	}
	return place
}

// tracked is a JVM while it runs.
type tracked struct {
	JVM
	report string
	// gone is set once it was seen to have ended. Its process ID may then be another's.
	gone, watched bool
	// heapFile is the file behind a heap that ZGC maps.
	heapFile string
}

func (j *tracked) running() bool {
	j.gone = j.gone || !alive(j.PID)
	return !j.gone
}

// sample finds new JVMs, and measures those that run.
func (r *run) sample(ctx context.Context) {
	files, _ := os.ReadDir(r.dir)
	for _, file := range files {
		var pid int
		_, err := fmt.Sscanf(file.Name(), "pid%d.xml", &pid)
		if err == nil && pid > 1 && !slices.ContainsFunc(r.jvms, func(j *tracked) bool { return j.PID == pid }) {
			j := &tracked{report: filepath.Join(r.dir, file.Name())}
			j.PID, j.Direct = pid, pid == r.app.pid
			j.gone = !holdsOpen(pid, j.report)
			r.jvms = append(r.jvms, j)
		}
	}
	for _, j := range r.jvms {
		if !j.running() {
			continue
		}
		j.measure()
		if r.Watch != nil && !j.watched && ctx.Err() == nil && j.hasStarted() {
			j.watched = true
			started := j.JVM
			r.watchers.Go(func() { r.Watch(ctx, started) })
		}
	}
	r.guard.protect(r.targets())
}

// holdsOpen reports whether a process may be the writer of a report. A JVM in a container names its report
// by an ID that is a stranger's here, and a stranger must never be signalled.
func holdsOpen(pid int, report string) bool {
	if _, err := procfs.Self(); err != nil {
		return true
	}
	written, _ := os.Stat(report)
	return openFile(pid, func(link string) bool {
		info, err := os.Stat(link)
		return err == nil && os.SameFile(info, written)
	}) != ""
}

// openFile returns the link in /proc of a process's first open file that match accepts, or "".
func openFile(pid int, match func(link string) bool) string {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	if i := slices.IndexFunc(links, match); i >= 0 {
		return links[i]
	}
	return ""
}

// hasStarted reads the report, and says whether its list of flags is whole: the names from A to Z are there.
func (j *tracked) hasStarted() bool {
	j.read()
	return j.Flags["zerotlab"] != ""
}

func (j *tracked) read() {
	if file, err := os.Open(j.report); err == nil {
		defer file.Close()
		pid := j.PID
		j.Report = hotspot.ReadReport(file)
		j.PID = pid
	}
}

// measure does nothing on a system without /proc.
func (j *tracked) measure() {
	process, err := procfs.NewProc(j.PID)
	if err != nil {
		return
	}
	if stat, err := process.Stat(); err == nil {
		j.CPU = time.Duration(stat.CPUTime() * float64(time.Second))
	}
	status, err := process.NewStatus()
	if err != nil {
		return
	}
	if status.RssShmem > 0 && j.heapFile == "" {
		j.heapFile = openFile(j.PID, func(link string) bool {
			target, _ := os.Readlink(link)
			return strings.HasPrefix(target, "/memfd:java_heap")
		})
	}
	if j.heapFile == "" {
		j.PeakRSS = max(j.PeakRSS, int64(status.VmHWM))
		return
	}
	// ZGC without generations maps its heap three times, and a container is charged for it once.
	j.PeakRSS = max(j.PeakRSS, int64(status.RssAnon+status.RssFile)+allocatedBytes(j.heapFile))
}

// measured returns the JVMs as the work ended.
func (r *run) measured() (jvms []JVM) {
	for _, j := range r.jvms {
		j.read()
		for _, name := range []string{"%d.log", "pid%d.log"} {
			path := filepath.Join(r.dir, fmt.Sprintf(name, j.PID))
			if _, err := os.Stat(path); err == nil {
				j.Log = path
			}
		}
		j.Options = without(j.Args, r.observing...)
		jvms = append(jvms, j.JVM)
	}
	slices.SortStableFunc(jvms, func(a, b JVM) int { return cmp.Compare(a.StartMs, b.StartMs) })
	return jvms
}

// account gives a lone JVM the figures of the command, where it could not be sampled.
func (r *run) account(jvms []JVM) {
	if len(jvms) == 1 && jvms[0].PeakRSS == 0 && r.app.state != nil {
		jvms[0].CPU = r.app.state.UserTime() + r.app.state.SystemTime()
		jvms[0].PeakRSS = peakRSS(r.app.state)
	}
}

// without takes each of some sequences out of words. The user may have given single words of them too.
func without(words []string, sequences ...[]string) []string {
	words = slices.Clone(words)
	for _, sequence := range sequences {
		for i := 0; i+len(sequence) <= len(words); i++ {
			if slices.Equal(words[i:i+len(sequence)], sequence) {
				words = slices.Delete(words, i, i+len(sequence))
				break
			}
		}
	}
	return words
}
