package family

import "fmt"

// DefaultJDK is the release assumed where none is known.
const DefaultJDK = 17

// Releases is a span of JDK releases. A zero leaves that end open.
type Releases struct{ First, Last int }

// Has reports whether a release lies in the span.
func (r Releases) Has(jdk int) bool { return jdk >= r.First && (r.Last == 0 || jdk <= r.Last) }

func (r Releases) String() string {
	if r.Last == 0 {
		return fmt.Sprintf("JDK %d or later", r.First)
	}
	return fmt.Sprintf("JDK %d or earlier", r.Last)
}

// UsualJDK returns DefaultJDK, or 8 for a collector that it has lost.
func (c *Collector) UsualJDK() int {
	if c.Releases.Has(DefaultJDK) {
		return DefaultJDK
	}
	return 8
}

// Flags returns the flags that select c on a release, or why none does.
func (c *Collector) Flags(jdk int) ([]string, error) {
	if !c.Releases.Has(jdk) {
		return nil, fmt.Errorf("JDK %d has no %s collector, which needs %s", jdk, c.Name, c.Releases)
	}
	if c.Experimental != (Releases{}) && c.Experimental.Has(jdk) {
		return []string{"-XX:+UnlockExperimentalVMOptions", "-XX:+" + c.Flag}, nil
	}
	return []string{"-XX:+" + c.Flag}, nil
}
