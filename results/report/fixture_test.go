package report

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

var eleven = []string{"epsilon", "marksweep", "semispace", "markcompact", "serial", "parnew", "parallel", "refcount",
	"incremental", "cms", "g1"}

// invent makes up a record with every part filled in. Collectors later in the list are slower, by
// far more than the noise, and epsilon never collects.
func invent(random *rand.Rand, cfg results.Config, round int) results.Trial {
	rank := float64(slices.Index(eleven, cfg.Collector) + 2)
	noise := func(v float64) int64 { return int64(v * math.Exp(random.NormFloat64()/100)) }
	wall := 1e8 * (1 + rank/4)
	if cfg.Settings["tlab"] == "false" {
		wall *= 3 * float64(cfg.Threads)
	}
	t := results.Trial{Schema: results.Schema, Status: results.OK, Config: cfg,
		Plan:     &results.Plan{Suite: "invented", Round: round},
		Checksum: "42", WallNs: noise(wall), CPUNs: new(noise(wall * 1.2)), Ops: 1e6 * int64(cfg.Threads),
		AllocatedBytes: 1 << 29,
		Heap:           &results.Heap{TotalBytes: 1 << 25},
		GC:             &results.GC{},
		TLAB:           &results.TLAB{Refills: 900, GCWasteBytes: 1 << 20, BufferBytes: 1 << 29},
		Contention: &results.Contention{CASAttempts: new(noise(wall / 1e5)),
			CASFailures: new(int64(cfg.Threads - 1))},
		Machine: results.Machine{CPU: "Test CPU", Cores: 2, OS: "linux", Arch: "amd64"}}
	for id := range cfg.Threads {
		t.Mutators = append(t.Mutators, results.Mutator{ID: id, EndNs: t.WallNs, AllocatedBytes: noise(1 << 27)})
	}
	if cfg.Collector == "epsilon" {
		return t
	}
	const pauses = 12
	var times []int64
	for i := range int64(pauses) {
		p := results.Pause{Kind: results.Young, StartNs: (2*i + 1) * t.WallNs / (2 * pauses),
			DurationNs: noise(1e5 * rank * (1 + random.Float64()))}
		usage := func(used int64) results.Usage {
			return results.Usage{Space: results.Space{UsedBytes: used + i<<19, CapacityBytes: 1 << 25},
				Old: results.Space{UsedBytes: i << 19, CapacityBytes: 1 << 24}}
		}
		c := results.Collection{Before: usage(1 << 24), After: usage(1 << 20), TLAB: t.TLAB,
			Tenuring: &results.Tenuring{Threshold: 4, SurvivedBytes: 1 << 20, PromotedBytes: 1 << 19,
				AgeBytes: []int64{noise(8e5), noise(4e5), noise(3e5), noise(28e4)}}}
		if i == pauses-2 {
			p.Kind, p.DurationNs, c.Tenuring = results.Full, 4*p.DurationNs, nil
		}
		c.Kind, c.StartNs, c.DurationNs = p.Kind, p.StartNs, p.DurationNs
		c.Phases = []results.Phase{{Name: "roots", StartNs: c.StartNs, DurationNs: c.DurationNs / 4},
			{Name: "copy", StartNs: c.StartNs + c.DurationNs/4, DurationNs: c.DurationNs / 2, Workers: 3}}
		t.Pauses, t.Collections, times = append(t.Pauses, p), append(t.Collections, c), append(times, p.DurationNs)
		t.GC.PauseTotalNs += p.DurationNs
	}
	slices.Sort(times)
	t.GC.Pauses, t.GC.Young, t.GC.Full, t.GC.PromotedBytes = pauses, new(int64(pauses-1)), 1, new(int64(pauses<<19))
	t.GC.PauseMaxNs = new(slices.Max(times))
	t.GC.PauseP50Ns, t.GC.PauseP99Ns, t.GC.PauseCPUNs = new(sample.Percentile(times, 50)),
		new(sample.Percentile(times, 99)), &t.GC.PauseTotalNs
	t.Safepoint = &results.Safepoint{Count: pauses, ReachP50Ns: noise(4e3), ReachP99Ns: noise(3e4),
		ReachMaxNs: noise(3e4)}
	return t
}

// config gives epsilon a larger heap, as a suite does. Settings come as names and values in turn.
func config(collector, workload string, threads int, settings ...string) results.Config {
	cfg := results.Config{Engine: results.EngineHeaplab, Collector: collector, Workload: workload, Threads: threads,
		Settings: map[string]string{"heap": "32m"}}
	for pair := range slices.Chunk(settings, 2) {
		cfg.Settings[pair[0]] = pair[1]
	}
	if collector == "epsilon" {
		cfg.Settings["heap"] = strconv.Itoa(threads) + "g"
	}
	return cfg
}

func rounds(seed uint64, n int, configs ...results.Config) []results.Trial {
	random := rand.New(rand.NewPCG(seed, 0))
	var trials []results.Trial
	for round := range n {
		for _, cfg := range configs {
			trials = append(trials, invent(random, cfg, round))
		}
	}
	return trials
}

// ragged is no full matrix: two cases on all collectors, a thread sweep, and TLABs off for one.
func ragged(collectors ...string) []results.Config {
	var configs []results.Config
	for _, collector := range collectors {
		configs = append(configs, config(collector, "cache", 1), config(collector, "churn", 1),
			config(collector, "churn", 2), config(collector, "churn", 4))
	}
	for _, threads := range []int{1, 2, 4} {
		configs = append(configs, config("serial", "churn", threads, "tlab", "false"))
	}
	return configs
}
