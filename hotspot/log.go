package hotspot

import (
	"io"

	"github.com/heaplab/heaplab/hotspot/internal/diagnose"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

// LogOptions choose a part of a log: From and To are each an uptime such as "90s" or a date such as
// "2025-03-04 13:15", and Only is a word that the lines of one JVM hold. The zero value is all of it.
type LogOptions = gclog.Options

// Log is what a GC log or a flight recording shows. As JSON it is what "heaplab log --json" prints.
type Log struct {
	jvmlog.Log
	read *gclog.Log
	// diagnosis holds the findings with all that they propose, before the rule has judged that.
	diagnosis diagnose.Diagnosis
}

// The parts of a Log.
type (
	Finding   = jvmlog.Finding
	Stop      = jvmlog.Stop
	Unchecked = jvmlog.Unchecked
)

// ReadLog reads and diagnoses the files of one log, given in any order. The path "-" reads stdin.
func ReadLog(paths []string, stdin io.Reader, opts LogOptions) (*Log, error) {
	read, err := gclog.ReadFiles(paths, stdin, opts)
	if err != nil {
		return nil, err
	}
	l := &Log{Log: read.Log, read: read, diagnosis: diagnose.Log(read)}
	l.Cost, l.Leak, l.Unchecked = l.diagnosis.Cost, l.diagnosis.Leak, []Unchecked{}
	_, _, rule := StartOf(l, FlagSet{})
	l.Findings, l.WorthTrying = l.Advise(rule)
	for _, u := range l.diagnosis.Unchecked {
		l.Unchecked = append(l.Unchecked, Unchecked{Name: u.Name, Needs: jvmtext.Needs(u.Needs, &l.Log)})
	}
	whole := l.Collects() && l.Cost.SpanNs > 0 && !l.Source.Doubted && l.Source.Shows.Pauses && l.Source.Shows.Stalls
	l.Healthy = whole && len(l.Findings) == 0 && !l.Cost.Heavy()
	l.Verdict = jvmtext.Verdict(&l.Log)
	return l, nil
}

// String says in a line what was read.
func (l *Log) String() string { return jvmtext.Summary(&l.Log) }

// WriteLog writes a trial as a unified log, if CheckWritable accepts its collector.
func WriteLog(w io.Writer, trial results.Trial) error { return gclog.Write(w, trial) }

// CheckWritable refuses a collector that HotSpot's format has no words for.
func CheckWritable(collector string) error { return gclog.CheckWritable(collector) }
