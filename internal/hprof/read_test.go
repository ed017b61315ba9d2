package hprof_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/heaplab/heaplab/internal/hprof"
	. "github.com/heaplab/heaplab/internal/hprof/hproftest"
)

const (
	eden = 0x7_0000_0000
	old  = 0x7_8000_0000
)

// sample has its classes in old, 96 bytes apart, and objects in both spaces.
func sample() []byte {
	const reference, weak, soft, padded, arrays = old, old + 96, old + 192, old + 288, old + 384
	const text = old + 480
	var d Dump
	d.Class(reference, 0, "java/lang/ref/Reference", nil, []Field{
		{Name: "referent", Type: Ref}, {Name: "queue", Type: Ref}, {Name: "discovered", Type: Ref}})
	d.Class(weak, reference, "java/lang/ref/WeakReference", nil, nil)
	d.Class(soft, reference, "java/lang/ref/SoftReference", nil, []Field{{Name: "timestamp", Type: Long}})
	d.Class(padded, 0, "app/Counter", []Field{{Name: "ALL", Value: eden + 104}, {Name: "<init_lock>", Value: text}},
		[]Field{{Name: "a", Type: Char}, {Name: "b", Type: Int}})
	d.Class(arrays, 0, "[[Ljava/lang/Object;", nil, nil)
	d.Instance(eden, weak, []uint64{text, text, text})
	d.Instance(eden+24, soft, uint64(7), []uint64{text, 0, text})
	d.Instance(eden+56, padded, uint16(1), uint32(2))
	d.Refs(eden+104, arrays, []uint64{eden, 0, eden + 8}) // the last is no object
	d.Bytes(text, []byte("hunter2"))
	d.Local(eden+24, 1, 0)
	return d.File()
}

func TestReadsObjectsInTheOrderOfCompaction(t *testing.T) {
	r, heap := hprof.NewReader(old), new(hprof.Heap)
	for range 2 { // the second time into memory that was used
		if err := r.Read(bytes.NewReader(sample()), heap); err != nil {
			t.Fatal(err)
		}
		var got []string
		for i, cell := range heap.Cells() {
			if o := heap.Objects[i]; heap.Find(cell) == i && i > 3 {
				got = append(got, fmt.Sprint(i, r.Type(o.Type), o.Length, heap.Slots(i)))
			}
		}
		want := []string{
			"4 {app/Counter 1 5 0 64} 5 [0 0 0 6 10]",
			"5 {[[Ljava/lang/Object; 1 4 0 64} 4 [0 0 0 0]",
			"6 {byte[] 3 0 0 1} 7 []",
			"7 {java.lang.ref.WeakReference 0 3 0 0} 3 [0 6 0]",
			"8 {java.lang.ref.SoftReference 0 3 1 0} 3 [6 0 0]",
			"9 {app.Counter 0 0 0 30} 0 []", // 24 bytes more than its fields need
			"10 {java.lang.Object[][] 2 0 0 4} 3 [7 0 0]",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q\nwant %q", got, want)
		}
		if len(heap.Roots) != 1 || heap.Roots[0].Object != 8 {
			t.Errorf("roots %v", heap.Roots)
		}
	}
}

func TestRefusesADumpThatIsCutShort(t *testing.T) {
	r, heap, file := hprof.NewReader(old), new(hprof.Heap), sample()
	for n := 0; n < len(file); n += 1 + n%5 {
		if err := r.Read(bytes.NewReader(file[:n]), heap); !errors.Is(err, hprof.ErrCutShort) {
			t.Fatalf("%d of %d bytes gave %v", n, len(file), err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, file []byte) {
		var heap hprof.Heap
		if hprof.NewReader(old).Read(bytes.NewReader(file), &heap) != nil {
			return
		}
		for i := range heap.Cells() {
			if slices.ContainsFunc(heap.Slots(i), func(to hprof.Index) bool { return int(to) >= len(heap.Objects) }) {
				t.Fatal("a reference to no object")
			}
		}
	})
}
