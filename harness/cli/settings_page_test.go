package cli

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

var update = flag.Bool("update", false, "rewrite docs/settings.md")

const settingsIntro = `# Settings

<!-- Generated from internal/settings by: go test ./harness/cli -run SettingsPage -update -->

Each setting is a flag (~--survivor-ratio 4~) and a key of a [suite](suites.md) (~survivor-ratio = 4~).
One with a HotSpot name can also be given through ~--jvm-flags~ (~-XX:SurvivorRatio=4~), over which
heaplab's own flag wins. ~heaplab list collectors~ says which groups each collector obeys.

- Sizes read as the JVM reads them (~64m~, bare bytes) or as people type them (~64MB~, ~64MiB~, ~1.5g~),
  all in powers of 1024.
- A switch is turned on by ~--tlab~, and off by ~--no-tlab~ or ~--tlab=false~.
- Durations need a unit: ~30ms~. HotSpot's are whole milliseconds.
- A trial is also checked as a whole; see the [limits](formats.md#limits).
`

func settingsPage() string {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(settingsIntro, "~", "`"))
	page.WriteString("\n| Setting | HotSpot | Default (range) | Meaning |\n| --- | --- | --- | --- |\n")
	var group settings.Group
	for _, info := range byGroup(settings.All()) {
		if info.Group != group {
			group = info.Group
			fmt.Fprintf(&page, "| **%s** |\n", group)
		}
		xx := ""
		if info.XX != "" {
			xx = "`-XX:" + info.XX + "`"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s%s | %s |\n", info.Name, xx, cmp.Or(info.Default, "derived"), rangeOf(info), info.Help)
	}
	return page.String()
}

func byGroup(all []*settings.Info) []*settings.Info {
	first := func(info *settings.Info) int {
		return slices.IndexFunc(all, func(other *settings.Info) bool { return other.Group == info.Group })
	}
	return slices.SortedStableFunc(slices.Values(all), func(a, b *settings.Info) int { return first(a) - first(b) })
}

// rangeOf leaves out the bounds that only keep a number from overflowing. A choice's help names its values.
func rangeOf(info *settings.Info) string {
	low, high, bounded := fmt.Sprint(info.Min), fmt.Sprint(info.Max), info.Max < math.MaxInt32
	switch info.Kind {
	case settings.KindBool, settings.KindChoice:
		return ""
	case settings.KindSize:
		low, high, bounded = units.ExactSize(info.Min), units.ExactSize(info.Max), info.Max < units.TiB
	case settings.KindDuration:
		low, bounded = time.Duration(info.Min).String(), false
	}
	switch {
	case bounded:
		return " (" + low + "–" + high + ")"
	case info.Min > 0:
		return " (≥" + low + ")"
	}
	return ""
}

func TestSettingsPageIsCurrent(t *testing.T) {
	const path = "../../docs/settings.md"
	if *update {
		if err := os.WriteFile(path, []byte(settingsPage()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if strings.ReplaceAll(string(stored), "\r\n", "\n") != settingsPage() {
		t.Error("docs/settings.md is out of date: run go test ./harness/cli -run SettingsPage -update")
	}
}
