package analysis

import (
	"slices"
	"testing"

	"github.com/heaplab/heaplab/results"
)

func claiming(trials []results.Trial, claims ...results.Claim) []TestedClaim {
	for i := range trials {
		trials[i].Plan.Claims = claims
	}
	return New(trials).Claims()
}

func byWall(order string) results.Claim {
	return results.Claim{Text: "x", Metric: "wall", Order: order}
}

func TestAClaimHoldsOnlyIfEveryStepDoes(t *testing.T) {
	for order, want := range map[string]Outcome{
		"a < c":         Held,
		"a <= b < c":    Held,
		"B <= A, b < c": Held,
		"a < b < c":     Undecided,
		"a < absent":    Undecided,
		"c < a":         Refuted,
		"c <= a":        Refuted,
		"a < c < b":     Refuted,
	} {
		if got := claiming(noisy(1, 10, 0.02, 200, 200, 300), byWall(order)); got[0].Outcome != want {
			t.Errorf("%s: got %+v", order, got)
		}
	}
}

func TestFewRoundsDecideNothingAndATieIsNotLess(t *testing.T) {
	if got := claiming(noisy(1, 2, 0.02, 200, 900), byWall("a < b")); got[0].Outcome != Undecided {
		t.Errorf("two rounds gave %+v", got)
	}
	if got := claiming(noisy(1, 6, 0, 200, 200), byWall("a < b")); got[0].Outcome != Refuted {
		t.Errorf("a tie gave %+v", got)
	}
}

func TestACrossingIsTwoPartsInTwoHeaps(t *testing.T) {
	tight, roomy := noisy(1, 6, 0.01, 200, 300), noisy(2, 6, 0.01, 300, 200)
	for i := range tight {
		tight[i].Plan.HeapFactor, roomy[i].Plan.HeapFactor, roomy[i].Settings["heap"] = 2, 6, "3g"
	}
	first, second := byWall("a < b"), byWall("b < a")
	first.HeapFactor, second.HeapFactor = 2, 6
	if got := claiming(slices.Concat(tight, roomy), first, second); len(got) != 1 || got[0].Outcome != Held {
		t.Errorf("got %+v", got)
	}
}

func TestEvidenceNamesWhatTheMeanHides(t *testing.T) {
	usual, reversed, failed := noisy(1, 6, 0.01, 200, 800), noisy(2, 6, 0.01, 300, 200), noisy(3, 6, 0.01, 900, 200)
	for i := range reversed {
		reversed[i].Workload, failed[i].Workload = "reversed", "failed"
	}
	failed[0].Status = results.OutOfMemory
	e := claiming(slices.Concat(usual, reversed, failed), byWall("a < b"))[0].Evidence[0]
	if e.Outcome != Held || e.Jobs != 2 || !slices.Equal(e.Reversed, []string{"reversed"}) ||
		!slices.Equal(e.Failed, []string{"failed"}) {
		t.Errorf("got %+v", e)
	}
}
