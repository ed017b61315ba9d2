package jvmflags

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/cmdline"
)

var (
	// Elasticsearch's prefixes: "8:", "8-13:" and "14-:".
	jdkPrefix = regexp.MustCompile(`^(\d{1,3})(-?)(\d{0,3}):(-.*|$)`)
	// What can only be the JVM's next option, and no part of the value before it.
	nextOption = regexp.MustCompile(
		`^(\d+-?\d*:)?-(X|D\w.*=|jar$|cp$|classpath$|server$|-add-|(java)?agent|verbose|[de]a\b)`)
)

// typed undoes what editors and word processors do to a file.
var typed = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "",
	"“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", "–X", "-X", "—X", "-X")

var (
	// wrapped matches the prefix with which sbt and the JDK's tools pass an option on, and -mx for -Xmx.
	wrapped = regexp.MustCompile(`(^|[\s"'=])(?:-J(-)|-(m[sx]\d))`)
	// maximum matches a line that gives the heap's maximum, outside a comment and for any release.
	maximum = regexp.MustCompile(`(?im)^[^#\n]*(-Xmx|-XX:(MaxHeapSize|MaxRAMPercentage|MaxRAMFraction)=)`)
	guarded = regexp.MustCompile(`(?im)\b\d+-?\d*: ?-\S+|^[ \t]*(@?rem\b|::).*`)
)

// extract returns the JVM's own options in text, which is a script or else a list of words.
func extract(text string, jdk int) (options, warnings []string, err error) {
	text = typed.Replace(strings.ToValidUTF8(text, "?"))
	text = wrapped.ReplaceAllStringFunc(text, strings.NewReplacer("-J-", "-", "-m", "-Xm").Replace)
	c, err := cmdline.Read(text)
	if err != nil {
		return nil, nil, err
	}
	words := forRelease(c.Words, jdk)
	options, err = ownOptions(slices.Clone(words))
	if err != nil {
		return nil, nil, err
	}
	// Only a whole command can show that a size is not meant for its JVM.
	if !c.Complete && !setsMaximum(options) {
		const remedy = "give the flags themselves, as in -Xmx512m"
		text = guarded.ReplaceAllString(text, "")
		if at := maximum.FindStringIndex(text); at != nil {
			return nil, nil, fmt.Errorf("line %d gives the heap's maximum in a form that cannot be followed to a JVM: %s",
				1+strings.Count(text[:at[1]], "\n"), remedy)
		}
		if c.SizeVariable != "" {
			return nil, nil, fmt.Errorf("%.80s gives a size that only its own launcher turns into a flag: %s", c.SizeVariable, remedy)
		}
	}
	given := map[string]bool{}
	for _, option := range options {
		name, _, _ := strings.Cut(option, " ")
		given[name] = true
	}
	for _, word := range words {
		name, _, _ := strings.Cut(word, " ")
		if cmdline.IsHeapFlag(word) && !given[name] {
			c.Warnings = append(c.Warnings, Masked(word)+" is not between java and its program, so a JVM would not get it")
			break
		}
	}
	return options, c.Warnings, nil
}

func setsMaximum(options []string) bool {
	given := newFlagSet(options)
	names := []string{"MaxHeapSize", "MaxRAMPercentage", "MaxRAMFraction"}
	return slices.ContainsFunc(names, func(name string) bool { return given.find(name) != nil })
}

// namesFile reports whether an option has the JVM read more options from a file.
func namesFile(word string) bool {
	name := read(word)[0].name
	return strings.HasPrefix(word, "@") || name == "flags" || name == "vmoptionsfile"
}

// forRelease leaves out the words whose prefix is for other releases, and the prefixes.
func forRelease(words []string, jdk int) (kept []string) {
	for i := 0; i < len(words); i++ {
		m := jdkPrefix.FindStringSubmatch(words[i])
		if m == nil {
			kept = append(kept, words[i])
			continue
		}
		guarded := []string{m[4]}
		if m[4] == "" && i+1 < len(words) { // a space follows the prefix
			i++
			guarded[0] = words[i]
		}
		for i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") && !jdkPrefix.MatchString(words[i+1]) {
			i++
			guarded = append(guarded, words[i]) // its value
		}
		first, _ := strconv.Atoi(m[1])
		last, _ := strconv.Atoi(m[3])
		if m[2] == "" {
			last = first
		}
		if jdk >= first && (last == 0 || jdk <= last) {
			kept = append(kept, guarded...)
		}
	}
	return kept
}

// ownOptions returns the options of a command line that steer the JVM. One whose value is a word of
// its own comes back as one item, joined by "=".
func ownOptions(words []string) (options []string, err error) {
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	program := cmdline.FindLauncher(words)
	args, rest := Split(rejoin(words[program+1:], program >= 0))
	if program < 0 && len(rest) > 0 && (len(rest[0]) == 1 || rest[0][0] != '-') {
		return nil, fmt.Errorf("%s is not a JVM flag: flags start with a dash, and comments with #", stray(args, rest[0]))
	}
	for i := 0; i < len(args); i++ {
		word := args[i]
		switch {
		case slices.Contains(cmdline.Paths, word):
			i++
		case slices.Contains(cmdline.TakesValue, word) && i+1 < len(args):
			i++
			options = append(options, word+"="+args[i])
		case namesFile(word):
			return nil, fmt.Errorf("%s names another file, which is not read: give that file, or its flags",
				cmp.Or(optionName.FindString(word), "an option with @"))
		case word[0] == '-':
			options = append(options, word)
		}
	}
	return options, nil
}

// stray names a word that follows some options. It is quoted only if it is a flag without its dash, since
// it may be the rest of a password.
func stray(options []string, word string) string {
	switch {
	case IsPublic("-" + word):
		return strconv.Quote(Masked("-" + word)[1:])
	case len(options) == 0:
		return "the first word"
	}
	return "the word after " + Masked(options[len(options)-1])
}

// rejoin mends the values that lost their quotes in a log or in ps: -XX:OnError=kill -9 %p. Where a
// main class may follow, such a value is taken to end at its last %p.
func rejoin(words []string, hasProgram bool) (joined []string) {
	for len(words) > 0 {
		f := read(words[0])[0]
		n := 1
		if f.isXX && lookUp(f.name).kind == kindText && !strings.Contains(f.value, " ") {
			isCommand := strings.HasPrefix(f.name, "on")
			for i := 1; i < len(words) && !nextOption.MatchString(words[i]); i++ {
				if !isCommand && strings.HasPrefix(words[i], "-") {
					break
				}
				if !hasProgram || strings.Contains(words[i], "%p") {
					n = i + 1
				}
			}
		}
		joined = append(joined, strings.Join(words[:n], " "))
		words = words[n:]
	}
	return joined
}

// Split divides the arguments of java into the JVM's options and the rest.
func Split(args []string) (options, rest []string) { return cmdline.Split(args) }

// Join writes flags as one line, for a shell or for Parse.
func Join(flags []string) string { return cmdline.Join(flags) }
