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
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

const maxTextBytes = units.MiB

// Options is a JVM's command line in heaplab's terms. Its fields hold only what IsPublic allows.
type Options struct {
	// JDK is the release that the flags were read for, or 0 if none was named.
	JDK int
	// Collector is heaplab's name for the collector, or "" if no flag picks one.
	Collector string
	// Settings are by heaplab's names, as in a results.Config.
	Settings settings.Values
	// Unmodelled holds the other flags, the last of each.
	Unmodelled []string
	// Words are all the flags in their order. Args does not use them.
	Words []string
	// Withheld names the private options, as in "-Ddb.password=***". Only Whole gives their values.
	Withheld []string
	// Warnings say what a script left open, and whether the JVM would refuse the input.
	Warnings []string

	// given returns the words with the private ones. No formatter or encoder can see into a function.
	given func() []string
}

// Release returns the JDK that the flags are for: by default 17, or 8 for a collector that 17 lacks.
func (o Options) Release() int { return cmp.Or(o.JDK, settings.JDK.In(o.Settings), o.UsualJDK()) }

// UsualJDK returns the release that is assumed for the collector.
func (o Options) UsualJDK() int { return family.Named(o.Collector).UsualJDK() }

// Text with a flag in it, as opposed to a path.
var hasFlag = regexp.MustCompile(`^\s*(-|$)|[\r\n]|[\s"':=]-`)

// Load is Parse for the value of --jvm-flags, which may also name a file: "jvm.options" or
// "@jvm.options".
func Load(value string, jdk int) (Options, error) {
	path, marked := strings.CutPrefix(strings.TrimSpace(value), "@")
	file, err := os.Open(path)
	if err != nil && !marked && hasFlag.MatchString(value) {
		return Parse(value, jdk)
	} else if err != nil {
		return Options{}, fmt.Errorf("JVM flags start with a dash, as in -Xmx512m, or are in a file: %w", err)
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxTextBytes+1))
	if err != nil {
		return Options{}, err
	}
	options, err := Parse(string(text), jdk)
	if err != nil {
		return Options{}, fmt.Errorf("%s: %w", path, err)
	}
	if options.Empty() {
		options.Warnings = []string{path + " has no JVM flags for this JDK"}
	}
	return options, nil
}

// Parse reads flags, a pasted command line, a file of options or a start script as a JDK release
// would; 0 stands for the usual one. The last of a repeated flag wins.
func Parse(text string, jdk int) (Options, error) {
	if len(text) > maxTextBytes {
		return Options{}, fmt.Errorf("JVM flags take more than %s: is this the right file?", units.Size(maxTextBytes))
	}
	words, warnings, err := extract(text, cmp.Or(jdk, family.DefaultJDK))
	if err != nil {
		return Options{}, err
	}
	o, err := Of(words, jdk)
	o.Warnings = append(warnings, o.Warnings...)
	return o, err
}

// Of is Parse for options that are already split into words.
func Of(words []string, jdk int) (Options, error) {
	o, err := interpret(words, jdk)
	if err != nil {
		return Options{}, err
	}
	if err := Check(words, jdk); err != nil {
		o.Warnings = []string{err.Error()}
	}
	o.withhold()
	return o, nil
}

func interpret(words []string, jdk int) (Options, error) {
	collector, err := newFlagSet(words).takeCollector()
	if err != nil {
		return Options{}, err
	}
	o := Options{JDK: jdk, Collector: collector.Name, Settings: settings.Values{}}
	jdk = o.Release()
	for _, word := range words {
		o.Words = append(o.Words, respell(word, jdk))
	}
	given := newFlagSet(o.Words)
	given.takeCollector()
	given.takeDefaults()
	if err := cmp.Or(given.takeSizes(o.Settings), given.takeSettings(o.Settings, jdk)); err != nil {
		return Options{}, err
	}
	o.Unmodelled = given.rest()
	return o, nil
}

func (s *flagSet) takeCollector() (*family.Collector, error) {
	chosen := &family.Collector{}
	for _, c := range family.All() {
		on := s.find(c.Flag).is(true)
		switch {
		case c.Name == chosen.Includes && !on:
			continue // switching a part off is not modelled
		case c.Name == chosen.Includes || !on:
		case chosen.Known():
			return chosen, fmt.Errorf("-XX:+%s and -XX:+%s each pick a collector: remove one", chosen.Flag, c.Flag)
		default:
			chosen = &c
		}
		s.take(c.Flag)
	}
	if chosen.Known() {
		return chosen, nil
	}
	return s.aliased(), nil
}

// aliased returns the collector that another flag than its own selects, or the zero one.
func (s *flagSet) aliased() *family.Collector {
	return family.Find(func(c *family.Collector) bool {
		return slices.ContainsFunc(c.Aliases, func(alias string) bool { return s.find(alias).is(true) })
	})
}

// defaults are the values by which HotSpot means that a flag is not given.
var defaults = map[string]string{
	settings.CMSOccupancy.XX: "-1", settings.Processors.XX: "-1", settings.GCThreads.XX: "0",
	settings.InitialHeap.XX: "0", settings.MinHeap.XX: "0", "UseCompressedOops": "true",
}

func (s *flagSet) takeDefaults() {
	for name, unset := range defaults {
		if f := s.find(name); f != nil && f.value == unset {
			f.taken = true
		}
	}
	s.take("-server", "-d64")
}

// fractions are the older flags that give a share of memory as 1/N.
var fractions = map[*settings.Info]string{
	settings.MaxRAMPercent.Info:     "MaxRAMFraction",
	settings.MinRAMPercent.Info:     "MinRAMFraction",
	settings.InitialRAMPercent.Info: "InitialRAMFraction",
}

func (s *flagSet) takeSettings(v settings.Values, jdk int) error {
	for _, info := range settings.All() {
		if f := s.find(fractions[info]); f.bytes() > 0 {
			percent := strconv.FormatFloat(100/float64(f.bytes()), 'f', -1, 64)
			f.store(v, info, percent) // which is in range, and gives way to the percentage below
		}
		f := s.find(info.XX)
		if f == nil {
			continue
		}
		value := f.value
		if info.Kind == settings.KindDuration {
			value += "ms"
		}
		// A value that only heaplab cannot take, such as a region of 64m, stays unmodelled.
		newest := surveys[len(surveys)-1].release
		e := lookUp(info.XX)
		err := f.store(v, info, value)
		if err != nil && (!e.obeyed(newest) || e.checkValue(*f, newest) != nil || strings.HasPrefix(value, "-")) {
			return err
		}
	}
	// Before JDK 15, class pointers are compressed only if references are.
	if jdk < 15 && s.find("UseCompressedOops").is(false) {
		v[settings.CompressedClassPointers.Name] = "false"
	}
	return nil
}

func (f *flag) store(v settings.Values, info *settings.Info, value string) error {
	err := v.Set(info.Name, value)
	switch {
	case err == nil:
		f.taken = true
		return nil
	case strings.Contains(value, "$"):
		return fmt.Errorf("%s is known only when the script runs: write the value in its place", Masked(f.text))
	case info.Kind == settings.KindBool:
		return fmt.Errorf("%s: write -XX:+%s or -XX:-%[2]s", Masked(f.text), info.XX)
	case !IsPublic(f.text):
		return fmt.Errorf("%s has spaces in its value: put the quotes around each flag, or around none", Masked(f.text))
	}
	return fmt.Errorf("%s: %w", Masked(f.text), errors.Unwrap(err))
}
