package replay

import (
	"cmp"
	"slices"

	"github.com/heaplab/heaplab/results"
)

// A film keeps at most this much, which is about 4 MB if nothing compresses.
const (
	maxMoments     = 300
	maxCollections = 300
)

// reel keeps a bounded sample of a trial's scenes. It thins the commonest sort of collection first, so
// that a rare full collection or overflow stays.
type reel struct {
	moments []scene
	// momentBytes is the allocation between moments. It changes only with the world stopped.
	momentBytes int64

	sorts       map[sort]*series
	collections int
	kept        int
}

type sort struct {
	kind     results.Kind
	name     string
	failure  results.Failure
	overflow bool
}

// series keeps one in every stride collections of a sort.
type series struct {
	scenes       []scene
	seen, stride int
}

func newReel(momentBytes int64) reel {
	return reel{momentBytes: momentBytes, sorts: map[sort]*series{}}
}

func (r *reel) addMoment(s scene) {
	r.moments = append(r.moments, s)
	if len(r.moments) >= maxMoments {
		r.moments = everyOther(r.moments)
		r.momentBytes *= 2
	}
}

func (r *reel) end(s scene) { r.moments = append(r.moments, s) }

func (r *reel) addCollection(s scene) {
	r.collections++
	s.number = r.collections
	r.add(s, sort{s.event.Kind, s.event.Name, s.event.Failure, overflowed(s.event)})
}

func (r *reel) addCopying(s scene) { r.add(s, sort{}) }

func (r *reel) add(s scene, key sort) {
	if r.sorts[key] == nil {
		r.sorts[key] = &series{stride: 1}
	}
	own := r.sorts[key]
	if own.seen%own.stride == 0 {
		own.scenes = append(own.scenes, s)
		r.kept++
	}
	own.seen++
	if r.kept > maxCollections {
		r.thin(own)
	}
}

func (r *reel) thin(longest *series) {
	for _, other := range r.sorts {
		if len(other.scenes) > len(longest.scenes) {
			longest = other
		}
	}
	r.kept -= len(longest.scenes) / 2
	longest.scenes = everyOther(longest.scenes)
	longest.stride *= 2
}

func everyOther(scenes []scene) (kept []scene) {
	for i := 0; i < len(scenes); i += 2 {
		kept = append(kept, scenes[i])
	}
	return kept
}

func (r *reel) scenes() []scene {
	all := slices.Clone(r.moments)
	for _, own := range r.sorts {
		all = append(all, own.scenes...)
	}
	slices.SortFunc(all, func(a, b scene) int { return cmp.Or(cmp.Compare(a.at, b.at), a.number-b.number) })
	return all
}

func overflowed(c results.Collection) bool { return c.Tenuring != nil && c.Tenuring.Overflow }
