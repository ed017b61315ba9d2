package prose

import (
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
)

// The table writer escapes the bar itself.
var markdownEscaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
	"#", `\#`, "~", `\~`, "<", "&lt;", ">", "&gt;", "&", "&amp;")

func escape(s string) string { return markdownEscaper.Replace(page.Printable(s)) }

// marked puts text between marks, unless it is empty.
func marked(before, s, after string) string {
	if s == "" {
		return ""
	}
	return before + escape(s) + after
}

// Markdown returns the page as GitHub's Markdown, without its charts.
func Markdown(p page.Page) string {
	parts := []string{marked("# ", p.Title, ""), escape(p.Subtitle)}
	for _, section := range p.Filled() {
		heading := marked("## ", section.Title, "")
		for _, block := range section.Blocks {
			if body := blockMarkdown(block); body != "" {
				parts = append(parts, heading, body)
				heading = ""
			}
		}
	}
	return join(parts, "\n\n") + "\n"
}

func blockMarkdown(block page.Block) string {
	var lines []string
	switch b := block.(type) {
	case page.Verdict:
		return marked("**", b.Text, "**")
	case page.Text:
		return escape(string(b))
	case page.Findings:
		for i, f := range b {
			words := join([]string{marked("**", f.Question, "**"), escape(f.Claim), escape(f.Cause)}, " ")
			lines = append(lines, fmt.Sprintf("%d. %s", i+1, words))
		}
	case page.List:
		for _, item := range b {
			lines = append(lines, marked("- ", item, ""))
		}
	case page.Warnings:
		for _, item := range b {
			lines = append(lines, marked("- **Warning:** ", item, ""))
		}
	case page.Facts:
		for _, fact := range b {
			lines = append(lines, marked("- ", fact.Name+": "+fact.Value, ""))
		}
	case page.Code:
		indented := "    " + strings.ReplaceAll(strings.TrimSpace(b.Text), "\n", "\n    ")
		return join([]string{marked("**", b.Title, "**"), indented}, "\n\n")
	case page.Table:
		if b.Columns == nil {
			b.Columns = make([]string, len(b.Rows[0])) // Markdown has no table without headings
		}
		writer := tableWriter(b, escape)
		writer.SetColumnConfigs(alignments(b))
		return join([]string{marked("**", b.Title, "**"), writer.RenderMarkdown(), escape(b.Note)}, "\n\n")
	}
	return stack(lines...)
}
