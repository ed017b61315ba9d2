package shape

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/units"
)

const maxFileBytes = 256 * units.KiB

// Read reads a file.
func Read(path string) (Shape, error) {
	file, err := os.Open(path)
	if err != nil {
		return Shape{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return Shape{}, err
	}
	if len(text) > maxFileBytes {
		return Shape{}, fmt.Errorf("%s is over %s, which is too large for a custom workload", path, units.Size(maxFileBytes))
	}
	return Parse(string(text), path)
}

// table is a TOML table whose values still know their lines.
type table = map[string]toml.Primitive

type parser struct {
	source string
	meta   toml.MetaData
}

var keys = []string{"version", "live-set", "stores", "skew", "sizes", "lifetimes"}

// Parse reads the text of a file. Errors name the source and the line.
func Parse(text, source string) (s Shape, err error) {
	p := parser{source: source}
	var written table
	if p.meta, err = toml.Decode(text, &written); err != nil {
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			return s, fmt.Errorf(`%s:%d: not valid TOML: %s (a size needs quotes, as in live-set = "20m")`, source, syntax.Position.Line, syntax.Message)
		}
		return s, fmt.Errorf("%s: %w", source, err)
	}
	given := table{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		key := strings.ReplaceAll(strings.ToLower(name), "_", "-")
		if _, twice := given[key]; twice {
			return s, p.blame(written[name], fmt.Errorf("%s is given twice: keep one", key))
		}
		given[key] = written[name]
	}
	// The version comes first: a newer file's keys are not mistakes.
	if version, ok := given["version"]; !ok {
		return s, fmt.Errorf("%s: the format's version is missing: start the file with version = %d", source, formatVersion)
	} else if text := p.text(version); text != strconv.Itoa(formatVersion) {
		return s, p.blame(version, fmt.Errorf("version: this heaplab reads version %d, not %.40q: correct it, or upgrade heaplab", formatVersion, text))
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if err := p.set(&s, key, given[key]); err != nil {
			return s, err
		}
	}
	if s.Sizes == nil || s.Lifetimes == nil {
		return s, fmt.Errorf("%s: both [sizes] and [lifetimes] are needed, each with lines such as 64 = 1", source)
	}
	return s, nil
}

func (p *parser) set(s *Shape, key string, value toml.Primitive) (err error) {
	switch key {
	case "version":
	case "sizes":
		s.Sizes, err = p.mix(key, value, minObjectBytes, maxObjectBytes)
		return err
	case "lifetimes":
		s.Lifetimes, err = p.mix(key, value, 0, maxLifetime)
		return err
	case "live-set":
		s.LiveBytes, err = size(p.text(value), 0, MaxLiveBytes)
	case "stores":
		s.Stores, err = number(p.text(value), maxStores)
	case "skew":
		s.Skew, err = skew(p.value(value))
	default:
		return p.blame(value, suggest.Unknown("key", key, keys))
	}
	if err != nil {
		return p.blame(value, fmt.Errorf("%s: %w", key, err))
	}
	return nil
}

func (p *parser) mix(key string, value toml.Primitive, least, most int64) (mix Mix, err error) {
	var entries table
	if p.meta.PrimitiveDecode(value, &entries) != nil || len(entries) == 0 || len(entries) > maxEntries {
		return nil, p.blame(value, fmt.Errorf("%s must be a table: [%[1]s], and then 1 to %d lines of bytes = weight", key, maxEntries))
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var share Share
		share.Bytes, err = size(name, least, most)
		switch _, dotted := p.value(entries[name]).(map[string]any); {
		case slices.Contains(keys, name):
			err = fmt.Errorf("%s belongs above the first table", name)
		case dotted:
			err = errors.New(`a size with a point needs quotes, as in "1.5m" = 10`)
		case err != nil:
		case slices.ContainsFunc(mix, func(other Share) bool { return other.Bytes == share.Bytes }):
			err = fmt.Errorf("%s is given twice: keep one", units.Size(share.Bytes))
		default:
			share.Weight, err = number(p.text(entries[name]), maxWeight)
		}
		if err != nil {
			return nil, p.blame(entries[name], fmt.Errorf("%s: %w", key, err))
		}
		mix = append(mix, share)
	}
	if mix.Total() == 0 {
		return nil, p.blame(value, fmt.Errorf("%s: every weight is 0: give at least one that is not", key))
	}
	slices.SortFunc(mix, func(a, b Share) int { return cmp.Compare(a.Bytes, b.Bytes) })
	return mix, nil
}

func skew(value any) ([]float64, error) {
	list, _ := value.([]any)
	if len(list) == 0 || len(list) > maxEntries {
		return nil, fmt.Errorf("give a list of 1 to %d weights, such as [4, 1]", maxEntries)
	}
	weights := make([]float64, len(list))
	for i, item := range list {
		var err error
		if weights[i], err = number(fmt.Sprint(item), maxWeight); err != nil {
			return nil, err
		}
	}
	if weights[0] == 0 {
		return nil, errors.New("the first weight is 0, so a single thread would allocate nothing: put another first")
	}
	return weights, nil
}

func size(text string, least, most int64) (int64, error) {
	bytes, err := units.ParseSize(text)
	if err == nil && (bytes < least || bytes > most) {
		err = fmt.Errorf("%s is out of range: give %s to %s", text, units.ExactSize(least), units.ExactSize(most))
	}
	return bytes, err
}

func number(text string, most float64) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || !(x >= 0 && x <= most) {
		return 0, fmt.Errorf("%.40q is not a number from 0 to %g", text, most)
	}
	return x, nil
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
	if place, _ := errors.AsType[toml.ParseError](p.meta.PrimitiveDecode(value, &refuser{})); place.Position.Line > 0 {
		return fmt.Errorf("%s:%d: %w", p.source, place.Position.Line, err)
	}
	return fmt.Errorf("%s: %w", p.source, err)
}
