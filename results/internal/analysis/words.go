package analysis

import (
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
)

// listed joins items as a sentence does, naming no more than most.
func listed(items []string, most int) string {
	if len(items) > most+1 {
		items = append(items[:most:most], fmt.Sprintf("%d more", len(items)-most))
	}
	return page.And(items)
}

// noun names a metric in a sentence, where the heading of its column is too terse.
func noun(m *Metric) string {
	switch {
	case m == Pauses || m == Trips:
		return "number of " + m.Label
	case m == Young || m == Mixed || m == Old || m == Full:
		return "number of " + m.Label + " collections"
	case page.Unit(m.Unit) == page.Bytes && strings.HasSuffix(m.Label, "ed"):
		return "amount " + m.Label
	}
	return m.Label
}

// times writes a ratio to two digits: a third would not survive another run.
func times(ratio float64) string {
	switch {
	case ratio >= 9.95:
		return fmt.Sprintf("%.0f×", ratio)
	case ratio >= 1.5:
		return fmt.Sprintf("%.1f×", ratio)
	case ratio >= 0.1:
		return fmt.Sprintf("%.2f×", ratio)
	}
	return page.Ratio.Format(ratio)
}
