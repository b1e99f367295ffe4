package relay

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dibs/dibs"
)

// Ending is an operation and how calls of it ended.
type Ending struct {
	Op   string
	Code dibs.Code // empty for success
}

// Tally counts calls by their [Ending]. Its zero value is ready for use.
type Tally struct {
	succeeded [256]atomic.Uint64 // by operation, and without a lock as they are the many

	mu     sync.Mutex
	failed map[Ending]uint64
}

// Add counts one call. A nil err is success.
func (t *Tally) Add(op *dibs.Op, err *dibs.Error) {
	if err == nil {
		t.succeeded[op.Code].Add(1)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failed == nil {
		t.failed = map[Ending]uint64{}
	}
	t.failed[Ending{op.Name, err.Code}]++
}

// Counts returns those that are not zero.
func (t *Tally) Counts() map[Ending]uint64 {
	counts := map[Ending]uint64{}
	for _, op := range slices.Concat(dibs.Ops, dibs.UnlistedOps) {
		if n := t.succeeded[op.Code].Load(); n > 0 {
			counts[Ending{Op: op.Name}] = n
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.Copy(counts, t.failed)
	return counts
}
