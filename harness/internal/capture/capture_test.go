package capture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/heaplab/heaplab/harness/internal/launch"
	"github.com/heaplab/heaplab/internal/capture"
	"github.com/heaplab/heaplab/internal/output"
)

const secret = "made-up-secret"

// sampleCommand returns java with the sample program, and flags that a capture must replace.
func sampleCommand(t *testing.T, status string) []string {
	if _, err := exec.LookPath("javac"); err != nil || testing.Short() || !supported {
		t.Skip("needs a JDK")
	}
	classes := t.TempDir()
	source := "../../../internal/capture/testdata/Sample.java"
	if out, err := exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "-d", classes, source).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	return []string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseG1GC", "-Xmx16m", "-Dkey=" + secret,
		"-cp", classes, "Sample", secret, status}
}

// captureOf also checks that no dump is left, even before the launcher deletes its folder.
func captureOf(t *testing.T, p launch.Program, from time.Duration) (Result, []byte, error) {
	l, err := launch.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	path := filepath.Join(t.TempDir(), "test.capture")
	result, err := Record(t.Context(), l, p, Options{Path: path, Files: output.Writer{Kind: output.Capture}, From: from})
	if left, _ := filepath.Glob(filepath.Join(l.Dir, "*", "*.hprof*")); left != nil {
		t.Errorf("dumps are left: %v", left)
	}
	file, _ := os.ReadFile(path)
	return result, file, err
}

func TestCapturesAProgramAndNoneOfItsSecrets(t *testing.T) {
	t.Parallel()
	// It fails at its very end, behind a script that first asks another JVM for its version.
	script := []string{"sh", "-c", `java -version && exec "$@"`, "sh"}
	result, file, err := captureOf(t, launch.Program{Args: append(script, sampleCommand(t, "3")...)}, 0)
	if err != nil || !strings.Contains(fmt.Sprint(result.Warnings), "exit status 3") {
		t.Fatal(err, result.Warnings)
	}
	const orderBytes = 32 + 40 + 176
	if extra := result.AllocatedBytes - 60_000*orderBytes; extra < 0 || extra > 4<<20 {
		t.Errorf("it has %d bytes besides the orders", extra)
	}
	collections := 0
	replay(t, file, func(kind capture.Kind, roots func() []*object) {
		if kind != capture.Collect {
			return
		}
		collections++
		live := map[string]int{}
		for o := range reach(roots()...) {
			live[fmt.Sprint(o.class, o.length)]++
		}
		if live["Sample$Order0"] != 2000 || live["long[]20"] != 1 || live["int[]1000"] != 0 {
			t.Errorf("alive are %d orders, %d of the garbage, and %d arrays that only a weak reference has",
				live["Sample$Order0"], live["long[]20"], live["int[]1000"])
		}
	})
	if collections != 2 {
		t.Errorf("%d calls of System.gc were kept, want 2", collections)
	}

	const head, tail = 20, 40
	packed, _ := zstd.NewReader(bytes.NewReader(file[head : len(file)-tail]))
	defer packed.Close()
	plain, err := io.ReadAll(packed)
	if err != nil || !bytes.Contains(plain, []byte("Sample$Order")) {
		t.Fatal("the file does not unpack to its class names:", err)
	}
	plain = fmt.Append(plain, string(file), result)
	reversed := []byte(secret)
	slices.Reverse(reversed)
	for _, text := range []string{secret[:9], string(reversed[:9]), os.TempDir() + "/"} {
		var wide []byte
		for _, letter := range text {
			wide = binary.BigEndian.AppendUint16(wide, uint16(letter))
		}
		if bytes.Contains(plain, []byte(text)) || bytes.Contains(plain, wide[1:]) {
			t.Errorf("the capture holds %q", text)
		}
	}
}

func TestSaysWhyThereIsNoCapture(t *testing.T) {
	t.Parallel()
	sample := sampleCommand(t, "0")
	for cause, args := range map[string][]string{
		"Could not find or load main class": {"java", "Missing", secret},
		"--from leaves out":                 sample,
		"replaces _JAVA_OPTIONS":            append([]string{"env", "_JAVA_OPTIONS=-Xss1m"}, sample...),
	} {
		_, file, err := captureOf(t, launch.Program{Args: args}, time.Hour)
		if message := fmt.Sprint(err); !strings.Contains(message, cause) || strings.Contains(message, secret) || file != nil {
			t.Errorf("got %v and %d bytes, want %q", err, len(file), cause)
		}
	}
}
