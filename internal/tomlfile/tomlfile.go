// Package tomlfile reads the TOML files that users write, within limits.
package tomlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heaplab/heaplab/internal/units"
)

// maxDepth is far more than any of our formats needs. The parser's memory grows with the square of
// the depth.
const maxDepth = 16

// Read returns the text of a file of at most so many bytes. What names its kind in an error.
func Read(path, what string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit+1))
	if int64(len(text)) > limit {
		return "", fmt.Errorf("%s is larger than %s, the limit for %s", path, units.Size(limit), what)
	}
	return string(text), err
}

// Decode is toml.Decode, with errors that name the source and the line. The hint follows one of syntax.
func Decode(text, source, hint string, into any) (toml.MetaData, error) {
	if line := tooDeep(text); line > 0 {
		return toml.MetaData{}, fmt.Errorf("%s:%d: keys, tables or lists are nested more than %d deep, the limit",
			source, line, maxDepth)
	}
	meta, err := toml.Decode(text, into)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return meta, fmt.Errorf("%s:%d: not valid TOML: %s (%s)", source, syntax.Position.Line, syntax.Message, hint)
	}
	if err != nil {
		return meta, fmt.Errorf("%s: %w", source, err)
	}
	return meta, nil
}

// token is a comment, a string, or a character that gives structure.
var token = regexp.MustCompile(`#.*|(?s:"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5})|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[][{}.,\n]`)

// tooDeep returns the line on which dots and brackets pass the limit, or 0.
func tooDeep(text string) int {
	open, depth := []int{0}, 0 // the depth just inside each open bracket
	for _, at := range token.FindAllStringIndex(text, -1) {
		switch text[at[0]] {
		case '.':
			depth++
		case '[', '{':
			depth++
			open = append(open, depth)
		case ']', '}':
			open = open[:max(1, len(open)-1)]
			fallthrough
		case ',', '\n':
			depth = open[len(open)-1]
		}
		if depth > maxDepth {
			return 1 + strings.Count(text[:at[0]], "\n")
		}
	}
	return 0
}
