// Package page describes an answer as plain data: sections of text, tables and charts. Any command
// can build one; package report prints and draws it.
//
// Every string is text, never markup.
package page

import (
	"strings"
	"unicode"
)

// Page is a whole document.
type Page struct {
	Title    string
	Subtitle string
	Sections []Section
}

// Section is a titled run of blocks. Empty blocks are left out, and so are sections of them.
type Section struct {
	Title  string
	Blocks []Block
	// Folded marks detail: it is closed on a web page, and left off a terminal.
	Folded bool
	// Opening puts a last block that is a chart beside the others, where the page is wide enough.
	Opening bool
}

// Block is one of Verdict, Findings, Text, List, Warnings, Facts, Code, Embedded, Table and Chart.
type Block interface{ empty() bool }

// Verdict is the answer in a sentence or two. It goes first.
type Verdict struct {
	Text string
	Tone Tone
}

// Tone colours a verdict.
type Tone string

// The tones.
const (
	Neutral Tone = ""
	Good    Tone = "good"
	Bad     Tone = "bad"
)

// Findings is a numbered list, the weightiest first.
type Findings []Finding

// Finding is a claim, with the question that it answers and its cause where those are known.
type Finding struct{ Question, Claim, Cause string }

// Text is a paragraph.
type Text string

// List is a bulleted list.
type List []string

// Warnings is a list that stands out.
type Warnings []string

// Facts is a list of named values.
type Facts []Fact

// Fact is a line of Facts.
type Fact struct{ Name, Value string }

// Code is text to be copied, and is never wrapped.
type Code struct {
	Title, Text string
	// Terminal, if set, replaces Text on standard output alone. It may hold what no file may.
	Terminal string
}

// Embedded is another web page, which a web page carries inside it and shows on request.
type Embedded struct {
	Title string
	HTML  []byte
}

// Table is sortable in HTML. One without Columns is a plain listing, with no headings.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]Cell
	// Note goes under the table.
	Note string
	// Grouped leaves out, on a terminal, a first cell that repeats the one above. A web page can be
	// sorted, so every row must say what it is: never leave such a cell blank yourself.
	Grouped bool
}

// Cell is an entry of a table. The zero Cell is blank.
type Cell struct {
	Text string
	// A numeric cell is aligned right and sorts by Value.
	Value   float64
	Numeric bool
}

// Word returns a cell of text.
func Word(text string) Cell { return Cell{Text: text} }

func (v Verdict) empty() bool  { return v.Text == "" }
func (f Findings) empty() bool { return len(f) == 0 }
func (t Text) empty() bool     { return t == "" }
func (l List) empty() bool     { return len(l) == 0 }
func (w Warnings) empty() bool { return len(w) == 0 }
func (f Facts) empty() bool    { return len(f) == 0 }
func (e Embedded) empty() bool { return len(e.HTML) == 0 }
func (c Code) empty() bool     { return c.Text == "" && c.Terminal == "" }
func (t Table) empty() bool    { return len(t.Rows) == 0 }

// Filled returns the sections that hold something, without their empty blocks, panels and columns.
func (p Page) Filled() []Section {
	var sections []Section
	for _, section := range p.Sections {
		var blocks []Block
		for _, block := range section.Blocks {
			if block == nil || block.empty() {
				continue
			}
			switch b := block.(type) {
			case Table:
				block = b.filled()
			case Chart:
				b.Panels = b.Filled()
				block = b
			}
			blocks = append(blocks, block)
		}
		if len(blocks) > 0 {
			section.Blocks = blocks
			sections = append(sections, section)
		}
	}
	return sections
}

func (t Table) filled() Table {
	if t.Columns == nil {
		return t
	}
	kept := Table{Title: t.Title, Note: t.Note, Grouped: t.Grouped, Rows: make([][]Cell, len(t.Rows))}
	for i, name := range t.Columns {
		column, used := make([]Cell, len(t.Rows)), false
		for r, row := range t.Rows {
			if i < len(row) && row[i].Text != "" {
				column[r], used = row[i], true
			}
		}
		if used {
			kept.Columns = append(kept.Columns, name)
			for r, cell := range column {
				kept.Rows[r] = append(kept.Rows[r], cell)
			}
		}
	}
	return kept
}

// Numeric reports whether a column holds numbers.
func (t Table) Numeric(column int) bool {
	for _, row := range t.Rows {
		if column < len(row) && row[column].Numeric {
			return true
		}
	}
	return false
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
