package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results/report/internal/figure"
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

// inlined is a chart in a web page. Its markup comes from the SVG writer, which escapes all text.
type inlined struct {
	page.Chart
	Wide   bool
	Legend []legendKey
	Panels []template.HTML
}

type legendKey struct {
	Name string
	Mark template.HTML
}

// WritePage writes a page of one of heaplab's own commands as Write does a report.
func WritePage(dir string, p page.Page, pdf bool) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	p.Title = cmp.Or(p.Title, "Results")
	p.Sections = p.Filled()
	var drawing errgroup.Group
	drawing.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // each holds a bitmap
	plots, path := filepath.Join(dir, "plots"), filepath.Join(dir, "report.html")
	taken, written := map[string]bool{}, map[string]string{}
	var listing sync.Mutex
	for _, section := range p.Sections {
		for i, block := range section.Blocks {
			chart, ok := block.(page.Chart)
			if !ok {
				continue
			}
			stem := cmp.Or(slug(chart.Name), slug(chart.Title), "plot")
			chart.Name = stem
			for n := 2; taken[chart.Name]; n++ {
				chart.Name = fmt.Sprint(stem, "-", n)
			}
			taken[chart.Name] = true
			drawing.Go(func() error {
				f := figure.New(chart, collectorOrder(p.Collectors...))
				section.Blocks[i] = inline(chart, f)
				digests, err := writePlot(plots, chart.Name, f, pdf)
				listing.Lock()
				defer listing.Unlock()
				maps.Copy(written, digests)
				return err
			})
		}
	}
	if err := drawing.Wait(); err != nil {
		return err
	}
	var html bytes.Buffer
	if err := pageTemplate.Execute(&html, struct {
		page.Page
		Plots map[string]string
	}{p, written}); err != nil {
		return err
	}
	earlier, _ := os.ReadFile(path) // without one, nothing is stale
	if err := removeStale(plots, earlier, written); err != nil {
		return err
	}
	return os.WriteFile(path, html.Bytes(), 0o666)
}

func inline(chart page.Chart, f *figure.Figure) inlined {
	in := inlined{Chart: chart, Wide: f.Wide}
	names, marks := f.Legend()
	for i, name := range names {
		in.Legend = append(in.Legend, legendKey{name, template.HTML(marks[i])})
	}
	for _, panel := range f.Panels() {
		in.Panels = append(in.Panels, template.HTML(panel))
	}
	return in
}

// writePlot returns the digest of each file by its name.
func writePlot(dir, stem string, f *figure.Figure, pdf bool) (map[string]string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	formats := map[string]func() ([]byte, error){stem + ".svg": f.SVG, stem + ".png": f.PNG}
	if pdf {
		formats[stem+".pdf"] = f.PDF
	}
	digests := map[string]string{}
	for name, draw := range formats {
		path := filepath.Join(dir, name)
		file, err := draw()
		if err != nil {
			return nil, fmt.Errorf("drawing %s: %w", path, err)
		}
		if err := os.WriteFile(path, file, 0o666); err != nil {
			return nil, err
		}
		digests[name] = digest(file)
	}
	return digests, nil
}
