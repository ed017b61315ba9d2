// Package jvmflags translates between HotSpot's command-line options and heaplab's settings.
package jvmflags

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// DefaultJDK is the release assumed where none is known.
const DefaultJDK = 17

const maxTextBytes = units.MiB

// Options is a JVM's command line in heaplab's terms.
type Options struct {
	// Collector is heaplab's name for the collector, or "" if no flag picks one that it has.
	Collector string
	Settings  settings.Values
	// Unmodelled holds the other flags as they were written, the last of each.
	Unmodelled []string
}

// Load is Parse for the value of --jvm-flags, which may also name a file: "jvm.options" or
// "@jvm.options".
func Load(value string, jdk int) (Options, error) {
	path, marked := strings.CutPrefix(strings.TrimSpace(value), "@")
	if !marked && (path == "" || path[0] == '-' || strings.ContainsAny(path, "\r\n") || strings.Contains(path, " -") || strings.Contains(path, ":-")) {
		return Parse(value, jdk)
	}
	file, err := os.Open(path)
	if err != nil {
		return Options{}, fmt.Errorf("JVM flags start with a dash, as in -Xmx512m, or are in a file: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxTextBytes+1))
	if err != nil {
		return Options{}, err
	}
	options, err := Parse(string(text), jdk)
	if err != nil {
		return Options{}, fmt.Errorf("%s: %w", path, err)
	}
	return options, nil
}

// Parse reads a pasted command line or the text of a jvm.options file as a JDK release would;
// 0 stands for DefaultJDK. The last of a repeated flag wins.
func Parse(text string, jdk int) (Options, error) {
	if len(text) > maxTextBytes {
		return Options{}, fmt.Errorf("JVM flags take more than %s: is this the right file?", units.Size(maxTextBytes))
	}
	words, stray := split(text, cmp.Or(jdk, DefaultJDK))
	if len(stray) > 0 {
		return Options{}, fmt.Errorf("%.80q is not a JVM flag: flags start with a dash, and comments with #", stray[0])
	}
	var given flagSet
	for _, word := range words {
		given.add(word)
	}
	o := Options{Settings: settings.Values{}}
	var err error
	if o.Collector, err = given.takeCollector(); err != nil {
		return Options{}, err
	}
	if err := given.takeSizes(o); err != nil {
		return Options{}, err
	}
	// Before JDK 15, class pointers are compressed only if references are. CMS is that old.
	oldJDK := jdk != 0 && jdk < 15 || jdk == 0 && (o.Collector == "cms" || o.Collector == "parnew")
	if err := given.takeSettings(o.Settings, oldJDK); err != nil {
		return Options{}, err
	}
	o.Unmodelled = given.rest()
	return o, nil
}

// A flag is one option under the name that all its spellings share.
type flag struct {
	name, value string
	text        string // as written
	taken       bool
}

// A flagSet holds the last value of each flag, in order of first mention: HotSpot needs an
// Unlock flag to stay ahead of what it unlocks.
type flagSet struct {
	list   []*flag
	byName map[string]*flag
}

var (
	xxFlag   = regexp.MustCompile(`^-(?i:XX):([+-]?)(\w+)(?::?=(.*))?$`)
	sizeFlag = regexp.MustCompile(`^-(?i:X(mx|ms|mn|ss))[=:]?(.*)$`)
)

// read returns the flags that a word sets. Names are in lower case.
func read(word string) []flag {
	if m := sizeFlag.FindStringSubmatch(word); m != nil {
		if strings.EqualFold(m[1], "mn") {
			return []flag{{name: "newsize", value: m[2], text: word}, {name: "maxnewsize", value: m[2], text: word}}
		}
		name := map[string]string{"mx": "maxheapsize", "ms": "initialheapsize", "ss": "threadstacksize"}[strings.ToLower(m[1])]
		return []flag{{name: name, value: m[2], text: word}}
	}
	m := xxFlag.FindStringSubmatch(word)
	if m == nil {
		name := word
		if strings.HasPrefix(word, "-D") {
			name, _, _ = strings.Cut(word, "=")
		}
		return []flag{{name: name, text: word}}
	}
	f := flag{name: strings.ToLower(m[2]), value: m[3], text: word}
	switch {
	case m[1] != "":
		f.value = fmt.Sprint(m[1] == "+")
	case f.name == "threadstacksize":
		f.value += "k"
	case strings.HasPrefix(f.name, "compile"):
		f.name = word // compiler commands add up
	}
	if age, alias := map[string]string{"alwaystenure": "0", "nevertenure": "16"}[f.name]; alias && m[1] == "+" {
		f.name, f.value = "maxtenuringthreshold", age
	}
	return []flag{f}
}

func (s *flagSet) add(word string) {
	if s.byName == nil {
		s.byName = map[string]*flag{}
	}
	for _, f := range read(word) {
		if f.name == "alwaystenure" || f.name == "nevertenure" {
			if earlier := s.byName["maxtenuringthreshold"]; earlier != nil && strings.HasSuffix(strings.ToLower(earlier.text), f.name) {
				earlier.taken = true
			}
		} else if earlier := s.byName[f.name]; earlier != nil {
			*earlier = f
		} else {
			s.byName[f.name] = &f
			s.list = append(s.list, &f)
		}
	}
}

// find returns the flag with a name, or nil if it is absent or accounted for.
func (s *flagSet) find(name string) *flag {
	if f := s.byName[strings.ToLower(name)]; f != nil && !f.taken {
		return f
	}
	return nil
}

func (s *flagSet) is(name string, on bool) bool {
	f := s.find(name)
	return f != nil && f.value == fmt.Sprint(on)
}

func (s *flagSet) take(names ...string) {
	for _, name := range names {
		if f := s.find(name); f != nil {
			f.taken = true
		}
	}
}

func (s *flagSet) rest() []string {
	var texts []string
	for _, f := range s.list {
		if !f.taken {
			texts = append(texts, f.text)
		}
	}
	return slices.Compact(texts)
}

func (s *flagSet) takeCollector() (string, error) {
	var chosen, by string
	for _, c := range namesakes {
		switch {
		case c.name == "parnew" && chosen == "cms":
			if s.is(c.flag, false) {
				continue // CMS over Serial's young collector, which heaplab lacks
			}
		case s.is(c.flag, true) && chosen != "":
			return "", fmt.Errorf("-XX:+%s and -XX:+%s each pick a collector: remove one", by, c.flag)
		case s.is(c.flag, true):
			chosen, by = c.name, c.flag
		}
		s.take(c.flag)
	}
	if chosen == "" && s.is(settings.ParallelOld.XX, true) {
		chosen = "parallel"
	}
	return chosen, nil
}

// takeSizes reads the flags that bound a size from both sides. heaplab's heap does not grow, so
// a lower bound that differs from the upper one stays unmodelled.
func (s *flagSet) takeSizes(o Options) error {
	size := map[string]int64{}
	for _, name := range []string{"initialheapsize", "minheapsize", "maxheapsize", "newsize", "maxnewsize"} {
		if f := s.find(name); f != nil {
			var err error
			if size[name], err = units.ParseSize(f.value); err != nil {
				return fmt.Errorf("%.80s: %w", f.text, err)
			}
		}
	}
	heap := cmp.Or(s.find("maxheapsize"), s.find("initialheapsize"))
	if heap != nil {
		if err := heap.store(o.Settings, settings.Heap.Info); err != nil {
			return err
		}
	}
	for _, name := range []string{"initialheapsize", "minheapsize"} {
		if f := s.find(name); f != nil && heap != nil {
			if size[name] > size[heap.name] {
				return fmt.Errorf("%s is larger than %s: lower it, or raise -Xmx", f.text, heap.text)
			}
			f.taken = size[name] == size[heap.name]
		}
	}
	least, most := s.find("newsize"), s.find("maxnewsize")
	if least != nil && most != nil && size["newsize"] >= size["maxnewsize"] {
		most.taken = true
		return least.store(o.Settings, settings.Young.Info)
	}
	for _, f := range []*flag{least, most} {
		if f != nil && sizeFlag.MatchString(f.text) { // the half of an -Xmn that was not overridden
			f.text = "-XX:" + map[*flag]string{least: "NewSize", most: "MaxNewSize"}[f] + "=" + f.value
		}
	}
	// For G1 these are the ends of a range. In a heap of fixed size the others stay at NewSize.
	young := cmp.Or(least, most)
	if most != nil && s.find("initialheapsize") != nil {
		young = most
	}
	if young == nil || o.Collector == "g1" {
		return nil
	}
	return young.store(o.Settings, settings.Young.Info)
}

func (s *flagSet) takeSettings(v settings.Values, oldJDK bool) error {
	// Values by which HotSpot means its default.
	for name, unset := range map[string]string{settings.CMSOccupancy.XX: "-1", settings.GCThreads.XX: "0", "UseCompressedOops": "true"} {
		if f := s.find(name); f != nil && f.value == unset {
			f.taken = true
		}
	}
	s.take("-server", "-d64")
	if f := s.find("ThreadStackSize"); f != nil {
		if _, err := units.ParseSize(f.value); err != nil {
			return fmt.Errorf("%.80s: %w", f.text, err)
		}
		_ = f.store(v, settings.Stack.Info) // a size that heaplab cannot give stays unmodelled
	}
	for _, info := range settings.All() {
		f := s.find(info.XX)
		if f == nil || info == settings.Young.Info {
			continue
		}
		if info.Kind == settings.KindDuration {
			f.value += "ms"
		}
		err := f.store(v, info)
		if _, notSize := units.ParseSize(f.value); info == settings.RegionSize.Info && notSize == nil {
			continue // newer JDKs allow larger regions, which stay unmodelled
		}
		if err != nil {
			return err
		}
	}
	if oldJDK && s.is("UseCompressedOops", false) {
		v[settings.CompressedClassPointers.Name] = "false"
	}
	return nil
}

func (f *flag) store(v settings.Values, info *settings.Info) error {
	if err := v.Set(info.Name, f.value); err != nil {
		if info.Kind == settings.KindBool {
			return fmt.Errorf("%.80s: write -XX:+%s or -XX:-%[2]s", f.text, info.XX)
		}
		return fmt.Errorf("%.80s: %w", f.text, errors.Unwrap(err))
	}
	f.taken = true
	return nil
}

// Warnings lists the flags that heaplab does not model, and those that do nothing under a
// collector that obeys these groups of settings.
func (o Options) Warnings(collector string, obeyed []settings.Group) []string {
	var warnings []string
	if len(o.Unmodelled) > 0 {
		warnings = append(warnings, "not modelled: "+Join(o.Unmodelled))
	}
	for _, info := range settings.All() {
		if info.XX != "" && info.Given(o.Settings) && info.Group != settings.GroupHeap && !slices.Contains(obeyed, info.Group) {
			warnings = append(warnings, fmt.Sprintf("%s does nothing under %s", Flag(info, o.Settings), collector))
		}
	}
	return warnings
}
