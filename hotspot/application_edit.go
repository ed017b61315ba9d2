package hotspot

import (
	"slices"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/settings"
)

// Rewrite returns the words of start, with only those edits that give the collector and the settings of to.
// It fails if the JDK would refuse them.
func Rewrite(start, to FlagSet, jdk int) (words []string, edits []Edit, err error) {
	if _, _, err := to.Args(jdk); err != nil {
		return nil, nil, err
	}
	words = slices.Clone(start.Words)
	edit := func(setting string, replaced, add []string) {
		e := Edit{Setting: setting, Add: add}
		words = slices.DeleteFunc(words, func(word string) bool {
			sets := func(flag string) bool { return slices.Equal(jvmflags.Names(flag), jvmflags.Names(word)) }
			if slices.ContainsFunc(replaced, sets) {
				e.Remove = append(e.Remove, word)
			}
			return slices.Contains(e.Remove, word)
		})
		if words = append(words, add...); len(add)+len(e.Remove) > 0 {
			edits = append(edits, e)
		}
	}
	if to.Collector != start.Collector {
		old, _ := jvmflags.CollectorFlags(start.Collector, jdk)
		add, _ := jvmflags.CollectorFlags(to.Collector, jdk)
		edit("collector", old, add)
	}
	for _, info := range settings.All() {
		switch {
		case to.Settings[info.Name] == start.Settings[info.Name] || info == settings.MinHeap.Info:
		case info.Given(to.Settings):
			flag := []string{jvmflags.Flag(info, to.Settings)}
			edit(info.Name, flag, jvmflags.Unlocked(flag, jdk))
		default:
			edit(info.Name, []string{jvmflags.Flag(info, start.Settings)}, nil)
		}
	}
	return words, edits, nil
}
