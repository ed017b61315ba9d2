package analysis

import (
	"fmt"
	"slices"
	"testing"

	"github.com/heaplab/heaplab/results"
)

func claiming(trials []results.Trial, claims ...results.Claim) string {
	for i := range trials {
		trials[i].Plan.Claims = claims
	}
	return fmt.Sprint(New(trials).Claims().Blocks)
}

func byWall(order string) results.Claim {
	return results.Claim{Text: "x", Metric: "wall", Order: order}
}

func TestAClaimHoldsOnlyIfEveryStepDoes(t *testing.T) {
	for order, want := range map[string]outcome{
		"a < c":         held,
		"a <= b < c":    held,
		"B <= A, b < c": held,
		"a < b < c":     undecided,
		"a < absent":    undecided,
		"c < a":         refuted,
		"c <= a":        refuted,
		"a < c < b":     refuted,
	} {
		wantIn(t, claiming(noisy(1, 10, 0.02, 200, 200, 300), byWall(order)), "Outcome: "+want.String())
	}
}

func TestFewRoundsDecideNothingAndATieIsNotLess(t *testing.T) {
	wantIn(t, claiming(noisy(1, 2, 0.02, 200, 900), byWall("a < b")), "Outcome: "+undecided.String())
	wantIn(t, claiming(noisy(1, 6, 0, 200, 200), byWall("a < b")), "Outcome: "+refuted.String())
}

func TestACrossingIsTwoPartsInTwoHeaps(t *testing.T) {
	tight, roomy := noisy(1, 6, 0.01, 200, 300), noisy(2, 6, 0.01, 300, 200)
	for i := range tight {
		tight[i].Plan.HeapFactor, roomy[i].Plan.HeapFactor, roomy[i].Settings["heap"] = 2, 6, "3g"
	}
	first, second := byWall("a < b"), byWall("b < a")
	first.HeapFactor, second.HeapFactor = 2, 6
	wantIn(t, claiming(slices.Concat(tight, roomy), first, second), "Outcome: "+held.String())
}

func TestEvidenceNamesWhatTheMeanHides(t *testing.T) {
	usual, reversed, failed := noisy(1, 6, 0.01, 200, 800), noisy(2, 6, 0.01, 300, 200), noisy(3, 6, 0.01, 900, 200)
	for i := range reversed {
		reversed[i].Workload, failed[i].Workload = "reversed", "failed"
	}
	failed[0].Status = results.OutOfMemory
	wantIn(t, claiming(slices.Concat(usual, reversed, failed), byWall("a < b")), "1 of 1 claim held.", "{0.61× ",
		"a < b is false on reversed.", "a < b leaves out failed,")
}
