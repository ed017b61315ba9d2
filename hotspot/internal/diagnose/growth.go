package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/montanaflynn/stats"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results/jvmlog"
)

func lowest(floors []jvmlog.Floor) jvmlog.Floor {
	return slices.MinFunc(floors, func(a, b jvmlog.Floor) int { return cmp.Compare(a.Bytes, b.Bytes) })
}

// rise returns the floors that count: those after start-up, and before the heap was full.
func (s *subject) rise(startNs int64) (rising []jvmlog.Floor, full bool) {
	floors, end := s.Live, s.Live[len(s.Live)-1]
	// A leak levels off when the heap can take no more.
	if top := lowest(floors[len(floors)-repeated:]).Bytes; top >= s.roomBytes()/100*85 {
		reached := slices.IndexFunc(floors, func(f jvmlog.Floor) bool { return f.Bytes >= top-top/25 })
		if (floors[reached].AtNs-startNs)*4 >= end.AtNs-startNs {
			floors, full = floors[:reached+1], true
		}
	}
	// Every application grows while it starts.
	settled := startNs + (floors[len(floors)-1].AtNs-startNs)/4
	return slices.DeleteFunc(slices.Clone(floors), func(f jvmlog.Floor) bool { return f.AtNs < settled }), full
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
	return s.Cost.SpanNs >= int64(10*time.Second) || s.Cost.OutOfMemory || !s.Source.Timed
}

func (s *subject) showsTrend() bool {
	if s.family.MovesConcurrently { // whose first cycles leave much garbage
		return s.outlastsStartUp() && len(s.Live) >= 2*enoughFloors
	}
	return s.outlastsStartUp() && len(s.Live) >= enoughFloors
}

func growingLiveSet(s *subject) (f finding) {
	heap := s.Cost.HeapBytes
	few := len(s.Live) >= repeated && s.outlastsStartUp() && !s.family.MovesConcurrently
	if heap == 0 || !few && !s.showsTrend() {
		return f
	}
	startNs := s.RunStartNs
	rising, full := s.rise(startNs)
	third, last := len(rising)/3, s.Live[len(s.Live)-1]
	if third == 0 || (last.AtNs-startNs)*2 < s.SpanNs-startNs {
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
	if rate := slope(rising); s.Source.Timed && rate > 0 {
		const century = 100 * 365 * 24 * 3600
		leftNs := int64(1e9*min(century, float64(s.roomBytes()-last.Bytes)/rate)) - (s.SpanNs - last.AtNs)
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
func levelledOff(floors []jvmlog.Floor) bool {
	const fewest = 4
	return len(floors) >= 2*fewest && slope(floors[len(floors)-max(fewest, len(floors)/3):]) < slope(floors)/4
}

// slope returns bytes a second, by least squares.
func slope(floors []jvmlog.Floor) float64 {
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
