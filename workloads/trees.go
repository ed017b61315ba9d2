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
		sum += countTree(m, buildTree(m, class, depth), depth)
	}
	sum += countTree(m, f[0], keep)
	m.Leave(f)
	return sum
}

// buildTree allocates children before their parent.
func buildTree(m *mutator.Mutator, class mutator.Class, depth int) mutator.Ref {
	if depth == 0 {
		return m.New(class)
	}
	f := m.Enter(2)
	if depth == 1 { // Go does not inline a level of recursion, as HotSpot's compiler does
		f[left] = m.New(class)
		f[right] = m.New(class)
	} else {
		f[left] = buildTree(m, class, depth-1)
		f[right] = buildTree(m, class, depth-1)
	}
	tree := m.New(class)
	m.Store(tree, left, f[left])
	m.Store(tree, right, f[right])
	m.Leave(f)
	return tree
}

// countTree counts the nodes of a full tree. The subtrees still to visit are in a frame, so it can poll.
func countTree(m *mutator.Mutator, tree mutator.Ref, depth int) (nodes uint64) {
	pending := m.Enter(depth + 1)
	pending[0] = tree
	for n := 0; n >= 0; n-- {
		m.Poll()
		tree = pending[n]
		nodes++
		for child := m.Load(tree, left); child != 0; child = m.Load(tree, left) {
			pending[n] = m.Load(tree, right)
			n++
			nodes++
			tree = child
		}
	}
	m.Leave(pending)
	return nodes
}
