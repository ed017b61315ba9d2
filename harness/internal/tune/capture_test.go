package tune

import (
	"testing"

	"github.com/heaplab/heaplab/results"
)

// These are trials of a capture of Derby, on a machine so busy that the clock favoured a young of 8m.
func TestACapturesPricesIgnoreABusyMachine(t *testing.T) {
	const ms, mib = 1e6, 1 << 20
	var tried []results.Trial
	for _, row := range [][5]int64{ // pauses, full ones, MiB copied, ms by the clock, ms of CPU
		{41, 0, 56, 687, 62}, {98, 0, 47, 526, 79}, {16, 8, 143, 2895, 265}, {35, 0, 56, 344, 64},
		{52, 0, 52, 283, 63}, {1019, 0, 54, 1918, 271}, {80, 0, 98, 1238, 135},
	} {
		tried = append(tried, results.Trial{GC: &results.GC{Pauses: row[0], Full: row[1],
			CopiedBytes: new(row[2] * mib), PauseTotalNs: row[3] * ms, PauseCPUNs: new(row[4] * ms)}})
	}
	p := prices{live: 21 * mib}
	p.fitToCPU(tried)
	start, small := 41*p.fixedNs+56*mib*p.survivedNs, 98*p.fixedNs+47*mib*p.survivedNs
	if start < 50*ms || start > 75*ms || small < start {
		t.Errorf("the start is priced at %.0f ms, and the small young at %.0f", start/ms, small/ms)
	}
}
