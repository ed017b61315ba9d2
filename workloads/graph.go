package workloads

import "github.com/heaplab/heaplab/mutator"

var graph = Workload{
	Name:    "graph",
	Summary: "A shared cyclic graph under constant rewiring: reference counting and concurrent marking",
	Params: []Param{
		opsParam(1_000_000, "Nodes that each thread replaces"),
		countParam("nodes", 50_000, "Nodes of the graph, shared out among the threads"),
	},
	Prepare: func(s Setup) (Program, error) {
		made, filled := newGate(s.Threads), newGate(s.Threads)
		return perThread(s, func(m *mutator.Mutator, thread int) uint64 {
			each := max(1, s.Int("nodes")/s.Threads)
			class := m.Define(mutator.Layout{Refs: nodeEdges + 1, Longs: 1})
			g := rewirer{m: m, class: class, value: m.LongField(class, 0), f: m.Enter(2), dice: newDice(s, thread),
				first: thread * each, each: each, nodes: each * s.Threads}
			defer m.Leave(g.f)
			table := m.Static("graph")
			if thread == 0 {
				table.Set(m.NewRefs(g.nodes))
			}
			made.pass(m)
			g.f[graphTable] = table.Get()
			for i := range each {
				node := g.newNode(g.first+i, 0)
				m.StoreAt(g.f[graphTable], g.first+i, node)
			}
			filled.pass(m)
			m.Release(table)
			m.Steady()
			return g.run(s.Int("ops"))
		}), nil
	},
}

// A node has edges to any nodes, and then a twin that refers back to it: all garbage is cyclic.
const (
	nodeEdges = 3
	nodeTwin  = nodeEdges
)

const (
	graphTable = iota
	graphTwin
)

// rewirer is one thread of graph. It changes only its own nodes. Which node an edge finds in a slot
// of the table depends on the schedule, but a node's value is its slot, which does not.
type rewirer struct {
	m     *mutator.Mutator
	class mutator.Class
	value mutator.LongField
	f     mutator.Frame
	dice
	first, each, nodes int
}

func (g *rewirer) newNode(slot, serial int) mutator.Ref {
	m := g.m
	g.f[graphTwin] = m.New(g.class)
	node := m.New(g.class)
	twin := g.f[graphTwin]
	m.SetLong(node, g.value, int64(slot))
	m.SetLong(twin, g.value, int64(serial))
	m.Store(node, nodeTwin, twin)
	m.Store(twin, nodeTwin, node)
	return node
}

func (g *rewirer) run(ops int) (sum uint64) {
	m := g.m
	for i := range ops {
		slot := g.first + g.below(g.each)
		node := g.newNode(slot, i)
		table := g.f[graphTable]
		old := m.LoadAt(table, slot)
		sum += uint64(m.Long(m.Load(old, nodeTwin), g.value))
		// The old node loses its edges. Otherwise those that still lead to it would keep all history alive.
		for edge := range nodeEdges {
			m.Store(node, edge, m.Load(old, edge))
			m.Store(old, edge, 0)
		}
		m.StoreAt(table, slot, node)

		// One edge moves to another node, which is what a concurrent marker can miss, and gets a new target.
		edge, other := g.below(nodeEdges), m.LoadAt(table, g.first+g.below(g.each))
		if lost := m.Load(other, edge); lost != 0 {
			sum += uint64(m.Long(m.Load(m.Load(lost, nodeTwin), nodeTwin), g.value))
		}
		m.Store(other, edge, m.Load(node, edge))
		m.Store(node, edge, m.LoadAt(table, g.below(g.nodes)))
	}
	return sum
}
