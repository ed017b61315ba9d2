package launch

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/units"
)

// mostPiped bounds what is kept of an input that cannot be read twice.
const mostPiped = 256 * units.MiB

// Input gives every run the same standard input.
type Input struct {
	source io.ReaderAt
	start  int64
	piped  *replayable
}

// NewInput returns the input that a file or a pipe holds from here on, or nil for a terminal or a device.
// A pipe is read only as far as the program reads, so one that stays open holds nothing up.
func NewInput(file *os.File) *Input {
	info, err := file.Stat()
	switch {
	case err != nil || info.Mode()&os.ModeCharDevice != 0:
		return nil
	case info.Mode().IsRegular():
		start, _ := file.Seek(0, io.SeekCurrent)
		return &Input{source: file, start: start}
	}
	piped := &replayable{pipe: file}
	return &Input{source: piped, piped: piped}
}

// open returns a pipe that gives the input from its start.
func (in *Input) open() (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		const endless = 1 << 62
		io.Copy(writer, io.NewSectionReader(in.source, in.start, endless))
		writer.Close()
	}()
	return reader, nil
}

func (in *Input) failure() error {
	if in == nil || in.piped == nil || !in.piped.overflowed.Load() {
		return nil
	}
	return fmt.Errorf("standard input is a pipe of more than %s, too much to give to every run: "+
		"redirect it from a file", units.Size(mostPiped))
}

// replayable remembers what it has read of a pipe. Unlike other readers at an offset, it returns what it
// has without waiting to fill the buffer.
type replayable struct {
	pipe       io.Reader
	overflowed atomic.Bool
	// reading is held while the pipe is read, which may be for ever, and mu while kept is used.
	reading, mu sync.Mutex
	kept        []byte
}

func (r *replayable) recall(p []byte, offset int64) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return copy(p, r.kept[offset:])
}

func (r *replayable) ReadAt(p []byte, offset int64) (int, error) {
	if n := r.recall(p, offset); n > 0 {
		return n, nil
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	if n := r.recall(p, offset); n > 0 { // which an earlier run was waiting for
		return n, nil
	}
	if offset > mostPiped {
		r.overflowed.Store(true)
		return 0, io.EOF
	}
	n, err := r.pipe.Read(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept = append(r.kept, p[:n]...)
	return n, err
}
