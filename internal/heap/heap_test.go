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
	}
}

func TestAnyGapCanBeFilledAndWalked(t *testing.T) {
	for _, compressed := range []bool{true, false} {
		for gap := range Ref(6) {
			h := New(unsafe.Pointer(&make([]uint64, 20)[0]), compressed)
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
	mark := (15*AgeOne | Locked).WithHash(0xffffffff)
	if mark.Age() != 15 || mark.Hash() != 1<<31-1 || mark.Forwarded() || mark&Stayed != 0 || mark>>SpareShift != 0 {
		t.Errorf("mark %#x", mark)
	}
	if moved := ForwardTo(0xfffffff0); !moved.Forwarded() || moved.Forwardee() != 0xfffffff0 {
		t.Errorf("mark %#x", moved)
	}
}
