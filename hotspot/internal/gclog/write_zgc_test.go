package gclog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/collectors/zgc"
	"github.com/heaplab/heaplab/internal/vmtest"
	"github.com/heaplab/heaplab/mutator"
)

func TestZGCReadsBack(t *testing.T) {
	trial := vmtest.Run(t, zgc.Info, "heap=16m z-minor-interval=0.005", func(m *mutator.Mutator) {
		table := m.NewLocal(m.NewRefs(4000))
		for range 10 {
			vmtest.Refill(m, table, 0, 1, 1024)
		}
		m.Collect()
		_ = m.Try(func() { m.NewBytes(15 << 20) }) // stalls, and fails
	})
	trial.Collector = zgc.Info.Name
	var text strings.Builder
	if err := Write(&text, trial); err != nil {
		t.Fatal(err)
	}
	log := read(t, text.String(), Options{})
	got, want := log.Trial.GC, trial.GC
	// Two lines that are the same to the millisecond read as one that was logged twice.
	distinct := map[string]bool{}
	for line := range strings.Lines(text.String()) {
		if strings.Contains(line, ": Pause ") {
			distinct[strings.NewReplacer("O:", "Y:", " (Major)", "").Replace(line)] = true
		}
	}
	written := int64(strings.Count(text.String(), ": Pause "))
	if written != want.Pauses || got.Pauses < int64(len(distinct)) || got.Pauses > written || *got.Old != *want.Old || *got.Stalls == 0 || log.SkippedLines > 0 || !log.JVM.Generational {
		t.Errorf("read %d pauses and %d cycles of %d and %d, and skipped %d lines, of\n%s",
			got.Pauses, *got.Old, want.Pauses, *want.Old, log.SkippedLines, &text)
	}
}

func TestZGCPausesInOneMillisecondAreOfOneJVM(t *testing.T) {
	text := "[0.000s][info][gc] Using The Z Garbage Collector\n"
	for major := 0; major < 24; major += 6 {
		for i, minor := range []int{0, 1, 2, 3, 4, 0, 0, 5} {
			// Of two pauses with one stamp the second is the longer, so it seems to have begun first.
			text += fmt.Sprintf("[1.%03ds][info][gc,phases] GC(%d) Y: Pause Mark End 0.0%d0ms\n", major+i/2, major+minor, i+1)
		}
	}
	if log := read(t, text, Options{}); log.Trial.GC.Pauses != 32 || log.Restarts != 0 {
		t.Errorf("%d pauses and %d restarts, want 32 and none", log.Trial.GC.Pauses, log.Restarts)
	}
}
