package cards

import (
	"sync/atomic"

	"github.com/heaplab/heaplab/internal/heap"
)

// runsPerClaim makes a claim worth its atomic operation, and leaves enough claims to share out.
const runsPerClaim = 8

// Runs shares runs of dirty cards out among workers.
type Runs struct {
	All     []heap.Span
	claimed atomic.Int64
}

// Claim returns a few runs that no other worker has, or none when all are taken.
func (r *Runs) Claim() []heap.Span {
	end := int(r.claimed.Add(runsPerClaim))
	return r.All[min(end-runsPerClaim, len(r.All)):min(end, len(r.All))]
}
