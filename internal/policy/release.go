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
	const firstLike25 = 23 // a guess: no release between 17 and 25 was measured
	switch jdk := settings.JDK.Or(v, int(JDK17)); {
	case jdk <= int(JDK8):
		return JDK8
	case jdk < firstLike25:
		return JDK17
	default:
		return JDK25
	}
}

// OnJDK8 returns v for a collector that later releases dropped: JDK 8's rules apply unless v says otherwise.
func OnJDK8(v settings.Values) settings.Values {
	return settings.Values{settings.JDK.Name: settings.JDK.Format(int(JDK8))}.With(v)
}
