package hotspot

import (
	"bufio"
	"html"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/units"
)

// Report is what a JVM says of itself as it starts. Args and Output may hold secrets.
type Report struct {
	PID int
	// StartMs is when it started, in Unix time.
	StartMs int64
	Release int
	// Home is its java.home, Main its main class or jar, and ClassPath where it finds that.
	Home, Main, ClassPath string
	// Args are its options from every source. A later one overrides an earlier one.
	Args []string
	// Flags holds the final value of each -XX flag, by its name in lower case. It is empty until the JVM
	// has sized its heap, and stays so if that fails.
	Flags map[string]string
	// Output is the last of what the JVM itself would have printed.
	Output string
}

// ReportFlags make every JVM write its Report to pidPID.xml in dir. They keep the JVM's own output off
// the terminal, since a script may be reading that of a helper.
func ReportFlags(dir string) []string {
	return []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:+LogVMOutput",
		"-XX:LogFile=" + filepath.Join(dir, "%p.xml"), "-XX:-DisplayVMOutput", "-XX:+PrintFlagsFinal"}
}

// LogFlags make every JVM write its GC log to PID.log in dir. With legacy set they are the flags of JDK 8,
// whose log is pidPID.log.
func LogFlags(dir string, legacy bool) []string {
	path := filepath.Join(dir, "%p.log")
	if legacy {
		return []string{"-Xloggc:" + path, "-XX:+PrintGCDetails", "-XX:+PrintGCTimeStamps",
			"-XX:+PrintTenuringDistribution", "-XX:+PrintTLAB", "-XX:-UseGCLogFileRotation"}
	}
	return []string{`-Xlog:gc*,gc+age=trace,gc+tlab=debug:file="` + path + `":uptime,level,tags:filecount=0`}
}

var (
	reportHead = regexp.MustCompile(`^<hotspot_log .*process='(\d+)' time_ms='(\d+)'`)
	finalFlag  = regexp.MustCompile(`^\s*\w+ (\w+)\s+:?= (\S*)\s.*\}$`)
)

// ReadReport reads as much of a report as has been written.
func ReadReport(file io.Reader) Report {
	const mostOutput = 4096
	r := Report{Flags: map[string]string{}}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 16*units.MiB) // a class path can be long
	var element string
	var printing bool
	for lines.Scan() {
		line := lines.Text()
		if m := reportHead.FindStringSubmatch(line); m != nil {
			r.PID, _ = strconv.Atoi(m[1])
			r.StartMs, _ = strconv.ParseInt(m[2], 10, 64)
		}
		if strings.HasPrefix(line, "<") {
			element = line
			printing = printing || line == "<tty>"
			continue
		}
		text, _, _ := strings.Cut(line, "</")
		text = html.UnescapeString(text)
		if !printing {
			r.readHeader(element, text)
		} else if m := finalFlag.FindStringSubmatch(text); m != nil {
			r.Flags[strings.ToLower(m[1])] = m[2]
		} else {
			r.Output = r.Output[max(0, len(r.Output)-mostOutput):] + text + "\n"
		}
	}
	return r
}

func (r *Report) readHeader(element, text string) {
	switch element {
	case "<args>": // which are not quoted
		for word := range strings.SplitSeq(" "+strings.TrimSpace(text), " -") {
			if word != "" {
				r.Args = append(r.Args, "-"+word)
			}
		}
	case "<command>":
		if r.Main == "" {
			r.Main, _, _ = strings.Cut(text, " ")
		}
	case "<properties>":
		switch name, value, _ := strings.Cut(text, "="); name {
		case "java.home":
			r.Home = value
		case "java.class.path":
			r.ClassPath = value
		case "java.vm.specification.version":
			r.Release, _ = strconv.Atoi(strings.TrimPrefix(value, "1."))
		}
	}
}

// Number returns the final value of a flag that is a size or a count, or 0.
func (r Report) Number(flag string) int64 {
	n, _ := strconv.ParseInt(r.Flags[strings.ToLower(flag)], 10, 64)
	return n
}

// Collector returns heaplab's name for the collector that the JVM runs, or "".
func (r Report) Collector() string {
	return family.Find(func(c *family.Collector) bool { return r.Flags[strings.ToLower(c.Flag)] == "true" }).Name
}

// Collectors returns those that the JVM could run, apart from any that are still experimental.
func (r Report) Collectors() (names []string) {
	for _, c := range family.All() {
		experimental := c.Experimental != (family.Releases{}) && c.Experimental.Has(r.Release)
		if r.Flags[strings.ToLower(c.Flag)] != "" && c.Releases.Has(r.Release) && !experimental {
			names = append(names, c.Name)
		}
	}
	return names
}

// Mismatch is a flag that did not take effect. With neither Override nor Value, the JVM never got it.
type Mismatch struct {
	Flag string
	// Override is the later flag that replaced it.
	Override string
	// Value is what the JVM itself changed it to.
	Value string
}

// Missing returns those of some -X and -XX flags that are not in force. Of a JVM that failed to start it
// knows only which were overridden.
func (r Report) Missing(flags []string) (missing []Mismatch) {
	for _, flag := range flags {
		for _, name := range jvmflags.Names(flag) {
			final, known := r.Flags[name]
			last := r.lastSetting(name)
			if known && inForce(flag, final) || !known && (len(r.Flags) > 0 || last == flag) {
				continue
			}
			m := Mismatch{Flag: flag}
			if last == flag {
				m.Value = final
			} else if slices.Contains(r.Args, flag) {
				m.Override = last
			}
			missing = append(missing, m)
			break
		}
	}
	return missing
}

// lastSetting returns the last option that sets a variable, or "".
func (r Report) lastSetting(name string) string {
	for _, arg := range slices.Backward(r.Args) {
		if slices.Contains(jvmflags.Names(arg), name) {
			return arg
		}
	}
	return ""
}

// inForce reports whether a flag gave its variable a final value. A JVM rounds the heap's sizes to its
// granules.
func inForce(flag, final string) bool {
	_, asked, valued := strings.Cut(flag, "=")
	switch {
	case strings.HasPrefix(flag, "-Xm"):
		asked = flag[len("-Xmx"):]
	case !valued && strings.HasPrefix(flag, "-XX:"):
		asked = strconv.FormatBool(strings.HasPrefix(flag, "-XX:+"))
	case !valued:
		return true
	}
	got, err := strconv.ParseFloat(final, 64)
	if err != nil {
		return strings.HasPrefix(asked, final) // text is read up to its first space
	}
	size, err := units.ParseSize(asked)
	if err == nil && size >= units.MiB {
		return math.Abs(got-float64(size)) <= max(2*units.MiB, float64(size)/16)
	}
	wanted, notNumber := strconv.ParseFloat(asked, 64)
	return err == nil && got == float64(size) || notNumber == nil && got == wanted
}
