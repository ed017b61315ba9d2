package gclog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/results"
)

// jvmMix notices when the input holds the logs of JVMs that ran side by side, which must never be
// summed as one. It goes by the prefixes of their lines, and by their clocks and GC numbers.
type jvmMix struct {
	// writers are by the words that name them.
	writers map[string]*author
	pauses  int
	// left is the last pause before the latest break in the log.
	left *draft
	// returns counts the times that the GC numbers took up an earlier series again.
	returns int
	// overlap is set when the dates show two JVMs alive at once.
	overlap bool
	// unproven is set when a JVM has just started that no date shows to be a successor.
	unproven bool
}

// author is what the prefix of some lines names. first and last count pauses.
type author struct {
	words              []string
	first, last, count int
	unproven           bool
}

// commonWords name no JVM: they are of dates, times, levels and tags.
var commonWords = strings.Fields("gc info phases start s ms ns debug trace warn warning error stdout stderr am pm " +
	"jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun")

func isCommon(word string) bool {
	if isDigit(word[0]) {
		word = strings.TrimLeft(word, "0123456789.TZ_-")
	}
	return len(word) <= 1 || slices.ContainsFunc(commonWords, func(common string) bool { return strings.EqualFold(word, common) })
}

func inWord(c byte) bool { return isDigit(c) || isLetter(c) || c == '.' || c == '_' || c == '-' }

// idSlack is how far GC numbers may jump: a concurrent cycle takes one, and a file may end inside a pause.
const idSlack = 3

// note takes a pause, the one before it if there is one, and the texts that may name who wrote it.
func (c *jvmMix) note(last, e *draft, texts []string) {
	const maxAuthors = 1000
	switch left := c.left; {
	case last == nil:
	case e.first:
		if left != nil && e.id > left.id && e.id <= left.id+idSlack && e.at.since(left.at) >= 0 {
			c.returns++
		}
		c.left = new(*last)
	case e.id > 0 && e.id == last.id && e.Kind == results.Young && last.Kind == results.Young:
		c.returns++
	}
	var words []string
	for _, text := range texts {
		text, _, _ = strings.Cut(text[:min(len(text), maxPrefixBytes)], ": [") // an older log may have other events first
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > '~' || !inWord(byte(r)) }) {
			if !isCommon(word) {
				words = append(words, name(word))
			}
		}
	}
	c.pauses++
	key := strings.Join(words, " ")
	if key != "" && c.writers[key] == nil && len(c.writers) < maxAuthors {
		c.writers[key] = &author{words: words, first: c.pauses, unproven: c.unproven}
	}
	if a := c.writers[key]; a != nil {
		a.last, a.count = c.pauses, a.count+1
	}
	c.unproven = false
}

// holdsWord reports whether a word stands in text, and not as a part of a longer one.
func holdsWord(text, word string) bool {
	joined := func(i int) bool { return i >= 0 && i < len(text) && inWord(text[i]) }
	for from := 0; ; from++ {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		from += at
		if !joined(from-1) && !joined(from+len(word)) {
			return true
		}
	}
}

// restarted notes the last pause of one run and the first of the next.
func (c *jvmMix) restarted(last, e stamp) {
	const tolerance = int64(2 * time.Second)
	c.unproven = !last.dated || !e.dated
	if !c.unproven && last.hasUptime && e.hasUptime && !sameBirth(last, e) {
		c.overlap = c.overlap || min(last.wall, e.wall)-max(last.born(), e.born()) > tolerance
	}
}

func (s stamp) born() int64 { return s.wall - s.uptime }

// sameBirth reports whether two stamps show one start of the JVM.
func sameBirth(a, b stamp) bool {
	const tolerance = int64(20 * time.Millisecond)
	return a.dated && b.dated && a.hasUptime && b.hasUptime && max(a.born()-b.born(), b.born()-a.born()) < tolerance
}

// check refuses the logs of several JVMs.
func (c *jvmMix) check() error {
	// Other output that is run into a line looks like a prefix too, but it is rare or adds to the true one.
	authors := slices.SortedFunc(maps.Values(c.writers), func(a, b *author) int { return a.first - b.first })
	authors = slices.DeleteFunc(authors, func(a *author) bool { return a.count < 2 || a.count*100 < c.pauses })
	authors = slices.DeleteFunc(slices.Clone(authors), func(a *author) bool {
		return slices.ContainsFunc(authors, func(b *author) bool { return len(b.words) < len(a.words) && len(b.without(a)) == 0 })
	})
	named, apart := 0, true
	var names []string
	for i, a := range authors {
		named, apart = named+a.count, apart && (i == 0 || a.first > authors[i-1].last && !a.unproven)
		if own := a.without(authors[(i+1)%len(authors)]); len(own) > 0 {
			names = append(names, slices.MinFunc(own, func(a, b string) int { return len(a) - len(b) }))
		}
	}
	const problem, mostNames = "this holds the logs of two or more JVMs, which are never summed as one", 8
	switch few := named*2 < c.pauses; {
	case !c.overlap && c.returns < 2 && (apart || few):
		return nil
	case few || len(names) < 2:
		return errors.New(problem + ": read each alone, or choose one with --only WORD, where only its lines hold WORD")
	}
	return fmt.Errorf("%s (%s): choose one, as with --only %s", problem, strings.Join(names[:min(len(names), mostNames)], ", "), names[0])
}

// without returns the words of a that another lacks.
func (a *author) without(other *author) []string {
	return slices.DeleteFunc(slices.Clone(a.words), func(word string) bool { return slices.Contains(other.words, word) })
}
