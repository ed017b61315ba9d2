package jvmflags

import (
	"regexp"
	"slices"
	"strings"
)

// This file is the allow-list. A JVM's options carry passwords in properties, agents' arguments and
// error commands, so only the forms listed here leave the package with their values.
var (
	plainOption = regexp.MustCompile(`^-(server|client|d64|Xint|Xcomp|Xmixed|Xbatch|Xincgc|Xnoclassgc)$`)
	// modes are the flags of text whose values are a few words of HotSpot's own.
	modes = []string{"shenandoahgcheuristics", "shenandoahgcmode", "nativememorytracking", "metaspacereclaimpolicy"}
	// optionName is the part of any other option that names it.
	optionName = regexp.MustCompile(`^(-D[\w.-]{1,80}=|-(?i:XX):\w{1,80}:?=|--[a-z-]{1,40}=|` +
		`-(javaagent|agentlib|agentpath|verbose|[de]a|X[a-z/]{1,20}):)`)
)

// IsPublic reports whether an option may be shown and stored: a size of the heap or the stacks, an
// -XX switch, or a flag that HotSpot takes a number or a mode for.
func IsPublic(word string) bool {
	f := read(word)[0]
	kind := lookUp(f.name).kind
	switch {
	case strings.ContainsAny(word, " \t\n"):
		return false
	case !f.isXX:
		return sizeFlag.MatchString(word) || plainOption.MatchString(word)
	}
	return !strings.Contains(word, "=") || kind == kindWhole || kind == kindDecimal || slices.Contains(modes, f.name)
}

// Public returns the options that may be shown and stored.
func Public(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !IsPublic(word) })
}

// Masked returns an option as a message may quote it.
func Masked(word string) string {
	if IsPublic(word) {
		return word[:min(len(word), 80)]
	}
	return optionName.FindString(word) + "***"
}

// withhold moves the private options of o out of sight.
func (o *Options) withhold() {
	all := o.Words
	o.given = func() []string { return all }
	for _, word := range o.Unmodelled {
		if !IsPublic(word) {
			o.Withheld = append(o.Withheld, Masked(word))
		}
	}
	o.Words, o.Unmodelled = Public(o.Words), Public(o.Unmodelled)
}

// Whole returns words as one line for a shell, with the private options that o was read with back in
// their places, but for those that its release refuses. The line is for standard output alone.
func (o Options) Whole(words []string) string {
	if o.given == nil {
		return Join(words)
	}
	var whole []string
	jdk, locked := o.Release(), false
	for _, word := range o.given() {
		switch {
		case IsPublic(word):
			n := min(1, len(words))
			whole, words = append(whole, words[:n]...), words[n:]
		case !o.refuses(word, jdk):
			whole, locked = append(whole, word), locked || unlockOf(read(word)[0], jdk) != ""
		}
	}
	whole = append(whole, words...)
	if locked {
		whole = Unlocked(whole, jdk)
	}
	return Join(whole)
}

// intrusive matches the flags that would write an application's files, or change the log of a trial and
// the System.gc() that marks it.
var intrusive = regexp.MustCompile(`(?i)^-XX:[+-]?(Print|Trace|Log|GCLog|NumberOfGCLog|UseGCLog|HeapDump|` +
	`\w*On(OutOfMemory)?Error|\w*ExplicitGC|\w*FlightRec|\w*File\b|Flags|Pause)`)

// Steering returns those unmodelled flags that a trial hands to a real JVM: the -XX switches and numbers.
func (o Options) Steering() []string {
	return slices.DeleteFunc(Public(o.Unmodelled), func(word string) bool {
		f := read(word)[0]
		return !f.isXX || lookUp(f.name).kind == kindText || strings.Contains(word, "$") || intrusive.MatchString(word)
	})
}
