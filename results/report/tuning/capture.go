package tuning

import (
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
)

// CaptureNote says how far the figures from a capture carry over to a JVM.
const CaptureNote = "The counts are those of your program's own objects. Times are heaplab's, so compare them only " +
	`with each other. TLAB flags were left as they are: to tune those, or to measure time and memory, use "tune -- java".`

// ShortCapture is the reason when a capture causes too few collections.
func ShortCapture(collections int64) string {
	return fmt.Sprintf("Under these flags the capture causes only %s, too few to tune by: "+
		"capture a longer run.", page.Plural(collections, "collection"))
}

// CaptureGain is what a change does to the replay of a capture.
type CaptureGain struct {
	Change string
	moves  []string
}

// Add notes a figure before and after, unless it shows no difference.
func (g *CaptureGain) Add(label string, unit page.Unit, before, after float64) {
	if from, to := unit.Format(before), unit.Format(after); from != to {
		g.moves = append(g.moves, fmt.Sprintf("%s from %s to %s", label, from, to))
	}
}

func (g *CaptureGain) String() string {
	if len(g.moves) == 0 {
		return fmt.Sprintf("Set %s.", g.Change)
	}
	return fmt.Sprintf("On the capture, setting %s takes %s.", g.Change, strings.Join(g.moves, ", "))
}
