package workloads

import "github.com/heaplab/heaplab/mutator"

// gcbench follows the benchmark of John Ellis and Pete Kovac, as Hans Boehm revised it. It also
// counts each tree's nodes, so its checksum is the number of nodes.
var gcbench = Workload{
	Name:    "gcbench",
	Summary: "The classic GCBench: trees built top-down and bottom-up, with old-to-young stores",
	Params: []Param{
		{Name: "ops", Default: "1", Help: "Times that each thread runs the whole benchmark", Max: 1_000_000},
		{Name: "depth", Default: "16", Help: "Depth of the kept tree, and of the largest dropped", Min: 4, Max: 26},
		{Name: "doubles", Default: "500000", Help: "Length of the array that is kept", Max: 1 << 30},
	},
	Prepare: func(s Setup) (Program, error) {
		return perThread(s, func(m *mutator.Mutator, _ int) (nodes uint64) {
			for range s.Int("ops") {
				nodes += runGCBench(m, s.Int("depth"), s.Int("doubles"))
			}
			return nodes
		}), nil
	},
}

func runGCBench(m *mutator.Mutator, depth, doubles int) (nodes uint64) {
	const kept, array = 0, 1
	class := m.Define(mutator.Layout{Refs: 2, Ints: 2})
	treeSize := func(depth int) int { return 2<<depth - 1 }
	stretch := depth + 2
	f := m.Enter(2)
	defer m.Leave(f)

	nodes += countTree(m, buildTree(m, class, stretch))
	f[kept] = populate(m, class, m.New(class), depth)
	f[array] = m.NewLongs(doubles)
	for i := range doubles / 2 {
		m.Poll()
		m.Longs(f[array])[i] = int64(i)
	}
	m.Steady() // only the first run's counts
	for d := 4; d <= depth; d += 2 {
		trees := 2 * treeSize(stretch) / treeSize(d)
		for range trees {
			nodes += countTree(m, populate(m, class, m.New(class), d))
		}
		for range trees {
			nodes += countTree(m, buildTree(m, class, d))
		}
	}
	for i := range doubles / 2 {
		m.Poll()
		nodes += uint64(m.Longs(f[array])[i] ^ int64(i)) // 0, unless the array was damaged
	}
	return nodes + countTree(m, f[kept])
}

// populate allocates parents before their children, and returns where tree is now.
func populate(m *mutator.Mutator, class mutator.Class, tree mutator.Ref, depth int) mutator.Ref {
	f := m.Enter(1)
	f[0] = tree
	child := m.New(class)
	m.Store(f[0], left, child)
	child = m.New(class)
	m.Store(f[0], right, child)
	if depth > 1 {
		populate(m, class, m.Load(f[0], left), depth-1)
		populate(m, class, m.Load(f[0], right), depth-1)
	}
	tree = f[0]
	m.Leave(f)
	return tree
}
