package workloads

import "github.com/heaplab/heaplab/mutator"

const (
	left  = 0
	right = 1
)

var trees = Workload{
	Name:    "trees",
	Summary: "Short-lived binary trees beside one that lives throughout: deep stacks of roots",
	Params: []Param{
		opsParam(500, "Trees that each thread builds and drops"),
		{Name: "depth", Default: "14", Help: "Depth of those trees", Max: 1 << 30},
		{Name: "keep", Default: "18", Help: "Depth of the tree that is kept", Max: 1 << 30},
	},
	Prepare: func(s Setup) (Program, error) {
		return perThread(s, func(m *mutator.Mutator, _ int) uint64 {
			return runTrees(m, s.Int("ops"), s.Int("depth"), s.Int("keep"))
		}), nil
	},
}

func runTrees(m *mutator.Mutator, ops, depth, keep int) (sum uint64) {
	class := m.Define(mutator.Layout{Refs: 2})
	f := m.Enter(1)
	f[0] = buildTree(m, class, keep)
	m.Steady()
	for range ops {
		sum += countTree(m, buildTree(m, class, depth))
	}
	sum += countTree(m, f[0])
	m.Leave(f)
	return sum
}

// buildTree allocates children before their parent.
func buildTree(m *mutator.Mutator, class mutator.Class, depth int) mutator.Ref {
	if depth == 0 {
		return m.New(class)
	}
	f := m.Enter(2)
	f[left] = buildTree(m, class, depth-1)
	f[right] = buildTree(m, class, depth-1)
	tree := m.New(class)
	m.Store(tree, left, f[left])
	m.Store(tree, right, f[right])
	m.Leave(f)
	return tree
}

// countTree counts the nodes of a full tree. It is a safepoint.
func countTree(m *mutator.Mutator, tree mutator.Ref) uint64 {
	child := m.Load(tree, left)
	if child == 0 {
		return 1
	}
	f := m.Enter(1)
	f[0] = tree
	nodes := 1 + countTree(m, child)
	nodes += countTree(m, m.Load(f[0], right))
	m.Leave(f)
	m.Poll()
	return nodes
}
