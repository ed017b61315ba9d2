package jvmlog

// Harm is the reason for which the advisor's rule rejects a candidate. The zero Harm accepts it.
type Harm string

// The harms.
const (
	RanOutOfMemory   Harm = "out_of_memory"
	OverMemory       Harm = "over_memory"
	CrampedOld       Harm = "cramped_old"
	FewRegions       Harm = "few_regions"
	PromotesSooner   Harm = "promotes_sooner"
	IgnoresRequests  Harm = "ignores_requests"
	HeldDown         Harm = "held_down"
	AlreadySet       Harm = "already_set"
	RefusedByRelease Harm = "refused_by_release"
	PinnedByRequest  Harm = "pinned"
)
