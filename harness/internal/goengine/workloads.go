package goengine

import "sync/atomic"

// These are the programs of Reference.java in plain Go: the same objects in the same order, and so
// the same checksums.

type cell struct {
	next    *cell
	payload []byte
	value   int64
}

type tree struct{ left, right *tree }

// A worker is one thread of a workload.
type worker struct {
	random uint64
	stop   *atomic.Bool
	setUp  int64    // the op at which a workload of records has filled its table
	steady func()   // marks the end of the set-up
	_      [64]byte // keeps the next worker's generator off this cache line
}

func (w *worker) run(workload string, p map[string]int64) (checksum int64) {
	switch workload {
	case "churn":
		return w.churn(p["ops"])
	case "trees":
		return w.trees(p["ops"], p["depth"], p["keep"])
	case "cache", "window":
		return w.table(p["ops"], p["entries"], p["every"], p["size"], workload == "window")
	case "queue":
		return w.queue(p["ops"], p["entries"], p["every"], p["size"])
	}
	panic("the go engine has no workload " + workload)
}

func (w *worker) below(bound int64) int64 {
	w.random = w.random*6364136223846793005 + 1442695040888963407
	return int64(w.random >> 32 * uint64(bound) >> 32)
}

func (w *worker) churn(ops int64) (sum int64) {
	ring := make([]*cell, 256)
	w.steady()
	for i := int64(0); i < ops && !w.stop.Load(); i++ {
		c := &cell{value: i}
		if old := ring[i&255]; old != nil {
			sum += old.value
		}
		ring[i&255] = c
	}
	return sum
}

func (w *worker) trees(ops, depth, keep int64) (sum int64) {
	kept := w.build(keep)
	w.steady()
	for i := int64(0); i < ops && !w.stop.Load(); i++ {
		sum += w.build(depth).count()
	}
	return sum + kept.count()
}

func (w *worker) build(depth int64) *tree {
	if depth == 0 || w.stop.Load() {
		return &tree{}
	}
	left := w.build(depth - 1)
	return &tree{left, w.build(depth - 1)}
}

func (t *tree) count() int64 {
	if t.left == nil {
		return 1
	}
	return 1 + t.left.count() + t.right.count()
}

func (w *worker) table(ops, entries, every, size int64, oldest bool) (sum int64) {
	table, recent := make([]*cell, entries), make([]*cell, 16)
	var next int64
	for i := int64(0); i < ops && !w.stop.Load(); i++ {
		if i == w.setUp {
			w.steady()
		}
		c := w.record(i, size)
		recent[i&15] = c
		if w.below(every) != 0 {
			continue
		}
		slot := next
		if !oldest {
			slot = w.below(entries)
		}
		next++
		if next == entries {
			next = 0
		}
		if table[slot] != nil {
			sum += table[slot].digest()
		}
		table[slot] = c
	}
	return sum
}

func (w *worker) queue(ops, entries, every, size int64) (sum int64) {
	recent := make([]*cell, 16)
	head := w.record(0, size)
	tail, length := head, int64(1)
	for i := int64(0); i < ops && !w.stop.Load(); i++ {
		if i == w.setUp {
			w.steady()
		}
		c := w.record(i, size)
		recent[i&15] = c
		if w.below(every) != 0 {
			continue
		}
		tail.next, tail = c, c
		if length < entries {
			length++
		} else {
			sum += head.digest()
			head = head.next
		}
	}
	return sum
}

func (w *worker) record(i, size int64) *cell {
	payload := make([]byte, 1+w.below(size))
	payload[len(payload)-1] = byte(i)
	return &cell{payload: payload, value: i}
}

func (c *cell) digest() int64 {
	return c.value + int64(len(c.payload)) + int64(c.payload[len(c.payload)-1])
}
