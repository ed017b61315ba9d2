package cli

import (
	"cmp"
	"flag"
	"fmt"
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
- The ranges are those of each value alone. A trial is also checked as a whole; see the
  [limits](formats.md#limits).
`

func settingsPage() string {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(settingsIntro, "~", "`"))
	var group settings.Group
	for _, info := range byGroup(settings.All()) {
		if info.Group != group {
			group = info.Group
			fmt.Fprintf(&page, "\n## Group: %s\n\n| Setting | HotSpot | Values | Default | Meaning |\n| --- | --- | --- | --- | --- |\n", group)
		}
		xx := ""
		if info.XX != "" {
			xx = "`-XX:" + info.XX + "`"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s | %s |\n", info.Name, xx, valuesOf(info), cmp.Or(info.Default, "derived"), info.Help)
	}
	return page.String()
}

func byGroup(all []*settings.Info) []*settings.Info {
	first := func(info *settings.Info) int {
		return slices.IndexFunc(all, func(other *settings.Info) bool { return other.Group == info.Group })
	}
	return slices.SortedStableFunc(slices.Values(all), func(a, b *settings.Info) int { return first(a) - first(b) })
}

func valuesOf(info *settings.Info) string {
	switch info.Kind {
	case settings.KindBool:
		return "true, false"
	case settings.KindChoice:
		return strings.Join(info.Choices, ", ")
	case settings.KindSize:
		return units.ExactSize(info.Min) + " to " + units.ExactSize(info.Max)
	case settings.KindDuration:
		return fmt.Sprintf("%v to %v", time.Duration(info.Min), time.Duration(info.Max))
	}
	return fmt.Sprintf("%d to %d", info.Min, info.Max)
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
