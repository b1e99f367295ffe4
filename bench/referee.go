package bench

import (
	"errors"
	"fmt"
	"sync"
)

// ErrTwoHolders fails a run in which two clients held the same claim.
var ErrTwoHolders = errors.New("two holders")

// referee watches one claim from outside the system under test.
//
// A client reports after its grant arrives and before it sends its release. In
// a correct system those spans never overlap, and so grants are reported in the
// order of their fences. The second check catches double grants whose spans
// were too short to meet.
type referee struct {
	mu     sync.Mutex
	held   bool
	holder int
	fence  uint64
}

// granted takes a fence of zero from a system that has none.
func (r *referee) granted(key string, client int, fence uint64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held {
		return fmt.Errorf("%w: %s was granted while client %d held it", ErrTwoHolders, key, r.holder)
	}
	if fence != 0 && fence <= r.fence {
		return fmt.Errorf("%w: %s was granted with fence %d after client %d got it with fence %d", ErrTwoHolders, key, fence, r.holder, r.fence)
	}
	r.held, r.holder, r.fence = true, client, fence
	return nil
}

func (r *referee) releasing() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = false
}

// pullReferee sees to it that no task is pulled twice. Pullers complete what
// they pull, well within the lease, so no task has a reason to come back.
type pullReferee struct{ pulled sync.Map }

func (r *pullReferee) granted(id string, client int) error {
	if first, seen := r.pulled.LoadOrStore(id, client); seen {
		return fmt.Errorf("%w: %s was pulled by client %d before", ErrTwoHolders, id, first)
	}
	return nil
}
