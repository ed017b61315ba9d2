package jvmtext

import "github.com/heaplab/heaplab/results/jvmlog"

var harms = map[jvmlog.Harm]string{
	jvmlog.RanOutOfMemory:   "The program ran out of memory with it.",
	jvmlog.OverMemory:       "The process might no longer fit its container, with what it needs outside the heap.",
	jvmlog.CrampedOld:       "It leaves the old generation too little room for the live set.",
	jvmlog.FewRegions:       "It leaves the heap too few free regions.",
	jvmlog.PromotesSooner:   "A log cannot show what objects that are promoted sooner would keep alive.",
	jvmlog.IgnoresRequests:  "The program may depend on System.gc() to free its direct buffers.",
	jvmlog.HeldDown:         "Another flag keeps the JVM from using the heap that it has.",
	jvmlog.AlreadySet:       "Your flags already say so.",
	jvmlog.RefusedByRelease: "This JDK release would refuse it.",
	jvmlog.PinnedByRequest:  "It changes a setting that is pinned.",
}

// Harm says in a sentence why a candidate was rejected.
func Harm(h jvmlog.Harm) string { return harms[h] }
