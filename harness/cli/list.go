package cli

import "github.com/heaplab/heaplab/internal/settings"

type listCommand struct{}

func (*listCommand) Help() string { return "Example:\n\n  heaplab list" }

func (*listCommand) run(e *env) error {
	var rows [][]string
	for _, info := range settings.All() {
		rows = append(rows, []string{info.Name, info.Default, info.Help})
	}
	e.printTable("Settings", rows)
	return nil
}
