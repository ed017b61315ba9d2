package settings

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/units"
)

func declare[T any](info Info, kind Kind, parse func(string) (T, error), format func(T) string) Setting[T] {
	info.Kind = kind
	info.canonical = func(text string) (string, error) {
		value, err := parse(text)
		return format(value), err
	}
	all = append(all, &info)
	return Setting[T]{&info, parse, format}
}

// ranged declares a number that must lie between info.Min and info.Max.
func ranged[T ~int | ~int64 | ~float64](info Info, kind Kind, parse func(string) (T, error), format func(T) string) Setting[T] {
	low, high := T(info.Min), T(info.Max)
	return declare(info, kind, func(text string) (T, error) {
		value, err := parse(text)
		if err != nil {
			return 0, err
		}
		switch {
		case value >= low && value <= high:
			return value, nil
		case info.Max != maxSize:
			return 0, fmt.Errorf("%s is out of range: give %s to %s", text, format(low), format(high))
		case value < low: // maxSize is not the limit of any trial, so it would mislead
			return 0, fmt.Errorf("%s is too small: give at least %s", text, format(low))
		}
		return 0, fmt.Errorf("%s is too large: heaplab's heaps are under 32 GiB", text)
	}, format)
}

func integer(info Info) Setting[int] {
	return ranged(info, KindInt, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, info.Min, info.Max)
		}
		return n, nil
	}, strconv.Itoa)
}

func size(info Info) Setting[int64] {
	return ranged(info, KindSize, units.ParseSize, units.ExactSize)
}

func percent(info Info) Setting[float64] {
	return ranged(info, KindPercent, func(text string) (float64, error) {
		p, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a percentage, such as 0.5", text)
		}
		return p, nil
	}, func(p float64) string { return strconv.FormatFloat(p, 'f', -1, 64) })
}

func duration(info Info) Setting[time.Duration] {
	return ranged(info, KindDuration, func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		if err != nil {
			return 0, fmt.Errorf("%q is not a duration: give a number with a unit, such as 30ms", text)
		}
		return d, nil
	}, time.Duration.String)
}

func boolean(info Info) Setting[bool] {
	return declare(info, KindBool, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "on", "yes", "1":
			return true, nil
		case "false", "off", "no", "0":
			return false, nil
		}
		return false, fmt.Errorf("%q is neither true nor false", text)
	}, strconv.FormatBool)
}

func choice(info Info) Setting[string] {
	return declare(info, KindChoice, func(text string) (string, error) {
		if lower := strings.ToLower(text); slices.Contains(info.Choices, lower) {
			return lower, nil
		}
		return "", suggest.Unknown("value", text, info.Choices)
	}, func(s string) string { return s })
}
