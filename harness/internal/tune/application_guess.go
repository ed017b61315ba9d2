package tune

import (
	"context"

	"github.com/heaplab/heaplab/hotspot"
)

// guess returns what a log suggests, if it suggests a change.
func guess(ctx context.Context, r Request, log *hotspot.Log, given hotspot.FlagSet) (hotspot.FlagSet, bool) {
	advice, err := Log(ctx, r, log, func(int) (hotspot.FlagSet, error) { return given, nil })
	if err != nil || !advice.Changed {
		return given, false
	}
	return hotspot.FlagSet{Collector: advice.Collector, Settings: advice.Settings}, true
}
