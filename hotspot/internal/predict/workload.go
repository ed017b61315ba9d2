package predict

import (
	"errors"
	"fmt"
	"math"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/shape"
	"github.com/heaplab/heaplab/internal/units"
)

// Workload returns the likeliest lifetimes as a file for the custom workload. The file has one mix
// of lifetimes for the whole run, so the application's phases are averaged away.
func (m *Model) Workload() (string, error) {
	if m.misses() {
		return "", errors.New("the model does not reproduce the log, so its lifetimes would mislead: " +
			"choose a steady part of the log with --from and --to")
	}
	s := m.shape()
	return s.Text(fmt.Sprintf(`Fitted to a GC log. The lifetimes and the live set are the log's.
A log shows neither object sizes nor stores, so those are assumed: edit them if you know better.
This allocates as much as the log did, in the same heap:
heaplab run --workload custom --param file=FILE --param ops=%d %s`,
		m.objects(s), jvmflags.Join(append([]string{"--collector=" + m.jvm.Collector}, m.present.Settings.Flags()...))))
}

func (m *Model) objects(s shape.Shape) int64 { return int64(m.allocated() / s.Sizes.Mean()) }

func (m *Model) shape() shape.Shape {
	s := shape.Shape{Stores: 0.1, Sizes: shape.Mix{
		{Bytes: 24, Weight: 35}, {Bytes: 32, Weight: 30}, {Bytes: 48, Weight: 15},
		{Bytes: 96, Weight: 14}, {Bytes: 256, Weight: 6},
	}}
	first := m.cohorts[0]
	live := min(first.event.Before.Old.UsedBytes, int64(first.live[likely]), shape.MaxLiveBytes)
	s.LiveBytes = policy.Down(live, units.KiB)
	// Survival as steps, each at the mean of the curves over its width. Those who drop out at a
	// step's start have that lifetime.
	alive, from := 1.0, 0.0
	dies := func(age, survivors float64) {
		if percent := math.Round((alive-survivors)*1e6) / 1e4; percent > 0 {
			s.Lifetimes = append(s.Lifetimes, shape.Share{Bytes: policy.Down(int64(age), units.KiB), Weight: percent})
			alive = survivors
		}
	}
	for _, edens := range []float64{1. / 16, 1. / 4, 1. / 2, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64, 128} {
		to := edens * m.meanEden()
		if to >= m.allocated() {
			break
		}
		dies(from, m.meanSurvival(likely, from, to))
		from = to
	}
	dies(m.allocated(), 0)
	return s
}
