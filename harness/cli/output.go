package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// lineWidth is what tables and help must fit.
const lineWidth = 100

// printJSON prints the command's one object, on one line.
func (e *env) printJSON(object any) error {
	encoder := json.NewEncoder(e.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// printf prints results.
func (e *env) printf(format string, args ...any) { fmt.Fprintf(e.stdout, format, args...) }

// notef prints a line that is not a result.
func (e *env) notef(format string, args ...any) { fmt.Fprintf(e.stderr, format+"\n", args...) }

// warn prints warnings, a line each.
func (e *env) warn(warnings ...string) {
	for _, warning := range warnings {
		e.notef("warning: %s", warning)
	}
}

// printTable prints indented rows under a title, with the last column wrapped to fit the line.
func (e *env) printTable(title string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	const gap = "  "
	last := len(rows[0]) - 1
	widths := make([]int, last)
	writer := table.NewWriter()
	for _, row := range rows {
		cells := make(table.Row, len(row))
		for i, cell := range row {
			cells[i] = cell
			if i < last {
				widths[i] = max(widths[i], text.StringWidthWithoutEscSequences(cell))
			}
		}
		writer.AppendRow(cells)
	}
	room := lineWidth - len(gap)
	for _, width := range widths {
		room -= width + len(gap)
	}
	writer.SetStyle(table.Style{Box: table.BoxStyle{PaddingLeft: gap}})
	writer.SetColumnConfigs([]table.ColumnConfig{{Number: last + 1, WidthMax: max(room, 20), WidthMaxEnforcer: text.WrapSoft}})
	e.printf("%s\n", title)
	for line := range strings.Lines(writer.Render()) {
		e.printf("%s\n", strings.TrimRight(line, " \n"))
	}
}

// isTerminal reports whether progress and colour may be written to w.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
