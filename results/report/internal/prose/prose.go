// Package prose prints a page's words and tables, for a terminal or as Markdown.
package prose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/heaplab/heaplab/internal/page"
)

const terminalWidth = 100

// Printer prints for a terminal of 100 columns, or as GitHub's Markdown.
type Printer struct{ Markdown bool }

// Page returns a page without its charts, and for a terminal without its folded sections.
func (p Printer) Page(pg page.Page) string {
	parts := []string{p.stack(p.marked("# ", pg.Title, ""), p.line("", pg.Subtitle))}
	for _, section := range pg.Filled() {
		heading := p.marked("## ", section.Title, "") // printed with the first block that is not a chart
		for _, block := range section.Blocks {
			if body := p.block(block); body != "" && (p.Markdown || !section.Folded) {
				parts, heading = append(parts, p.stack(heading, body)), ""
			}
		}
	}
	return join(parts, "\n\n") + "\n"
}

// join leaves out empty parts.
func join(parts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func (p Printer) either(terminal, markdown string) string {
	if p.Markdown {
		return markdown
	}
	return terminal
}

func (p Printer) stack(parts ...string) string { return join(parts, p.either("\n", "\n\n")) }

// marked puts text between Markdown's marks, unless it is empty.
func (p Printer) marked(before, s, after string) string {
	if s == "" || !p.Markdown {
		return p.line("", s)
	}
	return p.line(before, s) + after
}

func (p Printer) block(block page.Block) string {
	var lines []string
	switch b := block.(type) {
	case page.Verdict:
		return p.marked("**", b.Text, "**")
	case page.Text:
		return p.line("", string(b))
	case page.Findings:
		for i, f := range b {
			number := fmt.Sprintf("%d. ", i+1)
			indent := strings.Repeat(" ", len(number))
			parts := []string{p.line(indent, f.Question), p.line(indent, f.Claim), p.line(indent, f.Cause)}
			parts[0] = p.either(parts[0], p.marked(indent+"**", f.Question, "**"))
			lines = append(lines, number+strings.TrimSpace(join(parts, "\n")))
		}
	case page.List:
		for _, item := range b {
			lines = append(lines, p.line("- ", item))
		}
	case page.Warnings:
		for _, item := range b {
			lines = append(lines, p.line(p.either("warning: ", "- **Warning:** "), item))
		}
	case page.Facts:
		width := len(slices.MaxFunc(b, func(a, b page.Fact) int { return len(a.Name) - len(b.Name) }).Name)
		for _, f := range b {
			lines = append(lines, p.line(p.either(text.Pad(page.Printable(f.Name), width+2, ' '),
				"- "+escape(f.Name)+": "), f.Value))
		}
	case page.Code:
		for line := range strings.Lines(cmp.Or(b.Terminal, b.Text)) {
			lines = append(lines, p.either("  ", "    ")+page.Printable(strings.TrimRight(line, "\r\n")))
		}
		return p.stack(p.marked("**", b.Title, "**"), join(lines, "\n"))
	case page.Table:
		return p.stack(p.marked("**", b.Title, "**"), p.table(b), p.line("", b.Note))
	}
	return join(lines, "\n")
}

// The table writer escapes the bar itself.
var escaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
	"#", `\#`, "~", `\~`, "<", "&lt;", ">", "&gt;", "&", "&amp;")

func escape(s string) string { return escaper.Replace(page.Printable(s)) }

// line is empty if s is. On a terminal it breaks only at spaces, so that a path or a flag can be copied whole.
func (p Printer) line(prefix, s string) string {
	if p.Markdown && s != "" {
		return prefix + escape(s)
	}
	var lines []string
	for word := range strings.FieldsSeq(page.Printable(s)) {
		if last := len(lines) - 1; last >= 0 && text.StringWidth(lines[last]+" "+word) <= terminalWidth {
			lines[last] += " " + word
		} else {
			lines, prefix = append(lines, prefix+word), strings.Repeat(" ", len(prefix))
		}
	}
	return strings.Join(lines, "\n")
}
