package gclog

import (
	"hash/maphash"
	"slices"
	"time"
)

// class is a kind of event. Those of one class are logged in the order of their stamps.
type class int

const (
	pauseEvent class = iota
	phaseEvent
	safepointEvent
	stallEvent
	classes
)

// fingerprint is what two copies of an event share.
type fingerprint struct {
	class        class
	at           stamp
	id, ns, used int64
	title        string
}

func (e *draft) fingerprint() fingerprint {
	return fingerprint{pauseEvent, e.at.earlier(-e.DurationNs), e.id, e.DurationNs, e.Before.UsedBytes, e.Name}
}

// repeats recognises events that the input holds twice, as when files overlap.
type repeats struct {
	// hashes are of the first events. They are indexed only once the clock has gone back.
	hashes  []uint64
	index   map[uint64]struct{}
	indexed int
	latest  [classes]int64
	// replaying is set when the last event was a repeat. It speaks for those that have no stamp.
	replaying bool
}

var seed = maphash.MakeSeed()

// seen reports whether an event came before, and remembers it.
func (r *repeats) seen(f fingerprint) bool {
	var clock int64
	switch {
	case f.at.hasWall:
		clock = f.at.wall
	case f.at.hasUptime:
		clock = f.at.uptime
	case f.id >= 0 && f.used > 0:
		clock = f.id
	default:
		return r.replaying
	}
	hash := maphash.Comparable(seed, f)
	const sameInstant, maxHashes = 16, 1 << 21
	switch latest := r.latest[f.class]; {
	case clock > latest:
		r.latest[f.class], r.replaying = clock, false
	case clock == latest && f.class != pauseEvent && f.ns < int64(time.Millisecond):
		// Short events can be alike and share a stamp.
	case clock == latest && r.index == nil:
		r.replaying = slices.Contains(r.hashes[max(0, len(r.hashes)-sameInstant):], hash)
	default:
		r.buildIndex()
		_, r.replaying = r.index[hash]
	}
	if !r.replaying && len(r.hashes) < maxHashes {
		r.hashes = append(r.hashes, hash)
	}
	return r.replaying
}

func (r *repeats) buildIndex() {
	if r.index == nil {
		r.index = map[uint64]struct{}{}
	}
	for _, hash := range r.hashes[r.indexed:] {
		r.index[hash] = struct{}{}
	}
	r.indexed = len(r.hashes)
}
