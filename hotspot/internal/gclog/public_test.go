package gclog

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Other people's logs are not part of the repository, so this runs only where they lie beside it.
func TestPublicLogsMatchTheirIndex(t *testing.T) {
	const dir = "../../../../shared/gclogs/public"
	index, err := os.ReadFile(filepath.Join(dir, "index.tsv"))
	if err != nil {
		t.Skip("no public logs")
	}
	table := csv.NewReader(strings.NewReader(string(index)))
	table.Comma = '\t'
	rows, err := table.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		log, err := ReadFiles([]string{filepath.Join(dir, row[0])}, nil, Options{})
		if err != nil {
			t.Error(err)
			continue
		}
		young, _ := strconv.ParseInt(row[6], 10, 64)
		full, _ := strconv.ParseInt(row[7], 10, 64)
		total, _ := strconv.ParseFloat(row[8], 64)
		got := float64(log.Trial.GC.PauseTotalNs) / 1e6
		t.Logf("%s: %s %+v", row[0], log.JVM.Collector, log.Log)
		if log.YoungPauses != young || log.FullPauses != full || math.Abs(got-total) > total/1000 {
			t.Errorf("%s: %d young, %d full, %.3f ms; want %d, %d, %.3f", row[0], log.YoungPauses, log.FullPauses, got, young, full, total)
		}
		if !strings.HasSuffix(strings.ToLower(row[5]), log.Trial.Collector) || log.Restarts > 0 {
			t.Errorf("%s: collector %s with %d restarts; want %s with none", row[0], log.Trial.Collector, log.Restarts, row[5])
		}
	}
}
