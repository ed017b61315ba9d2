package cli

import (
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/heaplab/heaplab/harness/internal/runner"
)

// progress shows a series of trials on standard error: its notes always, and a bar on a terminal.
// The bar has no ticker, so it draws only between trials.
type progress struct {
	*env
	bar *progressbar.ProgressBar
}

func (p *progress) Note(text string) {
	p.clear()
	p.notef("%s", text)
}

func (p *progress) Show(now runner.Progress) {
	const steps = 100
	if !isTerminal(p.stderr) {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(p.stderr), progressbar.OptionSetWidth(14),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionUseANSICodes(true), progressbar.OptionShowDescriptionAtLineEnd())
	}
	left := ""
	if now.Left > 0 {
		left = fmt.Sprint(max(time.Second, now.Left.Round(time.Second)), " left")
	}
	p.bar.Set(min(steps-1, int(now.Share*steps))) // a full bar would draw no more
	p.bar.Describe(fmt.Sprintf("%-14s %-38.38s", left, now.Doing))
}

func (p *progress) clear() {
	if p.bar != nil {
		p.bar.Clear()
	}
}
