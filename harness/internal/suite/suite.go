// Package suite runs many trials: it reads a suite, expands it into a plan, and runs each trial of
// the plan in a fresh process, storing it as it ends so that an interrupted run resumes.
package suite

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/collectors"
	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/tomlfile"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/results/report"
)

// Defaults.
const (
	DefaultName   = "quick"
	defaultRounds = 10
)

// Limits.
const (
	maxFileBytes = units.MiB
	maxTrials    = 1_000_000
)

// Suite is a suite file that has been read and checked key by key.
type Suite struct {
	Name, Description string
	Rounds            int
	// Options are what the trials run with.
	Options harness.Options

	source string // the file, for messages
	top    table
	cases  []table
	flags  table // from the command line
}

//go:embed builtin/*.toml
var builtin embed.FS

// Names returns the names of the built-in suites, the default first.
func Names() []string {
	names := []string{DefaultName}
	files, _ := builtin.ReadDir("builtin")
	for _, file := range files {
		if name := strings.TrimSuffix(file.Name(), ".toml"); name != DefaultName {
			names = append(names, name)
		}
	}
	return names
}

// Text returns a suite's TOML, given the name of a built-in one or the path of a file.
func Text(nameOrPath string) (string, error) {
	if isBuiltin(nameOrPath) {
		text, err := builtin.ReadFile("builtin/" + strings.ToLower(nameOrPath) + ".toml")
		return string(text), err
	}
	text, err := tomlfile.Read(nameOrPath, "a suite file", maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(nameOrPath, `./\`) {
		return "", suggest.Unknown("suite", nameOrPath, Names())
	}
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		return "", fmt.Errorf("%w: give a TOML file, or one of %s", err, strings.Join(Names(), ", "))
	}
	return text, err
}

func isBuiltin(name string) bool { return slices.Contains(Names(), strings.ToLower(name)) }

// Load reads a built-in suite or a suite file. A timeout in opts wins over the suite's.
func Load(nameOrPath string, opts harness.Options) (*Suite, error) {
	text, err := Text(nameOrPath)
	if err != nil {
		return nil, err
	}
	s := &Suite{Rounds: defaultRounds, Options: opts, source: nameOrPath, flags: newTable("the command line", "")}
	if isBuiltin(nameOrPath) {
		s.Name = strings.ToLower(nameOrPath)
		s.source = "suite " + s.Name
	} else {
		s.Name = strings.TrimSuffix(filepath.Base(nameOrPath), filepath.Ext(nameOrPath))
	}
	root, err := parseDocument(text, s.source)
	if err != nil {
		return nil, err
	}
	s.top = newTable(s.source, filepath.Dir(nameOrPath))
	return s, s.read(root)
}

// read takes the keys that only the top of a file may have, and reads the rest as a table.
func (s *Suite) read(root *node) error {
	for _, n := range root.children {
		var err error
		switch n.key {
		case "name":
			s.Name, err = n.text()
			if err == nil && strings.TrimSpace(s.Name) == "" {
				err = errors.New("name is empty: give one, or leave the key out")
			}
		case "description":
			s.Description, err = n.text()
		case "rounds":
			err = s.readRounds(n)
		case "timeout":
			err = s.readTimeout(n)
		case "case":
			err = s.readCases(n)
		default:
			err = s.readCaseKey(&s.top, n, "name", "description", "rounds", "timeout", "case")
		}
		if err != nil {
			return n.blame(err)
		}
	}
	return nil
}

func (s *Suite) readRounds(n *node) error {
	text, err := n.text()
	if err != nil {
		return err
	}
	rounds, err := wholeNumber("rounds", text, 1, maxTrials)
	s.Rounds = int(rounds)
	return err
}

func (s *Suite) readTimeout(n *node) error {
	text, err := n.text()
	if err != nil {
		return err
	}
	timeout, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil || timeout <= 0 {
		return fmt.Errorf(`timeout: %q is not a duration: give a number with a unit, such as "90s"`, text)
	}
	if s.Options.Timeout == 0 {
		s.Options.Timeout = timeout
	}
	return nil
}

func (s *Suite) readCases(list *node) error {
	if len(list.tables) == 0 {
		return errors.New("start each case with [[case]], in double brackets")
	}
	for _, item := range list.tables {
		c := newTable(item.place, s.top.dir)
		c.number = len(s.cases) + 1
		for _, n := range item.children {
			var err error
			switch n.key {
			case "label":
				c.label, err = n.text()
			case "replay":
				c.replay, err = readReplay(n)
			default:
				err = s.readCaseKey(&c, n, "label", "replay")
			}
			if err != nil {
				return n.blame(err)
			}
		}
		s.cases = append(s.cases, c)
	}
	return nil
}

func readReplay(n *node) (names []string, err error) {
	given, err := n.list()
	for _, name := range given {
		info, err := collectors.Find(name)
		if err != nil {
			return nil, err
		}
		names = append(names, info.Name)
	}
	return names, err
}

// readCaseKey reads a key of a case, or of the top, which speaks for every case.
func (s *Suite) readCaseKey(t *table, n *node, otherKeys ...string) (err error) {
	switch n.key {
	case "question":
		t.question, err = n.text()
	case "metric":
		t.metric, err = n.text()
		if err == nil {
			err = report.CheckMetric(t.metric)
		}
	case "claim":
		t.claims, err = readClaims(n)
	case "optional":
		t.optional, err = boolean(n.key, strings.Join(n.values, ", "))
	default:
		err = s.readKey(t, n, append(otherKeys, "question", "metric", "claim", "optional")...)
	}
	return err
}

// asksTheSame reports whether the command line leaves the suite's questions as they were meant.
func (s *Suite) asksTheSame() bool {
	for key := range s.flags.axes {
		if key != keyCollector && key != keySeed {
			return false
		}
	}
	return true
}

// Override replaces a key throughout the suite, as the flag of that name does. A parameter's key is
// "params.NAME".
func (s *Suite) Override(key string, values ...string) error {
	n := &node{key: key, name: key, place: "--" + key, values: values}
	if key == "rounds" {
		return s.readRounds(n)
	}
	if param, ok := strings.CutPrefix(key, paramPrefix); ok {
		n.key, n.name, n.place = keyOf(param), param, "--param"
		n = &node{key: "params", children: []*node{n}, isTable: true}
	}
	return s.readKey(&s.flags, n)
}
