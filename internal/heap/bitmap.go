package heap

import (
	"iter"
	"math/bits"
	"sync/atomic"
)

// WordCells is how many cells one word of a Bitmap covers.
const WordCells = 64

// Bitmap has one bit for each cell, indexed by Ref. Only the methods named Shared may run beside
// another thread's writes to the same word.
type Bitmap []uint64

// Has reports whether r's bit is set.
func (b Bitmap) Has(r Ref) bool { return b[r/WordCells]>>(r%WordCells)&1 != 0 }

// HasShared is Has for a bitmap that other threads are setting.
func (b Bitmap) HasShared(r Ref) bool {
	return atomic.LoadUint64(&b[r/WordCells])>>(r%WordCells)&1 != 0
}

// Claim sets r's bit, and reports whether it was clear.
func (b Bitmap) Claim(r Ref) bool {
	word := b[r/WordCells]
	b[r/WordCells] = word | 1<<(r%WordCells)
	return word>>(r%WordCells)&1 == 0
}

// wordMask returns the bits of s that lie in its first word, and the cell at which the next word begins.
func wordMask(s Span) (mask uint64, next Ref) {
	next = min(s.End, s.Start|(WordCells-1)+1)
	return ^uint64(0) >> ((WordCells - (next - s.Start)) % WordCells) << (s.Start % WordCells), next
}

// Set sets the bits of s.
func (b Bitmap) Set(s Span) {
	for s.Start < s.End {
		mask, next := wordMask(s)
		b[s.Start/WordCells] |= mask
		s.Start = next
	}
}

// SetShared is Set for a bitmap that other threads are setting.
func (b Bitmap) SetShared(s Span) {
	for s.Start < s.End {
		mask, next := wordMask(s)
		atomic.OrUint64(&b[s.Start/WordCells], mask)
		s.Start = next
	}
}

// ClaimShared sets the bits of s and returns true, unless another thread set the first of them.
func (b Bitmap) ClaimShared(s Span) bool {
	mask, next := wordMask(s)
	word := &b[s.Start/WordCells]
	for {
		old := atomic.LoadUint64(word)
		if old>>(s.Start%WordCells)&1 != 0 {
			return false
		}
		if atomic.CompareAndSwapUint64(word, old, old|mask) {
			break
		}
	}
	if next < s.End {
		b.SetShared(Span{next, s.End})
	}
	return true
}

// Clear clears the bits of s.
func (b Bitmap) Clear(s Span) {
	for s.Start < s.End {
		if whole := s.Cells() / WordCells; s.Start%WordCells == 0 && whole > 0 {
			clear(b[s.Start/WordCells:][:whole])
			s.Cut(whole * WordCells)
			continue
		}
		mask, next := wordMask(s)
		b[s.Start/WordCells] &^= mask
		s.Start = next
	}
}

// Count returns how many bits of s are set.
func (b Bitmap) Count(s Span) Cells {
	n := 0
	for s.Start < s.End {
		if whole := s.Cells() / WordCells; s.Start%WordCells == 0 && whole > 0 {
			for _, word := range b[s.Start/WordCells:][:whole] {
				n += bits.OnesCount64(word)
			}
			s.Cut(whole * WordCells)
			continue
		}
		mask, next := wordMask(s)
		n += bits.OnesCount64(b[s.Start/WordCells] & mask)
		s.Start = next
	}
	return Cells(n)
}

// NextSet returns the first cell from r up to end whose bit is set, or end.
func (b Bitmap) NextSet(r, end Ref) Ref { return b.next(r, end, 0) }

// NextClear returns the first cell from r up to end whose bit is clear, or end.
func (b Bitmap) NextClear(r, end Ref) Ref { return b.next(r, end, ^uint64(0)) }

// LastSet returns the last cell from first to last whose bit is set, or 0.
func (b Bitmap) LastSet(first, last Ref) Ref {
	for end := last + 1; end > first; end = (end - 1) &^ (WordCells - 1) {
		if word := b[(end-1)/WordCells] << (-end % WordCells); word != 0 {
			if r := end - 1 - Ref(bits.LeadingZeros64(word)); r >= first {
				return r
			}
			break
		}
	}
	return 0
}

// Ones yields the cells of s whose bits are set. s must be whole words.
func (b Bitmap) Ones(s Span) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for first := s.Start; first < s.End; first += WordCells {
			for rest := b[first/WordCells]; rest != 0; rest &= rest - 1 {
				if !yield(first + Ref(bits.TrailingZeros64(rest))) {
					return
				}
			}
		}
	}
}

// Gaps yields each run of clear bits in s.
func (b Bitmap) Gaps(s Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for r := b.NextClear(s.Start, s.End); r < s.End; {
			gap := Span{r, b.NextSet(r, s.End)}
			if !yield(gap) {
				return
			}
			r = b.NextClear(gap.End, s.End)
		}
	}
}

func (b Bitmap) next(r, end Ref, flip uint64) Ref {
	for r < end {
		if word := (b[r/WordCells] ^ flip) >> (r % WordCells); word != 0 {
			return min(end, r+Ref(bits.TrailingZeros64(word)))
		}
		r = r | (WordCells - 1) + 1
	}
	return end
}
