package tally

import "github.com/heaplab/heaplab/results"

// Age describes the objects that have survived a number of young collections.
type Age struct {
	// Bytes is their mean size after a young collection.
	Bytes float64
	// Survival is the share of them found one age older after the next collection. Known is false
	// when none was seen that the threshold let stay, in a collection that did not overflow.
	Survival float64
	Known    bool
}

// Ages returns the survivors by age, from 1, over the collections of one or more runs.
func Ages(runs ...[]results.Collection) []Age {
	type sum struct{ bytes, held, kept int64 }
	var sums []sum
	tables := 0
	for _, run := range runs {
		var last *results.Tenuring
		for i := range run {
			c := &run[i]
			if c.AfterGap || c.Tenuring == nil && c.Kind != results.Old {
				last = nil // the survivor space may have been emptied
			}
			if c.Tenuring == nil {
				continue
			}
			tables++
			now := c.Tenuring.AgeBytes
			sums = append(sums, make([]sum, max(0, len(now)-len(sums)))...)
			for age, bytes := range now {
				sums[age].bytes += bytes
			}
			for age, bytes := range staying(last, c) {
				sums[age].held += bytes
				if age+1 < len(now) {
					sums[age].kept += min(bytes, now[age+1])
				}
			}
			last = c.Tenuring
		}
	}
	ages := make([]Age, len(sums))
	for i, s := range sums {
		ages[i] = Age{float64(s.bytes) / float64(tables), float64(s.kept) / float64(max(1, s.held)), s.held > 0}
	}
	return ages
}

// staying returns the rows of the last table that could leave a collection's table only by dying.
func staying(last *results.Tenuring, c *results.Collection) []int64 {
	if last == nil || c.Tenuring.Overflow || c.Failure != "" {
		return nil
	}
	threshold := last.Threshold
	if applied := c.Tenuring.Applied; applied != nil {
		threshold = *applied
	}
	const oldest = 15 // ages stop here, so this row never moves on
	return last.AgeBytes[:max(0, min(len(last.AgeBytes), threshold-1, oldest-1))]
}
