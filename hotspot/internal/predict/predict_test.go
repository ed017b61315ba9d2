package predict

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
)

const recorded = "../gclog/testdata/"

// synthetic is a Serial log with a 64 MiB Eden in which, at each collection, the given ages hold
// 1 MiB each and the oldest dies.
func synthetic(t testing.TB, ages int) *gclog.Log {
	text := "[0.001s] Using Serial\n[0.001s] Heap Max Capacity: 240M\n"
	for i := range 40 {
		lines := []string{"Desired survivor size 4194304 bytes, new threshold 15 (max threshold 15)"}
		for age := 1; age <= min(ages, i+1); age++ {
			lines = append(lines, fmt.Sprintf("- age %d: 1048576 bytes", age))
		}
		before, after := 1024*min(ages, i), 1024*min(ages, i+1)
		lines = append(lines, fmt.Sprintf("DefNew: 0K(73728K)->0K(73728K) Eden: 65536K(65536K)->0K(65536K) From: %dK(8192K)->%dK(8192K)", before, after),
			"Tenured: 0K(163840K)->0K(163840K)", "Pause Young (Allocation Failure) 64M->1M(232M) 2.000ms")
		for _, line := range lines {
			text += fmt.Sprintf("[%d.000s] GC(%d) %s\n", i+1, i, line)
		}
	}
	log, err := gclog.Read(strings.NewReader(text), gclog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// A row that is missing below the threshold is a death, not an unknown.
func TestKnownLifetimes(t *testing.T) {
	m, err := Fit(synthetic(t, 3), 0)
	if err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]int64{
		"":                           0,
		"-XX:MaxTenuringThreshold=3": 0,
		"-XX:MaxTenuringThreshold=2": 38 << 20,
		"-XX:MaxTenuringThreshold=0": 40 << 20,
	} {
		p, err := m.Predict(parsed(t, flags))
		if err != nil || p.Young != 40 || p.PromotedBytes != want || p.PromotedHigh > want*9/8 {
			t.Errorf("%q: %+v, %v; want %d bytes promoted", flags, p, err, want)
		}
	}
	p, err := m.Predict(parsed(t, "-XX:+UseParallelGC -XX:InitialTenuringThreshold=0 -XX:+NeverTenure"))
	if err != nil || p.PromotedBytes != 0 {
		t.Errorf("NeverTenure under Parallel: %+v, %v; want nothing promoted", p, err)
	}
}

func TestPredictionsAreOrderly(t *testing.T) {
	var models []*Model
	for _, name := range []string{"jdk8-cms", "jdk8-g1", "jdk8-parallel", "jdk8-cms-plain", "jdk17-g1", "jdk25-serial"} {
		models = append(models, fitted(t, recorded+name+".log.gz"))
	}
	rapid.Check(t, func(r *rapid.T) {
		m := models[rapid.IntRange(0, len(models)-1).Draw(r, "log")]
		p, err := m.Predict(parsed(t, fmt.Sprintf("%s -Xmx%dm -Xmn%dm -XX:SurvivorRatio=%d -XX:MaxTenuringThreshold=%d",
			rapid.SampledFrom([]string{"", "-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseSerialGC"}).Draw(r, "collector"), rapid.IntRange(16, 512).Draw(r, "heap"),
			rapid.IntRange(1, 600).Draw(r, "young"), rapid.IntRange(1, 16).Draw(r, "ratio"), rapid.IntRange(0, 16).Draw(r, "threshold"))))
		if err != nil {
			r.Fatal(err)
		}
		if p.Counts == nil {
			return
		}
		if p.FullLow > p.Full || p.Full > p.FullHigh || p.PromotedLow < 0 || p.PromotedLow > p.PromotedBytes || p.PromotedBytes > p.PromotedHigh || float64(p.PromotedBytes) > 1.1*m.allocated() || p.SurvivorUse > 1.001 {
			r.Fatalf("%+v", p)
		}
	})
}
