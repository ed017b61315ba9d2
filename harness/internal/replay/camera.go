package replay

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// firstMoments is how many pictures are taken while a heap's worth is allocated, until they are thinned.
const firstMoments = 128

// camera is the vm.Watcher that makes a film.
type camera struct {
	rt     *vm.Runtime
	mapper vm.Mapper
	grid

	// Running threads write these.
	owners []atomic.Uint32
	taken  atomic.Int64 // bytes since the last moment

	// mu guards the rest, which a trial that cannot be stopped may go on changing.
	mu   sync.Mutex
	reel reel
	ages []uint8
	// before is the heap as the present collection began, and after as the last one ended.
	before, after picture
	stalls        []stall
	looks         []interval
}

func newCamera(rt *vm.Runtime) *camera {
	c := &camera{rt: rt, grid: grid{rt.Span, tileCellsFor(rt.Span)}}
	c.mapper, _ = rt.Collector.(vm.Mapper)
	if c.mapper == nil {
		panic("the collector has no Map method, so it cannot be replayed")
	}
	c.owners = make([]atomic.Uint32, c.count())
	c.ages = make([]uint8, c.count())
	return c
}

func (c *camera) Restart() {
	c.reel = newReel(c.rt.CommittedBytes() / firstMoments)
	c.stalls, c.looks, c.after = nil, nil, picture{}
	c.moment()
}

func (c *camera) End() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reel.end(scene{picture: c.shoot(false)})
}

func (c *camera) Allocating(t *vm.Thread) {
	if c.taken.Load() >= c.reel.momentBytes {
		t.Look(c.moment)
	}
}

func (c *camera) moment() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken.Store(0)
	c.reel.addMoment(scene{picture: c.shoot(false)})
}

func (c *camera) Took(t *vm.Thread, s heap.Span) {
	c.taken.Add(s.Bytes())
	c.each(s, func(i int, _ heap.Cells, middle bool) {
		if middle || c.owners[i].Load() == 0 {
			c.owners[i].Store(uint32(t.Family() + 1))
		}
	})
}

func (c *camera) Stalled(t *vm.Thread, from, to time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stalls = append(c.stalls, stall{interval{from, to}, t.Family()})
}

func (c *camera) Before(*vm.Collection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.before = c.shoot(false)
}

func (c *camera) After(event *vm.Collection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A pause of old's own cycle leaves Eden as it is.
	if event.Kind != results.Old || event.After.Eden.CapacityBytes == 0 {
		clear(c.owners)
	}
	traits := c.rt.Traits()
	s := scene{before: c.before, event: event.Collection, copiedBytes: event.CopiedBytes, inCycle: traits.Concurrent}
	// Such a collector reports in its next pause what it has copied beside the mutators.
	if traits.Moving == vm.Concurrently && event.Kind != results.Full && event.Failure == "" && s.copiedBytes > 0 &&
		c.after.tiles != nil {
		c.reel.addCopying(scene{picture: c.before, before: c.after, copiedBytes: s.copiedBytes, copying: true})
		s.copiedBytes = 0
	}
	c.after = c.shoot(true)
	s.picture = c.after
	c.reel.addCollection(s)
}

// shoot takes a picture. Ages change only in a collection, and can be read only in one.
func (c *camera) shoot(readAges bool) picture {
	s := sketch{grid: c.grid}
	s.at = c.rt.Now()
	s.allocatedBytes = c.rt.AllocatedBytes()
	s.committedBytes = c.rt.CommittedBytes()
	s.tiles = make([]tile, c.count())
	c.mapper.Map(&s)
	if readAges {
		c.ages = s.ages(c.rt.Heap)
	}
	for i := range s.tiles {
		if t := &s.tiles[i]; t.used > 0 {
			t.age = c.ages[i]
			t.owner = uint16(c.owners[i].Load())
		}
	}
	c.looks = append(c.looks, interval{s.at, c.rt.Now()})
	return s.picture
}

func (c *camera) film() *Film {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &Film{
		tileCells:   c.tileCells,
		scenes:      c.reel.scenes(),
		stalls:      c.stalls,
		looks:       c.looks,
		collections: c.reel.collections,
	}
}
