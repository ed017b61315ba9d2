package page

import (
	"io"
	"strings"
)

// The table writer escapes the bar itself.
var markdownEscaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
	"#", `\#`, "~", `\~`, "<", "&lt;", ">", "&gt;", "&", "&amp;")

func markdown(s string) string { return markdownEscaper.Replace(Printable(s)) }

// WriteMarkdown prints the page as GitHub's Markdown, without its charts.
func (p Page) WriteMarkdown(w io.Writer) error {
	var parts []string
	add := func(before, s, after string) {
		if s != "" {
			parts = append(parts, before+markdown(s)+after)
		}
	}
	list := func(bullet string, items []string) {
		lines := make([]string, len(items))
		for i, item := range items {
			lines[i] = bullet + markdown(item)
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	add("# ", p.Title, "")
	add("", p.Subtitle, "")
	for _, section := range p.Filled() {
		heading := section.Title
		for _, block := range section.Blocks {
			if _, chart := block.(Chart); chart {
				continue
			}
			add("## ", heading, "")
			heading = ""
			switch b := block.(type) {
			case Text:
				add("", string(b), "")
			case List:
				list("- ", b)
			case Warnings:
				list("- **Warning:** ", b)
			case Facts:
				items := make([]string, len(b))
				for i, fact := range b {
					items[i] = fact.Name + ": " + fact.Value
				}
				list("- ", items)
			case Code:
				add("**", b.Title, "**")
				parts = append(parts, "    "+strings.ReplaceAll(strings.TrimSpace(b.Text), "\n", "\n    "))
			case Table:
				add("**", b.Title, "**")
				writer := b.writer(markdown)
				writer.SetColumnConfigs(b.alignments())
				parts = append(parts, writer.RenderMarkdown())
				add("", b.Note, "")
			}
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n\n")+"\n")
	return err
}
