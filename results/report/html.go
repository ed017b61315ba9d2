package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results/internal/analysis"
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
		"svg":    func(drawn string) template.HTML { return template.HTML(drawn) }, // its writer escapes all text
		"kind":   func(block any) string { return fmt.Sprintf("%T", block) },
		"base64": base64.StdEncoding.EncodeToString,
		"slug":   slug,
		"digest": func(file []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(file)) },
	}).Parse(pageHTML))

	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
)

// slug makes a name fit for a file or a link.
func slug(name string) string {
	return fmt.Sprintf("%.60s", strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(name), "-"), "-"))
}

// inlined is a chart in a web page.
type inlined struct {
	page.Chart
	Wide   bool
	Legend []figure.Key
	Drawn  []string
}

// The names of the web pages in a folder of results.
const PageFile, ReplayFile = "report.html", "replay.html"

// WritePage writes a page of one of heaplab's own commands as Write does a report.
func WritePage(dir string, p page.Page, opts Options) error {
	files := opts.Files
	files.Kind, files.Folder = cmp.Or(files.Kind, output.Report), dir
	path := filepath.Join(dir, PageFile)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := files.Check(path); err != nil {
		return err
	}
	p.Title = cmp.Or(p.Title, "Results")
	p.Sections = p.Filled()
	plots, err := drawCharts(p, opts.PDF)
	if err != nil {
		return err
	}
	defineTerms(p.Sections)
	var html bytes.Buffer
	if err := pageTemplate.Execute(&html, struct {
		page.Page
		Kind  output.Kind
		Plots map[string][]byte
	}{p, files.Kind, plots}); err != nil {
		return err
	}
	if err := writePlots(files, plots); err != nil {
		return err
	}
	return files.Write(path, html.Bytes())
}

// drawCharts puts a drawing in the place of each chart, and returns the plots' files by name.
func drawCharts(p page.Page, pdf bool) (map[string][]byte, error) {
	var drawing errgroup.Group
	drawing.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // each holds a bitmap
	taken, plots := map[string]bool{}, map[string][]byte{}
	var listing sync.Mutex
	extensions := []string{".svg", ".png"}
	if pdf {
		extensions = append(extensions, ".pdf")
	}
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
				f := figure.New(chart, analysis.Known())
				in := inlined{Chart: chart, Wide: f.Wide}
				in.Legend, in.Drawn = f.Parts()
				in.Panels = nil // their numbers are no words of the page
				section.Blocks[i] = in
				for _, extension := range extensions {
					file, err := f.Screen().File(extension)
					if err != nil {
						return fmt.Errorf("drawing %s: %w", chart.Name, err)
					}
					listing.Lock()
					plots[chart.Name+extension] = file
					listing.Unlock()
				}
				return nil
			})
		}
	}
	return plots, drawing.Wait()
}

// A page lists its plots with their digests, by which they are known in a folder without receipts.
var listedPlot = regexp.MustCompile(`<meta name="plot" content="([a-z0-9-]+\.(?:svg|png|pdf)) ([0-9a-f]{16})">`)

// writePlots replaces the earlier page's plots. The page holds its own copies, so a plot that the
// user has changed does not stop it.
func writePlots(files output.Writer, plots map[string][]byte) error {
	dir := filepath.Join(files.Folder, "plots")
	earlier, _ := os.ReadFile(filepath.Join(files.Folder, PageFile)) // without one, nothing is listed
	for _, listed := range listedPlot.FindAllSubmatch(earlier, -1) {
		if err := files.Adopt(filepath.Join(dir, string(listed[1])), string(listed[2])); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(plots)) {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		err := files.Write(filepath.Join(dir, name), plots[name])
		if _, refused := errors.AsType[*output.Refusal](err); refused && files.Warn != nil {
			files.Warn("not drawn again: " + err.Error())
		} else if err != nil && !refused {
			return err
		}
	}
	return files.Prune(dir, func(name string) bool { return plots[name] != nil })
}
