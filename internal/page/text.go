package page

import (
	"io"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

const terminalWidth = 100

// WriteText prints the page for a terminal of 100 columns, without its charts.
func (p Page) WriteText(w io.Writer) error {
	var parts []string
	add := func(lines ...string) {
		if part := strings.Trim(strings.Join(lines, "\n"), "\n"); part != "" {
			parts = append(parts, part)
		}
	}
	add(wrap("", p.Title), wrap("", p.Subtitle))
	for _, section := range p.Filled() {
		heading := wrap("", section.Title) // printed with the first block that is not a chart
		for _, block := range section.Blocks {
			if body := blockText(block); body != "" {
				add(heading, body)
				heading = ""
			}
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n\n")+"\n")
	return err
}

func blockText(block Block) string {
	var lines []string
	switch b := block.(type) {
	case Text:
		lines = append(lines, wrap("", string(b)))
	case List:
		for _, item := range b {
			lines = append(lines, wrap("- ", item))
		}
	case Warnings:
		for _, item := range b {
			lines = append(lines, wrap("warning: ", item))
		}
	case Facts:
		width := 0
		for _, fact := range b {
			width = max(width, len(fact.Name))
		}
		for _, fact := range b {
			lines = append(lines, wrap(text.Pad(Printable(fact.Name), width+2, ' '), fact.Value))
		}
	case Code:
		lines = append(lines, wrap("", b.Title))
		for line := range strings.Lines(b.Text) {
			lines = append(lines, "  "+Printable(strings.TrimRight(line, "\r\n")))
		}
	case Table:
		lines = append(lines, wrap("", b.Title), b.text(), wrap("", b.Note))
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

// Printable replaces control characters, which would steer a terminal or break a line of output.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

// wrap breaks only at spaces, so that a path or a flag can be copied whole.
func wrap(prefix, s string) string {
	var lines []string
	line, fresh := prefix, true
	for word := range strings.FieldsSeq(Printable(s)) {
		switch {
		case fresh:
			line, fresh = line+word, false
		case text.StringWidth(line)+1+text.StringWidth(word) > terminalWidth:
			lines, line = append(lines, line), strings.Repeat(" ", len(prefix))+word
		default:
			line += " " + word
		}
	}
	return strings.Join(append(lines, line), "\n")
}

func (t Table) text() string {
	writer := t.writer(Printable)
	writer.SetStyle(table.Style{
		Box:     table.BoxStyle{MiddleHorizontal: "─", MiddleSeparator: "  ", MiddleVertical: "  "},
		Options: table.Options{SeparateColumns: true, SeparateHeader: true},
	})
	writer.SuppressTrailingSpaces()
	configs := t.alignments()
	for i, width := range t.widths() {
		configs[i].WidthMax, configs[i].WidthMaxEnforcer = width, text.WrapSoft
	}
	writer.SetColumnConfigs(configs)
	return writer.Render()
}

// widths narrows the widest column of words until the table fits.
func (t Table) widths() []int {
	const gap, narrowest = 2, 10
	widths, numeric, total := make([]int, len(t.Columns)), make([]bool, len(t.Columns)), -gap
	for i, name := range t.Columns {
		widths[i], numeric[i] = text.StringWidth(name), t.Numeric(i)
		for _, row := range t.Rows {
			widths[i] = min(max(widths[i], text.StringWidth(row[i].Text)), terminalWidth)
		}
		total += widths[i] + gap
	}
	for ; total > terminalWidth; total-- {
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

func (t Table) alignments() []table.ColumnConfig {
	configs := make([]table.ColumnConfig, len(t.Columns))
	for i := range configs {
		configs[i] = table.ColumnConfig{Number: i + 1, Align: text.AlignLeft}
		if t.Numeric(i) {
			configs[i].Align, configs[i].AlignHeader = text.AlignRight, text.AlignRight
		}
	}
	return configs
}

func (t Table) writer(escape func(string) string) table.Writer {
	writer := table.NewWriter()
	header := make(table.Row, len(t.Columns))
	for i, name := range t.Columns {
		header[i] = escape(name)
	}
	writer.AppendHeader(header)
	for _, cells := range t.Rows {
		row := make(table.Row, len(cells))
		for i, cell := range cells {
			row[i] = escape(cell.Text)
		}
		writer.AppendRow(row)
	}
	return writer
}
