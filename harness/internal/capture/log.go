package capture

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/internal/units"
)

// gcLog follows a JVM's log as it is written, for what dumps do not say: why a collection ran, and what
// was allocated out of their sight.
type gcLog struct {
	file    *os.File
	partial []byte

	// full are the collections that have not been taken yet. Their dumps' paths are not filled in.
	full   []collection
	unseen int64
	// atExit is the JVM's last description of its heap.
	atExit string
}

// These match the line that ends a collection, in JDK 8's form and in the later one.
var (
	fullLine  = regexp.MustCompile(`\[Full GC \(|Pause Full \(.*->`)
	youngLine = regexp.MustCompile(`(?:\[GC|Pause Young) \(.* (\d+)([KM])->(\d+)[KM]\(`)
)

// read takes in the lines that have been added.
func (l *gcLog) read() {
	added, _ := io.ReadAll(l.file) // what cannot be read now is read next time
	l.partial = append(l.partial, added...)
	whole := bytes.LastIndexByte(l.partial, '\n') + 1
	for line := range strings.Lines(string(l.partial[:whole])) {
		l.take(line)
	}
	l.partial = l.partial[whole:]
}

func (l *gcLog) take(line string) {
	if young := youngLine.FindStringSubmatch(line); young != nil {
		before, _ := strconv.ParseInt(young[1], 10, 64)
		after, _ := strconv.ParseInt(young[3], 10, 64)
		l.unseen += max(0, before-after) * map[string]int64{"K": units.KiB, "M": units.MiB}[young[2]]
	}
	if fullLine.MatchString(line) {
		l.full = append(l.full, collection{explicit: strings.Contains(line, "(System.gc())"), unseen: l.unseen})
		l.unseen, l.atExit = 0, ""
	}
	if spaceLine.MatchString(line) {
		l.atExit += line
	}
}

// tail returns what was allocated after the last full collection, as far as the log says.
func (l *gcLog) tail() int64 {
	eden, _, _ := spacesIn(l.atExit) // a JVM that was killed says nothing
	return l.unseen + eden.used()
}
