package tuning

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// Workload is the tuning of a workload by trials.
type Workload struct {
	Config results.Config
	Goal   string
	Trials int
	Spent  time.Duration
	// Start is the starting settings as flags, and Settings are those that the user is left with.
	Start    string
	Settings settings.Values
}

// Page gives some sections their titles.
func (w Workload) Page(sections []page.Section) page.Page {
	return page.Page{
		Title:    fmt.Sprintf("Tuning %s on %s for %s", w.Config.Collector, w.Config.Workload, w.Goal),
		Subtitle: fmt.Sprintf("%s in %v, from %s", page.Plural(w.Trials, "trial"), w.Spent.Round(100*time.Millisecond), w.Start),
		Sections: sections,
	}
}

// SettingsSection shows the settings as flags and as a suite.
func (w Workload) SettingsSection(flags page.Code) page.Section {
	return page.Section{Title: "Settings", Blocks: []page.Block{flags, page.Code{Title: "As a suite file", Text: w.Suite()}}}
}

// Suite writes a suite file that runs the tuned trial.
func (w Workload) Suite() string {
	var text strings.Builder
	line := func(key, value string) {
		if value == "true" || value == "false" || strings.Trim(value, "0123456789") == "" && value != "" {
			fmt.Fprintf(&text, "%s = %s\n", key, value)
		} else {
			quoted, _ := toml.Marshal(map[string]string{key: value})
			text.Write(quoted)
		}
	}
	cfg := w.Config
	line("collector", cfg.Collector)
	for _, info := range settings.All() {
		if info.Given(w.Settings) {
			line(info.Name, w.Settings[info.Name])
		}
	}
	line("workload", cfg.Workload)
	line("threads", fmt.Sprint(cfg.Threads))
	if cfg.Seed != 1 {
		line("seed", fmt.Sprint(cfg.Seed))
	}
	if cfg.Warmup != 0 {
		line("warmup", fmt.Sprint(cfg.Warmup))
	}
	text.WriteString("[params]\n")
	for _, name := range slices.Sorted(maps.Keys(cfg.Params)) {
		line(name, cfg.Params[name])
	}
	return text.String()
}

// Prices are what turned each candidate's counts into time. SurvivedNs and PromotedNs are for a byte.
type Prices struct {
	FixedNs, SurvivedNs, PromotedNs float64
	FullNs, LiveBytes               float64
	FullSeen                        bool
}

func (p Prices) String() string {
	source := "measured"
	if !p.FullSeen {
		source = "assumed, since no trial had one"
	}
	ns := page.Nanoseconds.Format
	return fmt.Sprintf("Each candidate had one trial, and its times are its counts at prices fitted to all of them: "+
		"%s for a young collection, plus %s for each KiB kept young and %s for each KiB promoted. "+
		"Promotion is charged its share of old collections, with at most %s alive and %s for a full one (%s).",
		ns(p.FixedNs), ns(p.SurvivedNs*1024), ns(p.PromotedNs*1024), page.Bytes.Format(p.LiveBytes), ns(p.FullNs), source)
}

// TooFewCollections is the reason when the work is too short.
func TooFewCollections(n int64) string {
	return fmt.Sprintf("The work causes only %s, too few to tune by: lengthen it with --param, or give less memory.",
		page.Plural(n, "collection"))
}

// Unheeded is the note on a candidate whose setting ran with another value, or with no effect if that is "".
func Unheeded(setting, used string) string {
	if used == "" {
		return setting + " had no effect"
	}
	return setting + " was cut to " + used
}

// Doubts are what a user should know before acting on the tuning of a workload.
type Doubts struct {
	// Dropped are the flags that the JDK would refuse.
	JDK     int
	Dropped string
	// Foreign names a collector that HotSpot never had.
	Foreign string
	// YoungCollections are those of a trial with the advice, if there is any.
	YoungCollections *int
	CutShort         bool
	Captured         bool
}

// Warnings returns a line for each doubt.
func (d Doubts) Warnings() (lines []string) {
	if d.Dropped != "" {
		lines = append(lines, fmt.Sprintf("left out of the flags for JDK %d: %s", d.JDK, d.Dropped))
	}
	if d.Foreign != "" {
		lines = append(lines, fmt.Sprintf("HotSpot has no %s collector, so the JVM flags only spell the settings", d.Foreign))
	}
	const enough = 10 // or a trial may end before its survivors are old enough to be promoted
	if young := d.YoungCollections; young != nil && *young < enough {
		longer := "--param ops=N"
		if d.Captured {
			longer = "a capture"
		}
		lines = append(lines, fmt.Sprintf("with the advice a trial has too few young collections (%d of %d) to show what "+
			"a long run promotes: check with %s, %d times as large", *young, enough, longer, enough/max(1, *young)+1))
	}
	if d.CutShort {
		lines = append(lines, "the budget cut the search or its maps short: a larger --budget may find more")
	}
	return lines
}
