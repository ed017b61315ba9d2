// Package prose prints a page's words and tables, for a terminal or as Markdown.
package prose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/heaplab/heaplab/internal/page"
)

const terminalWidth = 100

// Text returns the page for a terminal of 100 columns, without its charts and folded sections.
func Text(p page.Page) string {
	parts := []string{stack(wrap("", p.Title), wrap("", p.Subtitle))}
	for _, section := range p.Filled() {
		heading := wrap("", section.Title) // printed with the first block that is not a chart
		for _, block := range section.Blocks {
			if body := blockText(block); body != "" && !section.Folded {
				parts = append(parts, stack(heading, body))
				heading = ""
			}
		}
	}
	return join(parts, "\n\n") + "\n"
}

// join leaves out empty parts.
func join(parts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func stack(lines ...string) string { return join(lines, "\n") }

func blockText(block page.Block) string {
	var lines []string
	switch b := block.(type) {
	case page.Verdict:
		return wrap("", b.Text)
	case page.Text:
		return wrap("", string(b))
	case page.Findings:
		for i, finding := range b {
			prefix := fmt.Sprintf("%d. ", i+1)
			for _, part := range []string{finding.Question, finding.Claim, finding.Cause} {
				if part != "" {
					lines = append(lines, wrap(prefix, part))
					prefix = strings.Repeat(" ", len(prefix))
				}
			}
		}
	case page.List:
		for _, item := range b {
			lines = append(lines, wrap("- ", item))
		}
	case page.Warnings:
		for _, item := range b {
			lines = append(lines, wrap("warning: ", item))
		}
	case page.Facts:
		width := 0
		for _, fact := range b {
			width = max(width, len(fact.Name))
		}
		for _, fact := range b {
			lines = append(lines, wrap(text.Pad(page.Printable(fact.Name), width+2, ' '), fact.Value))
		}
	case page.Code:
		lines = append(lines, wrap("", b.Title))
		for line := range strings.Lines(b.Text) {
			lines = append(lines, "  "+page.Printable(strings.TrimRight(line, "\r\n")))
		}
	case page.Table:
		return stack(wrap("", b.Title), tableText(b), wrap("", b.Note))
	}
	return stack(lines...)
}

// wrap breaks only at spaces, so that a path or a flag can be copied whole.
func wrap(prefix, s string) string {
	var lines []string
	line, fresh := prefix, true
	for word := range strings.FieldsSeq(page.Printable(s)) {
		switch {
		case fresh:
			line += word
			fresh = false
		case text.StringWidth(line)+1+text.StringWidth(word) > terminalWidth:
			lines = append(lines, line)
			line = strings.Repeat(" ", len(prefix)) + word
		default:
			line += " " + word
		}
	}
	return strings.Join(append(lines, line), "\n")
}

func tableText(t page.Table) string {
	const gap = "  "
	style := table.Style{
		Box:     table.BoxStyle{MiddleHorizontal: "─", MiddleSeparator: gap, MiddleVertical: gap},
		Options: table.Options{SeparateColumns: true, SeparateHeader: true},
	}
	room := terminalWidth + len(gap)
	if t.Columns == nil {
		style = table.Style{Box: table.BoxStyle{PaddingLeft: gap}}
		room = terminalWidth
	}
	configs := alignments(t)
	for i, width := range widths(t, room-len(configs)*len(gap)) {
		configs[i].WidthMax = width
		configs[i].WidthMaxEnforcer = text.WrapSoft
	}
	for i := len(t.Rows) - 1; t.Grouped && i > 0; i-- {
		if t.Rows[i][0] == t.Rows[i-1][0] {
			t.Rows[i][0] = page.Cell{} // in the copy that Filled made
		}
	}
	writer := tableWriter(t, page.Printable)
	writer.SetStyle(style)
	writer.SuppressTrailingSpaces()
	writer.SetColumnConfigs(configs)
	return writer.Render()
}

// widths narrows the widest column of words until the columns fit in the room.
func widths(t page.Table, room int) []int {
	const narrowest = 10
	widths := make([]int, len(t.Rows[0]))
	numeric := make([]bool, len(widths))
	for i := range widths {
		numeric[i] = t.Numeric(i)
		if t.Columns != nil {
			widths[i] = text.StringWidth(t.Columns[i])
		}
		for _, row := range t.Rows {
			widths[i] = min(max(widths[i], text.StringWidth(row[i].Text)), terminalWidth)
		}
		room -= widths[i]
	}
	for ; room < 0; room++ {
		widest := -1
		for i, width := range widths {
			if !numeric[i] && width > narrowest && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

func alignments(t page.Table) []table.ColumnConfig {
	configs := make([]table.ColumnConfig, len(t.Rows[0]))
	for i := range configs {
		align := text.AlignLeft
		if t.Numeric(i) {
			align = text.AlignRight
		}
		configs[i] = table.ColumnConfig{Number: i + 1, Align: align, AlignHeader: align}
	}
	return configs
}

func tableWriter(t page.Table, escape func(string) string) table.Writer {
	writer := table.NewWriter()
	var header table.Row
	for _, name := range t.Columns {
		header = append(header, escape(name))
	}
	if header != nil {
		writer.AppendHeader(header)
	}
	for _, cells := range t.Rows {
		var row table.Row
		for _, cell := range cells {
			row = append(row, escape(cell.Text))
		}
		writer.AppendRow(row)
	}
	return writer
}
