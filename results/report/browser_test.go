package report

import (
	"context"
	"fmt"
	"image/color"
	"image/png"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/internal/output"
	"github.com/heaplab/heaplab/internal/page"
)

// chromium opens a file in a headless browser, and returns what that printed.
func chromium(t *testing.T, path string, flags ...string) string {
	var browser string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil {
			browser = found
		}
	}
	if browser == "" || testing.Short() {
		t.Skip("needs Chromium on PATH, and no -short")
	}
	args := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --allow-file-access-from-files --enable-logging=stderr
		--virtual-time-budget=2000`)
	args = append(args, "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
	out, err := exec.CommandContext(ctx, browser, append(append(args, flags...), address.String())...).CombinedOutput()
	if err != nil || strings.Contains(string(out), ":CONSOLE") {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// browse loads dir/report.html into a frame of each width, and returns what a function of its document
// gives. Frames give the widths, because a headless window cannot be as narrow as a phone.
func browse(t *testing.T, dir, function string, widths ...int) string {
	probe := "<body>"
	for _, width := range widths {
		probe += fmt.Sprintf(`<script>{
			const frame = document.body.appendChild(document.createElement("iframe"));
			frame.width = %d;
			frame.onload = async () => document.body.append(frame.width + ";" + await (%s)(frame.contentDocument) + ".");
			frame.src = "report.html";
		}</script>`, width, function)
	}
	path := filepath.Join(dir, "probe.html")
	if err := os.WriteFile(path, []byte(probe), 0o666); err != nil {
		t.Fatal(err)
	}
	return chromium(t, path, "--dump-dom")
}

func TestSortingInABrowser(t *testing.T) {
	ns, wide := page.Nanoseconds, page.Word(strings.Repeat("w", 200))
	table := page.Table{Grouped: true, Columns: []string{"name", "time", "wide"}, Rows: [][]page.Cell{
		{page.Word("t=16"), ns.Cell(2e9), wide}, {page.Word("t=16"), ns.Cell(1)}, {page.Word("blank")},
		{page.Word("t=2"), ns.Cell(9e3)}}}
	timeline := lines(t, rounds(1, 1, config("g1", "cache", 1)), "timeline")
	blocks := []page.Block{table, page.Chart{Panels: []page.Panel{timeline}}}
	dir := t.TempDir()
	if err := WritePage(dir, page.Page{Title: wide.Text, Sections: []page.Section{{Blocks: blocks}}}, Options{}); err != nil {
		t.Fatal(err)
	}
	seen := browse(t, dir, `(doc) => [doc.documentElement.scrollWidth <= frame.width, ...[1, 1, 0].map((column) => {
		doc.querySelectorAll("th button")[column].click();
		return Array.from(doc.querySelectorAll("tbody tr"), (row) => row.cells[0].textContent).join(" ");
	})].join(";")`, 1280, 360)
	for _, width := range []int{1280, 360} {
		wantAll(t, seen, fmt.Sprint(width, ";true;t=16 t=2 t=16 blank;t=16 t=2 t=16 blank;blank t=2 t=16 t=16."))
	}
}

// The rules for print are switched on in a frame as wide as the text of an A4 page.
func TestAReportSentAlonePrintsWhole(t *testing.T) {
	dir := t.TempDir()
	replay := filepath.Join(dir, ReplayFile)
	if err := (output.Writer{Kind: output.Replay}).Write(replay, []byte("<p>a × film")); err != nil {
		t.Fatal(err)
	}
	if err := Write(dir, rounds(1, 6, ragged("serial", "incremental")...), Options{}); err != nil {
		t.Fatal(err)
	}
	os.Remove(replay)
	os.RemoveAll(filepath.Join(dir, "plots"))
	seen := browse(t, dir, `async (doc) => {
		const all = (selector) => [...doc.querySelectorAll(selector)];
		await new Promise((opened) => { all(".embedded")[0].ontoggle = opened; all(".embedded summary")[0].click(); });
		frame.contentWindow.dispatchEvent(new Event("beforeprint"));
		for (const rule of doc.styleSheets[0].cssRules) if (rule.media?.mediaText === "print") rule.media.mediaText = "all";
		const cut = all("table, svg").filter((e) => e.getBoundingClientRect().right > frame.width).length;
		const scrolled = all(".scroll").filter((e) => e.scrollHeight > e.clientHeight + 1).length;
		const dead = all("a").filter((a) => !doc.getElementById(a.getAttribute("href").slice(1))).length;
		return [cut, scrolled, dead, all("details:not([open])").length, all("iframe")[0].srcdoc.slice(3)].join(";");
	}`, 700)
	wantAll(t, seen, "700;0;0;0;0;a × film.")
}

// This browser ignores the page's wish to stay light, as the window's left half shows.
func TestPlotsStayLegibleInABrowserThatDarkensPages(t *testing.T) {
	dir := t.TempDir()
	chart := page.Chart{Panels: []page.Panel{lines(t, rounds(1, 1, config("g1", "cache", 1)), "mmu")}}
	if err := WritePage(dir, page.Page{Sections: []page.Section{{Blocks: []page.Block{chart}}}}, Options{}); err != nil {
		t.Fatal(err)
	}
	probe, picture := filepath.Join(dir, "probe.html"), filepath.Join(dir, "picture.png")
	const halves = `<body style="margin: 0"><iframe src="report.html" width=500 height=700 style="float: right">`
	if err := os.WriteFile(probe, []byte(halves), 0o666); err != nil {
		t.Fatal(err)
	}
	chromium(t, probe, "--blink-settings=forceDarkModeEnabled=true", "--window-size=1000,700", "--screenshot="+picture)
	seen, err := png.Decode(strings.NewReader(read(t, picture)))
	if err != nil {
		t.Fatal(err)
	}
	light := func(left int) (share float64) {
		for i := range 400 * 200 {
			if color.GrayModel.Convert(seen.At(left+i%400, 250+i/400)).(color.Gray).Y > 200 {
				share += 1.0 / (400 * 200)
			}
		}
		return share
	}
	if other, report := light(50), light(550); other > 0.1 || report < 0.8 || report > 0.999 {
		t.Errorf("%.3f of the other page is light, and %.3f of the plot", other, report)
	}
}

func TestATermIsDefinedWhereItIsFirstShown(t *testing.T) {
	dir := t.TempDir()
	blocks := []page.Block{page.Text("first"), page.Text("Mark/cons second"), page.Text("mark/cons in cases, third")}
	if err := WritePage(dir, page.Page{Sections: []page.Section{{Blocks: blocks}}}, Options{}); err != nil {
		t.Fatal(err)
	}
	before, after, _ := strings.Cut(read(t, dir, PageFile), "<dfn>mark/cons</dfn>: bytes marked")
	if !strings.Contains(before, "second</p>") || !strings.Contains(after, "third</p>") || strings.Contains(after, "<dfn>") {
		t.Errorf("it is defined before: %s", after)
	}
}
