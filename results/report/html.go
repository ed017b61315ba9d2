package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
)

var (
	//go:embed assets/page.html
	pageHTML string
	//go:embed assets/page.css
	pageCSS string
	//go:embed assets/sort.js
	sortJS string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
		"css":    func() template.CSS { return template.CSS(pageCSS) },
		"script": func() template.JS { return template.JS(sortJS) },
		"kind":   func(block any) string { return fmt.Sprintf("%T", block) },
		"slug":   slug,
	}).Parse(pageHTML))

	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
)

// slug makes a name fit for a file or a link.
func slug(name string) string {
	return fmt.Sprintf("%.60s", strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(name), "-"), "-"))
}

// WritePage writes a page of one of heaplab's own commands as Write does a report.
func WritePage(dir string, p page.Page, pdf bool) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	p.Sections = p.Filled()
	var html bytes.Buffer
	if err := pageTemplate.Execute(&html, p); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "report.html"), html.Bytes(), 0o666)
}
