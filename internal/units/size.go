// Package units reads and writes byte sizes.
package units

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Sizes in bytes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
	TiB = 1 << 40
)

const suffixes = "kmgt"

var sizePattern = regexp.MustCompile(`^(\d{1,20}(?:\.\d{1,20})?) ?(?:([kmgt])(?:i?b)?|b)?$`)

// ParseSize reads a size as the JVM does (64m, 64M, bare bytes) or as people type it
// (64MB, 64MiB, 1.5g). Every unit is a power of 1024.
func ParseSize(text string) (int64, error) {
	parts := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0, fmt.Errorf("%q is not a size: write bytes, or a number with k, m or g, such as 64m", text)
	}
	size, _ := new(big.Rat).SetString(parts[1])
	if parts[2] != "" {
		size.Mul(size, big.NewRat(KiB<<(10*strings.Index(suffixes, parts[2])), 1))
	} else if !size.IsInt() {
		return 0, fmt.Errorf("%q is a fraction of a byte: add a unit, such as %sm", text, parts[1])
	}
	bytes := new(big.Int).Quo(size.Num(), size.Denom())
	if !bytes.IsInt64() {
		return 0, fmt.Errorf("size %q is too large", text)
	}
	return bytes.Int64(), nil
}

// ExactSize writes a size that both ParseSize and the JVM read back unchanged.
func ExactSize(bytes int64) string {
	suffix := ""
	for i := 0; i < len(suffixes) && bytes != 0 && bytes%KiB == 0; i++ {
		bytes /= KiB
		suffix = suffixes[i : i+1]
	}
	return strconv.FormatInt(bytes, 10) + suffix
}

// Size writes a size for people, to about three digits.
func Size(bytes int64) string {
	value, unit := float64(bytes), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value < KiB && value > -KiB {
			break
		}
		value, unit = value/KiB, larger
	}
	decimals := 0
	if value != float64(int64(value)) && value < 100 {
		decimals = 1
		if value < 10 {
			decimals = 2
		}
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + " " + unit
}
