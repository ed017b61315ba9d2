// Package cmdline finds the command that starts a JVM in the forms that people keep it in: a list of words,
// a start script, a Dockerfile, a unit file or a spark-submit line. It runs nothing, and knows no JVM flag.
package cmdline

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	// A java program, or a variable that must hold one.
	launcher = regexp.MustCompile(
		`(?i)^([^-].*[/\\=])?(javaw?(\.exe)?|\$\{?_?(run|jre_)?_?java_?(cmd|bin|exe|exec|command|path)?\}?)$`)
	plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// Options whose value is the next word: those that say where the application is, and all of them.
var (
	Paths      = []string{"-cp", "-classpath", "--class-path", "-p"}
	TakesValue = append([]string{"--module-path", "--upgrade-module-path", "--add-modules", "--limit-modules",
		"--add-opens", "--add-exports", "--add-reads", "--patch-module", "--enable-native-access", "--source"}, Paths...)
)

// Command is what a text gives a JVM. Its words may be private, and its warnings quote none of them.
type Command struct {
	// Words are a whole command line, or only options.
	Words    []string
	Warnings []string
	// Complete is set if the text starts a JVM, and leaves none of its options open.
	Complete bool
	// SizeVariable names a variable such as SOLR_HEAP, whose size only some other script turns into a flag.
	SizeVariable string
}

// Read reads a script, or else a list of words.
func Read(text string) (c Command, err error) {
	if isScript(text) {
		c, err = readScript(text)
	} else {
		c.Words = splitWords(text)
	}
	if err != nil {
		return c, err
	}
	if program := slices.IndexFunc(c.Words, sparkProgram.MatchString); program >= 0 {
		return fromSpark(c.Words[program+1:], c.Warnings)
	}
	c.Complete = FindLauncher(c.Words) >= 0 && !slices.Contains(c.Words, computed)
	return c, nil
}

// IsHeapFlag reports whether a word is of the kind that a JVM must not miss.
func IsHeapFlag(word string) bool {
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

// Split divides the arguments of java into the JVM's options and the rest, which starts at the main
// class, -jar or -m.
func Split(args []string) (options, rest []string) {
	n := 0
	for n < len(args) && !startsProgram(args[n]) {
		if slices.Contains(TakesValue, args[n]) {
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

// FindLauncher returns the place of the java program, or -1.
func FindLauncher(words []string) int {
	for i, word := range words {
		isValue := i > 0 && slices.Contains(TakesValue, words[i-1])
		if !isValue && launcher.MatchString(word) {
			return i
		}
	}
	return -1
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
