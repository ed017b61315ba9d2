package jvm

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/settings"
)

var (
	sets = flag.Int("sets", 5, "random sets of flags to start on each JDK")
	seed = flag.Uint64("seed", 1, "of those sets")
)

// Flags that people carry from one release to the next, some of them wrongly.
var carried = strings.Fields(`-XX:MaxRAMFraction=2 -XX:InitialRAMFraction=64 -XX:G1ConcRefinementGreenZone=4
	-XX:G1RSetRegionEntries=256 -XX:GCLockerRetryAllocationCount=9 -XX:-G1UsePreventiveGC -XX:+UseCGroupMemoryLimitForHeap
	-XX:+UnlockExperimentalVMOptions -XX:-UnlockExperimentalVMOptions -XX:+UnlockDiagnosticVMOptions
	-XX:-UnlockDiagnosticVMOptions -XX:MaxPermSize=64m -XX:+PrintGCDateStamps -XX:+PrintGCDetails -Xlog:gc
	-XX:-UseBiasedLocking -XX:+AggressiveOpts -XX:+CMSParallelRemarkEnabled -XX:+UseStringDeduplication
	-XX:+ParallelRefProcEnabled -XX:ConcGCThreads=1 -XX:ParallelGCThreads=0 -XX:G1HeapWastePercent=5 -XX:OldSize=8m
	-XX:G1MixedGCLiveThresholdPercent=90 -XX:+ZGenerational -XX:SoftMaxHeapSize=2m -XX:-UseCompressedOops
	-XX:+ScavengeBeforeFullGC -XX:+AlwaysTenure -XX:+NeverTenure -XX:+UseParNewGC -XX:MaxMetaspaceSize=128m
	-XX:+NoSuchFlag -xx:+usenuma -Xmx0x4000000 -Xms16m -Xmx0.25g --add-opens=java.base/java.lang=ALL-UNNAMED -Da=b -server`)

// draw returns one of the values that people give a setting.
func draw(random *rand.Rand, info *settings.Info) string {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	switch {
	case info.Kind == settings.KindBool:
		return pick("true", "false")
	case info.Kind == settings.KindChoice:
		return pick(info.Choices...)
	case info.Kind == settings.KindDuration:
		return pick("1ms", "50ms", "2s")
	case info.Kind == settings.KindPercent:
		return pick("1", "2.5", "10")
	case info.Kind == settings.KindSize && (info.Min < 1<<16 || info == settings.Stack.Info):
		return pick("2k", "4k", "64k", "256k", "1m", "4m")
	case info.Kind == settings.KindSize:
		return pick("1m", "2m", "4m", "8m", "12m", "16m", "33m", "64m", "256m")
	case info.Max <= 100:
		return fmt.Sprint(info.Min + random.Int64N(info.Max-info.Min+1))
	}
	return fmt.Sprint(info.Min + random.Int64N(20))
}

func randomWords(random *rand.Rand, jdk int) []string {
	collector := family.All()[random.IntN(len(family.All()))]
	words, _ := collector.Flags(jdk) // none leaves the choice to the JVM
	words = append(words, "-Xmx"+draw(random, settings.Heap.Info), "-XX:MaxRAM=512m")[:len(words)+random.IntN(3)]
	for range random.IntN(8) {
		info := settings.All()[random.IntN(len(settings.All()))]
		if v := (settings.Values{}); info.XX != "" && v.Set(info.Name, draw(random, info)) == nil {
			words = append(words, jvmflags.Flag(info, v))
		}
	}
	for range random.IntN(4) {
		words = append(words, carried[random.IntN(len(carried))])
	}
	return words
}

// The full check is: HEAPLAB_TEST_JAVA=JDK8:JDK17:JDK25 go test -run Printed -sets 200
func TestPrintedFlagsStartTheirJVM(t *testing.T) {
	jdks := []JDK{find(t, "serial")}
	for i, path := range filepath.SplitList(os.Getenv("HEAPLAB_TEST_JAVA")) {
		if jdk, err := inspect(path); err == nil && i > 0 {
			jdks = append(jdks, jdk)
		}
	}
	for _, jdk := range jdks {
		random := rand.New(rand.NewPCG(*seed, uint64(jdk.Release)))
		start := func(flags []string) (string, bool) {
			java := command(t.Context(), jdk.Java, append(flags, "-version")...)
			java.Dir = t.TempDir()
			output, err := java.CombinedOutput()
			return cause(output, err), err == nil
		}
		refused := 0
		for printed := 0; printed < *sets; {
			words := randomWords(random, jdk.Release)
			o, err := jvmflags.Parse(jvmflags.Join(words), jdk.Release)
			flags, _, unwritable := o.Args(jdk.Release)
			if err != nil || unwritable != nil {
				refused++
				continue
			}
			printed++
			if why, started := start(flags); !started {
				t.Errorf("JDK %d: %s: %s", jdk.Release, jvmflags.Join(flags), why)
			} else if why, started := start(words); started != (len(o.Warnings) == 0) {
				t.Errorf("JDK %d: %s: it says %q, and heaplab %q", jdk.Release, jvmflags.Join(words), why, o.Warnings)
			}
		}
		t.Logf("JDK %d: %d sets printed, and %d refused", jdk.Release, *sets, refused)
	}
}
