package settings

// Settings of the textbook collectors.
var (
	Cycles = boolean(Info{Name: "cycles", Group: GroupRefcount, Default: "true",
		Help: "Reclaim garbage cycles. With it off they leak, and the result says how much."})
)
