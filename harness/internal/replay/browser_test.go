//go:build !race

// The browser's driver is slow to compile, and the race run starts no browser.

package replay

import (
	"bytes"
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browser is a tab that fails its test at any console message. The page's policy makes one of any request.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, html []byte) browser {
	var program string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
		}
	}
	if program == "" {
		t.Skip("needs Chromium on PATH")
	}
	path := filepath.Join(t.TempDir(), "replay.html")
	if err := os.WriteFile(path, html, 0o666); err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-smooth-scrolling", true), // or a click could land on a page that is still moving
		chromedp.WSURLReadTimeout(time.Minute))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(stop)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(quit)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return // the tab has closed
			}
			t.Errorf("the console says: %s", message.Text)
		}
	})
	t.Cleanup(listening.Wait)
	t.Cleanup(closeTab)

	b := browser{t, ctx}
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(address.String()))
	b.do(chromedp.WaitVisible(chromedp.CSS("section .map")))
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// value evaluates an expression, in which $ finds an element.
func (b browser) value(expression string) string {
	b.t.Helper()
	return evaluate[string](b, "String((($) => "+expression+")((s) => document.querySelector(s)))")
}

func evaluate[T any](b browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b browser) want(expression, prefix string) {
	b.t.Helper()
	if got := b.value(expression); !strings.HasPrefix(got, prefix) {
		b.t.Errorf("%s is %q, not %q", expression, got, prefix)
	}
}

// click presses the mouse at a share of an element's width, near its top.
func (b browser) click(selector string, share float64) {
	b.t.Helper()
	element := "document.querySelector('" + selector + "')"
	b.value(element + ".scrollIntoView({block: 'center'})") // from under the controls
	box := evaluate[map[string]float64](b, element+".getBoundingClientRect().toJSON()")
	b.do(chromedp.MouseClickXY(box["x"]+share*box["width"], box["y"]+5))
}

func TestPlayingInABrowser(t *testing.T) {
	skipIfShort(t)
	const work = "ops=300000 entries=10000 every=4 --heap=16m"
	const markup = "</script><img src=x onerror=alert(1)>"
	films := []*Film{record(t, config("serial", "cache", 2, work)), record(t, config("marksweep", "cache", 2, work))}
	films[0].Trial.Workload = markup
	films[1].Trial.Collector = markup
	films[1].Trial.Error = markup
	var html bytes.Buffer
	if err := Write(&html, films); err != nil {
		t.Fatal(err)
	}
	b := open(t, html.Bytes())
	b.want("$('h1').textContent", markup)
	b.want("$('section + section h2').textContent", markup)
	b.want("document.images.length", "0")
	const picture, position = "$('.map').toDataURL()", "$('#position').value"

	// Step.
	b.do(chromedp.KeyEvent(kb.Home))
	b.want("$('h3').textContent", "No collection yet")
	atStart := b.value(picture)
	b.do(chromedp.KeyEvent(kb.ArrowRight))
	b.want("$('.now h3').textContent", "1 of")
	b.want("$('.now .sentence').textContent", "Eden was full, so in")
	b.click("#next", 0.5)
	b.want("$('.now h3').textContent", "2 of")
	b.click("#previous", 0.5)
	b.want("$('.now h3').textContent", "1 of")

	// Colour, and point.
	pictures := map[string]bool{atStart: true}
	for _, key := range "1234" {
		b.do(chromedp.KeyEvent(string(key)))
		pictures[b.value(picture)] = true
	}
	if len(pictures) != 5 {
		t.Errorf("the start and four views give %d pictures", len(pictures))
	}
	b.click(".map", 0.01)
	b.want("$('.facts').textContent", "The 16 KiB at 0 B: old")

	// Play.
	from := b.value(position)
	b.do(chromedp.KeyEvent(" "))
	b.want("$('#play').textContent", "Pause")
	b.do(chromedp.Poll[chromedp.Void]("document.getElementById('position').value > " + from + " + 10"))
	b.click("#play", 0.5)
	b.want("$('#play').textContent", "Play")

	// Scrub.
	b.click("#position", 0.75)
	b.want("Math.abs("+position+" - 750) < 20", "true")
	b.click(".timeline", 0.01)
	b.want(position, "0")

	// The keys work after any control was clicked.
	for _, control := range []string{"#position", "#views input", "#views label", "#next"} {
		b.click(control, 0.5)
		b.want("document.activeElement.tagName", "BODY")
		b.do(chromedp.KeyEvent(kb.End))
		b.do(chromedp.KeyEvent("3"))
		b.want(position+" + $('#views :checked').parentElement.textContent", "1000Fullness")
		b.do(chromedp.KeyEvent(kb.Home), chromedp.KeyEvent(kb.ArrowRight))
		b.want("$('.now h3').textContent", "1 of")
	}

	// A tile's facts follow the film under a pointer that rests.
	b.click(".map", 0.01)
	b.do(chromedp.KeyEvent(kb.Home))
	b.want("$('.facts').textContent", "The 16 KiB at 0 B: old, empty")
	b.do(chromedp.KeyEvent(" "))
	b.do(chromedp.Poll[chromedp.Void]("!document.querySelector('.facts').textContent.includes('empty')"))
	b.do(chromedp.KeyEvent(kb.End))
	b.want("$('.facts').textContent", "The 16 KiB at 0 B: old, 100% in use")

	// Choose among the collectors.
	b.click("#collectors input", 0.5)
	b.want("$('section').offsetHeight + ' ' + ($('section + section').offsetHeight > 0)", "0 true")

	b.do(chromedp.EmulateViewport(360, 700))
	b.want("document.documentElement.scrollWidth <= 360", "true")
}
