//go:build unix

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPartOfASlurmArrayKeepsItsShards(t *testing.T) {
	dir := t.TempDir()
	os.MkdirAll(filepath.Join(dir, "early", "shard-2"), 0o777)
	for _, c := range []struct {
		folder, shards       string
		id, low, high, count int
		want                 string
	}{
		{"new", "", 3, 3, 3, 1, "only a part"},
		{"new", "", 2, 1, 5, 5, "--shard 2/5"},
		{"new", "", 3, 3, 3, 1, "--shard 3/5"},
		{"new", "", 4, 1, 4, 2, "--shard 4/5"},
		{"new", "", 1, 1, 6, 6, "is for --array=1-5"},
		{"from-zero", "", 0, 0, 4, 5, "--shard 1/5"},
		{"from-zero", "", 3, 3, 3, 1, "--shard 4/5"},
		{"early", "", 1, 1, 1, 1, "only a part"},
		{"early", "5", 3, 3, 3, 1, "--shard 3/5"},
	} {
		cmd := exec.Command("sh", "../../scripts/suite.sbatch", "quick", filepath.Join(dir, c.folder))
		cmd.Env = append(os.Environ(), "HEAPLAB=echo", "SHARDS="+c.shards)
		for name, value := range map[string]int{"ID": c.id, "MIN": c.low, "MAX": c.high, "COUNT": c.count} {
			cmd.Env = append(cmd.Env, fmt.Sprintf("SLURM_ARRAY_TASK_%s=%d", name, value))
		}
		if said, _ := cmd.CombinedOutput(); !strings.Contains(string(said), c.want) {
			t.Errorf("%+v: got %s", c, said)
		}
	}
}
