package cmdline

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxExpandedBytes stops a script whose variables double and double again.
const maxExpandedBytes = 64 << 20

var (
	scriptLine = regexp.MustCompile(`(?m)\A\s*#!|^(CMD|ENTRYPOINT) |(^|^[^#\n]*\s(then|else|&&|\|\|)\s)\s*` +
		`(?i:(export|set|env|local|readonly|declare( -\w+)?)\s+)?"?[A-Za-z_][\w.]*\+?=`)
	assignment = regexp.MustCompile(`(?s)^(?:Environment=)?([A-Za-z_][\w.]*)=(.*)$`)
	hasOptions = regexp.MustCompile(`(^|[\s'"=])-[XD]`)

	batchLine     = regexp.MustCompile(`(?im)^\s*@?set\s+"?\w+=`)
	batchComment  = regexp.MustCompile(`(?im)^\s*(@?rem\b|::).*$`)
	batchVariable = regexp.MustCompile(`%(\w{2,})%`)
	dockerExec    = regexp.MustCompile(`(?m)^(CMD|ENTRYPOINT)\s*\[.*\]`)
	dockerEnv     = regexp.MustCompile(`(?m)^(ENV\s+\w+)\s+`)
)

func isScript(text string) bool { return scriptLine.MatchString(text) || dockerEnv.MatchString(text) }

// script follows the assignments and commands of a start script, without running any. It knows
// nothing of the environment: a variable that the script does not set stays "${NAME}", and what only
// running it would tell becomes "$(...)".
type script struct {
	source    string
	variables map[string]variable
	functions map[string]*syntax.Stmt
	launches  [][]string // the commands that start a JVM
	// continued takes a line that is only flags, which belongs to the command or assignment before it.
	continued func(words []string)
	warnings  []string
	clock     int // counts assignments
	expanded  int // bytes
}

type variable struct {
	value string
	time  int
}

// readScript returns the command with which a script starts its JVM. If it starts none, as
// setenv.sh does not, it returns the options that its variables hold.
func readScript(text string) (c Command, err error) {
	s := &script{source: asShell(text), variables: map[string]variable{}, functions: map[string]*syntax.Stmt{}}
	file, err := parse(s.source)
	if err != nil {
		return c, err
	}
	s.follow(file.Stmts...)
	if s.expanded > maxExpandedBytes {
		return c, errors.New("the script's variables grow too large to follow")
	}
	if len(s.launches) > 0 {
		c.Words = s.lastLaunch()
	} else {
		c.Words, c.SizeVariable = s.heldOptions()
	}
	if len(c.Words) == 0 {
		s.warn("the script gives a JVM no flags")
	}
	c.Warnings = s.warnings
	return c, nil
}

func parse(source string) (*syntax.File, error) {
	file, err := syntax.NewParser().Parse(depthGuard{strings.NewReader(source)}, "")
	if err == nil || errors.Is(err, errTooDeep) {
		return file, err
	}
	// The parser's own message may quote the script.
	cause := "its syntax is not a shell's"
	if syntax.IsIncomplete(err) {
		cause = "a quote, a bracket or a block is not closed"
	}
	line, _, _ := strings.Cut(err.Error(), ":")
	return nil, fmt.Errorf("not a shell script that can be read: line %s: %s", line, cause)
}

var errTooDeep = errors.New("the script nests commands or expansions over 100 deep, which is the limit")

// depthGuard ends a parse that has recursed too far. The parser has no limit of its own, but it reads
// a kilobyte at a time from the depth that it has reached, and takes under 20 calls for each level.
type depthGuard struct{ io.Reader }

