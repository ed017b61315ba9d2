package cli

import (
	"errors"
	"fmt"
	"time"

	recording "github.com/heaplab/heaplab/harness/internal/capture"
	"github.com/heaplab/heaplab/harness/internal/launch"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/workloads"
)

type captureCommand struct {
	Command []string `arg:"" optional:"" help:"After --, the command that starts your program: java with its arguments, or a start script."`

	Out  string        `placeholder:"FILE" default:"app.capture" help:"The capture to write. Its name ends in .capture. Default: app.capture."`
	From time.Duration `placeholder:"DURATION" help:"Leave out start-up until this time, but keep what it left alive."`
	programFlags
}

func (*captureCommand) Help() string {
	return `The program runs once, on JDK 8 to 25, and about ten times slower than usual. The capture has class names, sizes and references, and no value or text from the heap. Give it as --workload to run, suite or tune.

Examples:

  heaplab capture --out app.capture -- java -jar app.jar
  heaplab capture --from 10s --load-after 10s --load ./load.sh -- bin/start-server.sh`
}

func (c *captureCommand) check() error {
	switch {
	case len(c.Command) == 0:
		return errors.New("nothing to capture: give your program's command after --, such as -- java -jar app.jar")
	case !workloads.IsCapture(c.Out):
		return fmt.Errorf("--out: the name must end in %s, by which --workload knows it", capture.Extension)
	case c.From < 0:
		return errors.New("--from must be positive, such as 10s")
	case c.RunFor > 0 && c.From >= c.RunFor:
		return errors.New("the run would be over before the capture starts: raise --run-for, or lower --from")
	}
	return nil
}

func (c *captureCommand) run(e *env) error {
	if err := c.check(); err != nil {
		return badInput(err)
	}
	program, err := c.program(c.Command)
	if err != nil {
		return err
	}
	files := e.files(output.Capture)
	if err := files.Check(c.Out); err != nil {
		return badInput(err)
	}
	launcher, err := launch.Open()
	if err != nil {
		return err
	}
	defer launcher.Close()
	e.notef("Running the program once. For this run, Serial and a heap for up to %s of live objects replace its "+
		"own collector and heap flags.", units.Size(recording.MaxLiveBytes()))
	shown := captureProgress{env: e, began: time.Now()}
	result, err := recording.Record(e.ctx, launcher, program,
		recording.Options{Path: c.Out, Files: files, From: c.From, Progress: shown.show})
	shown.clear()
	if err != nil {
		return err
	}
	e.warn(result.Warnings...)
	if e.json {
		return e.printJSON(result)
	}
	e.printf("Captured %s of allocation on JDK %d: %d objects and %d stores, with up to %s alive.\n",
		units.Size(result.AllocatedBytes), result.JDK, result.Objects, result.Stores, units.Size(result.MaxLiveBytes))
	e.printf("%s takes %s, or %.2f bytes an object.\n\n", c.Out, units.Size(result.FileBytes),
		float64(result.FileBytes)/float64(result.Objects))
	path := hotspot.JoinFlags([]string{c.Out})
	e.printf("  heaplab suite --workload %[1]s\n  heaplab run --workload %[1]s --by-class --jvm-flags=FLAGS\n"+
		"  heaplab tune --workload %[1]s --jvm-flags=FLAGS\n", path)
	return nil
}

// captureProgress has no bar, since a program does not say how much it will allocate. It rewrites one line
// on a terminal, and adds a line now and then elsewhere.
type captureProgress struct {
	*env
	began time.Time
	next  time.Duration
}

func (p *captureProgress) show(s capture.Summary) {
	const interval = 10 * time.Second
	elapsed := time.Since(p.began)
	line := fmt.Sprintf("%v: %s allocated, in %d objects", elapsed.Round(time.Second),
		units.Size(s.AllocatedBytes), s.Objects)
	if isTerminal(p.stderr) {
		p.clear()
		fmt.Fprint(p.stderr, line)
	} else if elapsed >= p.next {
		p.next = elapsed + interval
		p.notef("%s", line)
	}
}

func (p *captureProgress) clear() {
	if isTerminal(p.stderr) {
		fmt.Fprint(p.stderr, "\r\x1b[K")
	}
}
