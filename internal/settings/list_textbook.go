package settings

// Settings of the textbook collectors.
var (
	Cycles = boolean(Info{
		Name:    "cycles",
		Group:   GroupRefcount,
		Default: "true",
		Stress:  "true true true false",
		Help:    "Reclaim garbage cycles. With it off they leak, and the result says how much.",
	})
)
