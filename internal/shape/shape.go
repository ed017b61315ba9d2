// Package shape reads and writes the file of the custom workload: what an application allocates, and
// how long it keeps it.
package shape

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/internal/units"
)

// Limits of a shape.
const (
	minObjectBytes = 24 // a header, a reference and something to read back
	maxObjectBytes = units.GiB
	maxLifetime    = 16 * units.TiB
	MaxLiveBytes   = 32 * units.GiB
	maxStores      = 1000
	maxEntries     = 1000 // of a mix, of the skew, and of all phases' lifetimes together
	maxWeight      = 1e18
	maxMembers     = 1 << 20
)

// Shape describes an application.
type Shape struct {
	// Sizes are those of objects, with their headers.
	Sizes Mix
	// Lifetimes are in bytes allocated by all threads together. With 0 an object dies at once.
	Lifetimes Mix
	// LiveBytes are allocated at the start and never die.
	LiveBytes int64
	// Stores is how many references are stored into the live set for each object allocated.
	Stores float64
	// Skew weighs each thread's allocation, and repeats if there are more threads. It may be empty.
	Skew []float64
	// Phases take the place of Sizes, Lifetimes and Stores in version 2, which has at least one that
	// is not set-up. Those that are come first.
	Phases []Phase
}

// Phase is a stretch of allocation in which the application behaves in one way.
type Phase struct {
	// Bytes is its length, allocated by all threads together. With 0 it never ends.
	Bytes int64
	// SetUp phases run once. The others then take turns, as a cycle.
	SetUp bool

	Sizes, Lifetimes Mix
	Stores           float64
	// Objects of one lifetime are linked into a Structure, which has up to Members of them.
	Structure Structure
	Members   int
}

// Structure says which of the objects that die together refer to which.
type Structure string

// The structures.
const (
	Tree         Structure = "tree"          // binary, with parents before their children
	List         Structure = "list"          // each refers to the next
	DoublyLinked Structure = "doubly-linked" // and the next refers back
	Queue        Structure = "queue"         // a list that goes on from each structure into the next
)

// Lifetimes that end with an event, and not after a number of bytes.
const (
	UntilPhaseEnds = -1 - iota
	UntilCycleEnds
	Forever
)

// Mix is a distribution of distinct byte counts.
type Mix []Share

// Share is one value of a mix. Its weight counts objects, relative to the other weights.
type Share struct {
	Bytes  int64
	Weight float64
}

// Total returns the sum of the weights.
func (m Mix) Total() (total float64) {
	for _, share := range m {
		total += share.Weight
	}
	return total
}

// Mean returns the weighted mean of the values.
func (m Mix) Mean() float64 { return m.MeanOf(func(bytes int64) float64 { return float64(bytes) }) }

// MeanOf returns the weighted mean of a function of the values.
func (m Mix) MeanOf(f func(bytes int64) float64) (mean float64) {
	for _, share := range m {
		mean += f(share.Bytes) * share.Weight
	}
	return mean / m.Total()
}

// Text returns the version 1 file for a shape without phases, under a comment. It refuses a shape that
// Parse would refuse.
func (s Shape) Text(comment string) (string, error) {
	var text strings.Builder
	for line := range strings.Lines(comment) {
		fmt.Fprintf(&text, "# %s\n", strings.Join(strings.Fields(line), " "))
	}
	fmt.Fprintf(&text, "version = 1\nlive-set = %q\nstores = %s\n", units.ExactSize(s.LiveBytes), decimal(s.Stores))
	if len(s.Skew) > 0 {
		var weights []string
		for _, weight := range s.Skew {
			weights = append(weights, decimal(weight))
		}
		fmt.Fprintf(&text, "skew = [%s]\n", strings.Join(weights, ", "))
	}
	s.Sizes.write(&text, "sizes")
	s.Lifetimes.write(&text, "lifetimes")
	_, err := Parse(text.String(), "the custom workload")
	return text.String(), err
}

func (m Mix) write(text *strings.Builder, name string) {
	fmt.Fprintf(text, "\n[%s]\n", name)
	for _, share := range m {
		fmt.Fprintf(text, "%s = %s\n", units.ExactSize(share.Bytes), decimal(share.Weight))
	}
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
