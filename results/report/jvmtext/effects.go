package jvmtext

import (
	"cmp"

	"github.com/heaplab/heaplab/internal/settings"
)

// Why a setting changes, where that is not for its own effect.
const (
	NeededByOthers  = "The other changes need it."
	BetterCollector = "The program ran better under this collector."
)

// SettingEffect says what raising or lowering a setting does, and what that risks.
func SettingEffect(setting string, raised bool) (why, cost string) {
	e := effects[setting][0]
	if raised {
		e = effects[setting][1]
	}
	return cmp.Or(e.why, "The default does better here."), e.cost
}

// Explains reports whether SettingEffect knows a setting.
func Explains(setting string) bool { return effects[setting] != [2]effect{} }

// An effect is what moving a setting does, and what that risks.
type effect struct{ why, cost string }

const (
	oftener   = "Young collections come more often."
	lessBurst = "Less room is left for a burst of survivors."
	moreTrips = "TLABs are refilled more often."
	moreIdle  = "Threads that allocate little hold on to the unused part of their buffers."
)

var smallerTLABs = effect{"Smaller TLABs leave less unused when a collection retires them.", moreTrips}

var occupancy = [2]effect{
	{"Old is collected earlier, before it can fill.", "Concurrent cycles come more often."},
	{"Cycles no longer start while old holds little but the live set.", "Less room is left for a cycle to finish in."},
}

// effects hold the effect of lowering a setting, and then of raising it.
var effects = map[string][2]effect{
	settings.Heap.Name: {
		{"The live set fits a smaller heap, with a margin.", "Collections come more often, and a leak ends sooner."},
		{"A larger heap fills less often, so more objects die before they are first copied.",
			"It takes that much memory."}},
	settings.InitialHeap.Name: {
		{"The heap cannot start above its maximum.", ""},
		{"The heap starts at this size, where it would grow slowly or not at all, and young with it.",
			"The JVM commits that memory from the start, and never gives it back. The first pauses are slower, since " +
				"they touch new pages, unless -XX:+AlwaysPreTouch does that at start-up."}},
	settings.PauseGoal.Name: {
		{"The collector shrinks young until its pauses meet the goal.", oftener},
		{"The goal kept young small, so that objects had no time to die.", "Single pauses may be longer."}},
	settings.MaxYoungPercent.Name: {
		{"Young is held to a smaller part of the heap.", oftener},
		{"Young may take more of the heap that is free.", "Single pauses may be longer."}},
	settings.MinYoungPercent.Name: {
		{"Young may shrink further to meet the pause goal.", oftener},
		{"Young stays large at the start and in mixed collections.", "The pause goal cannot shrink it below that."}},
	settings.IHOP.Name:         occupancy,
	settings.CMSOccupancy.Name: occupancy,
	settings.RegionSize.Name: {{},
		{"Objects of up to half a region are ordinary ones, and die in Eden.", "Young is sized in coarser steps."}},
	settings.Young.Name: {
		{"A smaller young generation holds fewer survivors at a time and leaves more room to old.", oftener},
		{"A larger young generation fills less often, so more objects die before they are first copied.",
			"Old loses the room that young gains."}},
	settings.SurvivorRatio.Name: {
		{"Larger survivor spaces let objects age there instead of overflowing into old.", "Eden has less room."},
		{"Smaller survivor spaces give Eden room that survivors did not repay.", lessBurst}},
	settings.MaxTenuring.Name: {
		{"Objects that outlive a few collections mostly live on, so promoting them sooner saves copying them again.",
			"Those that would have died a little later now die in old, and keep what they refer to alive."},
		{"More collections before promotion let more objects die young.", "Long-lived objects are copied more often."}},
	settings.TargetSurvivorRatio.Name: {
		{"The threshold falls sooner, so long-lived objects are copied less.", "More is promoted."},
		{"A survivor space may fill further before the threshold falls and forces early promotion.", lessBurst}},
	settings.Pretenure.Name: {
		{"Large objects go straight to old, and are never copied.", "Those that die young fill old."},
		{"Large objects start in Eden, where those that die young cost nothing.", "Those that live are copied."}},
	settings.TLAB.Name: {{},
		{"Threads allocate from their own buffers, and no longer take each object from the shared pointer.", moreIdle}},
	settings.ResizeTLAB.Name: {
		{"TLABs keep the size that they are given.", "They no longer follow a change of load."},
		{"Each thread's TLAB follows its share of allocation.", "A thread that turns busy starts with small TLABs."}},
	settings.TLABSize.Name: {smallerTLABs,
		{"Larger TLABs are refilled less often, and fewer objects miss them.", moreIdle}},
	settings.TLABWasteTarget.Name: {smallerTLABs,
		{"Each thread takes its share of Eden in fewer, larger TLABs.", moreIdle}},
	settings.TLABRefillWasteFraction.Name: {
		{"A nearly full TLAB is given up sooner, so fewer objects are allocated outside it.", "Its end is wasted."},
		{"A TLAB is used closer to its end before it is given up.", "More objects are allocated outside it."}},
	settings.CompactHeaders.Name: {{},
		{"Objects are 4 bytes smaller on average, so the same data fits a smaller heap.", "It needs JDK 25 or later."}},
	settings.Adaptive.Name: {
		{"The adaptive policy would override the survivor ratio and the threshold.",
			"The spaces no longer follow a change of load."},
		{"The adaptive policy sizes the spaces better than the fixed ratios.", ""}},
}
