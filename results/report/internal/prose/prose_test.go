package prose

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/heaplab/heaplab/internal/page"
)

func TestTextFitsATerminalAndCannotSteerIt(t *testing.T) {
	long := strings.Repeat("word \x1b[31m ", 40)
	rows := [][]page.Cell{{page.Word(long), {}, page.Count.Cell(7)}}
	out := Printer{}.Page(page.Page{Title: long, Sections: []page.Section{{Blocks: []page.Block{
		page.Verdict{Text: long}, page.Findings{{Claim: long, Cause: long}}, page.List{long},
		page.Facts{{Name: "a", Value: long}}, page.Table{Rows: rows},
		page.Table{Columns: []string{"name", "unused", "n"}, Rows: rows},
	}}}})
	for line := range strings.SplitSeq(out, "\n") {
		tooLong := utf8.RuneCountInString(line) > terminalWidth
		if tooLong || strings.Contains(line, "\x1b") || strings.Contains(line, "unused") {
			t.Errorf("bad line %q", line)
		}
	}
}

func TestACrowdedTableKeepsItsNamesWhole(t *testing.T) {
	row := append([]page.Cell{page.Word("markcompact")}, slices.Repeat([]page.Cell{page.Count.Cell(7)}, 30)...)
	out := Printer{}.Page(page.Page{Sections: []page.Section{{Blocks: []page.Block{page.Table{Rows: [][]page.Cell{row}}}}}})
	if !strings.Contains(out, "markcompact") {
		t.Errorf("it reads:\n%s", out)
	}
}

func TestFoldedSectionsStayOffATerminal(t *testing.T) {
	p := page.Page{Sections: []page.Section{
		{Blocks: []page.Block{page.Findings{{Question: "Why?", Claim: "It_is."}}}},
		{Title: "More", Folded: true, Blocks: []page.Block{page.Text("Detail.")}},
	}}
	if got, want := (Printer{}).Page(p), "1. Why?\n   It_is.\n"; got != want {
		t.Errorf("text %q, want %q", got, want)
	}
	if got, want := (Printer{Markdown: true}).Page(p), "1. **Why?**\n   It\\_is.\n\n## More\n\nDetail.\n"; got != want {
		t.Errorf("Markdown %q, want %q", got, want)
	}
}
