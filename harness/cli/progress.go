package cli

import (
	"fmt"

	"github.com/schollz/progressbar/v3"
)

// progress shows a suite on standard error: its notes always, and a bar on a terminal. The bar has
// no ticker, so it draws only between trials.
type progress struct {
	*env
	bar *progressbar.ProgressBar
}

func (p *progress) Start(trials int) {
	if trials > 0 && isTerminal(p.stderr) {
		p.bar = progressbar.NewOptions(trials, progressbar.OptionSetWriter(p.stderr), progressbar.OptionSetWidth(14),
			progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(true), progressbar.OptionUseANSICodes(true),
			progressbar.OptionClearOnFinish())
	}
}

func (p *progress) Note(text string) {
	p.clear()
	p.notef("%s", text)
}

func (p *progress) Running(what string) {
	if p.bar != nil {
		p.bar.Describe(fmt.Sprintf("%-36.36s", what))
	}
}

func (p *progress) Finished() {
	if p.bar != nil {
		p.bar.Add(1)
	}
}

func (p *progress) clear() {
	if p.bar != nil {
		p.bar.Clear()
	}
}
