package cli

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/heaplab/heaplab/internal/settings"
)

// switchLists decodes the flags that are on or off. It keeps those that were given several values,
// as in --tlab=true,false, by name; only a suite takes them.
type switchLists map[string][]string

var switchList = regexp.MustCompile(`^(?i:true|false)(,(?i:true|false))*$`)

func (switchLists) IsBool() bool { return true }

func (lists switchLists) Decode(ctx *kong.DecodeContext, target reflect.Value) error {
	text, next := "true", ctx.Scan.Peek()
	if next.Type == kong.FlagValueToken || next.Type == kong.UntypedToken && switchList.MatchString(next.String()) {
		text = ctx.Scan.Pop().String()
	}
	delete(lists, ctx.Value.Name)
	words := strings.Split(text, ",")
	for _, word := range words {
		values := settings.Values{}
		if values.Set(settings.Verify.Name, word) != nil { // any switch reads the same words
			return fmt.Errorf("%q is neither true nor false", word)
		}
		target.SetBool(settings.Verify.In(values))
	}
	if len(words) > 1 {
		lists[ctx.Value.Name] = words
	}
	return nil
}
