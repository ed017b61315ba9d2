// Package collectors is the list of heaplab's collectors.
package collectors

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/heaplab/heaplab/collectors/cms"
	"github.com/heaplab/heaplab/collectors/epsilon"
	"github.com/heaplab/heaplab/collectors/g1"
	"github.com/heaplab/heaplab/collectors/immix"
	"github.com/heaplab/heaplab/collectors/incremental"
	"github.com/heaplab/heaplab/collectors/lxr"
	"github.com/heaplab/heaplab/collectors/markcompact"
	"github.com/heaplab/heaplab/collectors/marksweep"
	"github.com/heaplab/heaplab/collectors/parallel"
	"github.com/heaplab/heaplab/collectors/parnew"
	"github.com/heaplab/heaplab/collectors/refcount"
	"github.com/heaplab/heaplab/collectors/semispace"
	"github.com/heaplab/heaplab/collectors/serial"
	"github.com/heaplab/heaplab/collectors/shenandoah"
	"github.com/heaplab/heaplab/collectors/stickyimmix"
	"github.com/heaplab/heaplab/collectors/zgc"
	"github.com/heaplab/heaplab/internal/suggest"
	"github.com/heaplab/heaplab/internal/vm"
)

// Info describes a collector. Other modules can rely on Name and Summary: the rest is made of
// internal types, and may change.
type Info = vm.Info

var (
	registered []Info
	validName  = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

// Register adds collectors that gc.Define made. Call it in main, before cli.Main, and the same way every
// time: each trial is a new process of the program. It panics on a name that is taken or not allowed.
func Register(infos ...Info) {
	for _, info := range infos {
		if !validName.MatchString(info.Name) {
			panic(fmt.Sprintf("collectors: %q is not a name of lower-case letters, digits and hyphens", info.Name))
		}
		if _, err := Find(info.Name); err == nil || info.Name == "all" {
			panic(fmt.Sprintf("collectors: the name %q is taken", info.Name))
		}
		registered = append(registered, info)
	}
}

// All returns every collector, in the order that tables show them.
func All() []Info { return append(builtIn(), registered...) }

func builtIn() []Info {
	return []Info{
		epsilon.Info,
		marksweep.Info,
		semispace.Info,
		markcompact.Info,
		serial.Info,
		parnew.Info,
		parallel.Info,
		refcount.Info,
		incremental.Info,
		cms.Info,
		g1.Info,
		shenandoah.Info,
		zgc.Info,
		immix.Info,
		stickyimmix.Info,
		lxr.Info,
	}
}

// Find returns the collector with a name, in any letter case.
func Find(name string) (Info, error) {
	var names []string
	for _, info := range All() {
		if strings.EqualFold(info.Name, strings.TrimSpace(name)) {
			return info, nil
		}
		names = append(names, info.Name)
	}
	return Info{}, suggest.Unknown("collector", name, names)
}
