package hotspot

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
)

// Command is a command line that starts a JVM: java with its arguments, or a script that runs java.
type Command []string

func (c Command) isJava() bool {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(c[0])), ".exe")
	return name == "java" || name == "javaw"
}

func isArgumentFile(word string) bool { return strings.HasPrefix(word, "@") }

// Options returns the JVM's options on the command line. Those after a file of arguments are left out,
// since the file may hold the main class.
func (c Command) Options() []string {
	if !c.isJava() {
		return nil
	}
	options, _ := jvmflags.Split(c[1:])
	if i := slices.IndexFunc(options, isArgumentFile); i >= 0 {
		return options[:i:i]
	}
	return options
}

// Editable reports whether Edit can change the command's flags: it is java, and takes none from a file.
func (c Command) Editable() bool {
	options, _ := jvmflags.Split(c[1:])
	return c.isJava() && !slices.ContainsFunc(options, isArgumentFile)
}

// Edit returns an editable command without some of its options, and with others after the rest.
func (c Command) Edit(drop, add []string) Command {
	options, rest := jvmflags.Split(c[1:])
	options = slices.DeleteFunc(slices.Clone(options), func(word string) bool { return slices.Contains(drop, word) })
	return slices.Concat(c[:1], options, add, rest)
}

// CollectsConcurrently reports whether a collector does some of its work beside the application.
func CollectsConcurrently(collector string) bool { return family.Named(collector).Cycles }

// MovesConcurrently reports whether a collector moves objects beside the application.
func MovesConcurrently(collector string) bool { return family.Named(collector).MovesConcurrently }
