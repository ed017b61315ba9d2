package jvmflags

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	// Elasticsearch's prefixes: "8:", "8-13:" and "14-:".
	jdkPrefix = regexp.MustCompile(`^(\d{1,3})(-?)(\d{0,3}):\s*`)
	// The shell assignments in which start scripts collect options.
	assignment = regexp.MustCompile(`^(?i:export\s+|set\s+)?[A-Za-z_]\w*\+?=["']?(\$\{?\w+\}?|-|$)`)
	launcher   = regexp.MustCompile(`(?i)(^|[/\\])javaw?(\.exe)?$`)
)

// Options whose value is the next word.
var takesValue = []string{"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path",
	"--add-modules", "--limit-modules", "--add-opens", "--add-exports", "--add-reads", "--patch-module",
	"--enable-native-access"}

// split returns the JVM's own options in text, and the words among them that are not options.
// An option whose value is a word of its own comes back as one item, joined by "=".
func split(text string, jdk int) (options, stray []string) {
	var words []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		words = append(words, lineWords(strings.TrimSpace(line), jdk)...)
	}
	program := slices.IndexFunc(words, func(w string) bool { return !strings.HasPrefix(w, "-") && launcher.MatchString(w) })
	words = words[program+1:]
	for i := 0; i < len(words); i++ {
		word := words[i]
		switch {
		case word == "-jar" || word == "-m" || word == "--module":
			return options, stray
		case slices.Contains(takesValue, word) && i+1 < len(words):
			if i++; word == "-cp" || word == "-classpath" || word == "--class-path" || word == "-p" {
				continue // where the application lives says nothing about the JVM
			}
			options = append(options, word+"="+words[i])
		case len(word) > 1 && word[0] == '-':
			options = append(options, word)
		case strings.HasPrefix(word, "$"): // a variable that the shell would have expanded
		case program >= 0 && !strings.HasPrefix(word, "@"):
			return options, stray // the main class: what follows belongs to the application
		default:
			stray = append(stray, word)
		}
	}
	return options, stray
}

// lineWords splits a line at spaces outside quotes, up to a comment.
func lineWords(line string, jdk int) []string {
	if m := jdkPrefix.FindStringSubmatch(line); m != nil {
		first, _ := strconv.Atoi(m[1])
		last, _ := strconv.Atoi(m[3])
		if m[2] == "" {
			last = first
		}
		if jdk < first || last != 0 && jdk > last {
			return nil
		}
		line = line[len(m[0]):]
	}
	line = strings.TrimRight(line, `\`)
	if m := assignment.FindStringSubmatchIndex(line); m != nil {
		opening := line[m[2]-1]
		line = line[m[2]:]
		if end := strings.LastIndexByte(line, opening); opening != '=' && end >= 0 {
			line = line[:end] + " " + line[end+1:]
		}
	}
	var words []string
	var word strings.Builder
	var quote rune
	for _, r := range line + " " {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			quote = r
		case r == '#' && word.Len() == 0:
			return words
		case !unicode.IsSpace(r):
			word.WriteRune(r)
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	// A quote left open belongs to a shell string that spans lines.
	return append(words, strings.Fields(word.String())...)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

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
