package policy

import (
	"fmt"

	"github.com/heaplab/heaplab/internal/settings"
)

// Release is a JDK whose rules are known. Later ones compare as greater.
type Release int

// The releases that were measured. JDK21 has the rules of 21.0.4 and later.
const (
	JDK8  Release = 8
	JDK11 Release = 11
	JDK17 Release = 17
	JDK21 Release = 21
	JDK25 Release = 25
)

// ReleaseOf returns the known release whose rules stand for those of the one that v names.
func ReleaseOf(v settings.Values) Release { return Nearest(settings.JDK.Or(v, int(JDK17))) }

// Nearest returns the known release that stands for any. It goes by when G1 changed: its regions follow the
// maximum heap from 15, and it sizes Eden anew from 20.
func Nearest(jdk int) Release {
	switch {
	case jdk <= 8:
		return JDK8
	case jdk < 15:
		return JDK11
	case jdk < 20:
		return JDK17
	case jdk < 23:
		return JDK21
	}
	return JDK25
}

// CheckRelease says which rules stand in for those of a release that was not measured. It is nil for one that was.
func CheckRelease(jdk int) error {
	if rules := Nearest(jdk); int(rules) != jdk {
		return fmt.Errorf("the rules of JDK %d are not known, so those of JDK %d are used", jdk, rules)
	}
	return nil
}

// OnJDK8 returns v for a collector that later releases dropped: JDK 8's rules apply unless v says otherwise.
func OnJDK8(v settings.Values) settings.Values {
	return settings.Values{settings.JDK.Name: settings.JDK.Format(int(JDK8))}.With(v)
}
