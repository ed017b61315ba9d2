package shape

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/tomlfile"
	"github.com/heaplab/heaplab/internal/units"
)

const maxFileBytes = 256 * units.KiB

// Read reads a file.
func Read(path string) (Shape, error) {
	text, err := tomlfile.Read(path, "a custom workload", maxFileBytes)
	if err != nil {
		return Shape{}, err
	}
	return Parse(text, path)
}

// table is a TOML table whose values still know their lines.
type table = map[string]toml.Primitive

type parser struct {
	source  string
	meta    toml.MetaData
	version int
}

var (
	version1Keys = []string{"version", "live-set", "stores", "skew", "sizes", "lifetimes"}
	topKeys      = append([]string{"structure", "members", "phase"}, version1Keys...)
	phaseKeys    = []string{"length", "set-up", "stores", "structure", "members", "sizes", "lifetimes"}
)

// Parse reads the text of a file. Errors name the source and the line.
func Parse(text, source string) (Shape, error) {
	var written table
	meta, err := tomlfile.Decode(text, source, `a size needs quotes, as in live-set = "20m"`, &written)
	if err != nil {
		return Shape{}, err
	}
	p := parser{source: source, meta: meta}
	given, err := p.normalise(written)
	if err != nil {
		return Shape{}, err
	}
	// The version comes first: a newer file's keys are not mistakes.
	if err := p.readVersion(given); err != nil {
		return Shape{}, err
	}
	return p.shape(given)
}

func normalKey(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

func (p *parser) normalise(written table) (table, error) {
	given := table{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		key := normalKey(name)
		if _, twice := given[key]; twice {
			return nil, p.blame(written[name], fmt.Errorf("%s is given twice: keep one", key))
		}
		given[key] = written[name]
	}
	return given, nil
}

func (p *parser) readVersion(given table) error {
	version, ok := given["version"]
	if !ok {
		return fmt.Errorf("%s: the format's version is missing: start the file with version = 2", p.source)
	}
	p.version = slices.Index([]string{"1", "2"}, p.text(version)) + 1
	if p.version == 0 {
		return p.blame(version, fmt.Errorf(
			"version: this heaplab reads versions 1 and 2, not %.40q: correct it, or upgrade heaplab", p.text(version)))
	}
	return nil
}

func (p *parser) shape(given table) (Shape, error) {
	var s Shape
	top := Phase{Structure: Tree, Members: 32}
	if err := p.setAll(&s, &top, given, topKeys); err != nil {
		return s, err
	}
	phases, phased := given["phase"]
	switch {
	case phased:
		var err error
		s.Phases, err = p.phases(phases, top)
		return s, err
	case top.Sizes == nil || top.Lifetimes == nil:
		return s, fmt.Errorf("%s: both [sizes] and [lifetimes] are needed, each with lines such as 64 = 1", p.source)
	case top.Lifetimes.has(UntilPhaseEnds) || top.Lifetimes.has(UntilCycleEnds):
		return s, p.blame(given["lifetimes"], errors.New("lifetimes: phase and cycle need a [phase.NAME] table"))
	case p.version == 1:
		s.Sizes, s.Lifetimes, s.Stores = top.Sizes, top.Lifetimes, top.Stores
	default:
		s.Phases = []Phase{top}
	}
	return s, nil
}

// phases reads the tables [phase.NAME], each of which starts from the keys at the top.
func (p *parser) phases(value toml.Primitive, top Phase) (phases []Phase, err error) {
	var tables table
	if p.meta.PrimitiveDecode(value, &tables) != nil || len(tables) == 0 {
		return nil, p.blame(value, errors.New("give each phase a table with a name, such as [phase.load]"))
	}
	lifetimes := 0
	for _, name := range p.phaseNames() {
		phase, err := p.phase(name, tables[name], top)
		if err != nil {
			return nil, err
		}
		lifetimes += len(phase.Lifetimes)
		switch {
		case phase.SetUp && len(phases) > 0 && !phases[len(phases)-1].SetUp:
			err = fmt.Errorf("phase %s is set-up, so it belongs before those that are not", name)
		case lifetimes > maxEntries:
			err = fmt.Errorf("the phases have over %d lifetimes in all, the limit", maxEntries)
		}
		if err != nil {
			return nil, p.blame(tables[name], err)
		}
		phases = append(phases, phase)
	}
	if phases[len(phases)-1].SetUp {
		return nil, fmt.Errorf("%s: every phase is set-up: add one that is not", p.source)
	}
	return phases, nil
}

// phaseNames returns the names in the order of the file.
func (p *parser) phaseNames() (names []string) {
	seen := map[string]bool{}
	for _, key := range p.meta.Keys() {
		if len(key) > 1 && normalKey(key[0]) == "phase" && !seen[key[1]] {
			seen[key[1]] = true
			names = append(names, key[1])
		}
	}
	return names
}

func (p *parser) phase(name string, value toml.Primitive, phase Phase) (Phase, error) {
	var written table
	if p.meta.PrimitiveDecode(value, &written) != nil || len(written) == 0 {
		return phase, p.blame(value, fmt.Errorf(`%s is not a phase: write [phase.NAME], and then length = "64m"`, name))
	}
	given, err := p.normalise(written)
	if err != nil {
		return phase, err
	}
	if err := p.setAll(nil, &phase, given, phaseKeys); err != nil {
		return phase, err
	}
	switch {
	case phase.Bytes == 0:
		return phase, p.blame(value, fmt.Errorf(`phase %s needs the bytes that it allocates: length = "64m"`, name))
	case phase.Sizes == nil || phase.Lifetimes == nil:
		return phase, p.blame(value, fmt.Errorf("phase %s needs sizes and lifetimes, of its own or at the top", name))
	}
	return phase, nil
}

// setAll reads the top of the file or a phase. Only the top has keys that go into s.
func (p *parser) setAll(s *Shape, phase *Phase, given table, known []string) error {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := given[key]
		switch {
		case slices.Contains(known, key) && (p.version > 1 || slices.Contains(version1Keys, key)):
			if err := p.set(s, phase, key, value); err != nil {
				return err
			}
		case slices.Contains(known, key):
			return p.blame(value, fmt.Errorf("%s needs version = 2", key))
		case slices.Contains(topKeys, key):
			return p.blame(value, fmt.Errorf("%s belongs above the first table", key))
		default:
			return p.blame(value, suggest.Unknown("key", key, known))
		}
	}
	return nil
}

