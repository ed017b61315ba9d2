package sample

import (
	"math"
	"slices"
)

// mostExactSteps bounds the work of an exact p-value: 40 a side is exact, and so is 4 against 700.
const mostExactSteps = 21e6

// mannWhitney returns the two-sided p-value of two samples: twice the smaller tail of the rank sum.
// Equal values share their mean rank, and the tail is taken over the ranks as they fell, which is
// what makes it right with ties.
func mannWhitney(a, b []float64) float64 {
	if len(a) > len(b) {
		a, b = b, a
	}
	all := slices.Sorted(slices.Values(slices.Concat(a, b)))
	// Ranks are doubled, so that a mean rank is whole.
	rankOf := map[float64]int{}
	ranks := make([]int, 0, len(all))
	for len(ranks) < len(all) {
		first, end := len(ranks), len(ranks)+1
		for end < len(all) && all[end] == all[first] {
			end++
		}
		rankOf[all[first]] = first + 1 + end
		ranks = append(ranks, slices.Repeat([]int{first + 1 + end}, end-first)...)
	}
	observed := 0
	for _, v := range a {
		observed += rankOf[v]
	}
	tail := exactTail
	if pairs := float64(len(all) * len(a)); 2*pairs*pairs > mostExactSteps {
		tail = normalTail
	}
	return min(1, 2*tail(ranks, len(a), observed))
}

// exactTail returns the smaller of the chances that so many of the ranks, drawn at random, sum to
// at most and to at least what was observed.
func exactTail(ranks []int, drawn, observed int) float64 {
	// ways[k][sum] counts the choices of k of the ranks seen so far.
	ways := make([][]float64, drawn+1)
	for k := range ways {
		ways[k] = make([]float64, 2*len(ranks)*k+1)
	}
	ways[0][0] = 1
	for _, rank := range ranks {
		for k := drawn; k > 0; k-- {
			for sum, n := range ways[k-1] {
				ways[k][sum+rank] += n
			}
		}
	}
	var below, above, total float64
	for sum, n := range ways[drawn] {
		total += n
		if sum <= observed {
			below += n
		}
		if sum >= observed {
			above += n
		}
	}
	return min(below, above) / total
}

// normalTail approximates exactTail for large samples.
func normalTail(ranks []int, drawn, observed int) float64 {
	n, k := float64(len(ranks)), float64(drawn)
	var squares float64
	for _, rank := range ranks {
		squares += math.Pow(float64(rank)-(n+1), 2)
	}
	if squares == 0 {
		return 1
	}
	spread := math.Sqrt(squares * k * (n - k) / (n * (n - 1)))
	distance := math.Abs(float64(observed)-k*(n+1)) - 1 // half a rank, for continuity
	return math.Erfc(distance/spread/math.Sqrt2) / 2
}
