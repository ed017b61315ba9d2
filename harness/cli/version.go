package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/heaplab/heaplab/harness"
)

const module = "github.com/heaplab/heaplab"

// version names the release and the commit. An install by module path records no commit, but then
// the release is a tag or ends with the commit.
func version(asJSON bool) string {
	release := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range slices.Concat(build.Deps, []*debug.Module{&build.Main}) {
			if m.Path == module && m.Version != "" {
				release = m.Version
			}
		}
	}
	m := harness.Machine()
	if asJSON {
		text, _ := json.Marshal(struct {
			Version string `json:"version"`
			Commit  string `json:"commit,omitempty"`
			Go      string `json:"go"`
			OS      string `json:"os"`
			Arch    string `json:"arch"`
		}{release, m.Commit, m.Go, m.OS, m.Arch})
		return string(text)
	}
	return fmt.Sprintf("heaplab %s, commit %s, %s %s/%s", release, cmp.Or(m.Commit, "not recorded"), m.Go, m.OS, m.Arch)
}
