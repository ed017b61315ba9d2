package workloads

import (
	"time"

	"github.com/heaplab/heaplab/mutator"
)

var server = Workload{
	Name:    "server",
	Summary: "Open-loop requests in bursts, with per-client state and a cache: tail latency",
	Params: []Param{
		opsParam(15_000, "Requests that each thread serves"),
		{Name: "rate", Default: "50000", Help: "Requests that fall due each second, for each thread", Min: 1, Max: 1e9},
		{Name: "burst", Default: "4", Help: "Requests that fall due together", Min: 1, Max: 1e9},
		countParam("objects", 100, "Records, of about 200 bytes, that a request makes"),
		countParam("clients", 2000, "Clients of each thread; each keeps a record of its last request"),
		countParam("entries", 50_000, "Entries in each thread's cache; a request replaces one"),
	},
	Prepare: func(s Setup) (Program, error) {
		loop := newOpenLoop(s.Threads)
		program := perThread(s, func(m *mutator.Mutator, thread int) uint64 {
			h := newHandler(m, s, thread)
			defer m.Leave(h.f)
			loop.run(m, thread, s.Int("ops"), schedule(s.Int("rate"), s.Int("burst"), thread, s.Threads), h.serve)
			return h.sum
		})
		program.Latency = loop.latency
		return program, nil
	},
}

// schedule says when a thread's requests fall due. The threads' bursts take turns, evenly spaced.
func schedule(rate, burst, thread, threads int) timetable {
	offset := float64(burst) * float64(thread) / float64(threads)
	return func(request int) time.Duration {
		return time.Duration((float64(request-request%burst) + offset) * float64(time.Second) / float64(rate))
	}
}

const (
	serverClients = iota
	serverCache
	serverReply
	serverPayload
	serverRoots
)

// handler is one thread of server.
type handler struct {
	m     *mutator.Mutator
	class mutator.Class
	value mutator.LongField
	f     mutator.Frame
	dice
	objects int
	sum     uint64
}

// newHandler fills the tables, so that the first request meets the same heap as the last.
func newHandler(m *mutator.Mutator, s Setup, thread int) *handler {
	class := m.Define(cellLayout)
	h := &handler{m: m, class: class, value: m.LongField(class, 0), f: m.Enter(serverRoots),
		dice: newDice(s, thread), objects: s.Int("objects")}
	for table, entries := range [...]int{serverClients: s.Int("clients"), serverCache: s.Int("entries")} {
		h.f[table] = m.NewRefs(entries)
		for i := range entries {
			record := h.record(i)
			m.StoreAt(h.f[table], i, record)
		}
	}
	return h
}

func (h *handler) record(serial int) mutator.Ref {
	m := h.m
	h.f[serverPayload] = newPayload(m, 1+h.below(300), serial)
	cell := m.New(h.class)
	m.SetLong(cell, h.value, int64(serial))
	m.Store(cell, cellPayload, h.f[serverPayload])
	return cell
}

func (h *handler) read(record mutator.Ref) {
	h.sum += uint64(h.m.Long(record, h.value)) + digestPayload(h.m, h.m.Load(record, cellPayload))
}

// serve builds a reply as a list, sends it, and updates a client and the cache.
func (h *handler) serve(request int) {
	m, f := h.m, h.f
	for i := range h.objects {
		record := h.record(request + i)
		m.Store(record, cellNext, f[serverReply])
		f[serverReply] = record
	}
	for ; f[serverReply] != 0; f[serverReply] = m.Load(f[serverReply], cellNext) {
		m.Poll()
		h.read(f[serverReply])
	}
	for _, table := range [...]int{serverClients, serverCache} {
		record := h.record(request)
		slot := h.below(m.Len(f[table]))
		h.read(m.LoadAt(f[table], slot))
		m.StoreAt(f[table], slot, record)
	}
}
