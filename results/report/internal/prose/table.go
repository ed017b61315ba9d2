package prose

import (
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/heaplab/heaplab/internal/page"
)

func (p Printer) table(t page.Table) string {
	const gap = "  "
	writer, configs := table.NewWriter(), make([]table.ColumnConfig, len(t.Rows[0]))
	header := make(table.Row, len(configs))
	for i, width := range widths(t, terminalWidth-(len(configs)-1)*len(gap)) {
		align := map[bool]text.Align{false: text.AlignLeft, true: text.AlignRight}[t.Numeric(i)]
		configs[i] = table.ColumnConfig{Number: i + 1, Align: align, AlignHeader: align, WidthMax: width,
			WidthMaxEnforcer: text.WrapSoft}
		if header[i] = ""; t.Columns != nil {
			header[i] = p.either(page.Printable(t.Columns[i]), escape(t.Columns[i]))
		}
	}
	for r, cells := range t.Rows {
		var row table.Row
		for _, cell := range cells {
			row = append(row, p.either(page.Printable(cell.Text), escape(cell.Text)))
		}
		if t.Grouped && !p.Markdown && r > 0 && cells[0] == t.Rows[r-1][0] {
			row[0] = ""
		}
		writer.AppendRow(row)
	}
	writer.SetColumnConfigs(configs)
	writer.SetStyle(table.Style{Box: table.BoxStyle{PaddingLeft: gap}})
	if t.Columns != nil || p.Markdown { // which has no table without headings
		writer.AppendHeader(header)
		writer.SetStyle(table.Style{
			Box:     table.BoxStyle{MiddleHorizontal: "─", MiddleSeparator: gap, MiddleVertical: gap},
			Options: table.Options{SeparateColumns: true, SeparateHeader: true},
		})
	}
	if p.Markdown {
		return writer.RenderMarkdown()
	}
	writer.SuppressTrailingSpaces()
	return writer.Render()
}

// widths narrows the widest column of words until the columns fit in the room. It breaks only very long words.
func widths(t page.Table, room int) []int {
	const narrowest, longestWord = 10, 20
	if t.Columns == nil {
		room -= 2 // it is indented
	}
	widths := make([]int, len(t.Rows[0]))
	floors := make([]int, len(widths))
	for i := range widths {
		floors[i] = narrowest
		if t.Columns != nil {
			widths[i] = text.StringWidth(t.Columns[i])
		}
		for _, row := range t.Rows {
			widths[i] = min(max(widths[i], text.StringWidth(row[i].Text)), terminalWidth)
			for word := range strings.FieldsSeq(row[i].Text) {
				floors[i] = min(max(floors[i], text.StringWidth(word)), longestWord)
			}
		}
		if t.Numeric(i) {
			floors[i] = widths[i]
		}
		room -= widths[i]
	}
	for ; room < 0; room++ {
		widest := -1
		for i, width := range widths {
			if width > floors[i] && (widest < 0 || width > widths[widest]) {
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
