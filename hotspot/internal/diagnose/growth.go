package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/montanaflynn/stats"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// Floor bounds the live set at a moment.
type Floor struct{ AtNs, Bytes int64 }

// Floors returns what each collection of old left, in the log's last run.
func Floors(log *gclog.Log) (floors []Floor) {
	run := lastRun(log)
	for _, sample := range log.Samples {
		if sample.Run == run && sample.LiveBytes > 0 {
			floors = append(floors, Floor{sample.AtNs, sample.LiveBytes})
		}
	}
	for _, stretch := range log.Stretches {
		switch {
		case stretch.Run != run:
		case stretch.JVM.Family().Layout == family.Regions:
			floors = append(floors, floorsBetweenCycles(stretch.Collections)...)
		default:
			for _, floor := range stretch.Floors() {
				floors = append(floors, Floor{floor.Collection.StartNs, floor.Bytes})
			}
		}
	}
	slices.SortStableFunc(floors, func(a, b Floor) int { return cmp.Compare(a.AtNs, b.AtNs) })
	return floors
}

func lastRun(log *gclog.Log) (run int) {
	if n := len(log.Stretches); n > 0 {
		run = log.Stretches[n-1].Run
	}
	if n := len(log.Samples); n > 0 {
		run = max(run, log.Samples[n-1].Run)
	}
	return run
}

// floorsBetweenCycles takes the least that the heap held from the end of one marking to the end of
// the next. A leak leaves no garbage, so G1 may follow its marking with no mixed collection at all.
func floorsBetweenCycles(collections []results.Collection) (floors []Floor) {
	open := false // whether the last floor may still fall
	marked := false
	for i := range collections {
		c := &collections[i]
		floor := Floor{c.StartNs, c.After.UsedBytes}
		switch {
		case c.Name == "Remark" || c.Name == "Cleanup":
			marked = true
		case c.Kind == results.Old || !gclog.Sized(c):
		case c.Kind == results.Full:
			floors, open, marked = append(floors, floor), false, false
		case marked, c.Kind == results.Mixed && !open:
			floors, open, marked = append(floors, floor), true, false
		case open && floor.Bytes < floors[len(floors)-1].Bytes:
			floors[len(floors)-1] = floor
		case c.Name == "Concurrent Start":
			open = false
		}
	}
	return floors
}

func lowest(floors []Floor) Floor {
	return slices.MinFunc(floors, func(a, b Floor) int { return cmp.Compare(a.Bytes, b.Bytes) })
}

// rise returns the floors that count: those after start-up, and before the heap was full.
func (s *subject) rise(startNs int64) (rising []Floor, full bool) {
	floors, end := s.floors, s.floors[len(s.floors)-1]
	// A leak levels off when the heap can take no more.
	if top := lowest(floors[len(floors)-repeated:]).Bytes; top >= s.roomBytes()/100*85 {
		reached := slices.IndexFunc(floors, func(f Floor) bool { return f.Bytes >= top-top/25 })
		if (floors[reached].AtNs-startNs)*4 >= end.AtNs-startNs {
			floors, full = floors[:reached+1], true
		}
	}
	// Every application grows while it starts.
	settled := startNs + (floors[len(floors)-1].AtNs-startNs)/4
	return slices.DeleteFunc(slices.Clone(floors), func(f Floor) bool { return f.AtNs < settled }), full
}

// roomBytes is what the live set can grow to: the heap, or an old generation that cannot grow.
func (s *subject) roomBytes() int64 {
	last := s.collections.filter(gclog.Detailed)
	if n := len(last); n > 0 && s.family.Layout != family.Regions &&
		gclog.Committed(last[n-1], s.family) >= s.Cost.HeapBytes/10*9 {
		return last[n-1].After.Old.CapacityBytes
	}
	return s.Cost.HeapBytes
}

// enoughFloors show a trend even if it is slow.
const enoughFloors = 6

// outlastsStartUp reports whether the log is long enough to tell a leak from a program that is loading its data.
func (s *subject) outlastsStartUp() bool {
	return s.Cost.SpanNs >= int64(10*time.Second) || s.Cost.OutOfMemory || !s.Timed
}

func (s *subject) showsTrend() bool {
	if s.family.MovesConcurrently { // whose first cycles leave much garbage
		return s.outlastsStartUp() && len(s.floors) >= 2*enoughFloors
	}
	return s.outlastsStartUp() && len(s.floors) >= enoughFloors
}

func growingLiveSet(s *subject) (f finding) {
	heap := s.Cost.HeapBytes
	few := len(s.floors) >= repeated && s.outlastsStartUp() && !s.family.MovesConcurrently
	if heap == 0 || !few && !s.showsTrend() {
		return f
	}
	var startNs int64
	if i := slices.IndexFunc(s.Stretches, func(st gclog.Stretch) bool { return st.Run == lastRun(s.Log) }); i > 0 {
		startNs = s.Stretches[i].Collections[0].StartNs
	}
	rising, full := s.rise(startNs)
	third, last := len(rising)/3, s.floors[len(s.floors)-1]
	if third == 0 || (last.AtNs-startNs)*2 < s.Trial.WallNs-startNs {
		return f
	}
	// The lowest floor of each third must rise. A few floors must rise far, and high.
	early, late := lowest(rising[:third]).Bytes, lowest(rising[len(rising)-third:]).Bytes
	middle := lowest(rising[third : len(rising)-third]).Bytes
	steady := middle > early+early/50 && late > middle+middle/50
	large := late-early > max(early/10, heap/50)
	if !s.showsTrend() {
		large = late-early > heap/10 && late > heap/2
	}
	if !steady || !large || !full && levelledOff(rising) {
		return f
	}
	if rate := slope(rising); s.Timed && rate > 0 {
		const century = 100 * 365 * 24 * 3600
		leftNs := int64(1e9*min(century, float64(s.roomBytes()-last.Bytes)/rate)) - (s.Trial.WallNs - last.AtNs)
		s.Leak = &jvmlog.Leak{BytesPerSecond: rate}
		if !full && !s.Cost.OutOfMemory {
			s.Leak.LeftNs = max(0, leftNs)
		}
	}
	f.Seen = jvmlog.Figures{Count: int64(len(rising)), OfBytes: early, Bytes: rising[len(rising)-1].Bytes}
	f.Cost.OutOfMemory, f.BeyondFlags = true, true
	return f
}

// levelledOff reports whether the last floors rise at less than a quarter of the rate of them all.
func levelledOff(floors []Floor) bool {
	const fewest = 4
	return len(floors) >= 2*fewest && slope(floors[len(floors)-max(fewest, len(floors)/3):]) < slope(floors)/4
}

// slope returns bytes a second, by least squares.
func slope(floors []Floor) float64 {
	var seconds, bytes []float64
	for _, f := range floors {
		seconds, bytes = append(seconds, time.Duration(f.AtNs).Seconds()), append(bytes, float64(f.Bytes))
	}
	covariance, _ := stats.CovariancePopulation(seconds, bytes) // which fail only for no floors
	variance, _ := stats.PopulationVariance(seconds)
	if variance == 0 {
		return 0
	}
	return covariance / variance
}
