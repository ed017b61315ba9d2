package workloads

import (
	"embed"
	"io/fs"

	"github.com/heaplab/heaplab/internal/capture"
)

// captures/README.md credits these programs, and scripts/captures/make.sh captures them.
//
//go:embed captures/*.capture
var captures embed.FS

var (
	luceneCapture = builtinCapture("lucene", "Apache Lucene, captured: it updates and searches an index in the heap")
	hsqldbCapture = builtinCapture("hsqldb", "HSQLDB, captured: transactions on a database in memory")
	javacCapture  = builtinCapture("javac", "javac, captured: it compiles the module java.logging")
	xalanCapture  = builtinCapture("xalan", "Apache Xalan, captured: it sorts and groups XML documents")
)

func builtinCapture(name, summary string) Workload {
	return captured(name, summary, func() (fs.File, error) {
		return captures.Open("captures/" + name + capture.Extension)
	})
}
