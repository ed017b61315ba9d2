package gclog

import (
	"math"
	"strings"
	"time"

	"github.com/heaplab/heaplab/results"
)

// No figure in a real log comes near these. Refusing larger ones keeps the sums from overflowing.
const (
	maxBytes   = 1 << 46
	maxPauseNs = int64(24 * time.Hour)
	maxClockNs = int64(20 * 365 * 24 * time.Hour)
)

// cursor reads a line from left to right. After any step fails, bad stays set.
type cursor struct {
	rest string
	bad  bool
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isLetter(c byte) bool { return (c|' ')-'a' < 26 }

func isPoint(c byte) bool { return c == '.' || c == ',' }

// take consumes text if it comes next.
func (c *cursor) take(text string) (found bool) {
	c.rest, found = strings.CutPrefix(c.rest, text)
	return found
}

// need consumes text, which must come next.
func (c *cursor) need(text string) *cursor {
	c.bad = !c.take(text) || c.bad
	return c
}

// past consumes everything up to the end of text.
func (c *cursor) past(text string) *cursor {
	_, rest, found := strings.Cut(c.rest, text)
	c.rest, c.bad = rest, c.bad || !found
	return c
}

func (c *cursor) integer() (n int64) {
	for c.rest != "" && c.rest[0] == ' ' {
		c.rest = c.rest[1:]
	}
	i := 0
	for ; i < len(c.rest) && i < 18 && isDigit(c.rest[i]); i++ {
		n = n*10 + int64(c.rest[i]-'0')
	}
	c.rest, c.bad = c.rest[i:], c.bad || i == 0
	return n
}

// decimal reads a number with a decimal point or comma.
func (c *cursor) decimal() float64 {
	x := float64(c.integer())
	if len(c.rest) > 1 && isPoint(c.rest[0]) && isDigit(c.rest[1]) {
		c.rest = c.rest[1:]
		before := len(c.rest)
		fraction := c.integer()
		x += float64(fraction) / math.Pow10(before-len(c.rest))
	}
	return x
}

func (c *cursor) bounded(x float64, limit int64) int64 {
	if x > float64(limit) {
		c.bad = true
		return 0
	}
	return int64(math.Round(x))
}

// count reads a whole number of things or of bytes.
func (c *cursor) count() int64 { return c.bounded(float64(c.integer()), maxBytes) }

// duration reads a number of units as nanoseconds.
func (c *cursor) duration(unit time.Duration) int64 {
	return c.bounded(c.decimal()*float64(unit), maxPauseNs)
}

// size reads 512K or 1.5M.
func (c *cursor) size() int64 {
	x := c.decimal()
	if c.rest != "" {
		if power := strings.IndexByte("BKMGT", c.rest[0]); power >= 0 {
			c.rest = c.rest[1:]
			return c.bounded(math.Ldexp(x, 10*power), maxBytes)
		}
	}
	c.bad = true
	return 0
}

// lastSize reads a size that ends the line.
func (c *cursor) lastSize() int64 {
	bytes := c.size()
	c.bad = c.bad || c.rest != ""
	return bytes
}

// space reads 12K, or 12K(64K) with its capacity.
func (c *cursor) space() results.Space {
	s := results.Space{UsedBytes: c.size()}
	if c.take("(") {
		s.CapacityBytes = c.size()
		c.need(")")
	}
	return s
}

// change reads before->after. A capacity that is given only afterwards stands for both.
func (c *cursor) change() (before, after results.Space) {
	before = c.space()
	after = c.need("->").space()
	if before.CapacityBytes == 0 {
		before.CapacityBytes = after.CapacityBytes
	}
	return before, after
}

// numberStart returns where the number that ends text begins, or len(text) if none does.
func numberStart(text string) int {
	i := len(text)
	for i > 0 && isDigit(text[i-1]) {
		i--
	}
	if i > 1 && i < len(text) && isPoint(text[i-1]) && isDigit(text[i-2]) {
		for i--; i > 0 && isDigit(text[i-1]); i-- {
		}
	}
	return i
}

// cutDuration splits text that ends in a number and a suffix, such as "Remark 1.5ms".
func cutDuration(text, suffix string, unit time.Duration) (head string, ns int64, ok bool) {
	text, ok = strings.CutSuffix(text, suffix)
	if !ok {
		return text, 0, false
	}
	start := numberStart(text)
	c := cursor{rest: text[start:]}
	ns = c.duration(unit)
	return text[:start], ns, !c.bad
}

// cutParenthesis splits "(System.gc()) rest" after its first balanced group.
func cutParenthesis(text string) (inside, rest string, ok bool) {
	if !strings.HasPrefix(text, "(") {
		return "", text, false
	}
	depth := 0
	for i := range min(len(text), maxNameBytes) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			depth--
			if depth == 0 {
				return text[1:i], strings.TrimLeft(text[i+1:], " "), true
			}
		}
	}
	return "", text, false
}

const maxNameBytes = 80

// name returns printable text that does not keep its line in memory.
func name(text string) string {
	return strings.Clone(strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return -1
		}
		return r
	}, strings.TrimSpace(text[:min(len(text), maxNameBytes)])))
}
