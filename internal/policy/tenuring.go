package policy

import "github.com/heaplab/heaplab/internal/settings"

// MaxAge is the highest age that a mark word holds.
const MaxAge = 15

// AgeTable holds the bytes in a survivor space by age. Age 0 is unused.
type AgeTable [MaxAge + 1]int64

// Rows returns the bytes of ages 1 and up, as far as the oldest age present.
func (t *AgeTable) Rows() []int64 {
	end := len(t)
	for end > 1 && t[end-1] == 0 {
		end--
	}
	return append([]int64(nil), t[1:end]...)
}

// Tenuring is the rule by which Serial, ParNew, CMS and G1 choose when to promote.
type Tenuring struct {
	Max           int // the first threshold, and the highest
	targetPercent int
}

// NewTenuring reads the rule from the settings.
func NewTenuring(v settings.Values) Tenuring {
	return Tenuring{settings.MaxTenuring.In(v), settings.TargetSurvivorRatio.In(v)}
}

// Desired returns the bytes that a survivor space of this capacity should hold.
func (t Tenuring) Desired(survivorBytes int64) int64 {
	return survivorBytes / 8 * int64(t.targetPercent) / 100 * 8
}

// Threshold returns the age from which the next collection promotes: the lowest at which the
// survivors so far exceed what is desired.
func (t Tenuring) Threshold(ages *AgeTable, survivorBytes int64) int {
	room := t.Desired(survivorBytes)
	for age := 1; age <= MaxAge; age++ {
		room -= ages[age]
		if room < 0 {
			return min(age, t.Max)
		}
	}
	return t.Max
}

// ParallelThreshold returns the threshold that Parallel's adaptive policy starts from. Never stays never.
func ParallelThreshold(v settings.Values) int {
	most := settings.MaxTenuring.In(v)
	if most > MaxAge {
		return most
	}
	return min(settings.InitialTenuring.In(v), most)
}

// Guarantee predicts whether old can take what a young collection will promote.
type Guarantee struct{ promoted Padded }

// NewGuarantee returns a Guarantee that expects no promotion yet.
func NewGuarantee() Guarantee {
	return Guarantee{Padded{Average: Average{Weight: 10}, Padding: 3}}
}

// Record notes how much old grew in a young collection.
func (g *Guarantee) Record(promotedBytes int64) { g.promoted.Add(float64(promotedBytes)) }

// Expected returns the padded average of promotion.
func (g *Guarantee) Expected() int64 { return int64(g.promoted.Bound()) }

// Holds reports whether a young collection is worth trying.
func (g *Guarantee) Holds(oldFree, youngUsed int64) bool {
	return oldFree >= min(g.Expected(), youngUsed)
}
