package workloads

// dice is the reference workloads' 64-bit linear congruential generator.
type dice struct{ state uint64 }

func newDice(s Setup, thread int) dice { return dice{uint64(s.Seed + int64(thread))} }

// below returns a number from 0 up to bound, which must fit 31 bits.
func (d *dice) below(bound int) int {
	d.state = d.state*6364136223846793005 + 1442695040888963407
	return int(d.state >> 32 * uint64(bound) >> 32)
}
