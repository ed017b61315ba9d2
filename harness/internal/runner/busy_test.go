package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyOtherProgramsMakeTheMachineBusy(t *testing.T) {
	at := func(user, idle, children int) load {
		proc := t.TempDir()
		system := fmt.Sprintf("cpu  %d 0 0 %d 0 0 0 0 0 0\n", user, idle)
		own := fmt.Sprintf("7 (a) b) R 1 7 7 0 -1 0 9 9 9 9 5 0 %d 0%s\n", children, strings.Repeat(" 0", 35))
		os.Mkdir(filepath.Join(proc, "7"), 0o777)
		os.WriteFile(filepath.Join(proc, "stat"), []byte(system), 0o666)
		os.WriteFile(filepath.Join(proc, "7", "stat"), []byte(own), 0o666)
		if err := os.Symlink("7", filepath.Join(proc, "self")); err != nil {
			t.Skip(err)
		}
		return readLoad(proc)
	}
	for name, c := range map[string]struct {
		now  load
		busy bool
	}{
		"the trials themselves": {at(900, 100, 880), false},
		"other work":            {at(900, 100, 400), true},
		"too short to tell":     {at(90, 10, 0), false},
		"no figures":            {readLoad(t.TempDir()), false},
	} {
		start := at(0, 0, 0)
		if start.busyUntil(c.now) != c.busy {
			t.Errorf("%s: %+v: want busy = %v", name, c.now, c.busy)
		}
	}
}
