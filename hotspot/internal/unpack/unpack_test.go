package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

func closed(w io.Closer, body io.Writer, data string, packed *strings.Builder) string {
	io.WriteString(body, data)
	w.Close()
	return packed.String()
}

func gzipped(data string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	return closed(w, w, data, &packed)
}

func xzipped(data string) string {
	var packed strings.Builder
	w, _ := xz.WriterConfig{DictCap: 1 << 16}.NewWriter(&packed)
	return closed(w, w, data, &packed)
}

func zipped(data string) string {
	var packed strings.Builder
	w := zip.NewWriter(&packed)
	w.Create("logs/")
	body, _ := w.Create("../../logs/gc.log")
	return closed(w, body, data, &packed)
}

func tarred(data string, declaredBytes int64) string {
	var packed strings.Builder
	w := tar.NewWriter(&packed)
	w.WriteHeader(&tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "elsewhere"})
	w.WriteHeader(&tar.Header{Name: "gc.log", Size: declaredBytes})
	return closed(w, w, data, &packed)
}

// contents returns the lines of every source, joined by "|".
func contents(data string, prepare func(*Input)) (string, error) {
	in := &Input{}
	defer in.Close()
	prepare(in)
	if err := in.open("-", strings.NewReader(data)); err != nil {
		return "", err
	}
	var lines []string
	for _, source := range in.Sources {
		r, err := source.Open()
		if err == nil {
			err = Lines(r, func(line Line) bool { lines = append(lines, line.Text+line.Writer); return true })
		}
		if err != nil {
			return "", err
		}
	}
	return strings.Join(lines, "|"), nil
}

const plain = "one\ntwo\n"

func packedForms() map[string]string {
	bzipped, _ := base64.StdEncoding.DecodeString("QlpoOTFBWSZTWacUK3cAAALBgAAQAgGEgCAAIYAMAjj1G4u5IpwoSFOKFbuA")
	inTar := tarred(plain, int64(len(plain)))
	return map[string]string{
		"gzip": gzipped(plain), "bzip2": string(bzipped), "xz": xzipped(plain), "zip": zipped(plain), "tar": inTar,
		"tar.gz": gzipped(inTar), "tar.xz": xzipped(inTar), "gzip in zip": zipped(gzipped(plain)),
		"tar in zip": zipped(inTar), "two gzip streams": gzipped("one\n") + gzipped("two\n"),
	}
}

func TestContainers(t *testing.T) {
	for name, data := range packedForms() {
		if got, err := contents(data, func(*Input) {}); got != "one|two" {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestLimits(t *testing.T) {
	zeros := string(make([]byte, 1<<20))
	// As if the input had already expanded to just under what is always allowed.
	nearLimit := func(in *Input) { in.expanded = alwaysAllowedBytes - 1<<18 }
	for name, c := range map[string]struct {
		data string
		want error
	}{
		"gzip":        {gzipped(zeros), errExpands},
		"zip":         {zipped(zeros), errExpands},
		"a large tar": {tarred("", maxArchiveBytes+1), errLarge},
		"deep gzip":   {gzipped(gzipped(gzipped(gzipped(plain)))), errNested},
		"deep zip":    {zipped(zipped(zipped(zipped(plain)))), errNested},
	} {
		if _, err := contents(c.data, nearLimit); !errors.Is(err, c.want) {
			t.Errorf("%s: %v; want %v", name, err, c.want)
		}
	}
}

var shipped = map[string]string{
	`{"log":"one\n","stream":"stdout"}`:                                   "one",
	`{"MESSAGE": "one\ntwo", "_HOSTNAME": "box"}`:                         "one box|two box",
	`{"message": "{\"log\": \"\\u001b[32mone\"}", "logStream": "a"}`:      "one a",
	`{"events": [{"message": "one"}, {"message": "two"}]}`:                "one|two",
	`{"t": "1", "payload": "the longest"}`:                                "the longest",
	"[\n  {\n    \"message\": \"one\",\n    \"n\": 1\n  }\n]":             "[|  {|one|    \"n\": 1|  }|]",
	"time,pod,Message\n1,a,\"one, \"\"1\"\"\ntwo\"\n2,b,three":            "one, \"1\" a|two a|three b",
	"Export\n\nsep=;\n_time;_raw\r\n1;one\r\n":                            "Export|sep=;|one",
	`"10:00","the longest"`:                                               "the longest",
	"{Heap before GC invocations=1 (full 0):\n\"main\" #1 prio=5\nx, y\n": "{Heap before GC invocations=1 (full 0):|\"main\" #1 prio=5|x, y",
}

func TestShippers(t *testing.T) {
	for data, want := range shipped {
		if got, err := contents(data, func(*Input) {}); got != want {
			t.Errorf("%q gave %q, %v; want %q", data, got, err, want)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	for _, data := range packedForms() {
		f.Add([]byte(data))
	}
	for data := range shipped {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, _ := contents(string(data), func(in *Input) { in.expanded = alwaysAllowedBytes - 1<<20 })
		if strings.Contains(text, "\n") && !bytes.Contains(data, []byte(`\n`)) && !bytes.Contains(data, []byte(`"`)) {
			t.Errorf("a line holds a line break: %q", text)
		}
	})
}
