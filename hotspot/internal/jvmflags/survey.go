//go:build ignore

// Survey asks JVMs for their flags, and prints flags.tsv. Give it a java of each release, oldest first:
//
//	go run survey.go JAVA... > flags.tsv
package main

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

var (
	release = regexp.MustCompile(`version "(?:1\.)?(\d+)`)
	listed  = regexp.MustCompile(`(?m)^ *(\w+) (\w+) .*?\{([^}]*(?:product|diagnostic|experimental|manageable)[^}]*)\}`)
	ranged  = regexp.MustCompile(`(?m)^ *\w+ (\w+) +\[ *(\S+) +\.\.\. +(\S+) *\]`)
	warned  = regexp.MustCompile(`(?i)(ignoring )?option (\w+)(?:;| was deprecated)`)
	locked  = regexp.MustCompile(`diagnostic|experimental`)
)

// Flags from before JDK 8 that are still in people's scripts. No JVM lists them, but some accept them.
var relics = map[string]string{
	"PermSize": "whole", "MaxPermSize": "whole", "UseSplitVerifier": "switch", "UseStringCache": "switch",
	"CMSPermGenSweepingEnabled": "switch", "UseCompressedStrings": "switch", "UseSpinning": "switch",
	"HandlePromotionFailure": "switch",
}

var kinds = map[string]string{"bool": "switch", "double": "decimal", "ccstr": "text", "ccstrlist": "text"}

func ask(java string, flags ...string) (output string, started bool) {
	unlock := []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions"}
	text, err := exec.Command(java, slices.Concat(unlock, flags, []string{"-version"})...).CombinedOutput()
	return string(text), err == nil
}

func spell(name, kind string) string {
	if kind == "switch" {
		return "-XX:-" + name
	}
	return "-XX:" + name + "=1"
}

func main() {
	javas := os.Args[1:]
	header := []string{"flag", "value"}
	kindOf := maps.Clone(relics)
	columns := make([]map[string]string, len(javas))
	for i, java := range javas {
		output, started := ask(java, "-XX:+PrintFlagsFinal")
		if !started {
			log.Fatalf("%s: %s", java, output)
		}
		header = append(header, release.FindStringSubmatch(output)[1])
		columns[i] = map[string]string{}
		for _, m := range listed.FindAllStringSubmatch(output, -1) {
			kindOf[m[2]] = cmp.Or(kinds[m[1]], "whole")
			columns[i][m[2]] = cmp.Or(locked.FindString(m[3]), "product")
		}
		addRanges(java, columns[i])
	}
	for i, java := range javas {
		addUnlisted(java, columns[i], kindOf)
	}
	fmt.Println(strings.Join(header, "\t"))
	for _, name := range slices.Sorted(maps.Keys(kindOf)) {
		row := []string{name, kindOf[name]}
		for _, column := range columns {
			row = append(row, cmp.Or(column[name], "-"))
		}
		fmt.Println(strings.Join(row, "\t"))
	}
}

func addRanges(java string, column map[string]string) {
	const unboundedDigits = 19
	output, _ := ask(java, "-XX:+PrintFlagsRanges") // JDK 8 has none
	for _, m := range ranged.FindAllStringSubmatch(output, -1) {
		least, most := m[2], m[3]
		if len(most) >= unboundedDigits {
			most = ""
		}
		if least != "0" || most != "" {
			column[m[1]] += " " + least + ".." + most
		}
	}
}

// addUnlisted finds the aliases and the retired flags, which a JVM takes with a warning.
func addUnlisted(java string, column, kindOf map[string]string) {
	flags := []string{"-XX:+IgnoreUnrecognizedVMOptions"}
	for name, kind := range kindOf {
		if column[name] == "" {
			flags = append(flags, spell(name, kind))
		}
	}
	output, _ := ask(java, flags...)
	for _, m := range warned.FindAllStringSubmatch(output, -1) {
		if column[m[2]] == "" && m[1] != "" {
			column[m[2]] = "ignored"
		} else if column[m[2]] == "" {
			column[m[2]] = "product"
		}
	}
	for name, kind := range relics {
		if _, started := ask(java, spell(name, kind)); started {
			column[name] = cmp.Or(column[name], "ignored")
		}
	}
}
