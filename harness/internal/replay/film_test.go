package replay

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// config takes parameters and settings as "name=value --name=value".
func config(collector, workload string, threads int, given string) results.Config {
	cfg := results.Config{Collector: collector, Workload: workload, Threads: threads, Seed: 1}
	cfg.Params, cfg.Settings = map[string]string{}, map[string]string{}
	for pair := range strings.FieldsSeq(given) {
		name, value, _ := strings.Cut(pair, "=")
		if setting, ok := strings.CutPrefix(name, "--"); ok {
			cfg.Settings[setting] = value
		} else {
			cfg.Params[name] = value
		}
	}
	return cfg
}

func record(t *testing.T, cfg results.Config) *Film {
	t.Helper()
	film, err := Record(t.Context(), cfg, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if film.Trial.Status != results.OK {
		t.Fatal(film.Trial.Error)
	}
	return film
}

func TestTilesAddUpToTheRecord(t *testing.T) {
	for _, info := range collectors.All() {
		t.Run(info.Name, func(t *testing.T) {
			cfg := config(info.Name, "cache", 3, "ops=150000 entries=6000 every=4 --heap=16m --initial-heap=8m")
			if testing.Short() { // as under the race detector
				cfg.Params["ops"], cfg.Settings["gc-every"] = "8000", "1m"
			}
			if info.Traits.NeverCollects {
				cfg.Settings["heap"] = "64m"
			}
			film := record(t, cfg)
			plain, err := harness.Run(t.Context(), cfg, harness.Options{})
			if err != nil || plain.Checksum != film.Trial.Checksum || !film.Trial.Machine.Checked {
				t.Errorf("filmed, the checksum is %s for %s (%v), or the trial is unmarked", film.Trial.Checksum, plain.Checksum, err)
			}
			seen := 0
			for _, s := range film.scenes {
				if s.number == 0 {
					continue
				}
				seen++
				c := film.Trial.Collections[s.number-1]
				checkPicture(t, film, s.before, c.Before)
				checkPicture(t, film, s.picture, c.After)
			}
			if seen == 0 != info.Traits.NeverCollects || len(film.scenes) < seen+3 {
				t.Errorf("%d scenes, of which %d are collections", len(film.scenes), seen)
			}
			last := film.scenes[len(film.scenes)-1]
			if last.allocatedBytes != film.Trial.AllocatedBytes || last.usedBytes() != *film.Trial.Heap.EndUsedBytes {
				t.Errorf("the film ends at %d bytes allocated and %d used", last.allocatedBytes, last.usedBytes())
			}
		})
	}
}

func checkPicture(t *testing.T, film *Film, p picture, usage results.Usage) {
	t.Helper()
	if p.usedBytes() != usage.UsedBytes || p.committedBytes != usage.CommittedBytes {
		t.Fatalf("the tiles hold %d bytes of %d, and the record has %+v", p.usedBytes(), p.committedBytes, usage)
	}
	if slices.ContainsFunc(p.tiles, func(t tile) bool { return t.used > film.tileCells }) {
		t.Fatal("a tile holds more than its size")
	}
	if slices.ContainsFunc(p.tiles, func(t tile) bool { return t.used > 0 && t.use == vm.Uncommitted }) {
		t.Fatal("a tile outside every space is in use")
	}
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a longer film")
	}
}

func TestTilesShowOwnersAndAges(t *testing.T) {
	skipIfShort(t)
	film := record(t, config("serial", "window", 2, "ops=400000 entries=1500 every=100 --heap=16m --young=4m"))
	owners, ages := map[uint16]bool{}, map[uint8]bool{}
	for _, s := range film.scenes {
		for _, tile := range s.tiles {
			switch {
			case tile.used > 0 && tile.use == vm.UseEden:
				owners[tile.owner] = true
			case tile.used > 0 && tile.use == vm.UseSurvivor:
				ages[tile.age] = true
			}
		}
	}
	if !owners[1] || !owners[2] || owners[3] || len(ages) < 3 {
		t.Errorf("owners %v, ages %v", owners, ages)
	}
}

