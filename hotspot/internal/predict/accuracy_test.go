package predict

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
)

func readLog(t testing.TB, path string) *gclog.Log {
	t.Helper()
	log, err := gclog.ReadFiles([]string{path}, nil, gclog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func fitted(t testing.TB, path string) *Model {
	t.Helper()
	m, err := Fit(readLog(t, path), 0)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func parsed(t testing.TB, flags string) jvmflags.Options {
	t.Helper()
	o, err := jvmflags.Parse(flags, 0)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// accuracy compares predictions with a table of real runs under other flags.
type accuracy struct {
	young, promoted, inRange int
	medianWidth              float64
}

// readTable returns the rows of a table under its heading.
func readTable(t *testing.T, table string) [][]string {
	file, err := os.Open(filepath.Join("testdata", table))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows[1:]
}

func measure(t *testing.T, table string) (a accuracy) {
	var widths []float64
	models := map[string]*Model{}
	for _, row := range readTable(t, table) {
		if models[row[0]] == nil {
			models[row[0]] = fitted(t, filepath.Join("testdata", row[0]))
		}
		m := models[row[0]]
		p, err := m.Predict(parsed(t, row[1]))
		if err != nil {
			t.Fatal(err)
		}
		young, _ := strconv.ParseFloat(row[2], 64)
		promoted, _ := strconv.ParseFloat(row[4], 64)
		if math.Abs(float64(p.Young)-young) <= young/20 {
			a.young++
		}
		if math.Abs(float64(p.PromotedBytes)-promoted) <= max(promoted/4, m.allocated()/100) {
			a.promoted++
		}
		if float64(p.PromotedLow) <= promoted && promoted <= float64(p.PromotedHigh) {
			a.inRange++
		}
		widths = append(widths, float64(p.PromotedHigh-p.PromotedLow)/max(1, promoted))
		t.Logf("%-13s %-56s young %3d (real %3.0f), promoted MB %5.1f, %5.1f to %5.1f (real %5.1f)", row[0], row[1][len("-XX:+UseSerialGC -Xms1g -Xmx1g -XX:MetaspaceSize=256m "):],
			p.Young, young, float64(p.PromotedBytes)/1e6, float64(p.PromotedLow)/1e6, float64(p.PromotedHigh)/1e6, promoted/1e6)
	}
	slices.Sort(widths)
	a.medianWidth = (widths[(len(widths)-1)/2] + widths[len(widths)/2]) / 2
	t.Logf("of %d rows: %+v", len(widths), a)
	return a
}

func TestAccuracyOnJavacAndH2(t *testing.T) {
	if a := measure(t, "other-flags.tsv"); a.young < 12 || a.promoted < 10 || a.inRange < 11 || a.medianWidth >= 0.5 {
		t.Errorf("%+v", a)
	}
}

// These two were held out while the model was written, and the bounds are what it then reached.
// It underestimates Saxon where part of a document is promoted, which keeps the rest alive.
func TestAccuracyOnSaxonAndRhino(t *testing.T) {
	if a := measure(t, "held-out.tsv"); a.young < 12 || a.promoted < 10 || a.inRange < 10 {
		t.Errorf("%+v", a)
	}
}

// The logs have no ages, and the flags change the heap's size, its growth and G1's young generation.
func TestAccuracyOnLuceneAndHSQLDB(t *testing.T) {
	rows := readTable(t, "services/runs.tsv")
	models := map[string]*Model{}
	var near int
	var startMs float64
	var misses, unchanged []float64
	for _, row := range rows {
		log, flags := row[0], parsed(t, row[2])
		young, _ := strconv.ParseFloat(row[3], 64)
		pauseMs, _ := strconv.ParseFloat(row[8], 64)
		own := models[log] == nil
		if own {
			models[log], startMs = fitted(t, "testdata/services/"+log), pauseMs
		}
		m := models[log]
		trial, err := m.Simulate(m.merge(flags), Likeliest)
		if err != nil {
			t.Fatal(err)
		}
		gc, mark := trial.GC, "missed"
		if math.Abs(float64(*gc.Young)-young) <= max(4, 0.15*young) {
			near, mark = near+1, ""
		}
		got, real := float64(gc.PauseTotalNs)/float64(m.log.Trial.GC.PauseTotalNs), pauseMs/startMs
		t.Logf("%-31s young %3d (%3.0f) full %d (%s) pauses %.2f (%.2f) %s %s", log[5:], *gc.Young, young,
			gc.Full, row[6], got, real, row[2], mark)
		if !own {
			misses, unchanged = append(misses, max(got/real, real/got)), append(unchanged, max(real, 1/real))
		}
		if got < 0.85 && real > 1 {
			t.Errorf("%s under %s: a gain is predicted, and pauses really took %.2f times as long", log, row[2], real)
		}
	}
	slices.Sort(misses)
	slices.Sort(unchanged)
	median, ninetieth := misses[len(misses)/2], misses[len(misses)*9/10]
	t.Logf("young collections within 15%%, or 4: %d of %d. Pause time is off by a factor of %.2f in the median, and %.2f "+
		"in nine of ten; predicting no change would be off by %.2f", near, len(rows), median, ninetieth, unchanged[len(unchanged)/2])
	if near*10 < len(rows)*9 || median > 1.25 || ninetieth > 1.8 {
		t.Fail()
	}
}
