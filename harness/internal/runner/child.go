package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/workloads"
)

// childVariable in the environment tells this program that it was started to run one trial.
const childVariable = "HEAPLAB_TRIAL_PROCESS"

// An abandoned child gets this long to remove its temporary files.
const cleanupTime = 100 * time.Millisecond

// request is what a child reads from its standard input.
type request struct {
	Config results.Config
	harness.Options
	// Workloads keeps those of the options from being sent: the child has its own.
	Workloads struct{}
}

// response is the last line of a child's standard output.
type response struct {
	Trial   *results.Trial `json:",omitempty"`
	Refusal string         `json:",omitempty"`
}

// ServeChild returns at once, unless Execute started this process: then it runs the trial and
// exits. A program that calls Execute must call it first of all, and so must its TestMain.
func ServeChild(extra ...workloads.Workload) {
	if os.Getenv(childVariable) == "" {
		return
	}
	os.Unsetenv(childVariable)
	nameProcess()
	reply := os.Stdout
	os.Stdout = os.Stderr // a workload may print
	if err := serve(os.Stdin, reply, extra); err != nil {
		fmt.Fprintln(os.Stderr, "heaplab:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(parent io.Reader, reply io.Writer, extra []workloads.Workload) error {
	var req request
	if err := json.NewDecoder(parent).Decode(&req); err != nil {
		return fmt.Errorf("%s is set, but no trial was sent: %w", childVariable, err)
	}
	// The parent holds the pipe open for as long as it wants the trial, and the system closes it
	// however the parent ends, kill -9 included.
	ctx, abandon := context.WithCancel(context.Background())
	defer abandon()
	go func() {
		io.Copy(io.Discard, parent)
		abandon()
		time.Sleep(cleanupTime)
		EndGroup(os.Getpid())
	}()
	req.Options.Workloads = extra
	trial, err := harness.Run(ctx, req.Config, req.Options)
	if ctx.Err() != nil {
		EndGroup(os.Getpid())
		return errors.New("the trial was abandoned")
	}
	answer := response{Trial: &trial}
	if err != nil {
		answer = response{Refusal: err.Error()}
	}
	fmt.Fprintln(reply)
	return json.NewEncoder(reply).Encode(answer)
}
