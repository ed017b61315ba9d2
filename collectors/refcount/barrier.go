package refcount

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/heaplab/heaplab/collectors/internal/cards"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
)

const (
	pageEntries = 128
	// maxPages, and one for each thread, fill the log. That bounds its memory and the work of a pause.
	maxPages = 1024

	// wordBytes is the memory that a word of storeLog.watched covers. Two words cover a card.
	wordBytes = 64 * heap.RefBytes

	// The byte of a card that is not dirty counts its slow stores, in steps that miss vm.CardDirty. A
	// hot card has all its slots logged at once, so that further stores to it take the fast path.
	heatStep = 2
	hot      = 16 * heatStep
)

// logPage is part of one thread's log: slots, each with the target that the last pause counted.
type logPage struct {
	n      int
	slots  [pageEntries]heap.Slot
	former [pageEntries]heap.Ref
}

// storeLog records which slots of counted objects may have changed since the last pause.
type storeLog struct {
	rt    *vm.Runtime
	h     heap.Heap
	cards cards.Table
	// watched has a bit for each slot whose next store must be logged. Only pauses set bits.
	watched []uint64
	full    atomic.Bool
	// relieve asks for a pause, without waiting for it.
	relieve func()

	_     [64]byte
	mu    sync.Mutex
	pages []*logPage
	inUse int // the other pages are spare
	limit int
}

func newStoreLog(rt *vm.Runtime, relieve func()) *storeLog {
	return &storeLog{rt: rt, h: rt.Heap, cards: cards.NewTable(rt), watched: vm.Table[uint64](rt, 2*rt.Blocks()),
		relieve: relieve, limit: maxPages}
}

func slotBit(slot heap.Slot) uint64 { return 1 << (slot / heap.RefBytes % 64) }

func (c *collector) StoreSlow(t *vm.Thread, slot heap.Slot, value heap.Ref) {
	l := c.log
	word, card := slot/wordBytes, &l.cards[slot>>vm.CardShift]
	watched := atomic.LoadUint64(&l.watched[word])
	switch heat := heap.LoadByte(card); {
	case heat >= hot || watched|atomic.LoadUint64(&l.watched[word^1]) == 0:
		l.recordWord(t, word)
		l.recordWord(t, word^1)
		heap.StoreByte(card, vm.CardDirty)
	case watched&slotBit(slot) != 0:
		l.record(t, slot)
		fallthrough
	default:
		// Racing threads may lose a step, or undo a CardDirty. Either only costs more slow stores.
		heap.StoreByte(card, heat&^vm.CardDirty+heatStep)
	}
	heap.StoreRef(l.h.At(slot), value)
}

// record logs a slot, unless another thread does so first.
func (l *storeLog) record(t *vm.Thread, slot heap.Slot) {
	former := heap.LoadRef(l.h.At(slot))
	l.rt.Jitter()
	if atomic.AndUint64(&l.watched[slot/wordBytes], ^slotBit(slot))&slotBit(slot) != 0 {
		l.add(t, slot, former)
	}
}

// recordWord is record for every slot that one word watches.
func (l *storeLog) recordWord(t *vm.Thread, word heap.Slot) {
	watched := atomic.LoadUint64(&l.watched[word])
	if watched == 0 {
		return
	}
	var former [64]heap.Ref
	for rest := watched; rest != 0; rest &= rest - 1 {
		i := heap.Slot(bits.TrailingZeros64(rest))
		former[i] = heap.LoadRef(l.h.At(word*wordBytes + i*heap.RefBytes))
	}
	l.rt.Jitter()
	for won := atomic.SwapUint64(&l.watched[word], 0); won != 0; won &= won - 1 {
		i := heap.Slot(bits.TrailingZeros64(won))
		l.add(t, word*wordBytes+i*heap.RefBytes, former[i])
	}
}

func (l *storeLog) add(t *vm.Thread, slot heap.Slot, former heap.Ref) {
	own := localOf(t)
	if own.page == nil || own.page.n == pageEntries {
		own.page = l.newPage(t)
	}
	page := own.page
	page.slots[page.n], page.former[page.n] = slot, former
	page.n++
}

func (l *storeLog) newPage(t *vm.Thread) *logPage {
	l.mu.Lock()
	if l.inUse == len(l.pages) {
		l.pages = append(l.pages, new(logPage))
	}
	page := l.pages[l.inUse]
	l.inUse++
	over := l.inUse - l.limit
	l.mu.Unlock()
	if over >= 0 {
		l.full.Store(true) // a thread that allocates will see this
	}
	if over >= maxPages/4 {
		// The thread cannot stop here, but it can wait until its next poll is sure to stop it.
		for l.relieve(); t.Armed.Load() == 0; {
			runtime.Gosched()
		}
	}
	return page
}

// What follows needs the world stopped.

func (l *storeLog) filled() []*logPage { return l.pages[:l.inUse] }

func (l *storeLog) clear() {
	for _, page := range l.filled() {
		page.n = 0
	}
	for _, t := range l.rt.Threads() {
		localOf(t).page = nil
	}
	l.inUse, l.limit = 0, maxPages+len(l.rt.Threads())
	l.full.Store(false)
}

// slotMask returns the bits of the slots from first up to end that lie in first's word, and where the next word begins.
func slotMask(first, end heap.Slot) (mask uint64, next heap.Slot) {
	next = min(end, first|(wordBytes-1)+1)
	return ^uint64(0) >> ((64 - (next-first)/heap.RefBytes) % 64) << (first / heap.RefBytes % 64), next
}

func (l *storeLog) watch(first, end heap.Slot) {
	for first < end {
		mask, next := slotMask(first, end)
		l.watched[first/wordBytes] |= mask
		l.cards[first>>vm.CardShift] = 0
		first = next
	}
}

func (l *storeLog) unwatch(first, end heap.Slot) {
	for first < end {
		mask, next := slotMask(first, end)
		l.watched[first/wordBytes] &^= mask
		first = next
	}
}

func (l *storeLog) bufferBytes() int64 { return int64(len(l.pages)) * int64(unsafe.Sizeof(logPage{})) }
