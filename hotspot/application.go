package hotspot

import (
	"html"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
)

// Command is a command line that starts a JVM: java with its arguments, or a script that runs java.
type Command []string

// overriding is the variable whose flags a JVM reads last.
const overriding = "_JAVA_OPTIONS"

// IsJava reports whether the command is java itself.
func (c Command) IsJava() bool {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(c[0])), ".exe")
	return name == "java" || name == "javaw"
}

// options returns the JVM's options on the command line, and what follows them.
func (c Command) options() (options, rest []string) {
	if !c.IsJava() {
		return nil, c[1:]
	}
	return jvmflags.Split(c[1:])
}

// hidesFlags reports whether the JVM gets flags from a script or a file.
func (c Command) hidesFlags() bool {
	options, _ := c.options()
	return !c.IsJava() || slices.ContainsFunc(options, func(word string) bool { return strings.HasPrefix(word, "@") })
}

// reporting makes a JVM write its own flags, among other things, to the file whose name follows.
var reporting = []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:+LogVMOutput", "-XX:LogFile="}

// Flags returns the flags that the command gives its JVM, as a JDK release reads them. reported is the
// text of the .args file of a logged run, or "" if it wrote none.
func (c Command) Flags(reported string, jdk int) (FlagSet, error) {
	words, _ := c.options()
	if _, line, found := strings.Cut(reported, "<args>\n"); found {
		// Those that Logged added come last. None is quoted.
		line, _, _ = strings.Cut(html.UnescapeString(line), strings.Join(reporting, " "))
		words = nil
		for word := range strings.SplitSeq(" "+strings.TrimSpace(line), " -") {
			if word != "" {
				words = append(words, "-"+word)
			}
		}
	}
	o, err := jvmflags.Parse(jvmflags.Join(words), jdk)
	return flagsOf(o), err
}

// CanApply reports whether Logged can make some edits. A flag that is not on the command line can be
// overridden, but not taken away.
func (c Command) CanApply(edits []Edit) bool {
	options, _ := c.options()
	return !slices.ContainsFunc(edits, func(e Edit) bool {
		hidden := func(word string) bool { return !slices.Contains(options, word) }
		return len(e.Add) == 0 && slices.ContainsFunc(e.Remove, hidden)
	})
}

// Logged returns the arguments, and the variables to add to the environment, that run the command with
// edits to its flags. Each JVM then writes its log to PID.log in dir, and without edits it may write its
// flags to pidPID.args. With legacy set the logging flags are those of JDK 8, whose log is pidPID.log.
func (c Command) Logged(edits []Edit, dir string, legacy bool) (args, env []string) {
	options, rest := c.options()
	options = slices.Clone(options)
	var added []string
	for _, e := range edits {
		for _, word := range e.Remove {
			selector, isOn := strings.CutPrefix(word, "-XX:+")
			if e.Setting == "collector" && isOn && !slices.Contains(options, word) {
				added = append(added, "-XX:-"+selector)
			}
		}
		removed := func(word string) bool { return slices.Contains(e.Remove, word) }
		options, added = slices.DeleteFunc(options, removed), append(slices.DeleteFunc(added, removed), e.Add...)
	}
	stem := filepath.Join(dir, "%p")
	if len(edits) == 0 && c.hidesFlags() {
		added = slices.Clone(reporting)
		added[len(added)-1] += stem + ".args"
	}
	if legacy {
		added = append(added, "-Xloggc:"+stem+".log", "-XX:+PrintGCDetails", "-XX:+PrintGCTimeStamps",
			"-XX:+PrintTenuringDistribution", "-XX:+PrintTLAB", "-XX:-UseGCLogFileRotation")
	} else {
		added = append(added, `-Xlog:gc*,gc+age=trace,gc+tlab=debug:file="`+stem+`.log":uptime,level,tags:filecount=0`)
	}
	if c.IsJava() {
		return slices.Concat(c[:1], options, added, rest), nil
	}
	return c, []string{overriding + "=" + strings.TrimSpace(os.Getenv(overriding)+" "+jvmflags.Join(added))}
}