func TestSentencesNameWhatCanBeSeen(t *testing.T) {
	skipIfShort(t)
	for want, cfg := range map[string]results.Config{
		"the survivor space overflowed": config("serial", "cache", 1, "ops=200000 entries=20000 every=2 --heap=24m"),
		"lie between the live objects":  config("marksweep", "cache", 1, "ops=200000 entries=10000 --heap=8m"),
	} {
		tells := func(s scene) bool { return s.number > 0 && strings.Contains(s.sentence(), want) }
		if !slices.ContainsFunc(record(t, cfg).scenes, tells) {
			t.Errorf("no collection of %s says %q", cfg.Collector, want)
		}
	}

	mixed := scene{copiedBytes: 3 << 20, event: results.Collection{
		Kind:       results.Mixed,
		Cause:      "G1 Evacuation Pause",
		DurationNs: 2e6,
		Tenuring:   &results.Tenuring{},
	}}
	mixed.event.Before.UsedBytes = 9 << 20
	mixed.event.Before.Eden.CapacityBytes = 4 << 20
	mixed.before.tiles = []tile{{use: vm.UseCandidate, used: 1 << 17}, {use: vm.UseCandidate, used: 1 << 17}}
	mixed.tiles = []tile{{use: vm.UseFree}, {use: vm.UseCandidate, used: 1 << 17}}
	const want = "Eden was full, so in 2 ms it copied 3 MiB, emptied old regions that held 1 MiB and freed 9 MiB."
	if got := mixed.sentence(); got != want {
		t.Errorf("got %q", got)
	}
}

// Random tiles do not compress, so this is the largest that a film can be.
func TestConcurrentCopyingIsNotCreditedToAPause(t *testing.T) {
	skipIfShort(t)
	shown := record(t, config("shenandoah", "cache", 1, "ops=1500000 entries=20000 every=8 --heap=48m")).show()
	between := 0
	for _, s := range shown.Scenes {
		if strings.HasPrefix(s.Sentence, "While the threads ran") {
			between++
		} else if strings.HasSuffix(s.Title, " pause") && strings.Contains(s.Sentence, "copied") {
			t.Errorf("%s: %s", s.Title, s.Sentence)
		}
	}
	if between == 0 || len(shown.Timeline.Copying) == 0 {
		t.Errorf("%d scenes and %d marks of concurrent copying", between, len(shown.Timeline.Copying))
	}
}

func TestALongRunIsThinnedAndKeepsWhatIsRare(t *testing.T) {
	skipIfShort(t)
	random := rand.New(rand.NewPCG(1, 2))
	noise := func() picture {
		p := picture{tiles: make([]tile, maxTiles)}
		for i := range p.tiles {
			bits := random.Uint32()
			p.tiles[i] = tile{heap.Cells(bits & 255), vm.Use(bits >> 8 & 7), uint8(bits >> 12 & 15), uint16(bits >> 16 & 255)}
		}
		return p
	}
	r := newReel(1)
	const collections, rare = 8*maxCollections - 8, 1234
	for i := range collections {
		s := scene{picture: noise(), before: noise(), event: results.Collection{Kind: results.Young}}
		s.at = time.Duration(i)
		if i == rare {
			s.event.Kind = results.Full
		}
		r.addCollection(s)
	}
	for range maxMoments - 1 {
		r.addMoment(scene{picture: noise()})
	}
	film := &Film{tileCells: 256, scenes: r.scenes(), collections: r.collections}
	if !slices.ContainsFunc(film.scenes, func(s scene) bool { return s.number == rare+1 }) {
		t.Error("the one full collection was dropped")
	}
	if r.kept > maxCollections || r.kept < maxCollections*9/10 || len(film.scenes) != r.kept+maxMoments-1 {
		t.Errorf("%d collections were kept, in %d scenes", r.kept, len(film.scenes))
	}
	var html bytes.Buffer
	if err := Write(&html, []*Film{film}); err != nil || html.Len() > 4_500_000 {
		t.Errorf("the page has %d bytes: %v", html.Len(), err)
	}
	r.addMoment(scene{})
	if len(r.moments) != maxMoments/2 || r.momentBytes != 2 {
		t.Errorf("%d moments, %d bytes apart", len(r.moments), r.momentBytes)
	}
}

func TestTheClockStandsStillWhilePicturesAreTaken(t *testing.T) {
	const us = time.Microsecond
	c := newClock([]interval{{10 * us, 20 * us}, {30 * us, 35 * us}})
	for at, want := range map[time.Duration]int64{5: 5, 10: 10, 15: 10, 20: 10, 25: 15, 33: 20, 50: 35} {
		if got := c.micros(at * us); got != want {
			t.Errorf("%d µs is shown as %d, not %d", at, got, want)
		}
	}
}
