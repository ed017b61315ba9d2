package capture

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/internal/hprof/hproftest"
)

// object is one of a model JVM, or of a replay in plain Go.
type object struct {
	class   string
	length  int
	slots   []*object
	address uint64
}

const (
	node, table, text, mirror = "Node", "Node[]", "byte[]", "java.lang.Class"

	edenBottom, oldBottom = 0x7_0000_0000, 0x7_8000_0000
)

func (o *object) size() uint64 {
	bytes := map[string]int{node: 20, table: 16 + 4*o.length, text: 16 + o.length, mirror: 96}[o.class]
	return uint64(bytes+7) &^ 7
}

// reach returns the objects that roots keep alive.
func reach(roots ...*object) map[*object]bool {
	live := map[*object]bool{}
	for len(roots) > 0 {
		o := roots[len(roots)-1]
		if roots = roots[:len(roots)-1]; o != nil && !live[o] {
			live[o], roots = true, append(roots, o.slots...)
		}
	}
	return live
}

// describe is equal for graphs that are alike to a depth of two.
func describe(live map[*object]bool) (lines []string) {
	var show func(o *object, depth int) string
	show = func(o *object, depth int) string {
		if o == nil {
			return "-"
		}
		shown := fmt.Sprint(o.class, o.length, "(")
		for i := 0; depth > 0 && i < len(o.slots); i++ {
			shown += show(o.slots[i], depth-1)
		}
		return shown + ")"
	}
	for o := range live {
		if o.class != mirror {
			lines = append(lines, show(o, 2))
		}
	}
	slices.Sort(lines)
	return lines
}

// modelJVM allocates in order, and compacts by sliding. Its dumps do not list the roots in hidden.
type modelJVM struct {
	// heap starts with the classes of node and table.
	heap           []*object
	top            uint64
	static         *object
	locals, hidden []*object
	allocated      int64
}

func newModelJVM() *modelJVM {
	j := &modelJVM{top: edenBottom, locals: make([]*object, 4)}
	j.make(mirror, 0)
	j.make(mirror, 0)
	return j
}

func (j *modelJVM) make(class string, length int) *object {
	o := &object{class: class, length: length, address: j.top}
	o.slots = make([]*object, map[string]int{node: 2, table: length}[class])
	j.heap, j.top, j.allocated = append(j.heap, o), j.top+o.size(), j.allocated+int64(o.size())
	return o
}

func (j *modelJVM) live() map[*object]bool {
	return reach(slices.Concat(j.heap[:2], j.locals, j.hidden, []*object{j.static})...)
}

