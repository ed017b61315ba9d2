package output

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", filepath.Base(path), got, err, want)
	}
}

func TestWhatMayBeReplaced(t *testing.T) {
	const oldPage = "<!doctype html>\n<title>GC log · heaplab</title>"
	for _, c := range []struct {
		name, file string
		wrote      Kind
		text       string // put there afterwards
		refusal    string
		final      bool
	}{
		{name: "our own", file: "a", wrote: Report},
		{name: "another kind", file: "a", wrote: Tuning, refusal: "is heaplab's tuning"},
		{name: "changed", file: "a", wrote: Report, text: "edited", refusal: "was changed"},
		{name: "the user's", file: "a", text: "mine", refusal: "did not write"},
		{name: "an earlier release's other page", file: "a", text: oldPage, refusal: "report of a GC log"},
		{name: "trials by name", file: "trials.jsonl", refusal: "stored trials", final: true},
		{name: "trials by content", file: "a", text: `{"schema":1}`, refusal: "stored trials", final: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), c.file)
			if c.wrote != "" {
				if err := (Writer{Kind: c.wrote}).Write(path, []byte("first")); err != nil {
					t.Fatal(err)
				}
			}
			if c.text != "" {
				put(t, path, c.text)
			}
			before, _ := os.ReadFile(path)
			w := Writer{Kind: Report}
			for _, err := range []error{w.Check(path), w.Write(path, []byte("second"))} {
				if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
					t.Fatalf("got %v, want %q", err, c.refusal)
				}
			}
			if c.refusal == "" {
				wantText(t, path, "second")
				return
			}
			wantText(t, path, string(before))
			w.Force = true
			if err := w.Write(path, []byte("forced")); (err != nil) != c.final {
				t.Errorf("forced: %v", err)
			}
		})
	}
}

func TestAFailedWriteLeavesThePathAsItWas(t *testing.T) {
	dir := t.TempDir()
	path, w := filepath.Join(dir, "a"), Writer{Kind: Trace}
	if err := w.Write(path, []byte("whole")); err != nil {
		t.Fatal(err)
	}
	err := w.Stream(path, func(file io.Writer) error {
		file.Write(make([]byte, 1<<20))
		return io.ErrShortWrite
	})
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	wantText(t, path, "whole")
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the folder holds %v, want the file and its receipt", entries)
	}
}

func TestAnEarlierReleasesFileIsSetAsideOnce(t *testing.T) {
	const earlier = "# Fitted to a GC log. Perhaps edited since."
	path := filepath.Join(t.TempDir(), "app.toml")
	put(t, path, earlier)
	for _, text := range []string{"second", "third"} {
		if err := (Writer{Kind: Workload}).Write(path, []byte(text)); err != nil {
			t.Fatal(err)
		}
		wantText(t, path, text)
	}
	wantText(t, path+".old", earlier)
	if exists(path + ".old2") {
		t.Error("a file with a receipt was set aside")
	}
}

func TestALinkStaysALink(t *testing.T) {
	dir := t.TempDir()
	target, link, w := filepath.Join(dir, "target"), filepath.Join(dir, "link"), Writer{Kind: Plot}
	put(t, target, "")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	if err := errors.Join(w.Write(link, []byte("one")), w.Write(link, []byte("two"))); err != nil {
		t.Fatal(err)
	}
	wantText(t, target, "two")
}

func TestADeviceIsWrittenTo(t *testing.T) {
	if err := (Writer{Kind: GCLog}).Write(os.DevNull, []byte("gone")); err != nil {
		t.Error(err)
	}
}
