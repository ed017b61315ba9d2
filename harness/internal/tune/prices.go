package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/results"
)

// A full collection walks the live data about three times: to mark, to adjust and to move. This
// prices it until one has been seen.
const assumedFullPasses = 3

// A trip to the shared pointer costs between an uncontended CAS and a contended refill. The fit is
// held to that, since trials with few trips say nothing about it.
const leastTripNs, mostTripNs = 5, 1000

// prices turn counts into time. They are fitted by least absolute error, which the stray long
// pause of a busy machine hardly moves.
type prices struct {
	// A young pause costs a fixed part, and so much for each byte kept young and each promoted.
	fixedNs, survivedNs, promotedNs float64
	// pauseNs is the median pause of each other kind seen.
	pauseNs map[results.Kind]float64
	// cycleNs is the concurrent work of one old cycle, or 0 if none was seen.
	cycleNs           float64
	mutatorNs, tripNs float64
	// live is the most data alive at once, or an upper bound on it.
	live float64
}

func value(n *int64) float64 {
	if n == nil {
		return 0
	}
	return float64(*n)
}

func isYoung(c results.Collection) bool {
	return c.Kind == results.Young && c.Tenuring != nil && c.Failure == ""
}

func fitPrices(trials []results.Trial) prices {
	const mostPerTrial = 40 // or trials with a tiny Eden would decide everything
	var young, mutator observations
	var concurrentNs, cycles, afterFull float64
	others := map[results.Kind][]float64{}
	p := prices{pauseNs: map[results.Kind]float64{}, live: math.Inf(1)}
	for _, t := range trials {
		var kept float64
		for i, c := range t.Collections {
			kept = max(kept, float64(c.After.UsedBytes))
			if !isYoung(c) {
				others[c.Kind] = append(others[c.Kind], float64(c.DurationNs))
			} else if i%(len(t.Collections)/mostPerTrial+1) == 0 {
				young.add(float64(c.DurationNs), 1, float64(c.Tenuring.SurvivedBytes), float64(c.Tenuring.PromotedBytes))
			}
			if c.Kind == results.Full {
				afterFull = max(afterFull, float64(c.After.UsedBytes))
			}
		}
		if len(t.Collections) >= fewestCollections && !t.Truncated {
			p.live = min(p.live, kept)
		}
		mutator.add(float64(t.WallNs-t.GC.PauseTotalNs), 1, figuresOf(t)[trips])
		concurrentNs, cycles = concurrentNs+value(t.GC.ConcurrentCPUNs), cycles+value(t.GC.Old)
	}
	if afterFull > 0 || math.IsInf(p.live, 1) {
		p.live = min(p.live, afterFull)
	}
	fitted := young.fit(3)
	p.fixedNs, p.survivedNs, p.promotedNs = fitted[0], fitted[1], fitted[2]
	// Both are copies. Where the trials so far did only one kind, it prices the other.
	p.survivedNs, p.promotedNs = max(p.survivedNs, p.promotedNs/4), max(p.promotedNs, p.survivedNs)
	for kind, durations := range others {
		p.pauseNs[kind] = sample.Median(durations).Value
	}
	if cycles > 0 {
		p.cycleNs = concurrentNs / cycles
	}
	p.tripNs = min(max(mutator.fit(2)[1], leastTripNs), mostTripNs)
	for i := range mutator.y {
		mutator.y[i] -= p.tripNs * mutator.x[i][1]
	}
	p.mutatorNs = max(sample.Median(mutator.y).Value, 0)
	return p
}

// totalPrices are those of a pause, a byte copied and a full collection, for runs of which only totals are known.
type totalPrices []float64

func countsOf(t results.Trial) []float64 {
	return []float64{float64(t.GC.Pauses), value(t.GC.CopiedBytes), float64(t.GC.Full)}
}

// fitTotals finds the prices that best explain some time of each run. Errors are relative, or a run that
// thrashed would decide everything.
func fitTotals(runs []results.Trial, timeOf func(results.Trial) float64) totalPrices {
	var totals observations
	for _, run := range runs {
		const scale = 1e9 // so that each row is a second of collecting
		ns, counts := timeOf(run), countsOf(run)
		if ns == 0 {
			continue
		}
		for i := range counts {
			counts[i] *= scale / ns
		}
		totals.add(scale, counts...)
	}
	return totals.fit(3)
}

func (p totalPrices) of(t results.Trial) (ns float64) {
	for i, count := range countsOf(t) {
		ns += p[i] * count
	}
	return ns
}

func pauseCPU(t results.Trial) float64 {
	if t.GC.PauseCPUNs != nil {
		return value(t.GC.PauseCPUNs)
	}
	return float64(t.GC.PauseTotalNs)
}

