package results

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/internal/settings"
)

// Claim is a statement that a suite tests, or one part of it: claims with the same Text hold or fail together.
type Claim struct {
	Text   string `json:"text"`
	Source string `json:"source,omitempty"`
	// Order ranks by the value of Metric, as in "a <= b < c, a < d". A term is a collector, the label of
	// a case, or a setting with its value, as "tlab=false".
	Order  string `json:"order"`
	Metric string `json:"metric"`
	// HeapFactor, unless it is 0, keeps the claim to heaps of this multiple of the minimum.
	HeapFactor float64 `json:"heap_factor,omitempty"`
}

// Comparison is one step of a claim's order.
type Comparison struct {
	Lesser, Greater string
	OrEqual         bool
}

// Comparisons returns the steps of the claim's order.
func (c Claim) Comparisons() ([]Comparison, error) {
	var steps []Comparison
	for chain := range strings.SplitSeq(c.Order, ",") {
		terms := strings.Split(chain, "<")
		valid := len(terms) > 1
		for i := 1; i < len(terms); i++ {
			greater, orEqual := strings.CutPrefix(terms[i], "=")
			terms[i] = greater
			step := Comparison{strings.TrimSpace(terms[i-1]), strings.TrimSpace(greater), orEqual}
			valid = valid && step.Lesser != "" && step.Greater != "" && !strings.Contains(chain, ">")
			if err := cmp.Or(canonical(&step.Lesser), canonical(&step.Greater)); err != nil {
				return nil, fmt.Errorf("order: %w", err)
			}
			steps = append(steps, step)
		}
		if !valid {
			return nil, fmt.Errorf(`order: %q is not an order: put the least first, as in "immix <= serial < g1"`,
				c.Order)
		}
	}
	return steps, nil
}

// canonical spells a term that is a setting as records do.
func canonical(term *string) error {
	name, value, ok := strings.Cut(*term, "=")
	if !ok {
		return nil
	}
	given := settings.Values{}
	err := given.Set(name, value)
	for name, value := range given {
		*term = name + "=" + value
	}
	return err
}

// String names a setting once, as in "tlab=true < false".
func (c Comparison) String() string {
	if name, _, ok := strings.Cut(c.Lesser, "="); ok {
		c.Greater = strings.TrimPrefix(c.Greater, name+"=")
	}
	if c.OrEqual {
		return c.Lesser + " <= " + c.Greater
	}
	return c.Lesser + " < " + c.Greater
}
