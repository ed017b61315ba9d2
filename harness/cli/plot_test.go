package cli

import (
	"html"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestTheCommandUnderEachPlotDrawsIt(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("needs a shell, and no -short")
	}
	t.Chdir(t.TempDir())
	stdoutOf(t, "suite", "--workload=cache", "--param=ops=100000", "--param=entries=2000", "--collector=serial,semispace",
		"--heap=4m,8m", "--rounds=1", "--out=it's $HOME")
	report, _ := os.ReadFile("it's $HOME/report.html")
	commands := regexp.MustCompile(`heaplab plot .*`).FindAllString(string(report), -1)
	if plots := strings.Count(string(report), "<figure"); plots < 10 || len(commands) < plots {
		t.Fatalf("%d commands for %d plots", len(commands), plots)
	}
	script := html.UnescapeString(strings.Join(commands, " --width 3.3in\n"))
	if said, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	numbers := stdoutOf(t, "plot", "it's $HOME", "--y=pauses", "--json")
	if !strings.Contains(numbers, `"series":[{"name":"semispace","points":[{"x":4194304,"y":`) {
		t.Errorf("got %s", numbers)
	}
}
