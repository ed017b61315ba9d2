package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/heap"
)

// graph is what is reachable, breadth first. Its digests do not depend on addresses.
type graph struct {
	objects []object
	names   []string // of the objects, if the program gives any
	// digest covers all that has been visited, and roots is what it was after the roots.
	digest, roots uint64
}

// object is a reachable one, with the reference that first led to it.
type object struct {
	ref    heap.Ref
	size   heap.Cells
	parent int
	slot   uint32
	digest uint64 // the graph's, once the object has been visited
}

const fromRoot = -1

func (g *graph) add(x uint64) {
	g.digest = (g.digest ^ x) * 0x9e3779b97f4a7c15
	g.digest ^= g.digest >> 29
}

// pathEnds is how many steps are shown at each end of a long path.
const pathEnds = 4

// about adds to an error which object it concerns, and how the program reaches that.
func (v *verifier) about(i int, err error) error {
	var path []int
	for at := i; v.now.objects[at].parent != fromRoot; at = v.now.objects[at].parent {
		path = append(path, at)
	}
	slices.Reverse(path)
	steps := []string{"a root"}
	for n, at := range path {
		switch o := v.now.objects[at]; {
		case n < pathEnds || n >= len(path)-pathEnds:
			steps = append(steps, fmt.Sprintf("slot %d of %s", o.slot, v.describe(o.parent)))
		case n == pathEnds:
			steps = append(steps, fmt.Sprintf("%d more", len(path)-2*pathEnds))
		}
	}
	return fmt.Errorf("%w. It is %s, and the path to it is: %s", err, v.describe(i), strings.Join(steps, " -> "))
}

// describe says what an object was before the collection, if the same path led to one then.
func (v *verifier) describe(i int) string {
	known, now := &v.now, v.now.objects[i]
	if v.comparing && i < len(v.before.objects) {
		if was := v.before.objects[i]; was.parent == now.parent && was.slot == now.slot {
			known = &v.before
		}
	}
	switch o := known.objects[i]; {
	case i < len(known.names) && known.names[i] != "":
		return known.names[i]
	case known == &v.before:
		return fmt.Sprintf("the object of %d bytes that was at %#x", o.size.Bytes(), o.ref)
	default:
		return fmt.Sprintf("the object at %#x", o.ref)
	}
}
