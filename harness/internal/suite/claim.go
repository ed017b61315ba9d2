package suite

import (
	"errors"
	"fmt"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/results"
)

// readClaims reads the tables [[claim]] of a suite, or [[case.claim]] of one case.
func readClaims(list *node) ([]results.Claim, error) {
	if len(list.tables) == 0 {
		return nil, errors.New("start each claim with [[claim]] or [[case.claim]], in double brackets")
	}
	claims := make([]results.Claim, len(list.tables))
	for i, item := range list.tables {
		claim := &claims[i]
		for _, n := range item.children {
			if err := readClaimKey(claim, n); err != nil {
				return nil, n.blame(err)
			}
		}
		if claim.Text == "" || claim.Metric == "" || claim.Order == "" {
			return nil, item.blame(errors.New("a claim needs a text, a metric and an order"))
		}
	}
	return claims, nil
}

func readClaimKey(claim *results.Claim, n *node) error {
	text, err := n.text()
	if err != nil {
		return err
	}
	switch n.key {
	case "text":
		claim.Text = text
	case "source":
		claim.Source = text
	case "metric":
		claim.Metric = text
		_, err = results.FindMetric(text)
	case "order":
		claim.Order = text
		_, err = claim.Comparisons()
	case "heap":
		if claim.HeapFactor, _ = heapFactor(text); !(claim.HeapFactor > 0 && claim.HeapFactor <= maxHeapFactor) {
			err = fmt.Errorf(`heap: a claim takes a multiple of the minimum, such as "2x", not %q`, text)
		}
	default:
		err = suggest.Unknown("key", n.name, []string{"text", "source", "metric", "order", "heap"})
	}
	return err
}