func (g depthGuard) Read(p []byte) (int, error) {
	const mostCalls = 100 * 20
	if runtime.Callers(mostCalls, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return g.Reader.Read(p)
}

// asShell rewrites the lines of a Dockerfile or of a Windows batch file as a shell would have them.
func asShell(text string) string {
	text = dockerExec.ReplaceAllStringFunc(text, strings.NewReplacer(`[`, ` `, `]`, ` `, `",`, `" `).Replace)
	text = dockerEnv.ReplaceAllString(text, "$1=")
	if !batchLine.MatchString(text) {
		return text
	}
	text = mask.Replace(batchComment.ReplaceAllString(text, ""))
	text = strings.NewReplacer("^\n", "\\\n", "if ", "IF ", "for ", "FOR ").Replace(text)
	return batchVariable.ReplaceAllString(text, "$${$1}")
}

func (s *script) warn(format string, args ...any) {
	const mostWarnings = 10
	warning := fmt.Sprintf(format, args...)
	if len(s.warnings) < mostWarnings && !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

func (s *script) set(name, value string) {
	s.clock++
	s.variables[name] = variable{value, s.clock}
	s.continued = func(words []string) { s.set(name, s.lookUp(name)+" "+Join(words)) }
}

// run takes in a command. NAME=VALUE is an assignment wherever it stands before the JVM: after
// export, env, docker's -e or ENV.
func (s *script) run(words []string, line uint) {
	if len(words) == 0 || slices.Contains([]string{"echo", "printf", "which", "command", "type", "["}, words[0]) {
		return
	}
	if words[0] == "." || words[0] == "source" {
		s.warn("line %d reads another file, whose flags are not followed", line)
	}
	if body := s.functions[words[0]]; body != nil {
		delete(s.functions, words[0]) // once is enough, and ends any recursion
		s.follow(body)
		return
	}
	if !strings.HasPrefix(words[0], "-") {
		s.continued = nil
	}
	for i, word := range words {
		m := assignment.FindStringSubmatch(word)
		switch {
		case launcher.MatchString(word) && (m == nil || i+1 < len(words)) || sparkProgram.MatchString(word):
			s.launch(words[i:])
			return
		case m != nil:
			s.set(m[1], m[2])
		case strings.HasPrefix(word, "-") && s.continued != nil && (i == 0 || hasOptions.MatchString(word)):
			s.continued(words[i:])
			return
		case strings.Contains(word, " ") && FindLauncher(splitWords(word)) >= 0: // sh -c, su -c
			s.run(splitWords(word), line)
			return
		case strings.HasPrefix(word, "-X") && len(word) > len("-XPOST"):
			s.warn("line %d gives JVM flags to a command that is not java, so they are left out", line)
			return
		}
	}
}

func (s *script) launch(words []string) {
	if slices.Contains(words, "-version") || slices.Contains(words, "--version") {
		return
	}
	if launcher.MatchString(words[0]) {
		// The JVM reads these by itself.
		before := splitWords(s.variables["JAVA_TOOL_OPTIONS"].value + " " + s.variables["JDK_JAVA_OPTIONS"].value)
		options, rest := Split(words[1:])
		words = slices.Concat([]string{"java"}, before, options, splitWords(s.variables["_JAVA_OPTIONS"].value), rest)
	}
	n := len(s.launches)
	s.launches = append(s.launches, words)
	s.continued = func(more []string) { s.launches[n] = append(s.launches[n], more...) }
}

// lastLaunch returns the last command that gives its JVM flags, and warns of flags that it lacks.
func (s *script) lastLaunch() []string {
	words := s.launches[0]
	for _, other := range s.launches[1:] {
		if slices.ContainsFunc(other, hasOptions.MatchString) {
			if slices.ContainsFunc(words, hasOptions.MatchString) && !slices.Equal(words, other) {
				s.warn("the script starts more than one JVM: these are the flags of the last")
			}
			words = other
		}
	}
	line := strings.Join(words, " ")
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		held := splitWords(s.variables[name].value)
		if i := slices.IndexFunc(held, IsHeapFlag); i >= 0 && !strings.Contains(line, held[i]) {
			s.warn("%s is set, but the command that starts the JVM does not use it", name)
		}
	}
	options, _ := Split(words[1:])
	for _, word := range options {
		_, assigned := s.variables[strings.Trim(word, "${}")]
		if mayHoldOptions.MatchString(word) && !assigned {
			s.warn("%s is known only when the script runs, and is left out", word)
		}
	}
	return words
}

var mayHoldOptions = regexp.MustCompile(`(?i)^\$(\(\.\.\.\)|\{\w*(OPT|ARG|FLAG|MEM|HEAP)\w*\})$`)

var (
	// wrapperSizes are the properties of the Java Service Wrapper, which count megabytes.
	wrapperSizes = map[string]string{"wrapper.java.maxmemory": "-Xmx", "wrapper.java.initmemory": "-Xms"}
	// sizeVariable matches an assignment such as SOLR_HEAP=2g, which some other script makes a flag of.
	sizeVariable = regexp.MustCompile(`(?i)(heap|heap.?(size|max)\w*|mem|memory|mx)= *[1-9][\d.]* ?([kmgt]i?b?)?$`)
)

// heldOptions returns the options in the script's variables, in the order of their last assignments, and the
// name of one that holds a bare size.
func (s *script) heldOptions() (words []string, unconverted string) {
	byTime := func(a, b string) int { return s.variables[a].time - s.variables[b].time }
	for _, name := range slices.SortedFunc(maps.Keys(s.variables), byTime) {
		value := s.variables[name].value
		held := splitWords(value)
		switch flag := wrapperSizes[strings.ToLower(name)]; {
		case hasOptions.MatchString(value) && len(held) > 0 && !startsProgram(held[0]):
			words = append(words, held...)
		case !sizeVariable.MatchString(name + "=" + value):
		case flag != "" && strings.Trim(value, "0123456789") == "":
			words = append(words, flag+value+"m")
		default:
			unconverted = name
		}
	}
	return words, unconverted
}
