package hotspot

import (
	"cmp"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
)

// Edit is one difference between two sets of flags: the words to Add and to Remove for a Setting.
type Edit = jvmflags.Edit

// ReadFlagsFor is ReadFlags for the JVM that wrote a log, unless jdk names another release. Where the log
// does not name its own, the release is one that takes the flags.
func ReadFlagsFor(log *Log, value string, jdk int) (FlagSet, error) {
	jvm := log.read.JVM
	flags, err := ReadFlags(value, cmp.Or(jdk, jvm.Release()))
	if err != nil || jdk != 0 || jvm.Version != "" || !jvm.Unified {
		return flags, err
	}
	for _, release := range []int{flags.JDK, 11, 21, 25} {
		if other, err := ReadFlags(value, release); err == nil && jvmflags.Check(other.Words, release) == nil {
			return other, nil
		}
	}
	return flags, nil
}

// MemoryOf returns the memory of a log's machine or container, or 0 if neither it nor the flags show that.
func MemoryOf(log *Log, given FlagSet) int64 {
	_, _, rule := StartOf(log, given)
	return rule.MemoryBytes
}
