package hotspot

import "github.com/heaplab/heaplab/hotspot/internal/jvmflags"

type Flags = jvmflags.Options

var (
	LoadFlags      = jvmflags.Load
	ParseFlags     = jvmflags.Parse
	JoinFlags      = jvmflags.Join
	CollectorFlags = jvmflags.CollectorFlags
	ReleaseFor     = jvmflags.JDK
)
