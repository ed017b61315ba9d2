// Package suggest words the error for a name that is not known.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Choices are listed in full up to this many.
const maxListed = 16

// Unknown returns an error that names the kind of thing sought and the nearest known name.
func Unknown(kind, name string, known []string) error {
	message := fmt.Sprintf("unknown %s %.80q", kind, name)
	if near := nearest(strings.ToLower(name), known); near != "" {
		return fmt.Errorf("%s: did you mean %q?", message, near)
	}
	if len(known) == 0 || len(known) > maxListed {
		return fmt.Errorf("%s: see \"heaplab list\"", message)
	}
	return fmt.Errorf("%s: choose from %s", message, strings.Join(known, ", "))
}

// nearest returns the known name within a few edits of name, or "".
func nearest(name string, known []string) string {
	best, least := "", len(name)/3+2
	for _, candidate := range known {
		if len(name) > 2*len(candidate)+2 {
			continue
		}
		if d := levenshtein.ComputeDistance(name, strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}
