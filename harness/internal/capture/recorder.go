package capture

import (
	"io"
	"math"
	"os"
	"regexp"
	"slices"

	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/internal/hprof"
)

// collection is a full collection of the JVM, which ends an epoch.
type collection struct {
	// before and after are the paths of its dumps.
	before, after string
	// explicit is set if the program asked for it.
	explicit bool
	// unseen is the garbage that young collections took away since the last one.
	unseen int64
}

// recorder turns the dumps of one JVM into a capture.
type recorder struct {
	out    *capture.Writer
	reader *hprof.Reader
	// shapes has, for each type that was written, its shape plus 1.
	shapes []uint32

	matcher   matcher
	epoch     epoch
	old, next *survivors
	// ends has the state at the end of each epoch.
	ends   []epochEnd
	unseen int64
}

type epochEnd struct{ objects, liveBytes int64 }

// newRecorder is given the bottom of old, which is where a collection puts the first survivor.
func newRecorder(out io.Writer, oldBottom uint64) *recorder {
	r := &recorder{out: capture.NewWriter(out), reader: hprof.NewReader(oldBottom)}
	r.old, r.next = &survivors{heap: new(hprof.Heap), parent: []index{0}}, &survivors{heap: new(hprof.Heap)}
	r.matcher = matcher{types: r.reader, before: new(hprof.Heap)}
	r.epoch = epoch{now: r.matcher.before, shapeOf: r.shapeOf}
	return r
}

// read takes a dump in, and deletes it.
func (r *recorder) read(path string, heap *hprof.Heap) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	os.Remove(path) // it goes when it is closed, however this process ends
	defer file.Close()
	return r.reader.Read(file, heap)
}

// record adds the epoch that a collection ends. If a dump cannot be read, the earlier epochs stay whole.
// It calls madeRoom once the larger dump is gone.
func (r *recorder) record(c collection, madeRoom func()) error {
	m, e := &r.matcher, &r.epoch
	m.after, e.old = r.next.heap, r.old
	err := r.read(c.before, m.before)
	madeRoom()
	if err == nil {
		err = r.read(c.after, m.after)
	}
	if err != nil {
		return err
	}
	m.match()
	r.next.adopt(m)
	e.plan(m.survivor)
	for _, root := range r.next.roots {
		e.want(e.former[m.origin[root]])
	}
	err = r.out.Epoch(func(emit func(capture.Op)) {
		e.ops(emit)
		r.garbage(c.unseen, emit)
		if c.explicit {
			emit(capture.Op{Kind: capture.Collect})
		}
		for _, root := range r.next.roots {
			emit(capture.Op{Kind: capture.Keep, Object: e.idOf(m.origin[root])})
		}
	})
	r.unseen += c.unseen
	r.ends = append(r.ends, epochEnd{r.out.Summary.Objects, r.age()})
	r.old, r.next = r.next, r.old
	return err
}

// age gives the survivors their ages, and returns their size.
func (r *recorder) age() (bytes int64) {
	e, s := &r.epoch, r.next
	s.age = zeroed(s.age, len(s.parent))
	for a, is := range r.matcher.origin {
		if is == 0 {
			continue
		}
		s.age[a] = e.births - e.birth[is]
		if was := e.former[is]; was != 0 {
			s.age[a] = uint32(min(uint64(r.old.age[was])+uint64(e.births), math.MaxUint32))
		}
		o := s.heap.Objects[a]
		shape := r.shapeOf(o.Type)
		bytes += r.out.Summary.Shapes[shape].Bytes(o.Length)
	}
	return bytes
}

// garbage stands in for allocation that no dump shows, so that a replay fills its heap as often.
func (r *recorder) garbage(bytes int64, emit func(capture.Op)) {
	const length = 112
	unseen := capture.Shape{Name: "(not seen)", Element: 1}
	for range bytes / unseen.Bytes(length) {
		emit(capture.Op{Kind: capture.New, Shape: r.out.Shape(unseen), Length: length})
	}
}

// The name of a class that the JVM generates ends with an address, or a number that differs between runs.
var generated = regexp.MustCompile(`[.+](0x[0-9a-f]+|\d+)\b`)

func (r *recorder) shapeOf(number uint32) uint32 {
	if int(number) >= len(r.shapes) {
		r.shapes = append(r.shapes, make([]uint32, int(number)+1-len(r.shapes))...)
	}
	if r.shapes[number] == 0 {
		t := r.reader.Type(number)
		s := capture.Shape{Name: generated.ReplaceAllString(t.Name, ""), Refs: t.Refs, Longs: t.Longs, Narrow: t.Narrow}
		switch t.Kind {
		case hprof.Mirror:
			s.Name = "java.lang.Class"
		case hprof.RefArray:
			s = capture.Shape{Name: s.Name, Element: t.Narrow, Refs: 1}
		case hprof.PrimitiveArray:
			s = capture.Shape{Name: s.Name, Element: t.Narrow}
		}
		r.shapes[number] = r.out.Shape(s) + 1
	}
	return r.shapes[number] - 1
}

// finish completes the file. Its last epoch has what the program allocated after its last dump, and
// then reads all that is alive, for the checksum. With late set, the first epoch is what start-up left.
func (r *recorder) finish(jdk int, unseen int64, late bool) (capture.Summary, error) {
	e, summary := &r.epoch, &r.out.Summary
	keepRoots := func(emit func(capture.Op)) {
		r.garbage(unseen, emit)
		for i := range r.old.roots {
			emit(capture.Op{Kind: capture.Keep, Object: capture.ID(i + 1)})
		}
	}
	if err := r.out.Epoch(keepRoots); err != nil {
		return *summary, err
	}
	e.old = r.old
	e.nameRoots()
	for _, was := range r.old.order {
		e.want(was)
	}
	if err := r.out.Epoch(e.loads); err != nil {
		return *summary, err
	}
	r.unseen += unseen
	summary.JDK, summary.Epochs, summary.SetUpObjects = jdk, len(r.ends), r.ends[0].objects
	for _, end := range r.ends {
		summary.MaxLiveBytes = max(summary.MaxLiveBytes, end.liveBytes)
	}
	if !late {
		summary.SetUpObjects = min(r.builtUp(), summary.Objects/2)
	}
	return *summary, r.out.Close()
}

// builtUp returns the objects that were made until the live set first came near its usual size.
func (r *recorder) builtUp() int64 {
	var sizes []int64
	for _, end := range r.ends {
		sizes = append(sizes, end.liveBytes)
	}
	slices.Sort(sizes)
	usual := sizes[len(sizes)/2]
	return r.ends[slices.IndexFunc(r.ends, func(end epochEnd) bool { return end.liveBytes >= usual*9/10 })].objects
}
