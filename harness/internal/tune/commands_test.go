//go:build unix

package tune

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/harness/internal/launch"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/units"
)

// enterCommands moves to a folder with the scripts of testdata/commands and their compiled program.
func enterCommands(t *testing.T) (release int) {
	if _, err := exec.LookPath("javac"); err != nil || testing.Short() {
		t.Skip("needs a JDK")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/commands")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("JAVA_HOME", "")
	os.Mkdir("classes", 0o777)
	if said, err := exec.Command("javac", "-d", "classes", "App.java").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	jdk, _ := hotspot.FindJDK("", "serial")
	return jdk.Release
}

// newCommand leaves only young to move, to one size, so that the search is short.
func newCommand(t *testing.T, command string, input *launch.Input, maxHeap int64) *Application {
	r := Request{Goal: "throughput", Budget: 5 * time.Minute, MaxHeap: maxHeap, Ranges: []string{"young=64m..64m"},
		Pins: []string{"survivor-ratio", "max-tenuring", "target-survivor-ratio"}}
	a, err := NewApplication(r, Experiment{Program: launch.Program{Args: strings.Fields(command), Input: input}})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// begun makes the first run of a command.
func begun(t *testing.T, command string, input *launch.Input) *Application {
	a := newCommand(t, command, input, 0)
	launcher, err := launch.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(launcher.Close)
	a.launch, a.clock = launcher.Run, newClock(t.Context(), openFolder(t, t.TempDir()), a.Budget, unseen{})
	t.Cleanup(a.clock.stop)
	if err := a.begin(); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestCommandsOnARealJVM(t *testing.T) {
	release := enterCommands(t)
	const flags = "-XX:+UseSerialGC -Xms256m -Xmx256m -Xmn8m"
	os.WriteFile("input.txt", []byte("100000\n50000\n"), 0o666)
	stdin, _ := os.Open("input.txt")
	defer stdin.Close()

	// The program has 22 collections at the start, and 2 with the larger young. Its helper has 40.
	reached := []string{"./plain.sh", "./helper-first.sh", "java " + flags + " -cp classes App stdin",
		"java -cp classes App fork " + flags + " -cp classes App work 150000"}
	if release > 8 {
		reached = append(reached, "java @whole.args", fmt.Sprintf("java %s --source %d App.java work 150000", flags, release))
	}
	for _, command := range reached {
		t.Run(command, func(t *testing.T) {
			a := begun(t, command, launch.NewInput(stdin))
			larger := a.pointAt(a.lanes[0], a.lanes[0].space.start.With(map[string]string{"young": "64m"}))
			if !a.run(larger) {
				t.Fatal(a.blocked, a.clock.err)
			}
			if before, after := a.tried[0].Collections, a.tried[1].Collections; before < 20 || before > 35 || after < 1 || after > 4 {
				t.Errorf("got %+v", a.tried)
			}
		})
	}

	for command, want := range map[string]string{
		"./appends-options.sh":   "-Xmn64m is overridden by -Xmn8m",
		"./later-xmx-options.sh": "is overridden by -Xmx24m",
		"./replaces-options.sh":  "the command replaces _JAVA_OPTIONS",
		"false":                  "exit status 1",
		"true":                   "started no HotSpot JVM",
		"java -cp classes Typo":  "Could not find or load main class",
	} {
		t.Run(command, func(t *testing.T) {
			got, err := newCommand(t, command, nil, 256*units.MiB).Run(t.Context(), openFolder(t, t.TempDir()), unseen{})
			if err == nil && got.Verdict == CannotDecide {
				err = fmt.Errorf("%s", got.Reason)
			}
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}

	t.Run("a heap that is sized by the container", func(t *testing.T) {
		const container = "-XX:MaxRAM=512m -XX:MaxRAMPercentage=50.0"
		a := begun(t, "java -XX:+UseSerialGC "+container+" -cp classes App work 150000", nil)
		for _, p := range a.seeds() {
			if !strings.Contains(strings.Join(p.words, " "), container) {
				t.Errorf("got %q", p.words)
			}
		}
		unsized := a.lanes[0].space.start.With(nil)
		delete(unsized, "max-ram")
		if p := a.pointAt(a.lanes[0], unsized); !a.run(p) || !strings.Contains(p.trial.Error, "the maximum heap became") {
			t.Errorf("got %+v", a.tried)
		}
	})

	t.Run("secrets", func(t *testing.T) {
		t.Setenv("PASSWORD", "SECRET")
		dir := t.TempDir()
		got, err := newCommand(t, "./secret.sh", nil, 0).Run(t.Context(), openFolder(t, dir), unseen{})
		if err != nil || len(got.Confirmations) == 0 || got.Confirmations[0].Figures[youngGCs.key].Factor() > 0.2 {
			t.Fatalf("got %+v, %v", got, err)
		}
		all, _ := json.Marshal([]any{got, got.Page})
		filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			text, _ := os.ReadFile(path)
			all = append(all, text...)
			return nil
		})
		if strings.Contains(string(all), "SECRET") || !strings.Contains(string(all), "Allocation Failure") {
			t.Error("the password is stored or shown, or the logs are not kept")
		}
	})
}
