package jvmflags

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	// Elasticsearch's prefixes: "8:", "8-13:" and "14-:".
	jdkPrefix = regexp.MustCompile(`^(\d{1,3})(-?)(\d{0,3}):(-.*|$)`)
	// A java program, or a variable that must hold one.
	launcher = regexp.MustCompile(
		`(?i)^([^-].*[/\\=])?(javaw?(\.exe)?|\$\{?_?(run|jre_)?_?java_?(cmd|bin|exe|exec|command|path)?\}?)$`)
	// What can only be the JVM's next option, and no part of the value before it.
	nextOption = regexp.MustCompile(
		`^(\d+-?\d*:)?-(X|D\w.*=|jar$|cp$|classpath$|server$|-add-|(java)?agent|verbose|[de]a\b)`)
	plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// Options whose value is the next word: those that say where the application is, and the others.
var (
	paths      = []string{"-cp", "-classpath", "--class-path", "-p"}
	takesValue = append([]string{"--module-path", "--upgrade-module-path", "--add-modules", "--limit-modules",
		"--add-opens", "--add-exports", "--add-reads", "--patch-module", "--enable-native-access", "--source"}, paths...)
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
	var words []string
	if isScript(text) {
		words, warnings, err = readScript(text)
		if err != nil {
			return nil, nil, err
		}
	} else {
		words = splitWords(text)
	}
	// Only a command that starts a JVM, with nothing left open in it, can show that a size is not meant for it.
	launched := slices.ContainsFunc(words, sparkProgram.MatchString) ||
		findLauncher(words) >= 0 && !slices.Contains(words, computed)
	words, more, err := fromSpark(words)
	if err != nil {
		return nil, nil, err
	}
	words = forRelease(words, jdk)
	options, err = ownOptions(slices.Clone(words))
	if err != nil {
		return nil, nil, err
	}
	text = guarded.ReplaceAllString(text, "")
	if at := maximum.FindStringIndex(text); at != nil && !launched && !setsMaximum(options) {
		return nil, nil, fmt.Errorf("line %d gives the heap's maximum in a form that cannot be followed to a JVM: "+
			"give the flags themselves, as in -Xmx512m", 1+strings.Count(text[:at[1]], "\n"))
	}
	given := map[string]bool{}
	for _, option := range options {
		name, _, _ := strings.Cut(option, " ")
		given[name] = true
	}
	for _, word := range words {
		name, _, _ := strings.Cut(word, " ")
		if isHeapFlag(word) && !given[name] {
			more = append(more, Masked(word)+" is not between java and its program, so a JVM would not get it")
			break
		}
	}
	return options, append(warnings, more...), nil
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

func isHeapFlag(word string) bool {
	return strings.HasPrefix(word, "-Xm") || strings.HasPrefix(word, "-XX:")
}

// mask hides the characters that a shell acts on, apart from quotes and #, and unmask brings them
// back. In a list of options they are plain text: C:\logs, a;b, $HOME.
var mask, unmask = func() (*strings.Replacer, *strings.Replacer) {
	const privateUse = 0xf700
	var there, back []string
	for _, r := range ";&|<>()`$\\" {
		there = append(there, string(r), string(privateUse+r))
		back = append(back, string(privateUse+r), string(r))
	}
	return strings.NewReplacer(there...), strings.NewReplacer(back...)
}()

// splitWords splits lines at the spaces outside quotes, up to a comment.
func splitWords(text string) (words []string) {
	parser := syntax.NewParser()
	for line := range strings.Lines(text) {
		line = strings.TrimRight(strings.TrimSpace(line), `\`)
		first := len(words)
		for word, err := range parser.WordsSeq(strings.NewReader(mask.Replace(line))) {
			if err != nil { // a quote that stays open is plain text too
				words = append(words[:first], strings.Fields(line)...)
				break
			}
			words = append(words, unmask.Replace(new(script).text(word.Parts)))
		}
	}
	return words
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

// Split divides the arguments of java into the JVM's options and the rest, which starts at the main
// class, -jar or -m.
func Split(args []string) (options, rest []string) {
	n := 0
	for n < len(args) && !startsProgram(args[n]) {
		if slices.Contains(takesValue, args[n]) {
			n++
		}
		n++
	}
	n = min(n, len(args))
	return args[:n:n], args[n:]
}

func startsProgram(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	// A file of options, or a variable that a shell would have expanded, may stand among the options.
	isOption := len(word) > 1 && strings.ContainsRune("-@$", rune(word[0]))
	return !isOption || slices.Contains([]string{"-jar", "-m", "--module"}, name)
}

// ownOptions returns the options of a command line that steer the JVM. One whose value is a word of
// its own comes back as one item, joined by "=".
func ownOptions(words []string) (options []string, err error) {
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	program := findLauncher(words)
	args, rest := Split(rejoin(words[program+1:], program >= 0))
	if program < 0 && len(rest) > 0 && (len(rest[0]) == 1 || rest[0][0] != '-') {
		return nil, fmt.Errorf("%s is not a JVM flag: flags start with a dash, and comments with #", stray(args, rest[0]))
	}
	for i := 0; i < len(args); i++ {
		word := args[i]
		switch {
		case slices.Contains(paths, word):
			i++
		case slices.Contains(takesValue, word) && i+1 < len(args):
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

// findLauncher returns the place of the java program, or -1.
func findLauncher(words []string) int {
	for i, word := range words {
		isValue := i > 0 && slices.Contains(takesValue, words[i-1])
		if !isValue && launcher.MatchString(word) {
			return i
		}
	}
	return -1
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

// Join writes flags as one line for a shell or for Parse, quoting those that need it.
func Join(flags []string) string {
	words := slices.Clone(flags)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return strings.Join(words, " ")
}
