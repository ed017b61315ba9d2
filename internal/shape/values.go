package shape

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/units"
)

func (m Mix) has(bytes int64) bool {
	return slices.ContainsFunc(m, func(share Share) bool { return share.Bytes == bytes })
}

// mix reads a table of weights, whose keys bytesOf reads.
func (p *parser) mix(key string, value toml.Primitive, bytesOf func(string) (int64, error)) (mix Mix, err error) {
	var entries table
	if p.meta.PrimitiveDecode(value, &entries) != nil || len(entries) == 0 || len(entries) > maxEntries {
		return nil, p.blame(value,
			fmt.Errorf("%s must be a table: [%[1]s], and then 1 to %d lines of bytes = weight", key, maxEntries))
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var share Share
		share.Bytes, err = bytesOf(name)
		_, dotted := p.value(entries[name]).(map[string]any)
		switch {
		case err != nil && slices.Contains(version1Keys, name):
			err = fmt.Errorf("%s belongs above the first table", name)
		case dotted:
			err = errors.New(`a size with a point needs quotes, as in "1.5m" = 10`)
		case err != nil:
		case mix.has(share.Bytes) && share.Bytes < 0:
			err = fmt.Errorf("%s is given twice: keep one", name)
		case mix.has(share.Bytes):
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

func objectSize(text string) (int64, error) { return size(text, minObjectBytes, maxObjectBytes) }

var events = map[string]int64{"phase": UntilPhaseEnds, "cycle": UntilCycleEnds, "forever": Forever}

func (p *parser) lifetime(text string) (int64, error) {
	event, isEvent := events[strings.ToLower(text)]
	switch {
	case !isEvent:
		return size(text, 0, maxLifetime)
	case p.version == 1:
		return 0, fmt.Errorf("%s needs version = 2", text)
	}
	return event, nil
}

func skew(value any) (weights []float64, err error) {
	list, _ := value.([]any)
	if len(list) == 0 || len(list) > maxEntries {
		return nil, fmt.Errorf("give a list of 1 to %d weights, such as [4, 1]", maxEntries)
	}
	for _, item := range list {
		weight, err := number(fmt.Sprint(item), maxWeight)
		if err != nil {
			return nil, err
		}
		weights = append(weights, weight)
	}
	if weights[0] == 0 {
		return nil, errors.New("the first weight is 0, so a single thread would allocate nothing: put another first")
	}
	return weights, nil
}

func structure(text string) (Structure, error) {
	known := []string{string(Tree), string(List), string(DoublyLinked), string(Queue)}
	if !slices.Contains(known, normalKey(text)) {
		return "", suggest.Unknown("structure", text, known)
	}
	return Structure(normalKey(text)), nil
}

func members(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxMembers {
		return 0, fmt.Errorf("%.40q is not a whole number from 1 to %d", text, maxMembers)
	}
	return n, nil
}

func truth(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%.40q is neither true nor false", text)
	}
	return value, nil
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
