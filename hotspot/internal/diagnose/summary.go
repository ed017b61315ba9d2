package diagnose

import (
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/internal/page"
)

// Receipt is on its way out: use hotspot.Log.String.
func Receipt(log *gclog.Log) page.Section {
	return page.Section{Title: "Receipt", Blocks: []page.Block{page.List(log.Files), page.Warnings(log.Trial.Warnings)}}
}

func (f Finding) String() string {
	return strings.ToUpper(f.Name[:1]) + f.Name[1:] + ". " + f.Evidence + " " + f.Remedy
}
