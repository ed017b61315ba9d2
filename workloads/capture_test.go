package workloads_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

const sampleCapture = "../internal/capture/testdata/version1.capture"

func summaryOf(t *testing.T, path string) capture.Summary {
	file, _ := os.ReadFile(path)
	info, err := capture.Check(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return info.Summary
}

func TestACaptureReplaysAlikeOnEveryCollector(t *testing.T) {
	t.Parallel()
	const checksum = "5687724492386709872" // as the first release of the format read it
	for i, collector := range collectors.All() {
		if testing.Short() && i%4 != 0 {
			continue
		}
		trial := run(t, config(collector.Name, sampleCapture, 1, "", "heap=24m young=4m max-tenuring=1 verify=true"))
		if trial.Checksum != checksum {
			t.Errorf("%s: checksum %s, want %s", collector.Name, trial.Checksum, checksum)
		}
	}
}

func TestAReplayAllocatesWhatTheProgramDid(t *testing.T) {
	t.Parallel()
	summary := summaryOf(t, sampleCapture)
	trial := run(t, config("serial", sampleCapture, 2, "", "heap=24m"))
	if own := trial.AllocatedBytes - trial.Replay.TableBytes; own != 2*summary.AllocatedBytes ||
		trial.Ops != 2*summary.Objects || trial.GC.Full != 2*2 || trial.Replay.DecodeNs <= 0 {
		t.Errorf("two threads made %d bytes in %d objects, and %d full collections", own, trial.Ops, trial.GC.Full)
	}
	for _, c := range trial.Collections {
		if c.Roots != nil && c.Roots.Frames > 2*(capture.BriefRegisters+1) {
			t.Errorf("a pause had %d roots", c.Roots.Frames)
		}
	}
	compact := run(t, config("serial", sampleCapture, 2, "", "heap=24m compact-headers=true"))
	if saved := trial.AllocatedBytes - compact.AllocatedBytes; saved < 2*60_000*16 || compact.Checksum != trial.Checksum {
		t.Errorf("compact headers save %d bytes, with the checksum %s", saved, compact.Checksum)
	}
	cfg := config("serial", sampleCapture, 1, "", "heap=24m")
	cfg.Steady = true
	if steady := run(t, cfg); steady.Ops != summary.Objects-summary.SetUpObjects ||
		steady.AllocatedBytes >= summary.AllocatedBytes {
		t.Errorf("the steady state has %d objects in %d bytes", steady.Ops, steady.AllocatedBytes)
	}
}

func TestTheChecksumOfACaptureIsReadFromTheHeap(t *testing.T) {
	t.Parallel()
	// checksum wipes one note, which nothing touches from its birth to the end.
	checksum := func(wiped int) (sum uint64) {
		workload, _ := workloads.Find(sampleCapture)
		program, _ := workload.Prepare(workloads.Setup{Threads: 1, Params: pairs("ops=0")})
		info, _ := collectors.Find("serial")
		rt, err := vm.New(info, vm.Options{Settings: pairs("heap=24m pre-touch=false")})
		if err != nil {
			t.Fatal(err)
		}
		defer rt.Close()
		notes := 0
		mutator.Run(rt, 0, func(m *mutator.Mutator) {
			program.Capture.Made = func(object mutator.Ref, class int) {
				if program.Capture.Classes[class] == "char[]" && rt.Heap.Size(heap.Ref(object)).Bytes() == 40 {
					if notes++; notes == wiped {
						clear(m.Ints(object))
					}
				}
			}
			sum = program.Thread(m, 0)
		})
		return sum
	}
	if checksum(0) == checksum(56_000) {
		t.Error("a damaged object does not show")
	}
}

func TestByClassAddsUpToTheTrial(t *testing.T) {
	t.Parallel()
	for _, collector := range []string{"serial", "parallel", "semispace"} {
		cfg := config(collector, sampleCapture, 1, "", "heap=24m young=1m max-tenuring=0")
		trial, err := harness.Run(t.Context(), cfg, harness.Options{ByClass: true})
		if err != nil || trial.Status != results.OK {
			t.Fatal(err, trial.Error)
		}
		named := func(name string) results.Class {
			return trial.Classes[slices.IndexFunc(trial.Classes, func(c results.Class) bool { return c.Name == name })]
		}
		orders, garbage := named("Sample$Order"), named("long[]")
		if orders.AllocatedBytes < 40_000*32 || orders.AllocatedBytes > 60_000*32 ||
			*garbage.SurvivedBytes > garbage.AllocatedBytes/100 || *orders.SurvivedBytes < 2*2000*32 {
			t.Errorf("%s: orders %+v, garbage %+v", collector, orders, garbage)
		}
		if trial.GC.PromotedBytes == nil {
			if orders.PromotedBytes != nil {
				t.Errorf("%s promotes", collector)
			}
			continue
		}
		var promoted int64
		for _, class := range trial.Classes {
			promoted += *class.PromotedBytes
		}
		if all := *trial.GC.PromotedBytes; promoted > all || promoted < all*85/100 {
			t.Errorf("%s: the classes account for %d of the %d bytes promoted", collector, promoted, all)
		}
	}
	_, err := harness.Check(config("serial", "churn", 1, "", ""), harness.Options{ByClass: true})
	if !strings.Contains(fmt.Sprint(err), "needs a capture") {
		t.Errorf("--by-class on churn gave %v", err)
	}
}

func TestACaptureIsKnownByItsContents(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "My App.Capture")
	var digests []string
	// These have more fields than a class may, and become arrays of their size.
	for _, shape := range []capture.Shape{{Name: "Wide", Refs: 300, Longs: 2}, {Name: "Wider", Refs: 1, Narrow: 4001}} {
		var file bytes.Buffer
		w := capture.NewWriter(&file)
		w.Summary.JDK = 17
		w.Epoch(func(emit func(capture.Op)) {
			emit(capture.Op{Kind: capture.New, Shape: w.Shape(shape)})
			emit(capture.Op{Kind: capture.Store, Object: 1, Slot: uint32(shape.Refs - 1), Value: 1})
		})
		w.Close()
		os.WriteFile(path, file.Bytes(), 0o666)
		trial := run(t, config("serial", path, 1, "", "heap=8m verify=true"))
		if own := trial.AllocatedBytes - trial.Replay.TableBytes; own != shape.Bytes(0) {
			t.Errorf("%s takes %d bytes, want %d", shape.Name, own, shape.Bytes(0))
		}
		digests = append(digests, fmt.Sprint(trial.Inputs))
	}
	if digests[0] == digests[1] {
		t.Error("two captures have the inputs", digests[0])
	}
	os.Truncate(path, 70)
	if _, err := harness.Check(config("serial", path, 1, "", ""), harness.Options{}); !strings.Contains(fmt.Sprint(err), "cut short") {
		t.Errorf("a damaged capture gave %v", err)
	}
}
