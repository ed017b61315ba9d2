package workloads

import (
	"slices"

	"github.com/heaplab/heaplab/internal/shape"
	"github.com/heaplab/heaplab/mutator"
)

const stepsHelp = "Steps of each thread; the busiest allocates an object in every one"

var custom = Workload{
	Name:    "custom",
	Summary: "Your application's sizes, lifetimes, structures and phases, from a TOML file",
	Params: []Param{
		opsParam(5_000_000, stepsHelp),
		{Name: "file", Help: "The TOML file; without it, a mix of small objects that mostly die young"},
	},
	Prepare: func(s Setup) (Program, error) {
		app, err := builtinShape("default")
		if path := s.Params["file"]; path != "" {
			app, err = shape.Read(path)
		}
		if err != nil {
			return Program{}, err
		}
		return mimicry(s, app), nil
	},
}

// mimicry returns the program whose threads together behave as an application does.
func mimicry(s Setup, app shape.Shape) Program {
	weights, total := make([]float64, s.Threads), 0.0
	for thread := range weights {
		weights[thread] = 1
		if len(app.Skew) > 0 {
			weights[thread] = app.Skew[thread%len(app.Skew)]
		}
		total += weights[thread]
	}
	ops, busiest := s.Int("ops"), slices.Max(weights)
	phases := measurePhases(app.Phases, total/busiest)
	program := perThread(s, func(m *mutator.Mutator, thread int) uint64 {
		c := mimic{m: m, dice: newDice(s, thread), f: m.Enter(mimicRoots), share: weights[thread] / busiest}
		defer m.Leave(c.f)
		liveBytes := app.LiveBytes / int64(s.Threads)
		if len(phases) == 0 {
			return runRings(c, app, liveBytes, weights[thread]/total, ops)
		}
		return runPhases(c, phases, liveBytes, ops)
	})
	program.SetUpOps = int64(setUpSteps(phases, ops)) * int64(s.Threads)
	return program
}

const (
	mimicLiveSet = iota
	mimicKept    // an array of what holds the objects that are to die
	mimicNewest  // the object that is being linked
	mimicRoots
)

// mimic is what a thread of custom does under every version of the file.
type mimic struct {
	m *mutator.Mutator
	dice
	f mutator.Frame

	share                 float64 // of its steps, in which it allocates
	objectsDue, storesDue float64

	liveObjects int
	value       mutator.LongField // of any plainClass
	sum         uint64
}

// objectSize is an instance's class, or the length of an array of bytes.
type objectSize struct {
	class  mutator.Class
	length int
}

const (
	headerBytes     = 16 // of an array, and of an instance with one reference
	largestInstance = 256
	liveObjectBytes = 64
)

func sizesOf(mix shape.Mix, classOf func(bytes int) mutator.Class) (sizes []objectSize) {
	for _, share := range mix {
		size := objectSize{length: int(share.Bytes) - headerBytes}
		if share.Bytes <= largestInstance {
			size = objectSize{class: classOf(int(share.Bytes))}
		}
		sizes = append(sizes, size)
	}
	return sizes
}

// plainClass has one reference, and then a value.
func (c *mimic) plainClass(bytes int) mutator.Class {
	return c.m.Define(mutator.Layout{Refs: 1, Longs: (bytes - headerBytes + 7) / 8})
}

func (c *mimic) buildLiveSet(bytes int64) {
	m, class := c.m, c.plainClass(liveObjectBytes)
	c.value = m.LongField(c.plainClass(headerBytes+8), 0)
	c.liveObjects = max(1, int(bytes/(liveObjectBytes+4)))
	c.f[mimicLiveSet] = m.NewRefs(c.liveObjects)
	for i := range c.liveObjects {
		object := m.New(class)
		m.SetLong(object, c.value, int64(i))
		m.StoreAt(c.f[mimicLiveSet], i, object)
	}
}

func (c *mimic) anyLive() mutator.Ref { return c.m.LoadAt(c.f[mimicLiveSet], c.below(c.liveObjects)) }

// allocates reports whether the thread allocates in this step. If not, it has read the live set.
// It is a safepoint.
func (c *mimic) allocates() bool {
	c.objectsDue += c.share
	if c.objectsDue < 1 {
		c.readLive()
		return false
	}
	c.objectsDue--
	return true
}

func (c *mimic) readLive() {
	c.m.Poll()
	c.sum += uint64(c.m.Long(c.anyLive(), c.value))
}

// store links only what never dies, so that stores change no lifetime. It is a safepoint.
func (c *mimic) store(stores float64) {
	c.storesDue += stores
	for ; c.storesDue >= 1; c.storesDue-- {
		c.m.Poll()
		c.m.Store(c.anyLive(), 0, c.anyLive())
	}
}

func (c *mimic) checksum() uint64 {
	return c.sum + digestAll(c.m, &c.f[mimicLiveSet], func(m *mutator.Mutator, live mutator.Ref) uint64 {
		value := m.Long(live, c.value)
		if other := m.Load(live, 0); other != 0 {
			value ^= m.Long(other, c.value)
		}
		return uint64(value)
	})
}
