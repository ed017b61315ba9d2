package tomlfile

import (
	"strings"
	"testing"
)

func TestNestingHasALimit(t *testing.T) {
	many := func(s string) string { return strings.Repeat(s, 100) }
	for text, refused := range map[string]bool{
		many("a.") + "a = 1":                                 true,
		many(`"a" . `) + "a = 1":                             true,
		"[" + many("a.") + "a]":                              true,
		"a = " + many("{a = ") + "1" + many("}"):             true,
		"a = " + many("[\n") + many("]"):                     true,
		"a.a.a.a.a.a = {a.a.a.a.a.a = {a.a.a.a.a.a = 1}}":    true,
		`a = ["""x"""", ` + many("[") + many("]") + `, "y"]`: true,
		"a = [" + many("1.5, ") + "]":                        false,
		"a = [" + many("{b.c = [1]}, ") + "]":                false,
		"a = '" + many("[.") + "' # " + many("{"):            false,
		`a = """\"""` + many("[\n") + `"""`:                  false,
	} {
		_, err := Decode("z = 0\n"+text, "f", "", new(map[string]any))
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "nested more than 16 deep") {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}
