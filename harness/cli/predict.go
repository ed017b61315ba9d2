package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/results/report/jvmtext"
)

type predictCommand struct {
	Files        []string `arg:"" name:"log" help:"The files of one GC log, or - for standard input."`
	JVMFlags     string   `name:"jvm-flags" placeholder:"FLAGS" help:"Flags to predict for, or a jvm.options file."`
	JDK          int      `name:"jdk" placeholder:"N" help:"JDK release that the flags are for. By default the one that wrote the log."`
	Out          string   `placeholder:"DIR" help:"Write a report with plots into this folder."`
	SaveWorkload string   `placeholder:"FILE" help:"Save the fitted lifetimes as a file for the custom workload."`
	windowFlags
}

func (*predictCommand) Help() string {
	return `The flags change those of the log. If they name both a collector and a heap size they replace them, and what they leave out has its default.
It gives no figures if its model cannot reproduce the log, or if the live set may not fit the new heap.

Examples:

  heaplab predict gc.log --jvm-flags="-Xmn256m -XX:SurvivorRatio=4"
  heaplab predict gc.log --save-workload app.toml`
}

func (c *predictCommand) run(e *env) error {
	workloads := e.files(output.Workload)
	if err := cmp.Or(workloads.Check(c.SaveWorkload), e.checkOut(c.Out)); err != nil {
		return err
	}
	log, err := c.readLog(e, c.Files)
	if err != nil {
		return err
	}
	flags, err := hotspot.ReadFlagsFor(log, c.JVMFlags, c.JDK)
	if err != nil {
		return badInput(fmt.Errorf("--jvm-flags: %w", err))
	}
	model, err := hotspot.Fit(log, flags.JDK)
	if err != nil {
		return badInput(err)
	}
	prediction, err := model.Predict(flags)
	if err != nil {
		return badInput(err)
	}
	if c.SaveWorkload != "" {
		text, err := model.Workload()
		if err == nil {
			err = workloads.Write(c.SaveWorkload, []byte(text))
		}
		if err != nil {
			return badInput(fmt.Errorf("--save-workload: %w", err))
		}
		e.notef("Workload: %s. Its first lines say how to run it.", c.SaveWorkload)
	}
	whole := flags.Whole(strings.Fields(prediction.JVMFlags))
	shown := jvmtext.PredictionPage(log.String(), model.Assumptions(), prediction, whole)
	prediction.JVMFlags = whole
	return e.respond(response{page: shown, object: prediction, dir: c.Out})
}
