package hotspot

import (
	"io"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
)

// FlagSet is a JVM's command line in heaplab's terms: its Collector, its Settings, the Unmodelled
// flags, all its Words, and Warnings. Args writes it for a JDK release.
//
// It shows only the flags that steer the JVM, so any of it may be stored. The values of properties,
// agents, error commands and the like come out through Whole alone, which is for standard output.
type FlagSet = jvmflags.Options

// ReadFlags reads JVM flags as a JDK release would; 0 stands for 17. The value is the flags, a
// pasted command line, or the path of a file of options or of a start script. Nothing is run.
func ReadFlags(value string, jdk int) (FlagSet, error) { return jvmflags.Load(value, jdk) }

// FlagsOf is ReadFlags for options that are already split into words.
func FlagsOf(words []string, jdk int) (FlagSet, error) { return jvmflags.Of(words, jdk) }

// PublicFlags returns those options that may be shown and stored.
func PublicFlags(words []string) []string { return jvmflags.Public(words) }

// JoinFlags writes flags as one line, for a shell or for ReadFlags.
func JoinFlags(flags []string) string { return jvmflags.Join(flags) }

// CopyLog copies a GC log without the private options that JDK 8 prints at its top.
func CopyLog(dst io.Writer, src io.Reader) error { return gclog.Copy(dst, src) }

// Collectors returns heaplab's names for the collectors that some release of HotSpot has.
func Collectors() []string { return family.Names() }
