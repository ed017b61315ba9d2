package harness

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

func TestEnginesAgree(t *testing.T) {
	for _, engine := range []results.Engine{results.EngineGo, results.EngineHotSpot} {
		t.Run(string(engine), func(t *testing.T) {
			cfg := results.Config{Collector: "Serial", Workload: "window", Threads: 1, Seed: 3,
				Params: map[string]string{"ops": "300000", "entries": "2000"}, Settings: map[string]string{"heap": "16m"}}
			own, err := Run(t.Context(), cfg, Options{})
			if err != nil {
				t.Fatal(err)
			}
			cfg.Engine = engine
			peer, err := Run(t.Context(), cfg, Options{})
			if errors.Is(err, hotspot.ErrNoJDK) {
				t.Skip(err)
			}
			if err != nil || peer.Checksum != own.Checksum || peer.Ops != own.Ops || peer.Engine != engine || peer.Machine.Cores == 0 {
				t.Fatalf("got %+v, %v; want checksum %s", peer, err, own.Checksum)
			}
			var total, longest int64
			for _, pause := range peer.Pauses {
				total, longest = total+pause.DurationNs, max(longest, pause.DurationNs)
			}
			if peer.GC.PauseTotalNs != total || *peer.GC.PauseMaxNs != longest {
				t.Errorf("the pauses total %d, and the longest is %d, but the sums are %+v", total, longest, peer.GC)
			}
			if engine == results.EngineHotSpot && (*peer.GC.Young != *own.GC.Young || *peer.Heap.EdenBytes != *own.Heap.EdenBytes) {
				t.Errorf("the JVM collects an Eden of %d bytes %d times, and heaplab one of %d bytes %d times",
					*peer.Heap.EdenBytes, *peer.GC.Young, *own.Heap.EdenBytes, *own.GC.Young)
			}
			cfg.Params["ops"] = "1000000000000"
			if late, err := Run(t.Context(), cfg, Options{Timeout: 50 * time.Millisecond}); err != nil || late.Status != results.Timeout {
				t.Errorf("got %s, %v; want a timeout", late.Status, err)
			}
		})
	}
}

func TestPeersRefuseWorkloadsThatTheyLack(t *testing.T) {
	mine := workloads.Workload{Name: "mine", Prepare: func(workloads.Setup) (workloads.Program, error) { return workloads.Program{}, nil }}
	for _, engine := range []results.Engine{results.EngineGo, results.EngineHotSpot} {
		_, err := Check(results.Config{Engine: engine, Collector: "serial", Workload: "mine", Threads: 1}, Options{Workloads: []workloads.Workload{mine}})
		if err == nil || !strings.Contains(err.Error(), "has no mine workload") {
			t.Errorf("%s: got %v", engine, err)
		}
	}
}
