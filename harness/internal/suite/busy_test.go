package suite

import (
	"fmt"
	"testing"
)

func TestOnlyOtherProgramsMakeTheMachineBusy(t *testing.T) {
	at := func(user, idle, children int) ticks {
		return parseTicks(fmt.Sprintf("cpu  %d 0 0 %d 0 0 0 0 0 0\ncpu0 1 2 3", user, idle),
			fmt.Sprintf("7 (a) b) R 1 7 7 0 -1 0 9 9 9 9 5 0 %d 0 20 0", children))
	}
	for _, c := range []struct {
		now  ticks
		busy bool
	}{
		{at(900, 100, 880), false}, // the trials themselves
		{at(900, 100, 400), true},
		{at(90, 10, 0), false}, // too short to tell
		{parseTicks("", ""), false},
	} {
		if start := at(0, 0, 0); start.busyUntil(c.now) != c.busy {
			t.Errorf("%+v: want busy = %v", c.now, c.busy)
		}
	}
}
