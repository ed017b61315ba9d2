package policy

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

func g1Values(t *testing.T, given string) settings.Values {
	t.Helper()
	v := settings.Values{}
	for pair := range strings.FieldsSeq(given) {
		name, text, _ := strings.Cut(pair, "=")
		if err := v.Set(name, text); err != nil {
			t.Fatal(err)
		}
	}
	return v
}

func g1Rules(t *testing.T, given string) *G1 { return NewG1(g1Values(t, given)) }

// trainedG1 has seen pauses of 1 ms, and 1 ms more for each MiB copied. A tenth of Eden survives them.
func trainedG1() *G1Model {
	m := new(G1Model)
	for range 30 {
		m.Learn(G1Pause{
			G1Work:   G1Work{EdenBytes: 100 * units.MiB},
			Duration: 11 * time.Millisecond, Copying: 10 * time.Millisecond, FromEden: 10 * units.MiB,
		})
	}
	return m
}

func TestG1RegionSizeFollowsTheRelease(t *testing.T) {
	for given, want := range map[string]int64{
		"heap=5g":                        4,
		"heap=5g jdk=8":                  2,
		"heap=8g initial-heap=64m":       4,
		"heap=8g initial-heap=64m jdk=8": 2,
		"region-size=3m":                 4,
		"region-size=3m jdk=8":           2,
		"region-size=4m jdk=8":           4,
	} {
		if got := G1RegionBytes(g1Values(t, given)) / units.MiB; got != want {
			t.Errorf("%s: regions of %d MiB, want %d", given, got, want)
		}
	}
}

func TestG1RefusesWhatAJVMRefuses(t *testing.T) {
	for given, want := range map[string]string{
		"heap=8m region-size=8m":    "--region-size",
		"min-young-percent=70":      "max-young-percent",
		"heap=16m initial-heap=32m": "initial-heap",
	} {
		if err := CheckG1(g1Values(t, given)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v", given, err)
		}
	}
}

func TestG1EdenFollowsTheGoalWithinItsBounds(t *testing.T) {
	model := trainedG1()
	for _, c := range []struct {
		given       string
		free        int
		mixing      bool
		least, most int
	}{
		{"pause-goal=21ms", 1000, false, 195, 200},
		{"pause-goal=41ms", 1000, false, 390, 400},
		{"pause-goal=1ms", 1000, false, 50, 50},
		{"pause-goal=1ms min-young-percent=20", 1000, false, 200, 200},
		{"pause-goal=1ms initial-young=300m", 1000, false, 300, 300},
		{"pause-goal=1ms young=256m", 1000, false, 256, 256},
		{"pause-goal=1ms new-ratio=3", 1000, false, 250, 250},
		{"", 1000, false, 600, 600},
		{"max-young-percent=30", 1000, false, 300, 300},
		{"max-young=20m", 1000, false, 20, 20},
		{"", 1000, true, 50, 50},
		{"jdk=25", 1000, true, 600, 600},
		{"", 700, false, 491, 491}, // the reserve, and 2.2 times the survivors
		{"reserve-percent=0", 700, false, 573, 573},
		{"jdk=25", 700, false, 573, 573},
		{"jdk=25", 200, false, 150, 150}, // half of the reserve
		{"", 120, false, 50, 50},         // the lower bound wins
		{"", 30, false, 30, 30},
		{"", 0, false, 1, 1},
	} {
		g := g1Rules(t, "heap=1000m "+c.given)
		plan := g.Young(G1Outlook{
			Regions: 1000, Free: c.free, Mixing: c.mixing, Survival: model.EdenSurvival(),
			Fits: func(eden int) bool { return model.Fits(G1Work{EdenBytes: g.Bytes(eden)}, g.PauseGoal) },
		})
		if plan.Eden < c.least || plan.Eden > c.most {
			t.Errorf("%+v: Eden has %d regions, for %s", c, plan.Eden, plan.Reason)
		}
	}
}

