package workloads_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/results"
)

func shapeConfig(t *testing.T, collector, text string, threads, ops int, settings string) results.Config {
	t.Helper()
	cfg := config(collector, "custom", threads, fmt.Sprint("ops=", ops), settings)
	cfg.Params["file"] = filepath.Join(t.TempDir(), "shape.toml")
	if err := os.WriteFile(cfg.Params["file"], []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return cfg
}

func near(t *testing.T, what string, got, want int64) {
	t.Helper()
	if math.Abs(float64(got-want)) > 0.05*float64(want) {
		t.Errorf("%s: %d bytes, want about %d", what, got, want)
	}
}

func TestCustomFollowsItsFile(t *testing.T) {
	for _, version := range []string{"version = 1", "version = 2"} {
		text := version + `
			stores = 0.5
			skew = [4, 1]
			sizes = { 64 = 3, 608 = 1 } # 200 on average
			lifetimes = { 0 = 3, 4000000 = 1 }
			`
		skewed := run(t, shapeConfig(t, "semispace", text, 2, 50_000, "heap=16m"))
		near(t, version+", the busy thread", skewed.Mutators[0].AllocatedBytes, 50_000*200)
		near(t, version+", the other thread", skewed.Mutators[1].AllocatedBytes, 50_000*200/4)

		all := run(t, shapeConfig(t, "semispace", text+"live-set = 500000", 1, 50_000, "heap=8m")).Collections
		near(t, version+", live", all[len(all)-1].After.UsedBytes, 500_000+4_000_000/4)
	}
}

// The checksum is that of the first release.
func TestVersion1DoesWhatItDid(t *testing.T) {
	const params = "ops=1000000 file=../internal/shape/testdata/version1.toml"
	trial := run(t, config("serial", "custom", 1, params, "heap=64m"))
	if trial.Checksum != "497067707835" || trial.AllocatedBytes != 65916160 {
		t.Errorf("checksum %s, with %d bytes allocated", trial.Checksum, trial.AllocatedBytes)
	}
}

func TestHeadersChangeNoChecksum(t *testing.T) {
	for _, version := range []string{"version = 1", "version = 2"} {
		text := version + "\nsizes = { 24 = 1, 28 = 1, 256 = 1, 257 = 1 }\nlifetimes = { 0 = 1, 8k = 1 }"
		want := run(t, shapeConfig(t, "semispace", text, 1, 2000, "heap=2m")).Checksum
		for _, headers := range []string{"compact-headers=true", "compressed-class-pointers=false"} {
			if got := run(t, shapeConfig(t, "semispace", text, 1, 2000, "heap=2m "+headers)).Checksum; got != want {
				t.Errorf("%s with %s: checksum %s, want %s", version, headers, got, want)
			}
		}
	}
}

func TestLifetimesEndWithTheirPhaseOrCycle(t *testing.T) {
	const text = `version = 2
		sizes = { 128 = 1 }
		phase.load = { length = "1m", set-up = true, lifetimes = { forever = 1 } }
		phase.grow = { length = "1m", lifetimes = { cycle = 1 } }
		phase.sort = { length = "1m", lifetimes = { phase = 1 } }
		phase.idle = { length = "1m", lifetimes = { 0 = 1 } }`
	const mib = 1 << 20
	// Live data at the middle of each phase, in the set-up and two cycles.
	want := []int64{mib / 2, 3 * mib / 2, 5 * mib / 2, 2 * mib, 3 * mib / 2, 5 * mib / 2, 2 * mib}
	all := run(t, shapeConfig(t, "marksweep", text, 1, 7*mib/128, "heap=8m gc-every=512k")).Collections
	for i, live := range want {
		if got := all[2*i].After.UsedBytes; math.Abs(float64(got-live)) > mib/4 {
			t.Errorf("%d bytes are live in phase %d, want about %d", got, i, live)
		}
	}
}

// Everything dies within a tenth of Eden, but once one member of a queue is in old, all that follow survive.
func TestTheDeadOfAQueueKeepTheirSuccessorsAlive(t *testing.T) {
	const text = "version = 2\nstructure = 'KIND'\nsizes = { 64 = 1 }\nlifetimes = { 0 = 1, 100k = 1 }"
	promotedShare := func(structure string) float64 {
		text := strings.Replace(text, "KIND", structure, 1)
		trial := run(t, shapeConfig(t, "serial", text, 1, 200_000, "heap=16m young=2m max-tenuring=0"))
		return float64(*trial.GC.PromotedBytes) / float64(trial.AllocatedBytes)
	}
	if list, queue := promotedShare("list"), promotedShare("queue"); list > 0.05 || queue < 0.3 {
		t.Errorf("%.2f of lists and %.2f of a queue were promoted", list, queue)
	}
}

func TestDoublyLinkedGarbageIsCyclic(t *testing.T) {
	const text = "version = 2\nstructure = 'KIND'\nsizes = { 64 = 1 }\nlifetimes = { 100k = 1 }"
	for structure, wantLeak := range map[string]bool{"tree": false, "list": false, "doubly-linked": true} {
		text := strings.Replace(text, "KIND", structure, 1)
		trial := run(t, shapeConfig(t, "refcount", text, 1, 50_000, "heap=8m cycles=false"))
		if leaked := *trial.GC.LeakedBytes; (leaked > 0) != wantLeak {
			t.Errorf("%s: leaked %d bytes", structure, leaked)
		}
	}
}
