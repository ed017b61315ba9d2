package harness

import (
	"runtime"
	"runtime/debug"
	"sync"

	"golang.org/x/mod/module"

	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/results"
)

var describeMachine = sync.OnceValue(func() results.Machine {
	m := results.Machine{CPU: host.CPUModel(), Cores: runtime.NumCPU(), OS: runtime.GOOS, Arch: runtime.GOARCH,
		Go: runtime.Version(), GOMAXPROCS: runtime.GOMAXPROCS(0), Checked: host.RaceDetector}
	if build, ok := debug.ReadBuildInfo(); ok {
		m.Commit = commitOf(build)
	}
	return m
})

// commitOf falls back on the version, since an install by module path records nothing else.
func commitOf(build *debug.BuildInfo) string {
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			return setting.Value
		}
	}
	commit, _ := module.PseudoVersionRev(build.Main.Version) // a tag or (devel) holds none
	return commit
}

// Machine describes this machine and this build, as a trial records them.
func Machine() results.Machine { return describeMachine() }
