package gclog

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/results"
)

// jvmMix notices when the input holds the logs of JVMs that ran side by side, which must never be
// summed as one. It goes by the prefixes of their lines, and by their clocks and GC numbers.
type jvmMix struct {
	prefixGroups map[string]*prefixGroup
	pauses       int
	// prefix is that of the latest pause, and current the group that it names.
	prefix  string
	current *prefixGroup

	// left is the last pause before the latest jump of the GC numbers.
	left *draft
	// returns counts the times that the numbers took up an earlier series again.
	returns int
	// progressed is set once the numbers have been seen to rise.
	progressed bool
	// overlap is set when the dates show two JVMs alive at once.
	overlap bool
	// unproven holds the pauses at which a JVM started that no date shows to be a successor.
	unproven []int
}

// prefixGroup is what the prefix of some lines names. first and last count pauses.
type prefixGroup struct {
	words              []string
	first, last, count int
}

var (
	wordPattern = regexp.MustCompile(`[\w.-]+`)
	// commonWord matches the words of a prefix that name no JVM: dates, numbers, levels and tags.
	commonWord = regexp.MustCompile(`(?i)^([\d.TZ_-]+(s|ms|ns)?|.|gc|phases|start|info|debug|trace|warn(ing)?|error|` +
		`std(out|err)|[ap]m|jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)$`)
)

// pause notes who wrote a pause, given the start of its line and a shipper's fields.
func (c *jvmMix) pause(head, fields string) {
	head, _, _ = strings.Cut(head, ": [") // an older log may have other events before it on the line
	if fields == "" && (head == "" || c.current == nil && c.pauses > 1 && startsWithStamp(head)) {
		return
	}
	prefix := fields + " " + head
	if !sameButForDigits(prefix, c.prefix) || c.current != nil && !c.current.names(prefix) {
		c.prefix, c.current = strings.Clone(prefix), c.find(prefix)
	}
	if c.current != nil {
		c.current.last = c.pauses
		c.current.count++
	}
}

// startsWithStamp reports whether a line has no prefix.
func startsWithStamp(head string) bool {
	if head[0] == '[' {
		return len(head) > 1 && (isDigit(head[1]) || strings.HasPrefix(head, "[info") || strings.HasPrefix(head, "[gc"))
	}
	return isDigit(head[0]) && strings.Count(head, " ") <= 2 && !strings.Contains(head, "|")
}

func sameButForDigits(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if a[i] != b[i] && !(isDigit(a[i]) && isDigit(b[i])) {
			return false
		}
	}
	return true
}

func (w *prefixGroup) names(prefix string) bool {
	return !slices.ContainsFunc(w.words, func(word string) bool { return !holdsWord(prefix, word) })
}

// extends reports whether w has all the words of another, and more.
func (w *prefixGroup) extends(other *prefixGroup) bool {
	return len(w.words) > len(other.words) && other.names(strings.Join(w.words, " "))
}

// find returns nil for a prefix that names nobody.
func (c *jvmMix) find(prefix string) *prefixGroup {
	const maxAuthors = 1000
	if len(prefix) > 2*maxPrefixBytes || len(c.prefixGroups) == maxAuthors {
		return nil
	}
	words := slices.DeleteFunc(wordPattern.FindAllString(strings.Clone(prefix), -1), commonWord.MatchString)
	key := strings.Join(words, " ")
	if key != "" && c.prefixGroups[key] == nil {
		if c.prefixGroups == nil {
			c.prefixGroups = map[string]*prefixGroup{}
		}
		c.prefixGroups[key] = &prefixGroup{words: words, first: c.pauses}
	}
	return c.prefixGroups[key]
}

// holdsWord reports whether a word stands in text, and not as a part of a longer one.
func holdsWord(text, word string) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (isDigit(text[i]) || isLetter(text[i]) ||
			strings.IndexByte("._-", text[i]) >= 0)
	}
	for from := 0; ; from++ {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		from += at
		if !inWord(from-1) && !inWord(from+len(word)) {
			return true
		}
	}
}

