package launch

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
)

// guardVariable tells this program that it was started as a guard, and names the folder to delete.
const guardVariable = "HEAPLAB_GUARD"

// A guard is a second process of this program. It reads lists of targets from a pipe, which the system
// closes however this process ends, SIGKILL included. It then ends the targets of the last list.
type guard struct {
	cmd     *exec.Cmd
	pipe    io.WriteCloser
	targets []int
}

// A guard takes over before main, so that any program or test that imports this package can be one.
func init() {
	dir := os.Getenv(guardVariable)
	if dir == "" {
		return
	}
	var targets []int
	for lists := json.NewDecoder(os.Stdin); lists.Decode(&targets) == nil; {
	}
	const grace = 2 * time.Second
	end(targets, grace)
	os.RemoveAll(dir)
	os.Exit(0)
}

func startGuard(dir string) (*guard, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program)
	cmd.Args[0] = "jvm-guard"
	cmd.Env = append(os.Environ(), guardVariable+"="+dir)
	cmd.SysProcAttr = runner.OwnGroup() // which the terminal's signals do not reach
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &guard{cmd: cmd, pipe: pipe}, cmd.Start()
}

// protect replaces the guard's targets.
func (g *guard) protect(targets []int) {
	if !slices.Equal(targets, g.targets) {
		g.targets = targets
		json.NewEncoder(g.pipe).Encode(targets)
	}
}

func (g *guard) close() {
	g.pipe.Close()
	g.cmd.Wait()
}
