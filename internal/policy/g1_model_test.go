package policy

import (
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// copying is a pause that copies so much of an Eden, at 2 ns a byte.
func copying(eden, survived int64) G1Pause {
	took := time.Duration(2 * survived)
	return G1Pause{G1Work: G1Work{EdenBytes: eden}, Duration: took, Copying: took, FromEden: survived}
}

// After one such pause, JDK 17 with 2 GC threads predicted 364 ms for the next.
func TestG1StartsFromADearGuess(t *testing.T) {
	for jdk, holdsYoungBack := range map[string]bool{"8": true, "17": true, "25": false} {
		m := NewG1(settings.Values{settings.JDK.Name: jdk}).FirstGuess(2)
		m.Learn(copying(19*units.MiB, 6*units.MiB))
		predicted := m.Predict(G1Work{EdenBytes: 16 * units.MiB})
		if predicted > 200*time.Millisecond != holdsYoungBack {
			t.Errorf("JDK %s predicts %v", jdk, predicted)
		}
	}
}

func TestSmallEdensSayLittleOfALargeOne(t *testing.T) {
	var m G1Model
	for range 5 {
		m.Learn(copying(2*units.MiB, units.MiB))
	}
	m.Learn(copying(200*units.MiB, 10*units.MiB))
	if got := m.EdenSurvival(); got < 0.05 || got > 0.06 {
		t.Errorf("5%% of the large Eden survived, and %.1f%% is predicted", 100*got)
	}
}
