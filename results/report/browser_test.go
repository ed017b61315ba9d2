package report

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/page"
)

// probe sorts the table three ways at two widths, and writes down what it saw. Frames give the
// widths, because a headless window cannot be as narrow as a phone.
const probe = `<body><script>
for (const width of [1280, 360]) {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.width = width;
  frame.onload = () => {
    const doc = frame.contentDocument;
    const sorted = (column) => {
      doc.querySelectorAll("th button")[column].click();
      return Array.from(doc.querySelectorAll("tbody tr"), (row) => row.cells[0].textContent).join(" ");
    };
    const fits = doc.documentElement.scrollWidth <= width;
    document.body.append([width, fits, sorted(1), sorted(1), sorted(0)].join(";") + ".");
  };
  frame.src = "report.html";
}
</script>`

func TestSortingInABrowser(t *testing.T) {
	var browser string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			browser = path
		}
	}
	if browser == "" || testing.Short() {
		t.Skip("needs Chromium on PATH, and no -short")
	}
	ns, wide := page.Nanoseconds, page.Word(strings.Repeat("w", 200))
	table := page.Table{Columns: []string{"name", "time", "wide"}, Rows: [][]page.Cell{
		{page.Word("t=16"), ns.Cell(2e9), wide}, {page.Word("blank")}, {page.Word("t=2"), ns.Cell(9e3)},
		{page.Word("t=4"), ns.Cell(1e7)}}}
	timeline := page.Chart{Name: "timeline", Panels: []page.Panel{timelinePanel(&rounds(1, 1,
		config("g1", "cache", 1))[0])}}
	dir := t.TempDir()
	err := WritePage(dir, page.Page{Title: wide.Text,
		Sections: []page.Section{{Title: "All", Blocks: []page.Block{table, timeline}}}}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "probe.html")
	if err := os.WriteFile(path, []byte(probe), 0o666); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --allow-file-access-from-files --enable-logging=stderr --dump-dom`)
	args = append(args, "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, browser,
		append(args, (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String())...).CombinedOutput()
	if err != nil || strings.Contains(string(out), ":CONSOLE") {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, width := range []int{1280, 360} {
		wantAll(t, string(out), fmt.Sprint(width, ";true;t=2 t=4 t=16 blank;t=16 t=4 t=2 blank;blank t=2 t=4 t=16."))
	}
}
