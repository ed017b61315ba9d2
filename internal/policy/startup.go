package policy

import "github.com/heaplab/heaplab/internal/units"

// Startup is what a JVM has put in the heap by itself when a benchmark begins. A fixed heap hardly
// notices, but every later size of one that starts small derives from it.
type Startup struct {
	// Live stays in old for ever.
	Live int64
	// Garbage is what starting the threads leaves in Eden.
	Garbage int64
}

// startups are the differences between a JVM's first young collection and ours without them, in a
// program whose objects all survive.
var startups = map[Release]Startup{
	JDK8:  {Live: 416 * units.KiB, Garbage: 1320 * units.KiB},
	JDK11: {Live: 800 * units.KiB, Garbage: 325 * units.KiB},
	JDK17: {Live: 668 * units.KiB, Garbage: 350 * units.KiB},
	JDK21: {Live: 1270 * units.KiB, Garbage: 350 * units.KiB},
	JDK25: {Live: 1339 * units.KiB, Garbage: 310 * units.KiB},
}

// Grows reports whether either generation can change its size.
func (g Generations) Grows() bool { return !g.Old.Fixed() || !g.Young.Fixed() }

// Startup returns what to add to a heap that can grow, unless it is smaller than any that a JVM
// chooses. The main thread's first TLAB, which every heap has, is left out.
func (g Generations) Startup() Startup {
	const tlabsInEden = 50
	s, first := startups[g.Release], g.Initial()
	if !g.Grows() || s.Live > first.Old/4 || s.Garbage > first.Eden*2/3 {
		return Startup{}
	}
	s.Garbage = max(0, s.Garbage-first.Eden/tlabsInEden)
	return s
}
