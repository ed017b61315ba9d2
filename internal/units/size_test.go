package units

import (
	"strings"
	"testing"
)

var sizes = map[string]int64{
	"0": 0, "4096": 4096, "100b": 100, "64k": 64 << 10, "64m": 64 << 20, "64M": 64 << 20, "64MB": 64 << 20,
	" 64 MiB ": 64 << 20, "1.5g": 3 << 29, "0.001k": 1, "2T": 2 << 40, "9223372036854775807": 1<<63 - 1,
}

func TestParseSize(t *testing.T) {
	for text, want := range sizes {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "not a size", "-1m": "not a size", "1,5g": "not a size", "64x": "not a size", "1e3": "not a size",
		"1.5": "fraction of a byte", "9223372036854775808": "too large", "8388608t": "too large",
	} {
		if _, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWriting(t *testing.T) {
	for bytes, want := range map[int64][2]string{
		0: {"0", "0 B"}, 1023: {"1023", "1023 B"}, 1536: {"1536", "1.50 KiB"}, 64 * MiB: {"64m", "64 MiB"},
		12800 * KiB: {"12800k", "12.5 MiB"}, 2048 * TiB: {"2048t", "2048 TiB"},
	} {
		if got := [2]string{ExactSize(bytes), Size(bytes)}; got != want {
			t.Errorf("%d: got %q, want %q", bytes, got, want)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	for text := range sizes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		bytes, err := ParseSize(text)
		if err != nil {
			return
		}
		if again, err := ParseSize(ExactSize(bytes)); bytes < 0 || again != bytes || err != nil {
			t.Fatalf("%q is %d, written %q and read again as %d, %v", text, bytes, ExactSize(bytes), again, err)
		}
		if _, err := ParseSize(Size(bytes / 2)); err != nil { // halved, as rounding may pass the largest size
			t.Fatal(err)
		}
	})
}
