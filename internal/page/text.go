package page

import "io"

// PrintText is set by package report, for the commands that do not yet go through it.
var PrintText func(io.Writer, Page) error

// WriteText prints the page for a terminal. Use report.PrintPage.
func (p Page) WriteText(w io.Writer) error { return PrintText(w, p) }