func (j *modelJVM) dump(t *testing.T) string {
	address := func(o *object) uint64 {
		if o == nil {
			return 0
		}
		return o.address
	}
	var d hproftest.Dump
	d.Class(j.heap[0].address, 0, node, []hproftest.Field{{Name: "ALL", Value: address(j.static)}},
		[]hproftest.Field{{Name: "a", Type: hproftest.Ref}, {Name: "b", Type: hproftest.Ref}})
	d.Class(j.heap[1].address, 0, "[LNode;", nil, nil)
	for _, o := range j.heap[2:] {
		var slots []uint64
		for _, target := range o.slots {
			slots = append(slots, address(target))
		}
		switch o.class {
		case node:
			d.Instance(o.address, j.heap[0].address, slots)
		case table:
			d.Refs(o.address, j.heap[1].address, slots)
		case text:
			d.Bytes(o.address, make([]byte, o.length))
		}
	}
	for frame, o := range j.locals {
		d.Local(address(o), 1, uint32(frame))
	}
	path := filepath.Join(t.TempDir(), "dump")
	if err := os.WriteFile(path, d.File(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// collect gives an explicit collection, so that a replay shows where it was.
func (j *modelJVM) collect(t *testing.T) collection {
	c := collection{before: j.dump(t), explicit: true}
	live := j.live()
	j.heap, j.top = slices.DeleteFunc(j.heap, func(o *object) bool { return !live[o] }), oldBottom
	for _, o := range j.heap {
		o.address, j.top = j.top, j.top+o.size()
	}
	c.after, j.top = j.dump(t), edenBottom
	return c
}

// replay runs a capture in plain Go. It calls look at each Collect and each New, with the roots.
func replay(t *testing.T, file []byte, look func(kind capture.Kind, roots func() []*object)) {
	info, err := capture.Check(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	registers := make([]*object, 1+capture.BriefRegisters+info.MaxHeld)
	for d := capture.NewDecoder(bytes.NewReader(file), info); ; {
		steps, err := d.Next()
		if err == io.EOF {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		for _, s := range steps {
			switch s.Kind {
			case capture.New:
				shape := info.Shapes[s.Shape]
				registers[s.Value] = &object{class: shape.Name, length: int(s.Slot),
					slots: make([]*object, shape.Refs*max(int(s.Slot), 1-shape.Element))}
			case capture.Load:
				registers[s.Value] = registers[s.Object].slots[s.Slot]
			case capture.Store:
				registers[s.Object].slots[s.Slot] = registers[s.Value]
			case capture.Use:
				registers[s.Object] = nil
			}
			if s.Kind <= capture.Store {
				registers[s.Clear[0]], registers[s.Clear[1]] = nil, nil
			}
			registers[0] = nil
			look(s.Kind, func() []*object { return slices.Clone(registers) })
		}
	}
}

// record runs an epoch of a program so many times, and returns the file.
func record(t *testing.T, j *modelJVM, epochs int, program func()) []byte {
	var file bytes.Buffer
	r := newRecorder(&file, oldBottom)
	for range epochs {
		program()
		c := j.collect(t)
		if err := r.record(c, func() {}); err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{c.before, c.after} {
			if _, err := os.Stat(path); err == nil {
				t.Fatal("a dump outlives its reading")
			}
		}
	}
	summary, err := r.finish(17, 0, false)
	if err != nil || summary.AllocatedBytes != j.allocated {
		t.Fatalf("%d bytes of %d were recorded: %v", summary.AllocatedBytes, j.allocated, err)
	}
	return file.Bytes()
}

// Most objects here have twins, dead and alive, so order and class alone would not match them.
func TestAReplayHasTheProgramsHeapAtEveryCollection(t *testing.T) {
	for seed := range uint64(4) {
		dice, j := rand.New(rand.NewPCG(seed, 0)), newModelJVM()
		j.static = j.make(table, 200)
		anyLive := func() *object {
			o := slices.Concat(j.locals, j.hidden, []*object{j.static, j.static})[dice.IntN(6+len(j.hidden))]
			for o != nil && len(o.slots) > 0 && dice.IntN(4) > 0 {
				next := o.slots[dice.IntN(len(o.slots))]
				if next == nil {
					break
				}
				o = next
			}
			return o
		}
		var want [][]string
		file := record(t, j, 6, func() {
			for range 3000 {
				value := anyLive()
				if dice.IntN(3) > 0 {
					value = j.make([]string{node, node, node, table, text}[dice.IntN(5)], 0)
				}
				if holder := anyLive(); dice.IntN(20) == 0 {
					j.locals[dice.IntN(4)] = value
				} else if holder != nil && len(holder.slots) > 0 {
					holder.slots[dice.IntN(len(holder.slots))] = value
				}
			}
			// As the JVM holds an interned string, after a twin that it does not hold.
			for range 2 {
				j.hidden = append(j.hidden[:min(len(j.hidden), len(want))], j.make(node, 0))
				j.hidden[len(j.hidden)-1].slots[0] = j.make(text, 10+dice.IntN(2))
			}
			want = append(want, describe(j.live()))
		})
		var got [][]string
		replay(t, file, func(kind capture.Kind, roots func() []*object) {
			if kind == capture.Collect {
				got = append(got, describe(reach(roots()...)))
			}
		})
		for i := range want {
			if len(want[i]) < 50 || !slices.Equal(got[i], want[i]) {
				t.Fatalf("seed %d, collection %d: the replay has %d objects alive and the program %d, or they differ",
					seed, i, len(got[i]), len(want[i]))
			}
		}
	}
}

// No dump says when an entry was removed, yet a table of steady size must stay so between collections.
func TestTheLiveSetIsSteadyWithinEpochs(t *testing.T) {
	const entries, perEpoch = 1000, 400
	j, next := newModelJVM(), 0
	j.static = j.make(table, 4*entries)
	file := record(t, j, 9, func() {
		for range perEpoch {
			entry := j.make(node, 0)
			entry.slots[0] = j.make(text, 8)
			j.static.slots[(next+entries)%(4*entries)], j.static.slots[next%(4*entries)] = entry, nil
			next++
		}
	})
	made := 0
	replay(t, file, func(kind capture.Kind, roots func() []*object) {
		if kind != capture.New {
			return
		}
		if made++; made > 4*entries && made%97 == 0 {
			if live := len(reach(roots()...)); live < 2*entries-10 || live > 2*entries+10 {
				t.Fatalf("%d objects are alive after %d, want %d", live, made, 2*entries)
			}
		}
	})
}

func TestTheLogTellsWhatDumpsDoNot(t *testing.T) {
	for jdk, lines := range map[int][]string{
		8: {
			"0.4: [GC (GCLocker Initiated GC) 0.4: [DefNew: 9000K->0K(99000K), 0.01 secs] 9216K->2048K(199000K), 0.01 secs]",
			"0.5: [Heap Dump (before full gc): , 0.1 secs]0.6: [Full GC (System.gc()) 0.6: [Tenured: 1K->2K(9K), 0.1 secs]",
			"0.9: [Full GC (Heap Inspection Initiated GC) 0.9: [Tenured: 2K->2K(9K), 0.1 secs] 9K->2K(19K)",
			"  eden space 99000K,   1% used [0x0000000680000000, 0x0000000680001000, 0x00000006e6680000)",
		},
		25: {
			"GC(0) Pause Young (Allocation Failure)", "GC(0) Pause Young (Allocation Failure) 9M->2M(5939M) 4.1ms",
			"GC(1) Pause Full (System.gc())", "GC(1) Pause Full (System.gc()) 3M->1M(5939M) 46.9ms",
			"GC(2) Pause Full (Diagnostic Command)", "GC(2) Pause Full (Diagnostic Command) 3M->1M(5939M) 46.9ms",
			"  eden space 1677824K,   0% used [0x0000000680000000, 0x0000000680001000, 0x00000006e6680000)",
		},
	} {
		var log gcLog
		for _, line := range lines {
			log.take(line + "\n")
		}
		if want := []collection{{explicit: true, unseen: 7 << 20}, {}}; !slices.Equal(log.full, want) || log.tail() != 4096 {
			t.Errorf("JDK %d: %+v, and %d bytes at the end", jdk, log.full, log.tail())
		}
	}
}