func (p *parser) set(s *Shape, phase *Phase, key string, value toml.Primitive) (err error) {
	switch key {
	case "sizes":
		phase.Sizes, err = p.mix(key, value, objectSize)
		return err
	case "lifetimes":
		phase.Lifetimes, err = p.mix(key, value, p.lifetime)
		return err
	case "live-set":
		s.LiveBytes, err = size(p.text(value), 0, MaxLiveBytes)
	case "skew":
		s.Skew, err = skew(p.value(value))
	case "stores":
		phase.Stores, err = number(p.text(value), maxStores)
	case "structure":
		phase.Structure, err = structure(p.text(value))
	case "members":
		phase.Members, err = members(p.text(value))
	case "length":
		phase.Bytes, err = size(p.text(value), units.KiB, maxLifetime)
	case "set-up":
		phase.SetUp, err = truth(p.text(value))
	}
	if err != nil {
		return p.blame(value, fmt.Errorf("%s: %w", key, err))
	}
	return nil
}

func (p *parser) value(primitive toml.Primitive) (value any) {
	_ = p.meta.PrimitiveDecode(primitive, &value) // anything fits
	return value
}

func (p *parser) text(primitive toml.Primitive) string {
	if x, ok := p.value(primitive).(float64); ok {
		return decimal(x)
	}
	return fmt.Sprint(p.value(primitive))
}

// refuser makes the library say where a value is, which it does only in an error.
type refuser struct{}

func (*refuser) UnmarshalTOML(any) error { return errors.ErrUnsupported }

func (p *parser) blame(value toml.Primitive, err error) error {
	place, _ := errors.AsType[toml.ParseError](p.meta.PrimitiveDecode(value, &refuser{}))
	if place.Position.Line > 0 {
		return fmt.Errorf("%s:%d: %w", p.source, place.Position.Line, err)
	}
	return fmt.Errorf("%s: %w", p.source, err)
}
