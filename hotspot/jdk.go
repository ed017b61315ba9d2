package hotspot

import "github.com/heaplab/heaplab/hotspot/internal/jvm"

var (
	FindJDK  = jvm.Find
	Passable = jvm.Passable
	ErrNoJDK = jvm.ErrUnavailable
)
