package cli

import (
	"io"
	"strings"
	"testing"
)

func TestTuningALogWarnsOfFlagsForTrials(t *testing.T) {
	for flags, want := range map[string]int{"": 0, "--engine=hotspot --threads=64": 2} {
		var said strings.Builder
		e := &env{ctx: t.Context(), stdout: io.Discard, stderr: &said}
		err := dispatch(e, strings.Fields("tune --log "+fittedLogs+"rhino.log.gz "+flags))
		if err != nil || strings.Count(said.String(), "does nothing with --log") != want {
			t.Errorf("%q: %v\n%s", flags, err, &said)
		}
	}
}
