// Package shape reads and writes the file of the custom workload: what an application allocates, and
// how long it keeps it.
package shape

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/internal/units"
)

const formatVersion = 1

// Limits of a shape.
const (
	minObjectBytes = 24 // a header, a reference and something to read back
	maxObjectBytes = units.GiB
	maxLifetime    = 16 * units.TiB
	MaxLiveBytes   = 32 * units.GiB
	maxStores      = 1000
	maxEntries     = 1000 // of a mix, and of the skew
	maxWeight      = 1e18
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
}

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
func (m Mix) Mean() (mean float64) {
	for _, share := range m {
		mean += float64(share.Bytes) * share.Weight
	}
	return mean / m.Total()
}

// Text returns the file for a shape, under a comment. It refuses a shape that Parse would refuse.
func (s Shape) Text(comment string) (string, error) {
	var text strings.Builder
	for line := range strings.Lines(comment) {
		fmt.Fprintf(&text, "# %s\n", strings.Join(strings.Fields(line), " "))
	}
	fmt.Fprintf(&text, "version = %d\nlive-set = %q\nstores = %s\n", formatVersion, units.ExactSize(s.LiveBytes), decimal(s.Stores))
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
