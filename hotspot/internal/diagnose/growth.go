package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/montanaflynn/stats"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
	"github.com/heaplab/heaplab/results"
)

// Growth is how fast the live set grows.
type Growth struct {
	BytesPerSecond float64
	// LeftNs is the time from the end of the log until the heap is full.
	LeftNs int64
}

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
func (s *subject) rise(floors []Floor, startNs int64) (rising []Floor, full bool) {
	end := floors[len(floors)-1]
	// A leak levels off when the heap can take no more.
	top := lowest(floors[max(0, len(floors)-repeated):]).Bytes
	if s.isFull(top) {
		reached := slices.IndexFunc(floors, func(f Floor) bool { return f.Bytes >= top-top/25 })
		if (floors[reached].AtNs-startNs)*4 >= end.AtNs-startNs {
			floors, full = floors[:reached+1], true
		}
	}
	// Every application grows while it starts.
	settled := startNs + (floors[len(floors)-1].AtNs-startNs)/4
	return slices.DeleteFunc(slices.Clone(floors), func(f Floor) bool { return f.AtNs < settled }), full
}

// isFull reports whether a live set leaves the heap, or an old generation of fixed size, no room.
func (s *subject) isFull(liveBytes int64) bool { return liveBytes >= s.roomBytes()/100*85 }

func (s *subject) roomBytes() int64 {
	heap := s.Trial.Heap
	if len(s.collections) > 0 && !s.family.MovesConcurrently && s.family.Layout != family.Regions {
		last := s.filter(gclog.Detailed)
		if n := len(last); n > 0 && gclog.Committed(last[n-1], s.family) >= heap.TotalBytes/10*9 {
			return last[n-1].After.Old.CapacityBytes
		}
	}
	return heap.TotalBytes
}

func growingLiveSet(s *subject) outcome {
	floors := Floors(s.Log)
	const few, enough = 3, 6
	lacking := outcome{needs: fmt.Sprintf("a run with at least %d collections of the old generation; this has %d",
		enough, len(floors))}
	if len(floors) >= enough {
		lacking = outcome{}
	}
	// A concurrent collector's first cycles come while the application starts, and leave much garbage.
	const learning = 10 * time.Second
	if s.family.MovesConcurrently && (len(floors) < 2*enough || s.Trial.WallNs < int64(learning)) {
		return outcome{needs: fmt.Sprintf("a run of at least %v and %d cycles", learning, 2*enough)}
	}
	if len(floors) < few || s.heapBytes() == 0 {
		return lacking
	}
	var startNs int64
	if i := slices.IndexFunc(s.Stretches, func(st gclog.Stretch) bool { return st.Run == lastRun(s.Log) }); i > 0 {
		startNs = s.Stretches[i].Collections[0].StartNs
	}
	rising, full := s.rise(floors, startNs)
	third, last := len(rising)/3, floors[len(floors)-1]
	if third == 0 || (last.AtNs-startNs)*2 < s.Trial.WallNs-startNs {
		return lacking
	}
	// The lowest floor of each third must rise. A few floors must rise far, and high.
	early, late := lowest(rising[:third]), lowest(rising[len(rising)-third:])
	middle := lowest(rising[third : len(rising)-third])
	grown := late.Bytes - early.Bytes
	steady := middle.Bytes > early.Bytes+early.Bytes/50 && late.Bytes > middle.Bytes+middle.Bytes/50
	large := grown > early.Bytes/10 && grown > s.heapBytes()/50
	if len(floors) < enough {
		large = grown > s.heapBytes()/10 && late.Bytes > s.heapBytes()/2
	}
	if !steady || !large || !full && levelledOff(rising) {
		return lacking
	}
	o := found(0, "What collections of old left rose from %s through %s to %s over %d of them.",
		size(early.Bytes), size(middle.Bytes), size(rising[len(rising)-1].Bytes), len(rising))
	if rate := slope(rising); s.Timed && rate > 0 {
		o = s.forecast(o, rate, last, full)
	}
	return o.remedy("If the application has finished warming up, this is a leak: compare two heap dumps.").
		beyondHeapFlags()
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

// forecast adds the rate and the time left.
func (s *subject) forecast(o outcome, bytesPerSecond float64, last Floor, full bool) outcome {
	const year = 365 * 24 * 3600
	seconds := min(100*year, float64(s.roomBytes()-last.Bytes)/bytesPerSecond)
	left := max(0, time.Duration(seconds*1e9)-time.Duration(s.Trial.WallNs-last.AtNs))
	if full {
		left = 0
	}
	s.growth = &Growth{bytesPerSecond, int64(left)}
	rate := size(int64(bytesPerSecond*3600)) + " an hour"
	if s.Trial.WallNs < int64(time.Hour) {
		rate = size(int64(bytesPerSecond*60)) + " a minute"
	}
	room := "The heap"
	if s.JVM.MaxHeapBytes == 0 {
		room = "At its present size the heap"
	}
	if left == 0 {
		return o.also("That is %s, and the heap is now full.", rate)
	}
	o = o.also("That is %s. %s will be full %s after the log ends", rate, room, roughly(left))
	if date := s.Date(s.Trial.WallNs); !date.IsZero() && left > time.Hour {
		o.Evidence += ", around " + date.Add(left).Format("2006-01-02 15:04 -0700")
	}
	o.Evidence += "."
	return o
}

func roughly(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("about %.0f days", d.Hours()/24)
	case d >= 2*time.Hour:
		return fmt.Sprintf("about %.0f hours", d.Hours())
	case d >= 2*time.Minute:
		return fmt.Sprintf("about %.0f minutes", d.Minutes())
	}
	return fmt.Sprintf("about %.0f s", d.Seconds())
}
