package workloads

// random is the reference workloads' 64-bit linear congruential generator. It is passed by value,
// so that it stays in a register.
type random uint64

func newRandom(s Setup, thread int) random { return random(s.Seed + int64(thread)) }

// below returns the next state, and a number from 0 up to bound, which must fit 31 bits.
func (r random) below(bound int) (random, int) {
	r = r*6364136223846793005 + 1442695040888963407
	return r, int(uint64(r) >> 32 * uint64(bound) >> 32)
}
