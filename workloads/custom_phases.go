package workloads

import (
	"math"

	"github.com/heaplab/heaplab/internal/shape"
)

// phase is a shape's phase, measured in the steps that every thread takes.
type phase struct {
	shape.Phase
	steps        int
	bytesPerStep float64 // of all threads together
}

// measurePhases is given the number of objects that all threads together allocate in a step.
func measurePhases(given []shape.Phase, objectsPerStep float64) (phases []phase) {
	for _, p := range given {
		measured := phase{Phase: p, steps: maxOps, bytesPerStep: bytesPerObject(p) * objectsPerStep}
		if p.Bytes > 0 {
			measured.steps = max(1, int(float64(p.Bytes)/measured.bytesPerStep))
		}
		phases = append(phases, measured)
	}
	return phases
}

// bytesPerObject includes an object's padding, and its part of what holds its structure together.
func bytesPerObject(p shape.Phase) float64 {
	keptShare := p.Lifetimes.MeanOf(func(lifetime int64) float64 { return min(1, math.Abs(float64(lifetime))) })
	return p.Sizes.MeanOf(func(bytes int64) float64 {
		links := float64(headBytes) / float64(p.Members)
		if bytes > largestInstance {
			links += hookBytes
		}
		return float64((bytes+7)/8*8) + keptShare*links
	})
}

// setUpSteps returns 0 for a run that is too short to come to the end of its set-up.
func setUpSteps(phases []phase, ops int) (steps int) {
	for _, p := range phases {
		if p.SetUp {
			steps += p.steps
		}
	}
	if steps >= ops {
		return 0
	}
	return steps
}

// phasedMimic is a thread of a version 2 shape.
type phasedMimic struct {
	linker
	keepers []*keeper // of all phases
	step    int
	// The clock counts the bytes of all threads, as far as this thread's steps tell. Nothing dies
	// of age before it reaches nextDeath.
	clock, nextDeath float64
}

// runningPhase is a phase as one thread runs it.
type runningPhase struct {
	phase
	sizeOdds, lifetimeOdds *odds
	sizes                  []objectSize
	keepers                []*keeper // by lifetime; nil for the objects that die at once
}

func runPhases(thread mimic, phases []phase, liveBytes int64, ops int) uint64 {
	c := &phasedMimic{linker: newLinker(thread)}
	c.buildLiveSet(liveBytes)
	var setUp, cycle []*runningPhase
	for _, p := range phases {
		if p.SetUp {
			setUp = append(setUp, c.prepare(p))
		} else {
			cycle = append(cycle, c.prepare(p))
		}
	}
	c.f[mimicKept] = c.m.NewRefs(len(c.keepers) * keeperSlots)
	c.runEach(setUp, ops)
	if c.step < ops {
		c.m.Steady()
	}
	for c.step < ops {
		c.runEach(cycle, ops)
	}
	for _, k := range c.keepers {
		c.dropAll(k)
	}
	return c.checksum()
}

func (c *phasedMimic) prepare(p phase) *runningPhase {
	running := &runningPhase{phase: p, sizeOdds: newOdds(p.Sizes), lifetimeOdds: newOdds(p.Lifetimes),
		sizes: sizesOf(p.Sizes, c.memberClass), keepers: make([]*keeper, len(p.Lifetimes))}
	for i, share := range p.Lifetimes {
		if share.Bytes != 0 {
			running.keepers[i] = &keeper{lifetime: share.Bytes, structure: p.Structure, members: p.Members,
				firstSlot: len(c.keepers) * keeperSlots}
			c.keepers = append(c.keepers, running.keepers[i])
		}
	}
	return running
}

// runEach runs the set-up, or one cycle.
func (c *phasedMimic) runEach(phases []*runningPhase, ops int) {
	for _, p := range phases {
		c.run(p, min(ops, c.step+p.steps))
		c.end(p, shape.UntilPhaseEnds)
	}
	for _, p := range phases {
		c.end(p, shape.UntilCycleEnds)
	}
}

func (c *phasedMimic) end(p *runningPhase, event int64) {
	for _, k := range p.keepers {
		if k != nil && k.lifetime == event {
			c.dropAll(k)
		}
	}
}

func (c *phasedMimic) run(p *runningPhase, lastStep int) {
	for ; c.step < lastStep; c.step++ {
		c.clock += p.bytesPerStep
		if c.clock >= c.nextDeath {
			c.age()
		}
		if c.allocates() {
			c.allocate(p.sizes[p.sizeOdds.draw(&c.dice)], p.keepers[p.lifetimeOdds.draw(&c.dice)])
			c.store(p.Stores)
		}
	}
}

func (c *phasedMimic) allocate(size objectSize, k *keeper) {
	m := c.m
	if size.length > 0 {
		array := newPayload(m, size.length, c.step)
		if k == nil {
			c.sum += digestPayload(m, array)
		} else {
			c.keepArray(k, array)
		}
		return
	}
	member := m.New(size.class)
	m.SetInt(member, c.serial, int32(c.step))
	if k == nil {
		c.sum += c.digestMember(member)
	} else {
		c.keepMember(k, member)
	}
}

// age drops the structures whose time has come. A keeper's cohorts are periods of the clock, and its
// lifetime is the time from the middle of a period until its place is needed again.
func (c *phasedMimic) age() {
	c.nextDeath = math.Inf(1)
	for _, k := range c.keepers {
		if k.lifetime < 0 {
			continue
		}
		length := float64(k.lifetime) / (cohorts - 0.5)
		period := int64(c.clock / length)
		for range min(cohorts, period-k.period) {
			c.dropOldest(k)
		}
		k.period = period
		c.nextDeath = min(c.nextDeath, float64(period+1)*length)
	}
}
