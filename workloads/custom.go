package workloads

import (
	_ "embed"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/shape"
	"github.com/heaplab/heaplab/mutator"
)

//go:embed custom.toml
var defaultShape string

var custom = Workload{
	Name:    "custom",
	Summary: "Your application's sizes, lifetimes, live set, stores and skew, from a TOML file",
	Params: []Param{
		opsParam(5_000_000, "Steps of each thread; the busiest allocates an object in every one"),
		{Name: "file", Help: "The TOML file; without it, a mix of small objects that mostly die young"},
	},
	Prepare: func(s Setup) (Program, error) {
		app, err := shape.Parse(defaultShape, "the default shape")
		if path := s.Params["file"]; path != "" {
			app, err = shape.Read(path)
		}
		if err != nil {
			return Program{}, err
		}
		weights, total := make([]float64, s.Threads), 0.0
		for thread := range weights {
			weights[thread] = 1
			if len(app.Skew) > 0 {
				weights[thread] = app.Skew[thread%len(app.Skew)]
			}
			total += weights[thread]
		}
		busiest := slices.Max(weights)
		return perThread(s, func(m *mutator.Mutator, thread int) uint64 {
			c := &mimic{m: m, dice: newDice(s, thread), f: m.Enter(2)}
			defer m.Leave(c.f)
			c.defineSizes(app.Sizes)
			c.buildLiveSet(app.LiveBytes / int64(s.Threads))
			c.buildRings(app, weights[thread]/total, s.Int("ops"))
			m.Steady()
			return c.run(s.Int("ops"), weights[thread]/busiest, app.Stores)
		}), nil
	},
}

const (
	mimicLiveSet = iota
	mimicRings
)

// mimic is one thread of custom.
type mimic struct {
	m *mutator.Mutator
	dice
	f mutator.Frame

	sizeOdds, lifetimeOdds odds
	sizes                  []objectSize
	rings                  []ring
	// Every instance has a reference and then this field.
	value mutator.LongField
	// instanceBytes is the size of the largest instance. Larger objects are arrays.
	instanceBytes int64
	liveObjects   int
}

// objectSize is an instance's class, or the length of an array of bytes.
type objectSize struct {
	class  mutator.Class
	length int
}

// ring keeps each object that is put into it until as many more have been as it has slots.
type ring struct{ slots, next int }

const (
	headerBytes     = 16 // of an array, and of an instance with its reference
	largestInstance = 256
	liveObjectBytes = 64
)

func (c *mimic) classOf(bytes int) mutator.Class {
	return c.m.Define(mutator.Layout{Refs: 1, Longs: (bytes - headerBytes + 7) / 8})
}

func (c *mimic) defineSizes(mix shape.Mix) {
	c.sizeOdds = newOdds(mix)
	largest := c.classOf(largestInstance)
	c.value, c.instanceBytes = c.m.LongField(largest, 0), c.m.SizeOf(c.m.New(largest))
	for _, share := range mix {
		size := objectSize{length: int(share.Bytes) - headerBytes}
		if share.Bytes <= largestInstance {
			size = objectSize{class: c.classOf(int(share.Bytes))}
		}
		c.sizes = append(c.sizes, size)
	}
}

func (c *mimic) buildLiveSet(bytes int64) {
	m, class := c.m, c.classOf(liveObjectBytes)
	c.liveObjects = max(1, int(bytes/(liveObjectBytes+4)))
	c.f[mimicLiveSet] = m.NewRefs(c.liveObjects)
	for i := range c.liveObjects {
		object := m.New(class)
		m.SetLong(object, c.value, int64(i))
		m.StoreAt(c.f[mimicLiveSet], i, object)
	}
}

// buildRings gives each lifetime a slot for every object of that lifetime that the thread allocates
// within it. The thread allocates a part of all bytes.
func (c *mimic) buildRings(app shape.Shape, part float64, ops int) {
	c.lifetimeOdds = newOdds(app.Lifetimes)
	c.f[mimicRings] = c.m.NewRefs(len(app.Lifetimes))
	mean, total := app.Sizes.Mean(), app.Lifetimes.Total()
	for i, share := range app.Lifetimes {
		objects := min(float64(share.Bytes)*part/mean, float64(ops)) * share.Weight / total
		c.rings = append(c.rings, ring{slots: int(min(math.Round(objects), math.MaxInt32))})
		slots := c.m.NewRefs(c.rings[i].slots)
		c.m.StoreAt(c.f[mimicRings], i, slots)
	}
}

// run allocates in a share of its steps, and reads the live set in the others.
func (c *mimic) run(ops int, share, stores float64) (sum uint64) {
	m := c.m
	var objectsDue, storesDue float64
	for i := range ops {
		objectsDue += share
		if objectsDue < 1 {
			m.Poll()
			sum += c.digest(m, c.anyLive())
			continue
		}
		objectsDue--
		object := c.allocate(i)
		lifetime := c.lifetimeOdds.draw(&c.dice)
		if r := &c.rings[lifetime]; r.slots > 0 {
			slots := m.LoadAt(c.f[mimicRings], lifetime)
			dying := m.LoadAt(slots, r.next)
			m.StoreAt(slots, r.next, object)
			object = dying
			r.next++
			if r.next == r.slots {
				r.next = 0
			}
		}
		sum += c.digest(m, object)
		// Only what never dies is stored, so that stores change no lifetime.
		storesDue += stores
		for ; storesDue >= 1; storesDue-- {
			m.Poll()
			m.Store(c.anyLive(), 0, c.anyLive())
		}
	}
	return sum + digestAll(m, &c.f[mimicLiveSet], func(m *mutator.Mutator, live mutator.Ref) uint64 {
		return c.digest(m, live) ^ c.digest(m, m.Load(live, 0))
	})
}

func (c *mimic) anyLive() mutator.Ref { return c.m.LoadAt(c.f[mimicLiveSet], c.below(c.liveObjects)) }

func (c *mimic) allocate(serial int) mutator.Ref {
	size := c.sizes[c.sizeOdds.draw(&c.dice)]
	if size.length > 0 {
		return newPayload(c.m, size.length, serial)
	}
	object := c.m.New(size.class)
	c.m.SetLong(object, c.value, int64(serial))
	return object
}

func (c *mimic) digest(m *mutator.Mutator, object mutator.Ref) uint64 {
	if object == 0 || m.SizeOf(object) > c.instanceBytes {
		return digestPayload(m, object)
	}
	return uint64(m.Long(object, c.value))
}

// odds draws from a mix. It holds the running sums of the weights, scaled to oddsRange.
type odds []int

const oddsRange = 1 << 30

func newOdds(mix shape.Mix) (o odds) {
	sum, total := 0.0, mix.Total()
	for _, share := range mix {
		sum += share.Weight
		o = append(o, int(sum/total*oddsRange))
	}
	return o
}

func (o odds) draw(d *dice) int {
	i, _ := slices.BinarySearch(o, d.below(oddsRange)+1)
	return i
}
