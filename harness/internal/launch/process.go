package launch

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/heaplab/heaplab/harness/internal/runner"
)

// A process leads a group of its own. The zero one was never started.
type process struct {
	pid int
	// done is closed when it ends, with err and state set.
	done  chan struct{}
	err   error
	state *os.ProcessState
	// printed is closed when all of its output has been read from pipe.
	printed chan struct{}
	pipe    *os.File
}

func start(args, env []string, input *Input, out io.Writer) *process {
	p := &process{done: make(chan struct{}), printed: make(chan struct{})}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), env...), runner.OwnGroup()
	if p.err = p.connect(cmd, input, out); p.err != nil {
		close(p.done)
		return p
	}
	p.pid = cmd.Process.Pid
	go func() {
		p.err = cmd.Wait()
		p.state = cmd.ProcessState
		close(p.done)
	}()
	return p
}

// connect starts cmd on pipes of its own, since those of package exec would make Wait last until every
// descendant has ended.
func (p *process) connect(cmd *exec.Cmd, input *Input, out io.Writer) error {
	if input != nil {
		stdin, err := input.open()
		if err != nil {
			return err
		}
		defer stdin.Close()
		cmd.Stdin = stdin
	}
	pipe, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdout.Close()
	p.pipe, cmd.Stdout, cmd.Stderr = pipe, stdout, stdout
	go func() {
		io.Copy(out, pipe)
		close(p.printed)
	}()
	return cmd.Start()
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// wait is for a process that has been killed.
func (p *process) wait() {
	if p.pipe == nil {
		return
	}
	<-p.done
	select {
	case <-p.printed:
	case <-time.After(time.Second): // something that left the group holds the pipe
	}
	p.pipe.Close()
}

// end asks processes and groups to stop, and kills those that are still there after a time.
func end(targets []int, grace time.Duration) {
	for _, force := range []bool{false, true} {
		for _, target := range targets {
			signal(target, force)
		}
		for deadline := time.Now().Add(grace); ; time.Sleep(sampleInterval) {
			targets = slices.DeleteFunc(targets, func(target int) bool { return !alive(target) })
			if len(targets) == 0 || time.Now().After(deadline) {
				break
			}
		}
	}
}
