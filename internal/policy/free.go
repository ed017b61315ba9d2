package policy

import "fmt"

// unbounded is larger than any heap, and leaves room to be rounded up.
const unbounded = 1 << 60

// freeRatios are the percentages of old that should be free after it has been collected.
type freeRatios struct{ least, most int }

func (f freeRatios) check() error {
	if f.least > f.most {
		return fmt.Errorf("min-heap-free %d is above max-heap-free %d: lower the one, or raise the other",
			f.least, f.most)
	}
	return nil
}

// withFree returns the size of a space that holds so many bytes and has this percentage free.
func withFree(used int64, percent int) int64 {
	if percent == 100 {
		return unbounded
	}
	return int64(float64(used) / (1 - float64(percent)/100))
}
