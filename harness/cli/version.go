package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/heaplab/heaplab/harness"
)

const module = "github.com/heaplab/heaplab"

// version names the release and the commit. An install by module path records no commit, but then
// the release is a tag or ends with the commit.
func version() string {
	release := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range slices.Concat(build.Deps, []*debug.Module{&build.Main}) {
			if m.Path == module {
				release = m.Version
			}
		}
	}
	m := harness.Machine()
	return fmt.Sprintf("heaplab %s, commit %s, %s %s/%s", cmp.Or(release, "(devel)"), cmp.Or(m.Commit, "not recorded"), m.Go, m.OS, m.Arch)
}
