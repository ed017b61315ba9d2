//go:build unix

package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// lingering starts a child that ignores hang-ups, and notes its ID in a file.
func lingering(file string) []string {
	return []string{"sh", "-c", `trap '' HUP; sleep 60 & echo $! > "$0"; wait`, file}
}

func TestMain(m *testing.M) {
	if dir := os.Getenv("LAUNCH_TEST_DIR"); dir != "" { // the process that gets killed
		l, _ := Open()
		os.WriteFile(filepath.Join(dir, "private"), []byte(l.Dir), 0o666)
		p := Program{Args: lingering(filepath.Join(dir, "app")), Load: lingering(filepath.Join(dir, "load"))}
		l.Run(context.Background(), p, Options{})
		return
	}
	os.Exit(m.Run())
}

func open(t *testing.T) *Launcher {
	t.Helper()
	l, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func noted(t *testing.T, file string) (pid int) {
	t.Helper()
	await(t, file, func() bool {
		text, _ := os.ReadFile(file)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return bytes.HasSuffix(text, []byte("\n"))
	})
	return pid
}

func TestNothingIsLeftRunning(t *testing.T) {
	const brief = 300 * time.Millisecond
	for want, p := range map[string]Program{
		"still running":   {},
		"no HotSpot JVM":  {RunFor: brief},
		"the load failed": {Load: []string{"false"}, LoadAfter: brief / 2},
	} {
		file := filepath.Join(t.TempDir(), "pid")
		p.Args = lingering(file)
		got, err := open(t).Run(t.Context(), p, Options{Timeout: 3 * brief})
		if err != nil || !strings.Contains(fmt.Sprint(got.Failure), want) {
			t.Errorf("%s: got %v, %v", want, got.Failure, err)
		}
		if alive(noted(t, file)) {
			t.Errorf("%s: its child still runs", want)
		}
	}
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	for _, sent := range []syscall.Signal{syscall.SIGKILL, syscall.SIGHUP} {
		dir := t.TempDir()
		parent := exec.Command(os.Args[0])
		parent.Env = append(os.Environ(), "LAUNCH_TEST_DIR="+dir)
		if err := parent.Start(); err != nil {
			t.Fatal(err)
		}
		app, load := noted(t, filepath.Join(dir, "app")), noted(t, filepath.Join(dir, "load"))
		private, _ := os.ReadFile(filepath.Join(dir, "private"))
		time.Sleep(100 * time.Millisecond)
		parent.Process.Signal(sent)
		time.AfterFunc(time.Second, func() { parent.Process.Kill() }) // under nohup
		parent.Wait()
		await(t, fmt.Sprint("the cleaning up after ", sent), func() bool {
			_, err := os.Stat(string(private))
			return !alive(app) && !alive(load) && err != nil
		})
	}
}

func TestEveryRunReadsTheSameInput(t *testing.T) {
	text := strings.Repeat("a line\n", 30_000)
	path := filepath.Join(t.TempDir(), "input")
	os.WriteFile(path, []byte(text), 0o666)
	file, _ := os.Open(path)
	pipe, writer, _ := os.Pipe()
	go func() {
		writer.WriteString(text)
		writer.Close()
	}()
	l := open(t)
	for _, source := range []*os.File{file, pipe} {
		input := NewInput(source)
		for _, c := range [][2]string{{"head -n 1; false", "a line\n"}, {"cat; false", text}, {"cat; false", text}} {
			var got bytes.Buffer
			l.Run(t.Context(), Program{Args: []string{"sh", "-c", c[0]}, Input: input}, Options{Output: &got})
			if got.String() != c[1] {
				t.Errorf("%s of %s gave %d bytes, want %d", c[0], source.Name(), got.Len(), len(c[1]))
			}
		}
	}
}

func TestAFailureQuotesNoSecret(t *testing.T) {
	script := `echo 'Exception in thread "main" java.sql.SQLException: bad password SECRET'; exit 3`
	got, _ := open(t).Run(t.Context(), Program{Args: []string{"sh", "-c", script}}, Options{})
	if want := "exit status 3 (java.sql.SQLException)"; fmt.Sprint(got.Failure) != want {
		t.Errorf("got %q, want %q", got.Failure, want)
	}
	script = "echo java.lang.OutOfMemoryError; yes | head -n 200000"
	got, _ = open(t).Run(t.Context(), Program{Args: []string{"sh", "-c", script}}, Options{})
	if !errors.Is(got.Failure, ErrOutOfMemory) {
		t.Errorf("an error long before the end gave %v", got.Failure)
	}
}

func TestFlagsAreShownToHaveArrived(t *testing.T) {
	if _, err := exec.LookPath("java"); err != nil || testing.Short() {
		t.Skip("needs Java")
	}
	const java = "java -XX:+UseSerialGC -Xmx64m -Xmn8m -version"
	l := open(t)
	for script, want := range map[string]string{
		java: "<nil>",
		`_JAVA_OPTIONS="$_JAVA_OPTIONS -Xmn9m" ` + java:  "-Xmn32m is overridden by -Xmn9m",
		`_JAVA_OPTIONS="$_JAVA_OPTIONS -Xmx16m" ` + java: "the JVM changes -Xmn32m to",
		`_JAVA_OPTIONS=-Xss1m ` + java:                   "the command replaces _JAVA_OPTIONS",
		`JAVA_TOOL_OPTIONS=-Xss1m ` + java:               "<nil>",
	} {
		add := []string{"-Xmn32m", "-XX:SurvivorRatio=3", "-XX:-ResizeTLAB"}
		got, err := l.Run(t.Context(), Program{Args: []string{"sh", "-c", script}}, Options{Add: add, Log: true})
		if err != nil || got.Failure != nil {
			t.Fatalf("%s: got %v, %v", script, got.Failure, err)
		}
		jvm := got.Worker()
		if said := fmt.Sprint(jvm.Require(add)); !strings.Contains(said, want) || jvm.Collector() != "serial" {
			t.Errorf("%s: got %s under %q, want %s", script, said, jvm.Collector(), want)
		}
	}
}
