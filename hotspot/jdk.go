package hotspot

import (
	"github.com/heaplab/heaplab/hotspot/internal/jvm"
	"github.com/heaplab/heaplab/results"
)

// ErrNoJDK marks the errors that installing or naming another JDK would cure.
var ErrNoJDK = jvm.ErrUnavailable

// JDK is an installed Java: its Release and Version, the path of its Java program, and its Home. Run measures
// a reference workload on it.
type JDK = jvm.JDK

// FindJDK returns the first JDK that has a collector. paths lists JDK folders or java programs, as
// PATH does. When it is empty, JAVA_HOME and then PATH are tried.
func FindJDK(paths, collector string) (JDK, error) { return jvm.Find(paths, collector) }

// JDKFor is FindJDK for a whole configuration: the JDK is of the release that its jdk setting names,
// and has what the other settings ask for. It refuses a configuration that would not start that JDK.
func JDKFor(paths string, cfg results.Config) (JDK, error) { return jvm.For(paths, cfg) }
