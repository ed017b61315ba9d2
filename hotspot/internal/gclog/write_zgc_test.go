package gclog

import (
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
	if written != want.Pauses || got.Pauses < int64(len(distinct)) || got.Pauses > written || *got.Old != *want.Old || *got.Stalls == 0 || log.Skipped > 0 || !log.JVM.Generational {
		t.Errorf("read %d pauses and %d cycles of %d and %d, and skipped %d lines, of\n%s",
			got.Pauses, *got.Old, want.Pauses, *want.Old, log.Skipped, &text)
	}
}
