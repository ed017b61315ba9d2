package policy

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/units"
)

// logged is a row of testdata/parallel.tsv: a collection of a real JVM, and the sizes that it chose.
type logged struct {
	Timing
	full, explicit, overflow              bool
	edenUsed, survived, promoted, oldUsed int64
	eden, old                             int64
}

func parseLogged(line string) logged {
	fields := strings.Split(line, "\t")
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(fields[i], 10, 64)
		return n
	}
	return logged{
		full:     strings.HasPrefix(fields[0], "full"),
		explicit: strings.HasSuffix(fields[0], "explicit"),
		Timing:   Timing{time.Duration(number(1)) * time.Microsecond, time.Duration(number(2)) * time.Microsecond},
		edenUsed: number(3) * units.KiB,
		survived: number(4) * units.KiB,
		promoted: number(5),
		overflow: fields[6] == "true",
		oldUsed:  number(7) * units.KiB,
		eden:     number(8) * units.KiB,
		old:      number(9) * units.KiB,
	}
}

// The policy keeps its own sizes throughout a run, so an error in one step would grow in the next.
func TestFedHotSpotsPausesTheAdaptivePolicyChoosesItsSizes(t *testing.T) {
	text, err := os.ReadFile("testdata/parallel.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range strings.Split(strings.ReplaceAll(string(text), "\r", ""), "\nrun\t")[1:] {
		lines := strings.Split(strings.TrimSpace(run), "\n")
		t.Run(lines[0], func(t *testing.T) { replayParallel(t, newApplication(t, lines[0]), lines[1:]) })
	}
}

func replayParallel(t *testing.T, a *application, lines []string) {
	guarantee, old := NewGuarantee(), a.Old.Initial
	for i, line := range lines {
		c := parseLogged(line)
		if c.full {
			a.Layout, old = a.AfterFull(FullSample{
				Timing: c.Timing, Explicit: c.explicit,
				EdenUsed: c.edenUsed, FromUsed: c.survived, OldUsed: c.oldUsed,
				OldCapacity: old, ExpectedPromotion: guarantee.Expected(),
			}, a.Layout)
		} else {
			guarantee.Record(c.promoted)
			old = a.OldToHold(c.oldUsed, old)
			a.Layout = a.AfterYoung(YoungSample{
				Timing: c.Timing, Explicit: c.explicit,
				Survived: c.survived, Promoted: c.promoted, Overflow: c.overflow, OldCapacity: old,
			}, a.Swapped())
		}
		if a.Eden != c.eden || old != c.old {
			t.Fatalf("after collection %d, Eden is %s and old %s, not %s and %s",
				i, units.Size(a.Eden), units.Size(old), units.Size(c.eden), units.Size(c.old))
		}
	}
}
