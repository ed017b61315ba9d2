package hotspot

import (
	"context"

	"github.com/heaplab/heaplab/hotspot/internal/jvm"
	"github.com/heaplab/heaplab/results"
)

// ErrNoJDK marks the errors that installing or naming another JDK would cure.
var ErrNoJDK = jvm.ErrUnavailable

// JDK is an installed Java.
type JDK struct {
	Release int    // 17
	Version string // 17.0.15
	Java    string // the path of its java program
	Home    string // its java.home
}

// FindJDK returns the first JDK that has a collector. paths lists JDK folders or java programs, as
// PATH does. When it is empty, JAVA_HOME and then PATH are tried.
func FindJDK(paths, collector string) (JDK, error) {
	found, err := jvm.Find(paths, collector)
	return JDK(found), err
}

// JDKFor is FindJDK for a whole configuration: the JDK is of the release that its jdk setting names,
// and has what the other settings ask for. It refuses a configuration that would not start that JDK.
func JDKFor(paths string, cfg results.Config) (JDK, error) {
	found, err := jvm.For(paths, cfg)
	return JDK(found), err
}

// Run measures a reference workload on this JDK, given a configuration that harness.Check has
// returned. Whatever goes wrong in the JVM is the trial's status. harness.Run calls it, and adds
// the configuration and the machine to the record.
func (j JDK) Run(ctx context.Context, cfg results.Config) (results.Trial, error) {
	return jvm.JDK(j).Run(ctx, cfg)
}
