package heap

import (
	"iter"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// WordSlots is how many slots one word of a SlotBitmap covers.
const WordSlots = 64

const slotWordBytes = WordSlots * RefBytes

// SlotBitmap has one bit for each slot. Set, SetOne and Clear may not run beside another thread's use of the
// same word; the other methods may.
type SlotBitmap []uint64

func slotBit(s Slot) uint64 { return 1 << (s / RefBytes % WordSlots) }

// Has reports whether a slot's bit is set.
func (b SlotBitmap) Has(s Slot) bool { return atomic.LoadUint64(&b[s/slotWordBytes])&slotBit(s) != 0 }

// Claim clears a slot's bit, and reports whether it was set. Of threads that race, one gets true.
func (b SlotBitmap) Claim(s Slot) bool {
	return atomic.AndUint64(&b[s/slotWordBytes], ^slotBit(s))&slotBit(s) != 0
}

// SetOne is Set for one slot.
func (b SlotBitmap) SetOne(s Slot) { b[s/slotWordBytes] |= slotBit(s) }

// StoreHalfWord replaces the bits of the 32 slots from first, which must be a multiple of that many.
func (b SlotBitmap) StoreHalfWord(first Slot, bits uint32) {
	halves := (*[2]Ref)(unsafe.Pointer(&b[first/slotWordBytes])) // every supported machine is little-endian
	StoreRef(&halves[first/(slotWordBytes/2)%2], Ref(bits))
}

// Prefetch starts loading the bits of s.
func (b SlotBitmap) Prefetch(s Span) {
	const cellsPerWord = slotWordBytes / CellBytes
	PrefetchSpan(unsafe.Pointer(&b[0]), s.Start/cellsPerWord, s.Cells()/cellsPerWord)
}

// Zeros yields the slots of s whose bits are clear. s must be whole words.
func (b SlotBitmap) Zeros(s Span) iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for first := s.Start.Slot(); first < s.End.Slot(); first += slotWordBytes {
			for rest := ^atomic.LoadUint64(&b[first/slotWordBytes]); rest != 0; rest &= rest - 1 {
				if !yield(first + Slot(bits.TrailingZeros64(rest))*RefBytes) {
					return
				}
			}
		}
	}
}

// slotMask returns the bits from first up to end that lie in first's word, and where the next word begins.
func slotMask(first, end Slot) (mask uint64, next Slot) {
	next = min(end, first|(slotWordBytes-1)+1)
	return ^uint64(0) >> ((WordSlots - (next-first)/RefBytes) % WordSlots) << (first / RefBytes % WordSlots), next
}

// Set sets the bits of the slots from first up to end.
func (b SlotBitmap) Set(first, end Slot) {
	for first < end {
		if whole := (end - first) / slotWordBytes; first%slotWordBytes == 0 && whole > 0 {
			fill(b[first/slotWordBytes:][:whole], ^uint64(0))
			first += whole * slotWordBytes
			continue
		}
		mask, next := slotMask(first, end)
		b[first/slotWordBytes] |= mask
		first = next
	}
}

// Clear clears the bits of the slots from first up to end.
func (b SlotBitmap) Clear(first, end Slot) {
	for first < end {
		if whole := (end - first) / slotWordBytes; first%slotWordBytes == 0 && whole > 0 {
			clear(b[first/slotWordBytes:][:whole])
			first += whole * slotWordBytes
			continue
		}
		mask, next := slotMask(first, end)
		b[first/slotWordBytes] &^= mask
		first = next
	}
}

// SetShared is Set for a bitmap that other threads use.
func (b SlotBitmap) SetShared(first, end Slot) {
	for first < end {
		mask, next := slotMask(first, end)
		atomic.OrUint64(&b[first/slotWordBytes], mask)
		first = next
	}
}
