// Package jvm runs the reference workloads on a real JVM, and reads the trial from its GC log.
package jvm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

//go:embed Reference.java
var source []byte

// JDK is an installed Java.
type JDK struct {
	Release int    // 17
	Version string // 17.0.15
	Java    string
	Home    string
}

// ErrUnavailable marks the errors that another JDK would cure.
var ErrUnavailable = errors.New("name a JDK with --java")

// Find returns the first JDK that has a collector. paths lists JDK folders or java programs, as
// PATH does. When it is empty, JAVA_HOME and then PATH are tried.
func Find(paths, collector string) (JDK, error) {
	return first(paths, collector, func(JDK) error { return nil })
}

// For returns the first JDK that can run a configuration.
func For(paths string, cfg results.Config) (JDK, error) {
	jdk, err := first(paths, cfg.Collector, func(j JDK) error {
		const firstCompact = 25
		switch wanted := settings.JDK.Or(cfg.Settings, j.Release); {
		case wanted != j.Release:
			return fmt.Errorf("jdk is %d, but %s is JDK %d", wanted, j.Home, j.Release)
		case settings.CompactHeaders.In(cfg.Settings) && j.Release < firstCompact:
			return fmt.Errorf("JDK %d has no compact headers, which need JDK %d or later", j.Release, firstCompact)
		}
		return nil
	})
	if err == nil {
		_, _, err = jdk.Flags(cfg)
	}
	return jdk, err
}

// first returns the first JDK that has a collector, and lacks nothing else.
func first(paths, collector string, lacks func(JDK) error) (JDK, error) {
	if _, err := jvmflags.CollectorFlags(collector, family.Named(collector).UsualJDK()); err != nil {
		return JDK{}, err
	}
	candidates := filepath.SplitList(paths)
	if len(candidates) == 0 {
		if home := os.Getenv("JAVA_HOME"); home != "" {
			candidates = append(candidates, home)
		}
		if java, err := exec.LookPath("java"); err == nil {
			candidates = append(candidates, java)
		}
	}
	lack := errors.New("the hotspot engine found no java in JAVA_HOME or PATH")
	for _, path := range candidates {
		jdk, err := inspect(path)
		if err != nil {
			return JDK{}, err
		}
		_, lack = jvmflags.CollectorFlags(collector, jdk.Release)
		lack = cmp.Or(lack, lacks(jdk))
		if lack == nil {
			return jdk, nil
		}
	}
	return JDK{}, fmt.Errorf("%w: %w", lack, ErrUnavailable)
}

var (
	inspected sync.Map // JDK by path: a suite asks for each of its trials
	property  = regexp.MustCompile(`(?m)^\s+(java\.[\w.]+) = (.*?)\r?$`)
)

func inspect(path string) (JDK, error) {
	if jdk, ok := inspected.Load(path); ok {
		return jdk.(JDK), nil
	}
	program := path
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		program = filepath.Join(path, "bin", "java")
	}
	java, err := exec.LookPath(program)
	if err == nil {
		java, err = filepath.Abs(java)
	}
	if err != nil {
		return JDK{}, fmt.Errorf("no java at %s: --java and JAVA_HOME take a JDK's folder or its java program", path)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	output, err := command(ctx, java, "-XshowSettings:properties", "-version").CombinedOutput()
	properties := map[string]string{}
	for _, m := range property.FindAllStringSubmatch(string(output), -1) {
		properties[m[1]] = m[2]
	}
	jdk := JDK{Version: properties["java.version"], Java: java, Home: properties["java.home"]}
	jdk.Release, _ = strconv.Atoi(strings.TrimPrefix(properties["java.specification.version"], "1."))
	switch name := properties["java.vm.name"]; {
	case err != nil || jdk.Release == 0:
		return JDK{}, fmt.Errorf("%s does not answer as java does: %s", java, cause(output, err))
	case strings.Contains(name, "J9"):
		return JDK{}, fmt.Errorf("%s is %s, not HotSpot: %w", java, name, ErrUnavailable)
	case jdk.Release < 8:
		return JDK{}, fmt.Errorf("%s is JDK %d, and the workloads need 8 or later: %w",
			java, jdk.Release, ErrUnavailable)
	}
	if _, err := jdk.compiler(); err != nil {
		return JDK{}, err
	}
	inspected.Store(path, jdk)
	return jdk, nil
}

func (j JDK) compiler() (string, error) {
	for _, home := range []string{j.Home, filepath.Dir(j.Home)} { // JDK 8's home is its jre folder
		if javac, err := exec.LookPath(filepath.Join(home, "bin", "javac")); err == nil {
			return javac, nil
		}
	}
	return "", fmt.Errorf("%s has no javac to compile the workloads with: %w", j.Home, ErrUnavailable)
}

// classes returns a folder that holds the compiled workloads: in the user's cache, or else in
// scratch.
func (j JDK) classes(ctx context.Context, scratch string) (string, error) {
	parent := scratch
	if cache, err := os.UserCacheDir(); err == nil {
		parent = filepath.Join(cache, "heaplab")
	}
	name := fmt.Sprintf("java%d-%.8x", j.Release, sha256.Sum256(source))
	if _, err := os.Stat(filepath.Join(parent, name, "Reference.class")); err == nil {
		return filepath.Join(parent, name), nil
	}
	os.MkdirAll(parent, 0o777) // if this fails, so does the next call
	work, err := os.MkdirTemp(parent, "compiling")
	if err != nil {
		work, err = os.MkdirTemp(scratch, "compiling")
	}
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "Reference.java"), source, 0o666); err != nil {
		return "", err
	}
	program, err := j.compiler()
	if err != nil {
		return "", err
	}
	javac := command(ctx, program, "-nowarn", "Reference.java")
	javac.Dir = work
	if output, err := javac.CombinedOutput(); err != nil {
		return "", fmt.Errorf("javac %s failed: %s", j.Version, cause(output, err))
	}
	// The folder appears whole or not at all. Renaming fails if another process was first.
	compiled := filepath.Join(filepath.Dir(work), name)
	os.Rename(work, compiled)
	_, err = os.Stat(filepath.Join(compiled, "Reference.class"))
	return compiled, err
}

// command prepares a JDK's program without the variables through which it takes further flags.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "JAVA_TOOL_OPTIONS" || name == "_JAVA_OPTIONS" || name == "JDK_JAVA_OPTIONS"
	})
	cmd.WaitDelay = time.Second
	return cmd
}

// cause joins the first lines in which a JDK's program says why it failed.
func cause(output []byte, err error) string {
	var lines []string
	for line := range bytes.Lines(output) {
		text := strings.Trim(string(line), "# \t\r\n")
		saysNothing := strings.HasPrefix(text, "Error: Could not create") || strings.HasPrefix(text, "Error: A fatal")
		if text != "" && len(lines) < 3 && !saysNothing {
			lines = append(lines, fmt.Sprintf("%.200s", text))
		}
	}
	return cmp.Or(strings.Join(lines, "; "), fmt.Sprint(cmp.Or(err, errors.New("no output"))))
}
