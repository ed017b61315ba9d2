package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/heaplab/heaplab/results"
)

// storeTimes stores ten trials whose times are scaled, and spread over 6%.
func storeTimes(t *testing.T, seed uint64, scale float64) string {
	dir := t.TempDir()
	store, _, err := results.OpenStore(filepath.Join(dir, results.TrialsFile), func(results.Trial) {})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	random := rand.New(rand.NewPCG(seed, 0))
	for range 10 {
		store.Append(results.Trial{Schema: results.Schema, Status: results.OK,
			WallNs: int64(1e8 * scale * (1 + 0.06*random.Float64())),
			Config: results.Config{Collector: "serial", Workload: "cache", Threads: 1}})
	}
	return dir
}

func TestCompareGatesOnItsThreshold(t *testing.T) {
	before, same, slower := storeTimes(t, 1, 1), storeTimes(t, 2, 1), storeTimes(t, 3, 1.15)
	for _, c := range []struct {
		args []string
		want int
	}{
		{[]string{before, same}, 0},
		{[]string{before, slower}, exitFailed},
		{[]string{before, slower, "--json"}, exitFailed},
		{[]string{slower, before}, 0},
		{[]string{before, slower, "--threshold=25%"}, 0},
		{[]string{before, slower, "--threshold=much"}, exitBadInput},
		{[]string{before, slower, "--metric=wal"}, exitBadInput},
	} {
		var said bytes.Buffer
		e := &env{ctx: t.Context(), stdout: &said, stderr: &said}
		if got := e.exitStatus(dispatch(e, append([]string{"compare"}, c.args...))); got != c.want {
			t.Errorf("%q exits with %d, not %d:\n%s", c.args, got, c.want, &said)
		}
	}
}

func TestASignalEndsTheDrawingOfPlots(t *testing.T) {
	ctx, signal := context.WithCancel(t.Context())
	e := &env{ctx: ctx, stdout: io.Discard, stderr: io.Discard}
	err := e.draw(t.TempDir(), "", func() error {
		signal()
		<-t.Context().Done() // drawing that outlasts the test
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
