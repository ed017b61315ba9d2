package workloads

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
)

// IsCapture reports whether the name of a workload is the path of a capture.
func IsCapture(name string) bool {
	return strings.HasSuffix(strings.ToLower(strings.TrimSpace(name)), capture.Extension)
}

// Capture is what the harness needs of a program that replays one.
type Capture struct {
	// Digest identifies the file's contents, and JDK is the release that the program ran on.
	Digest string
	JDK    int
	// MaxLiveBytes is the most that the program had alive at a collection.
	MaxLiveBytes int64
	// Classes are the names of its classes. Several may have one name.
	Classes []string
	// Made, if it is set before the threads start, is told of each new object with its class's number.
	Made func(object mutator.Ref, class int)
	// FromSteady is set if the record starts at the steady state.
	FromSteady bool

	threads              int
	decoding, tableBytes atomic.Int64
}

// Cost returns what replaying took besides the program's own work, once the threads have ended.
func (c *Capture) Cost() *results.Replay {
	return &results.Replay{DecodeNs: c.decoding.Load() / int64(c.threads), TableBytes: c.tableBytes.Load()}
}

func capturedFile(path string) Workload {
	return captured(path, "A captured program", func() (fs.File, error) { return os.Open(path) })
}

// captured returns the replay of the capture that open gives, as a file that can be read at any offset.
func captured(name, summary string, open func() (fs.File, error)) Workload {
	prepare := func(s Setup) (Program, error) {
		info, err := checkCapture(name, open)
		if err != nil {
			return Program{}, err
		}
		c := &Capture{Digest: info.Digest, JDK: info.JDK, MaxLiveBytes: info.MaxLiveBytes, threads: s.Threads}
		for _, shape := range info.Shapes {
			c.Classes = append(c.Classes, shape.Name)
		}
		objects, setUp := info.Objects, info.SetUpObjects
		end := int64(math.MaxInt64) // the capture's own end comes after its last object
		if ops := int64(s.Int("ops")); ops > 0 && ops < objects {
			objects, end = ops, ops
			if setUp >= ops {
				setUp = ops / 2
			}
		}
		thread := func(m *mutator.Mutator, _ int) uint64 {
			file, err := open()
			if err != nil {
				panic(err)
			}
			defer file.Close()
			return replay(m, file.(io.ReaderAt), info, c, setUp, end)
		}
		threads := int64(s.Threads)
		return Program{Thread: thread, Ops: objects * threads, SetUpOps: setUp * threads, Capture: c}, nil
	}
	return Workload{Name: name, Summary: summary, Captured: true, Prepare: prepare,
		Params: []Param{opsParam(0, "Objects that each thread replays; 0 is all")}}
}

// checkedCaptures saves reading a file again for each trial that a suite plans.
var checkedCaptures sync.Map

func checkCapture(name string, open func() (fs.File, error)) (*capture.Info, error) {
	file, err := open()
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", name, failed.Err)
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil || !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", name)
	}
	type version struct {
		name    string
		size    int64
		changed time.Time
	}
	key := version{name, stat.Size(), stat.ModTime()}
	if info, known := checkedCaptures.Load(key); known {
		return info.(*capture.Info), nil
	}
	info, err := capture.Check(file.(io.ReaderAt), stat.Size())
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	checkedCaptures.Store(key, info)
	return info, nil
}
