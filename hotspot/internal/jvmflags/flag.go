package jvmflags

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/heaplab/heaplab/internal/units"
)

// A flag is one of HotSpot's variables, as a word sets it.
type flag struct {
	name     string // in lower case; the whole word if that sets no variable
	value    string // "true", "false", a number without a unit, or other text
	text     string // the word
	isXX     bool
	isSwitch bool
	taken    bool // by a setting
}

func (f *flag) is(on bool) bool { return f != nil && f.isSwitch && f.value == strconv.FormatBool(on) }

// bytes returns the value of a flag that is a size, or 0.
func (f *flag) bytes() int64 {
	if f == nil {
		return 0
	}
	n, _ := strconv.ParseInt(f.value, 10, 64)
	return n
}

var (
	xxFlag    = regexp.MustCompile(`^-(?i:XX):([+-]?)(\w+)(?::?=((?s).*))?$`)
	sizeFlag  = regexp.MustCompile(`^-(?i:X(mx|ms|mn|ss))[=:]?((?s).*)$`)
	jvmNumber = regexp.MustCompile(`^(?i)(?:0x([0-9a-f]+)|-?\d+)([kmgt]?)$`)
)

// shorthands are the variables that -Xmx and its like set.
var shorthands = map[string][]string{
	"mx": {"maxheapsize"},
	"ms": {"initialheapsize", "minheapsize"},
	"mn": {"newsize", "maxnewsize"},
	"ss": {"threadstacksize"},
}

// tenurings are the switches that stand for a threshold.
var tenurings = map[string]string{"alwaystenure": "0", "nevertenure": "16"}

// read returns the flags that a word sets, of which there is at least one.
func read(word string) (flags []flag) {
	if m := sizeFlag.FindStringSubmatch(word); m != nil {
		for _, name := range shorthands[strings.ToLower(m[1])] {
			flags = append(flags, flag{name: name, value: plainNumber(m[2]), text: word})
		}
		return flags
	}
	m := xxFlag.FindStringSubmatch(word)
	if m == nil {
		name := word
		if strings.HasPrefix(word, "-D") {
			name, _, _ = strings.Cut(word, "=")
		}
		return []flag{{name: name, text: word}}
	}
	f := flag{name: strings.ToLower(m[2]), value: m[3], text: word, isXX: true, isSwitch: m[1] != ""}
	if f.isSwitch {
		f.value = strconv.FormatBool(m[1] == "+")
	} else if lookUp(f.name).kind == kindWhole {
		f.value = plainNumber(f.value)
	}
	return []flag{f}
}

// plainNumber returns a size in decimal digits, however it is written, and other text as it is.
func plainNumber(text string) string {
	size := text
	if m := jvmNumber.FindStringSubmatch(text); m != nil && m[1] != "" {
		n, _ := strconv.ParseUint(m[1], 16, 64) // the largest, if it overflows
		size = fmt.Sprint(n, m[2])
	}
	n, err := units.ParseSize(size)
	if err != nil {
		return size
	}
	return strconv.FormatInt(n, 10)
}

// Names returns the HotSpot variables that a word sets, in lower case: two for -Xms and for -Xmn.
func Names(word string) (names []string) {
	for _, f := range read(word) {
		if tenurings[f.name] != "" {
			f.name = "maxtenuringthreshold"
		}
		names = append(names, f.name)
	}
	return names
}

// respell returns a word as a release insists on having it, where people are less strict: in its
// letter case, and with a whole number and one letter for a size. JDK 8 reads no hexadecimal.
func respell(word string, jdk int) string {
	f := read(word)[0]
	size := func(text string) string {
		isHex := strings.ContainsAny(text, "xX")
		if jvmNumber.MatchString(text) && (!isHex || jdk > 8) || f.bytes() == 0 {
			return text
		}
		return units.ExactSize(f.bytes())
	}
	if m := sizeFlag.FindStringSubmatch(word); m != nil {
		return "-X" + strings.ToLower(m[1]) + size(m[2])
	}
	e, m := lookUp(f.name), xxFlag.FindStringSubmatch(word)
	switch {
	case !f.isXX || e.name == "" || strings.Contains(word, ":="):
		return word
	case f.isSwitch || !strings.Contains(word, "="):
		return "-XX:" + m[1] + e.name
	case e.kind == kindWhole:
		m[3] = size(m[3])
	case e.kind == kindDecimal && jdk <= 8 && jvmNumber.MatchString(m[3]):
		m[3] += ".0"
	}
	return "-XX:" + e.name + "=" + m[3]
}

// A flagSet holds the last value of each flag, in order of first mention.
type flagSet struct {
	list   []*flag
	byName map[string]*flag
}

func newFlagSet(words []string) *flagSet {
	s := &flagSet{byName: map[string]*flag{}}
	for _, word := range words {
		for _, f := range read(word) {
			s.add(f)
		}
	}
	return s
}

func (s *flagSet) add(f flag) {
	if age := tenurings[f.name]; age != "" {
		if earlier := s.find("maxtenuringthreshold"); f.is(false) {
			if earlier != nil && strings.HasSuffix(strings.ToLower(earlier.text), f.name) {
				earlier.taken = true
			}
			return
		}
		f = flag{name: "maxtenuringthreshold", value: age, text: f.text}
	}
	if strings.HasPrefix(f.name, "compile") && lookUp(f.name).kind == kindText {
		f.name = f.text // compiler commands add up
	}
	earlier := s.byName[f.name]
	switch {
	case earlier == nil:
		s.byName[f.name] = &f
		s.list = append(s.list, &f)
	case !isUnlock(f.name) || f.is(true): // locking again takes back nothing that was unlocked
		*earlier = f
	}
}

// find returns the flag with a name, or nil if it is absent or accounted for.
func (s *flagSet) find(name string) *flag {
	if f := s.byName[strings.ToLower(name)]; f != nil && !f.taken {
		return f
	}
	return nil
}

func (s *flagSet) take(names ...string) {
	for _, name := range names {
		if f := s.find(name); f != nil {
			f.taken = true
		}
	}
}

// rest returns the words that no setting has taken. An unlock stays only if it has something to unlock.
func (s *flagSet) rest() (words []string) {
	mayBeLocked := slices.ContainsFunc(s.list, func(f *flag) bool { return !f.taken && f.isXX && !isUnlock(f.name) })
	for _, f := range s.list {
		if !f.taken && (!isUnlock(f.name) || mayBeLocked && f.is(true)) {
			words = append(words, f.text)
		}
	}
	return slices.Compact(words)
}
