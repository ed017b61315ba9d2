package jvmflags

import (
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/settings"
)

// survey.go took this from real JVMs on linux/amd64. A cell is a flag's standing, and its range.
//
//go:embed flags.tsv
var catalogText string

// surveys are the releases in the columns of flags.tsv, each with the last release that it stands for.
var surveys = []struct{ release, through int }{{8, 8}, {11, 13}, {17, 18}, {21, 24}, {25, 25}}

// The kinds of value.
const (
	kindSwitch  = "switch"
	kindWhole   = "whole"
	kindDecimal = "decimal"
	kindText    = "text"
)

// Standings besides those of unlocks.
const (
	absent  = "-"
	ignored = "ignored" // accepted with a warning
)

// unlocks are the flags that must come before others, by the standing of those.
var unlocks = map[string]string{
	"diagnostic":   "UnlockDiagnosticVMOptions",
	"experimental": "UnlockExperimentalVMOptions",
}

// Options other than -XX ones that stop a JVM outside these releases from starting.
var launcherOptions = []struct {
	start *regexp.Regexp
	family.Releases
}{
	{regexp.MustCompile(`^(-Xincgc|-Xbootclasspath(/p)?:|-Djava\.(endorsed|ext)\.dirs=.)`), family.Releases{Last: 8}},
	{regexp.MustCompile(`^-d64$`), family.Releases{Last: 9}},
	{regexp.MustCompile(`^--enable-native-access`), family.Releases{First: 17}},
	{regexp.MustCompile(`^(-Xlog(:|$)|--)`), family.Releases{First: 9}},
}

// entry is what the JVMs say of one -XX flag. The zero value is a flag that none has.
type entry struct {
	name, kind string
	cells      []string
}

var catalog = sync.OnceValue(func() map[string]entry {
	entries := map[string]entry{}
	for line := range strings.Lines(catalogText) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		entries[strings.ToLower(fields[0])] = entry{name: fields[0], kind: fields[1], cells: fields[2:]}
	}
	delete(entries, "flag") // the heading
	return entries
})

func lookUp(name string) entry { return catalog()[strings.ToLower(name)] }

// Exists reports whether any release has a flag of this name.
func Exists(name string) bool { return lookUp(name).name != "" }

// column returns the survey that stands for a release.
func column(jdk int) int {
	for i, s := range surveys {
		if jdk <= s.through {
			return i
		}
	}
	return len(surveys) - 1
}

func surveyed(jdk int) bool { return surveys[column(jdk)].release == jdk }

// on returns the flag's standing on a release, and its range if it has one.
func (e entry) on(jdk int) (standing, bounds string) {
	if e.cells == nil {
		return absent, ""
	}
	standing, bounds, _ = strings.Cut(e.cells[column(jdk)], " ")
	return standing, bounds
}

// obeyed reports whether a release has the flag, and does not ignore it.
func (e entry) obeyed(jdk int) bool {
	standing, _ := e.on(jdk)
	return standing != absent && standing != ignored
}

// unlockOf returns the flag that must be on before another, or "".
func unlockOf(f flag, jdk int) string {
	standing, _ := lookUp(f.name).on(jdk)
	switch {
	case !f.isXX || isUnlock(f.name):
		return ""
	case strings.EqualFold(f.name, settings.ShenandoahHeuristics.XX) && f.value == "aggressive":
		standing = "diagnostic" // which no list shows, since it goes by the value
	}
	return unlocks[standing]
}

func isUnlock(name string) bool {
	return strings.EqualFold(name, unlocks["diagnostic"]) || strings.EqualFold(name, unlocks["experimental"])
}

// checkValue refuses a value of the wrong kind, or outside the flag's range.
func (e entry) checkValue(f flag, jdk int) error {
	switch {
	case e.kind == kindSwitch && !f.isSwitch:
		return fmt.Errorf("write -XX:+%s or -XX:-%[1]s", e.name)
	case e.kind != kindSwitch && f.isSwitch:
		return fmt.Errorf("write -XX:%s=VALUE", e.name)
	case e.kind == kindSwitch || e.kind == kindText:
		return nil
	}
	number, err := strconv.ParseFloat(f.value, 64)
	if err != nil || e.kind == kindWhole && strings.ContainsAny(f.value, ".e") {
		return fmt.Errorf("give a %s number", e.kind)
	}
	_, bounds := e.on(jdk)
	leastText, mostText, ranged := strings.Cut(bounds, "..")
	least, _ := strconv.ParseFloat(leastText, 64)
	most, unbounded := strconv.ParseFloat(mostText, 64)
	switch {
	case ranged && number < least:
		return fmt.Errorf("give at least %s", leastText)
	case unbounded == nil && number > most:
		return fmt.Errorf("give at most %s", mostText)
	}
	return nil
}

// refusal returns why a release refuses an option whatever stands beside it, or nil.
func refusal(word string, jdk int) error {
	for _, option := range launcherOptions {
		if option.start.MatchString(word) && !option.Has(jdk) {
			return fmt.Errorf("%s needs %s", Masked(word), option.Releases)
		}
	}
	f := read(word)[0]
	if !f.isXX || namesFile(word) {
		return nil
	}
	if collector := collectorOf(f.name); collector.Known() && f.is(true) {
		_, err := collector.Flags(jdk)
		return err
	}
	e := lookUp(f.name)
	switch standing, _ := e.on(jdk); {
	case standing == absent && (e.name != "" || surveyed(jdk)):
		return fmt.Errorf("it has no flag %s", Masked(word))
	case standing == absent || standing == ignored || strings.Contains(word, "$"):
		return nil
	}
	if err := e.checkValue(f, jdk); err != nil {
		return fmt.Errorf("%s: %w", Masked(word), err)
	}
	return nil
}

// collectorOf returns the collector that a flag selects, or the zero one.
func collectorOf(name string) *family.Collector {
	return family.Find(func(c *family.Collector) bool { return strings.EqualFold(c.Flag, name) })
}
