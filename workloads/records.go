package workloads

import (
	"math"

	"github.com/heaplab/heaplab/mutator"
)

var recordParams = []Param{
	opsParam(5_000_000, "Records that each thread makes"),
	{Name: "entries", Default: "100000", Help: "Records that are kept", Min: 1, Max: math.MaxInt32},
	{Name: "every", Default: "20", Help: "One record in this many is kept", Min: 1, Max: math.MaxInt32},
	{Name: "size", Default: "128", Help: "Largest payload, in bytes", Min: 1, Max: math.MaxInt32},
}

var (
	cache = recordWorkload("cache", "A table whose entries are replaced at random: exponential lifetimes",
		cacheFills, func(r *records) uint64 { return r.table(false) })
	window = recordWorkload("window", "A table whose oldest entry is replaced: one fixed lifetime",
		1, func(r *records) uint64 { return r.table(true) })
	queue = recordWorkload("queue", "A linked queue, where a dead record in old keeps its successors alive",
		1, (*records).queue)
)

// A table that has been given this many times its entries, at random, is 95% full.
const cacheFills = 3

// recordWorkload's set-up is the ops that keep fills times as many records as there are entries, and
// at most half of all.
func recordWorkload(name, summary string, fills float64, run func(*records) uint64) Workload {
	return Workload{Name: name, Summary: summary, Params: recordParams, Prepare: func(s Setup) (Program, error) {
		ops, entries, every := s.Int("ops"), s.Int("entries"), s.Int("every")
		setUp := int(min(fills*float64(entries)*float64(every), float64(ops/2)))
		program := perThread(s, func(m *mutator.Mutator, thread int) uint64 {
			r := &records{m: m, dice: newDice(s, thread), ops: ops, setUp: setUp, entries: entries, every: every, size: s.Int("size")}
			return r.inFrame(run)
		})
		program.SetUpOps = int64(setUp) * int64(s.Threads)
		return program, nil
	}}
}

// records is one thread that makes cells with payloads, and keeps some.
type records struct {
	m     *mutator.Mutator
	class mutator.Class
	value mutator.LongField
	dice
	f                                *[recordRoots]mutator.Ref
	ops, setUp, entries, every, size int
	next                             int // the slot that window replaces next
	length                           int // of the queue
}

const (
	rootPayload = iota
	rootRecent
	rootTable
	rootHead
	rootTail
	recordRoots
)

func (r *records) inFrame(run func(*records) uint64) uint64 {
	m := r.m
	r.class = m.Define(cellLayout)
	r.value = m.LongField(r.class, 0)
	f := m.Enter(recordRoots)
	r.f = (*[recordRoots]mutator.Ref)(f)
	sum := run(r)
	m.Leave(f)
	return sum
}

// record returns a cell with a payload of 1 to size bytes. The payload is allocated first.
func (r *records) record(i int) mutator.Ref {
	m, last := r.m, r.below(r.size)
	payload := m.NewBytes(last + 1)
	m.Bytes(payload)[last] = byte(i)
	r.f[rootPayload] = payload
	cell := m.New(r.class)
	m.Store(cell, cellPayload, r.f[rootPayload])
	m.SetLong(cell, r.value, int64(i))
	return cell
}

func (r *records) digest(cell mutator.Ref) uint64 {
	payload := r.m.Bytes(r.m.Load(cell, cellPayload))
	return uint64(r.m.Long(cell, r.value)) + uint64(len(payload)) + uint64(payload[len(payload)-1])
}

func (r *records) table(oldest bool) uint64 {
	r.f[rootTable] = r.m.NewRefs(r.entries)
	r.f[rootRecent] = r.m.NewRefs(16)
	sum := r.replace(0, r.setUp, oldest)
	r.m.Steady()
	return sum + r.replace(r.setUp, r.ops, oldest)
}

func (r *records) replace(from, to int, oldest bool) (sum uint64) {
	m, f := r.m, r.f
	for i := from; i < to; i++ {
		cell := r.record(i)
		m.StoreAt(f[rootRecent], i&15, cell)
		if r.below(r.every) != 0 {
			continue
		}
		slot := r.next
		if !oldest {
			slot = r.below(r.entries)
		}
		r.next++
		if r.next == r.entries {
			r.next = 0
		}
		if old := m.LoadAt(f[rootTable], slot); old != 0 {
			sum += r.digest(old)
		}
		m.StoreAt(f[rootTable], slot, cell)
	}
	return sum
}

func (r *records) queue() uint64 {
	r.f[rootRecent] = r.m.NewRefs(16)
	r.f[rootHead] = r.record(0)
	r.f[rootTail] = r.f[rootHead]
	r.length = 1
	sum := r.enqueue(0, r.setUp)
	r.m.Steady()
	return sum + r.enqueue(r.setUp, r.ops)
}

func (r *records) enqueue(from, to int) (sum uint64) {
	m, f := r.m, r.f
	for i := from; i < to; i++ {
		cell := r.record(i)
		m.StoreAt(f[rootRecent], i&15, cell)
		if r.below(r.every) != 0 {
			continue
		}
		m.Store(f[rootTail], cellNext, cell)
		f[rootTail] = cell
		if r.length < r.entries {
			r.length++
		} else {
			sum += r.digest(f[rootHead])
			f[rootHead] = m.Load(f[rootHead], cellNext)
		}
	}
	return sum
}