// The JVMs logged these sizes under -Xms128m -Xmx128m -Xmn64m -XX:G1ReservePercent=30.
func TestG1ReserveCutsAFixedYoungOnlyOn25(t *testing.T) {
	for _, c := range []struct {
		jdk                          string
		free, survivors, eden, limit int
	}{{"17", 66, 6, 58, 8}, {"25", 79, 6, 58, 8}, {"25", 76, 6, 57, 8}, {"25", 66, 6, 47, 7}, {"25", 58, 5, 39, 6}} {
		g := g1Rules(t, "heap=128m young=64m reserve-percent=30 jdk="+c.jdk)
		got := g.Young(G1Outlook{Regions: 128, Free: c.free, Survivors: c.survivors})
		if got.Eden != c.eden || got.Survivors != c.limit {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

func TestG1PausesEarlyOnlyOn17(t *testing.T) {
	for jdk, want := range map[string]bool{"8": false, "17": true, "25": false} {
		g := g1Rules(t, "jdk="+jdk)
		// With a tenth more for buffers, these need 10 and 3 regions.
		if g.Prevents(9<<20, 2<<20, 12) != want || g.Prevents(9<<20, 2<<20, 13) {
			t.Errorf("JDK %s", jdk)
		}
	}
}

// mixedSizes returns the old regions of each mixed collection, if so many are half live.
func mixedSizes(g *G1, old int, mayPostpone bool) (sizes []int) {
	model := trainedG1()
	c := g.Candidates(slices.Repeat([]G1Region{{LiveBytes: units.MiB / 2}}, old), g.MaxRegions)
	c.Rank(model)
	total := func(groups []G1Group) (regions int) {
		for _, group := range groups {
			regions += len(group.Regions)
		}
		return regions
	}
	for len(c.Groups) > 0 {
		sizes = append(sizes, total(c.Take(g.MaxRegions, mayPostpone, func(groups []G1Group) bool {
			return model.Fits(G1Work{OldBytes: g.Bytes(total(groups)) / 2}, g.PauseGoal)
		})))
	}
	return sizes
}

func TestG1SpreadsCandidatesOverMixedCollections(t *testing.T) {
	// In a heap of 100 regions, the garbage of ten is tolerated.
	for _, c := range []struct {
		given       string
		old         int
		mayPostpone bool
		want        []int
	}{
		{"young=32m", 37, false, []int{4, 4, 4, 4, 4, 4, 3}}, // as JDK 17 logged it
		{"young=32m pause-goal=1ms", 37, true, []int{4, 4, 4, 4, 4, 4, 3}},
		{"young=32m jdk=25", 37, false, []int{5, 5, 5, 5, 4, 3}},
		{"young=32m jdk=8", 37, false, []int{5, 5, 5, 5, 5, 2}},
		{"young=32m mixed-count-target=2", 37, false, []int{14, 13}},
		{"young=32m mixed-count-target=2 jdk=8", 37, false, []int{10, 10, 7}},
		{"young=32m mixed-count-target=0", 37, false, []int{37}},
		{"young=32m mixed-count-target=100", 50, false, slices.Repeat([]int{1}, 40)},
		{"", 37, false, []int{10, 10, 7}},
		{"pause-goal=4.5ms", 37, false, []int{6, 6, 6, 6, 3}},
		{"pause-goal=2.2ms", 22, false, []int{2, 2, 2, 2, 2, 2}},
		{"pause-goal=1.7ms", 22, false, []int{2, 2, 2, 2, 2, 2}},
		{"pause-goal=1.7ms", 22, true, slices.Repeat([]int{1}, 12)},
		{"", 3, false, []int{1}},
		{"jdk=8", 3, false, nil},
		{"", 0, false, nil},
	} {
		if got := mixedSizes(g1Rules(t, "heap=100m "+c.given), c.old, c.mayPostpone); !slices.Equal(got, c.want) {
			t.Errorf("%+v: %v", c, got)
		}
	}
}

func TestG1MarkingThresholdAdaptsAfterThreeCycles(t *testing.T) {
	// What is usable, less young and what is promoted during five seconds of marking.
	for _, c := range []struct {
		given         string
		regions       int
		first, stable int64
	}{
		{"", 1000, 450, 850 - 100 - 50},
		{"reserve-percent=25", 1000, 450, 700 - 100 - 50},
		{"", 400, 180, 380 - 100 - 50},
		{"adaptive-ihop=false ihop=30", 1000, 300, 300},
		{"jdk=8", 1000, 450, 450},
	} {
		m := g1Rules(t, "heap=1000m initial-heap=8m "+c.given).NewMarking()
		for cycles := range 10 {
			if got := m.Threshold(c.regions) / units.MiB; cycles < g1TimedCycles && got != c.first {
				t.Errorf("%+v: %d MiB after %d cycles", c, got, cycles)
			}
			m.Started()
			for range 5 {
				m.Record(time.Second, 10*units.MiB, 100)
			}
			m.Ended()
		}
		if got := (m.Threshold(c.regions) + units.MiB/2) / units.MiB; got != c.stable {
			t.Errorf("%+v: %d MiB", c, got)
		}
	}
}

func TestG1BuffersAreSizedByWhatWasCopied(t *testing.T) {
	for _, c := range []struct {
		jdk                string
		copied, used, want int64 // in KiB
	}{
		{"17", 0, 0, 4}, {"17", 1000, 1100, 100}, {"17", 90000, 90000, 512},
		{"8", 600, 700, 300}, {"8", 600, 1100, 150},
	} {
		b := g1Rules(t, "jdk="+c.jdk).NewBuffers()
		b.Record(c.copied*units.KiB, c.used*units.KiB)
		if got := b.Bytes(2) / units.KiB; got != c.want {
			t.Errorf("%+v: %d KiB", c, got)
		}
	}
}