// idSlack is how far GC numbers may jump: a concurrent cycle takes one, and a file may end inside a pause.
const idSlack = 3

// follows notes two pauses in a row.
func (c *jvmMix) follows(last, e *draft) {
	// Ends are compared, as logged: a start is a rounded end less a duration, and can seem to go back.
	gap := e.at.since(last.at) + e.DurationNs - last.DurationNs
	switch {
	case e.id < 0 || last.id < 0:
	case e.id == last.id:
		if c.progressed && e.Kind == results.Young && last.Kind == results.Young {
			c.returns++
		}
	case e.id > last.id && e.id <= last.id+idSlack:
		c.progressed = true
	case e.Kind == results.Old && last.Kind != results.Old, last.Kind == results.Old && e.Kind != results.Old:
		// A concurrent cycle keeps its number while younger collections overtake it.
	case e.jvm.Family().MovesConcurrently && gap >= 0 && gap < int64(time.Second):
	default:
		if c.left != nil && e.id > c.left.id && e.id <= c.left.id+idSlack && e.at.since(c.left.at) >= 0 {
			c.returns++
		}
		c.left = new(*last)
	}
}

// restarted notes the last pause of one run and the first of the next.
func (c *jvmMix) restarted(last, e stamp) {
	const tolerance = int64(2 * time.Second)
	switch {
	case !last.dated || !e.dated:
		if len(c.unproven) < keptEvents {
			c.unproven = append(c.unproven, c.pauses)
		}
	case last.hasUptime && e.hasUptime:
		c.overlap = c.overlap || min(last.wall, e.wall)-max(last.born(), e.born()) > tolerance && !sameBirth(last, e)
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
	prefixGroups := slices.SortedFunc(maps.Values(c.prefixGroups),
		func(a, b *prefixGroup) int { return cmp.Compare(a.first, b.first) })
	// Other output that is run into a line looks like a prefix too, but it is rare or adds to the true one.
	prefixGroups = slices.DeleteFunc(prefixGroups, func(w *prefixGroup) bool { return w.count < 2 || w.count*100 < c.pauses })
	common := slices.Clone(prefixGroups)
	prefixGroups = slices.DeleteFunc(prefixGroups, func(w *prefixGroup) bool { return slices.ContainsFunc(common, w.extends) })
	named := 0
	for _, w := range prefixGroups {
		named += w.count
	}
	if named*2 < c.pauses {
		prefixGroups = nil
	}
	several := c.overlap || c.returns >= 2
	for i := 1; i < len(prefixGroups); i++ {
		several = several || prefixGroups[i].first < prefixGroups[i-1].last || slices.Contains(c.unproven, prefixGroups[i].first)
	}
	if !several {
		return nil
	}
	const problem = "this holds the logs of two or more JVMs, which are never summed as one"
	names := distinguish(prefixGroups)
	if len(names) < 2 {
		return fmt.Errorf("%s: read each alone, or choose one with --only WORD, where only its lines hold WORD",
			problem)
	}
	return fmt.Errorf("%s (%s): choose one, as with --only %s", problem, strings.Join(names, ", "), names[0])
}

// distinguish returns, for the first few groups, a word that only its lines hold.
func distinguish(prefixGroups []*prefixGroup) (names []string) {
	const most = 8
	for _, w := range prefixGroups[:min(len(prefixGroups), most)] {
		shared := func(word string) bool {
			return slices.ContainsFunc(prefixGroups, func(other *prefixGroup) bool {
				return other != w && slices.Contains(other.words, word)
			})
		}
		if own := slices.DeleteFunc(slices.Clone(w.words), shared); len(own) > 0 {
			names = append(names, name(slices.MinFunc(own, func(a, b string) int { return len(a) - len(b) })))
		}
	}
	return names
}
