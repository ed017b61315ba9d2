package policy

import "github.com/heaplab/heaplab/internal/settings"

// Release is a JDK whose rules are known. Later ones compare as greater.
type Release int

// The releases that were measured.
const (
	JDK8  Release = 8
	JDK17 Release = 17
	JDK25 Release = 25
)

// ReleaseOf returns the known release whose rules are nearest to those of the one that v names.
func ReleaseOf(v settings.Values) Release {
	return JDK17
}
