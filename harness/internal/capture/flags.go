package capture

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/units"
)

// MaxLiveBytes returns the most that a program may keep alive. Recording takes up to seven times as much.
func MaxLiveBytes() int64 {
	const most, step = 4 * units.GiB, 128 * units.MiB
	return max(step, min(most, cmp.Or(host.TotalMemory(), 8*most)/8/step*step))
}

var (
	// Dumps would be misread without these. The defaults are so unless the program says otherwise.
	requiredFlags = []string{"-XX:+UseSerialGC", "-XX:-UseTLAB", "-XX:+UseCompressedOops",
		"-XX:MarkSweepAlwaysCompactCount=1", "-XX:+StartAttachListener"}
	requiredDefaults = []string{"-XX:+UseCompressedClassPointers", "-XX:ObjectAlignmentInBytes=8",
		"-XX:-DisableAttachMechanism"}

	dumpFlags = []string{"HeapDumpBeforeFullGC", "HeapDumpAfterFullGC"}
)

// commonFlags override the program's own on any JDK.
func (s *session) commonFlags() []string {
	old := MaxLiveBytes()
	heap := units.ExactSize(old + old/2) // of which only the pages in use take memory
	flags := slices.Concat(requiredFlags, []string{
		"-XX:-UseG1GC", "-XX:-UseParallelGC", "-XX:-UseParallelOldGC", "-XX:-UseConcMarkSweepGC", "-XX:-UseParNewGC",
		"-Xms" + heap, "-Xmx" + heap, "-Xmn" + units.ExactSize(old/2), "-XX:SurvivorRatio=64", "-XX:-AlwaysPreTouch",
		// If a young collection does run, it leaves nothing in a survivor space.
		"-XX:MaxTenuringThreshold=0",
		"-XX:-HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=" + s.dir,
	})
	for _, flag := range dumpFlags {
		flags = append(flags, map[bool]string{true: "-XX:+", false: "-XX:-"}[s.From == 0]+flag)
	}
	return flags
}

func (s *session) logPath() string { return filepath.Join(s.dir, "%p.log") }

// jdk8Flags are few, because JDK 8 ignores a variable of options that has more than 1,023 characters.
func (s *session) jdk8Flags() []string {
	return append(s.commonFlags(), "-Xloggc:"+s.logPath(), "-XX:+PrintGCDetails", "-XX:-UseGCLogFileRotation")
}

// laterFlags are for JDK 9 on. They go through a file, which JDK 8 refuses at once.
func (s *session) laterFlags() ([]string, error) {
	flags := slices.Concat(
		[]string{"-XX:-PrintWarnings", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockExperimentalVMOptions"},
		s.commonFlags(), requiredDefaults,
		[]string{"-XX:-UseZGC", "-XX:-UseShenandoahGC", "-XX:-UseEpsilonGC", "-XX:-UseCompactObjectHeaders",
			"-XX:-UseLargePages", "-XX:-UseStringDeduplication", "-XX:-ScavengeBeforeFullGC",
			"-XX:PretenureSizeThreshold=0", "-XX:InitialTenuringThreshold=0",
			"-XX:HeapDumpGzipLevel=0", "-XX:FullGCHeapDumpLimit=0",
			`-Xlog:gc*:file="` + s.logPath() + `":none:filecount=0`})
	path := filepath.Join(s.dir, "options")
	return []string{"-XX:VMOptionsFile=" + path}, os.WriteFile(path, []byte("'"+strings.Join(flags, "'\n'")+"'\n"), 0o600)
}
