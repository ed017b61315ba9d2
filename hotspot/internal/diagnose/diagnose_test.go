package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
)

func names(d Diagnosis) (found []string) {
	for _, f := range d.Findings {
		found = append(found, f.Name)
	}
	return found
}

func recorded(t *testing.T, name string) Diagnosis {
	log, err := gclog.ReadFiles([]string{"../gclog/testdata/" + name + ".log.gz"}, nil, gclog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Log(log)
}

func TestRecordedProblems(t *testing.T) {
	for name, wanted := range map[string][]string{
		"jdk17-serial":       {"survivor overflow", "early promotion"},
		"jdk8-parallel":      {"survivor overflow"},
		"jdk8-cms":           {"concurrent mode failure"},
		"jdk25-g1-humongous": {"humongous pressure", "promotion failure"},
	} {
		found := names(recorded(t, name))
		for _, want := range wanted {
			if !slices.Contains(found, want) {
				t.Errorf("%s: found %q; want %q", name, found, want)
			}
		}
	}
}

func TestMissingDataNamesItsFlag(t *testing.T) {
	for name, want := range map[string]Unchecked{
		"jdk17-g1-plain": {"TLAB waste", "-Xlog:gc+tlab=debug"},
		"jdk8-cms-plain": {"early promotion", "-XX:+PrintTenuringDistribution"},
	} {
		if got := recorded(t, name).Unchecked; !slices.Contains(got, want) {
			t.Errorf("%s: %v; want %v", name, got, want)
		}
	}
}

// Each case spoils a healthy log in one way, which must be the only finding.
func TestEachProblemAlone(t *testing.T) {
	const young = `%d.000: [GC (Allocation Failure) TLAB totals: thrds: 1  refills: 50 max: 50 slow allocs: 0 max 0 waste:  0.1%% gc: 0B max: 0B slow: 4000B max: 4000B
[DefNew
Desired survivor size 524288 bytes, new threshold 15 (max 15)
- age   1:      10240 bytes,      10240 total
: 8202K->10K(9216K), 0.1 secs] 9202K->1010K(31744K), 0.1 secs] [Times: user=0.10 sys=0.00, real=0.10 secs]
Total time for which application threads were stopped: 0.1001 seconds, Stopping threads took: 0.0001 seconds
`
	var ages string
	for age := 1; age <= 15; age++ {
		ages += fmt.Sprintf("- age %d: 680 bytes, 0 total\n", age)
	}
	spoil := func(old, new string) func(int) string {
		return func(i int) string { return strings.Replace(fmt.Sprintf(young, i), old, new, 1) }
	}
	full := func(cause string, seconds float64, growth int) func(int) string {
		return func(i int) string {
			return fmt.Sprintf("%d.000: [Full GC (%s) [Tenured: 20000K->%dK(22528K), 0.1 secs] 29000K->%[3]dK(31744K), %.1f secs]\n", i, cause, 9000+i*growth, seconds)
		}
	}
	for want, event := range map[string]func(int) string{
		"":                         spoil("", ""),
		"needless copying":         spoil("- age   1:      10240 bytes,      10240 total\n", ages),
		"TLAB waste":               spoil("0.1% gc: 0B", "12.0% gc: 1000000B"),
		"allocation outside TLABs": spoil("slow allocs: 0", "slow allocs: 900"),
		"slow safepoints":          spoil("0.1001 seconds, Stopping threads took: 0.0001", "0.4 seconds, Stopping threads took: 0.3"),
		"system time":              spoil("user=0.10 sys=0.00", "user=0.01 sys=0.09"),
		"promotion failure":        spoil("[DefNew", "[DefNew (promotion failed) "),
		"full-collection thrash":   full("Allocation Failure", 0.9, 0),
		"growing live set":         full("Allocation Failure", 0.1, 300),
		"explicit collections":     full("System.gc()", 0.1, 0),
	} {
		var text strings.Builder
		for i := range 20 {
			text.WriteString(event(i))
		}
		log, err := gclog.Read(strings.NewReader(text.String()), gclog.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(names(Log(log)), ", "); got != want {
			t.Errorf("found %q; want %q", got, want)
		}
	}
}
