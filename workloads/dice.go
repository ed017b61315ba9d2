package workloads

import (
	"slices"

	"github.com/heaplab/heaplab/internal/shape"
)

// dice is the reference workloads' 64-bit linear congruential generator.
type dice struct{ state uint64 }

func newDice(s Setup, thread int) dice { return dice{uint64(s.Seed + int64(thread))} }

// below returns a number from 0 up to bound, which must fit 31 bits.
func (d *dice) below(bound int) int {
	d.state = d.state*6364136223846793005 + 1442695040888963407
	return int(d.state >> 32 * uint64(bound) >> 32)
}

// odds draws from a mix.
type odds struct {
	sums []int // the running sums of the weights, scaled to oddsRange
	// guide says where to start looking for a throw, by its first bits. A search would mispredict
	// branches, which takes longer than allocating.
	guide [1 << guideBits]uint16
}

const (
	oddsBits  = 30
	oddsRange = 1 << oddsBits
	guideBits = 10
)

func newOdds(mix shape.Mix) *odds {
	o := new(odds)
	sum, total := 0.0, mix.Total()
	for _, share := range mix {
		sum += share.Weight
		o.sums = append(o.sums, int(sum/total*oddsRange))
	}
	for i := range o.guide {
		first, _ := slices.BinarySearch(o.sums, i<<(oddsBits-guideBits)+1)
		o.guide[i] = uint16(first)
	}
	return o
}

func (o *odds) draw(d *dice) int {
	throw := d.below(oddsRange)
	i := int(o.guide[throw>>(oddsBits-guideBits)])
	for o.sums[i] <= throw {
		i++
	}
	return i
}