// fitToCPU prices pauses by the CPU time that they took, as the least disturbed trial turned that into time
// by the clock. It is for a winner that no fresh trial checks: on a busy machine waiting for a core passes
// for copying, and many small collections then look cheap.
func (p *prices) fitToCPU(trials []results.Trial) {
	var cpu, clock float64
	quiet := 1.0
	for _, t := range trials {
		cpu, clock = cpu+pauseCPU(t), clock+float64(t.GC.PauseTotalNs)
		quiet = min(quiet, float64(t.GC.PauseTotalNs+1)/pauseCPU(t))
	}
	fitted := fitTotals(trials, func(t results.Trial) float64 { return quiet * pauseCPU(t) })
	p.fixedNs, p.survivedNs, p.promotedNs = fitted[0], fitted[1], fitted[1]
	for kind := range p.pauseNs {
		p.pauseNs[kind] *= quiet * cpu / clock
	}
	if _, seen := p.pauseNs[results.Full]; seen {
		p.pauseNs[results.Full] = fitted[0] + fitted[1]*p.live + fitted[2]
	}
}

func (p prices) fullNs() float64 {
	if ns, seen := p.pauseNs[results.Full]; seen {
		return ns
	}
	return p.fixedNs + assumedFullPasses*p.survivedNs*p.live
}

// apply prices a trial as a sample of a long run: the Eden left half full at its end, and the old
// collections that its promotion has yet to cause, are charged too.
func (p prices) apply(t results.Trial) figures {
	f := figuresOf(t)
	var pauses []float64
	var last results.Collection
	f[gcTime] = value(t.GC.Old) * p.cycleNs
	perRecorded := 1.0
	if t.Truncated {
		perRecorded = max(1, float64(t.GC.Pauses)/float64(len(t.Collections)))
	}
	for _, c := range t.Collections {
		ns := p.pauseNs[c.Kind]
		if isYoung(c) {
			ns = p.fixedNs + p.survivedNs*float64(c.Tenuring.SurvivedBytes) + p.promotedNs*float64(c.Tenuring.PromotedBytes)
			last = c
		}
		pauses, f[gcTime] = append(pauses, ns), f[gcTime]+ns*perRecorded
	}
	if last.Tenuring != nil && !t.Truncated {
		unswept := max(0, value(t.Heap.EndUsedBytes)-float64(last.After.UsedBytes))
		unswept = min(unswept, float64(last.After.Eden.CapacityBytes), f[allocated]/2)
		whole := f[allocated] / (f[allocated] - unswept)
		f[gcTime], f[promoted] = f[gcTime]*whole, f[promoted]*whole
		ages := last.Tenuring.AgeBytes
		if len(ages) >= int(f[youngGCs]) { // alive all along, and spared only by the trial's end
			f[promoted] += float64(ages[len(ages)-1])
		}
	}
	if len(pauses) > 0 {
		slices.Sort(pauses)
		f[p99] = sample.Percentile(pauses, 99)
	}
	old := cmp.Or(oldBytes(t), f[heapSize]) // generations need not have sizes of their own
	room := max(old-p.live, old/10, 1)
	if due := (f[promoted]-p.live)/room - f[oldGCs]; due > 0 {
		cost := p.fullNs()
		if t.GC.Old != nil && p.cycleNs > 0 {
			cost = p.cycleNs + 2*p.pauseNs[results.Old]
		}
		f[oldGCs], f[gcTime] = f[oldGCs]+due, f[gcTime]+due*cost
		if t.GC.Old == nil && f[oldGCs] > (f[youngGCs]+f[oldGCs])/100 {
			f[p99] = max(f[p99], cost)
		}
	}
	f[wallTime] = p.mutatorNs + p.tripNs*f[trips] + f[gcTime]
	f.share()
	return f
}

func oldBytes(t results.Trial) float64 { return value(t.Heap.OldBytes) }

// youngBytes returns the size of young that a trial records, or 0.
func youngBytes(t results.Trial) int64 {
	if h := t.Heap; h.EdenBytes == nil && h.OldBytes != nil { // as a model gives it
		return h.TotalBytes - *h.OldBytes
	}
	return int64(value(t.Heap.EdenBytes) + 2*value(t.Heap.SurvivorBytes))
}

// observations are the rows of a linear fit.
type observations struct {
	x [][]float64
	y []float64
}

func (o *observations) add(y float64, x ...float64) { o.x, o.y = append(o.x, x), append(o.y, y) }

// fit returns the n coefficients, none negative, with the least absolute error. It reweights least
// squares, and solves each round by coordinate descent on the normal equations.
func (o *observations) fit(n int) []float64 {
	const rounds, sweeps = 25, 200
	beta := make([]float64, n)
	for range rounds {
		gram, target := make([]float64, n*n), make([]float64, n)
		for row, x := range o.x {
			residual := o.y[row]
			for i := range n {
				residual -= beta[i] * x[i]
			}
			weight := 1 / max(math.Abs(residual), o.y[row]/100, 1)
			for i := range n {
				target[i] += weight * x[i] * o.y[row]
				for j := range n {
					gram[i*n+j] += weight * x[i] * x[j]
				}
			}
		}
		for sweep := range sweeps * n {
			if i := sweep % n; gram[i*n+i] > 0 {
				gap := target[i]
				for j := range n {
					gap -= gram[i*n+j] * beta[j]
				}
				beta[i] = max(0, beta[i]+gap/gram[i*n+i])
			}
		}
	}
	return beta
}
