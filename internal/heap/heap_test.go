package heap

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

func TestBitmapAgreesWithAModel(t *testing.T) {
	const size = 400
	random, b, model := rand.New(rand.NewPCG(3, 4)), make(Bitmap, size/WordCells+1), make([]bool, size)
	span := func() Span {
		start := random.IntN(size)
		return Span{Ref(start), Ref(start + random.IntN(size-start+1))}
	}
	for range 5000 {
		s, operation := span(), random.IntN(3)
		[]func(Span){b.Clear, b.Set, b.SetShared}[operation](s)
		for r := s.Start; r < s.End; r++ {
			model[r] = operation != 0
		}
		s = span()
		part, count := model[s.Start:s.End:s.End], Cells(0)
		for _, set := range part {
			if set {
				count++
			}
		}
		next := func(want bool) Ref { return s.Start + Ref(slices.Index(append(part, want), want)) }
		if b.Count(s) != count || b.NextSet(s.Start, s.End) != next(true) || b.NextClear(s.Start, s.End) != next(false) {
			t.Fatalf("the bitmap and the model differ over %v", s)
		}
		last := Ref(0)
		for r := s.Start; r < s.End; r++ {
			if model[r] {
				last = r
			}
		}
		if !s.Empty() && b.LastSet(s.Start, s.End-1) != last {
			t.Fatalf("the last set bit of %v is not %d", s, b.LastSet(s.Start, s.End-1))
		}
	}
}

func TestAnyGapCanBeFilledAndWalked(t *testing.T) {
	for _, headers := range []Headers{Compressed, Wide, Compact} {
		for gap := range Ref(6) {
			h := New(unsafe.Pointer(&make([]uint64, 20)[0]), headers)
			h.Poison(Span{1, 1 + gap})
			h.Fill(Span{1, 1 + gap})
			h.Format(1+gap, ByteArray, 3)
			var found []Ref
			h.Walk(Span{1, (1 + gap).Plus(h.Size(1 + gap))}, func(r Ref) { found = append(found, r) })
			if !slices.Equal(found, []Ref{1 + gap}) {
				t.Errorf("after a gap of %d, found %v", gap, found)
			}
		}
	}
}

func TestMarkFieldsAreIndependent(t *testing.T) {
	h := New(unsafe.Pointer(&make([]uint64, 4)[0]), Compact)
	class, err := h.Instance(255, 0, 126)
	if err != nil {
		t.Fatal(err)
	}
	h.Format(1, class, 0)
	mark := h.Mark(1)
	*mark = (*mark + 15*AgeOne | Locked).WithHash(0xffffffff)
	if mark.Age() != 15 || mark.Hash() != 1<<31-1 || mark.Forwarded() || *mark&Stayed != 0 || h.Class(1) != class {
		t.Errorf("mark %#x", *mark)
	}
	*mark = mark.ForwardTo(0xfffffff0)
	if !mark.Forwarded() || mark.Forwardee() != 0xfffffff0 || h.Class(1) != class {
		t.Errorf("forwarded mark %#x", *mark)
	}
}

func TestCopySmallWritesOnlyTheBody(t *testing.T) {
	for size := Cells(1); size <= SmallCells; size++ {
		words := []uint64{0, 11, 12, 13, 14, 0, 0, 0, 0, 0}
		New(unsafe.Pointer(&words[0]), Compact).CopySmall(5, 1, size)
		want := make([]uint64, 5)
		copy(want[1:size], words[2:])
		if !slices.Equal(words[5:], want) {
			t.Errorf("%d cells were copied as %v", size, words[5:])
		}
	}
}

func TestZeroSliceClearsOneSliceFromAnyCell(t *testing.T) {
	for first := range LineCells {
		cells := slices.Repeat([]uint64{1}, 2*int(SliceCells))
		want := slices.Clone(cells)
		clear(want[first:][:SliceCells])
		ZeroSlice(unsafe.Pointer(&cells[first]))
		if !slices.Equal(cells, want) {
			t.Errorf("from cell %d: %v", first, cells)
		}
	}
}
