package workloads

import (
	"math"

	"github.com/heaplab/heaplab/internal/shape"
	"github.com/heaplab/heaplab/mutator"
)

// ringMimic is a thread of a version 1 shape, whose objects refer to no others.
type ringMimic struct {
	mimic
	sizeOdds, lifetimeOdds *odds
	sizes                  []objectSize
	rings                  []ring
}

// ring keeps each object that is put into it until as many more have been as it has slots.
type ring struct{ slots, next int }

// runRings is for a thread that allocates a part of all bytes.
func runRings(thread mimic, app shape.Shape, liveBytes int64, part float64, ops int) uint64 {
	c := &ringMimic{mimic: thread, sizeOdds: newOdds(app.Sizes), lifetimeOdds: newOdds(app.Lifetimes)}
	m := c.m
	c.sizes = sizesOf(app.Sizes, c.plainClass)
	c.buildLiveSet(liveBytes)
	c.buildRings(app, part, ops)
	m.Steady()
	for i := range ops {
		if c.allocates() {
			c.sum += c.digest(c.exchange(c.allocate(i)))
			c.store(app.Stores)
		}
	}
	return c.checksum()
}

// buildRings gives each lifetime a slot for every object of that lifetime that the thread allocates
// within it.
func (c *ringMimic) buildRings(app shape.Shape, part float64, ops int) {
	c.f[mimicKept] = c.m.NewRefs(len(app.Lifetimes))
	mean, total := app.Sizes.Mean(), app.Lifetimes.Total()
	for i, share := range app.Lifetimes {
		objects := min(float64(share.Bytes)*part/mean, float64(ops)) * share.Weight / total
		c.rings = append(c.rings, ring{slots: int(min(math.Round(objects), math.MaxInt32))})
		slots := c.m.NewRefs(c.rings[i].slots)
		c.m.StoreAt(c.f[mimicKept], i, slots)
	}
}

func (c *ringMimic) allocate(serial int) mutator.Ref {
	size := c.sizes[c.sizeOdds.draw(&c.dice)]
	if size.length > 0 {
		return newPayload(c.m, size.length, serial)
	}
	object := c.m.New(size.class)
	c.m.SetLong(object, c.value, int64(serial))
	return object
}

// exchange gives a new object a lifetime, and returns the object that dies now, if any does.
func (c *ringMimic) exchange(object mutator.Ref) (dying mutator.Ref) {
	lifetime := c.lifetimeOdds.draw(&c.dice)
	r := &c.rings[lifetime]
	if r.slots == 0 {
		return object
	}
	slots := c.m.LoadAt(c.f[mimicKept], lifetime)
	dying = c.m.LoadAt(slots, r.next)
	c.m.StoreAt(slots, r.next, object)
	r.next++
	if r.next == r.slots {
		r.next = 0
	}
	return dying
}

func (c *ringMimic) digest(object mutator.Ref) uint64 {
	if object == 0 || c.m.IsArray(object) {
		return digestPayload(c.m, object)
	}
	return uint64(c.m.Long(object, c.value))
}
