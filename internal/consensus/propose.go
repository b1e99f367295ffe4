package consensus

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/dibs/dibs/internal/raftlog"
)

// Applied is a committed entry's place in the log, and what the FSM made of it.
type Applied struct {
	Index    uint64
	Response any
}

// Propose appends an entry on the leader and waits until the local FSM has
// applied it. The log keeps data, which must not be changed afterwards. An
// error matches ErrNotAppended or ErrUnknownOutcome, and also its cause, such
// as ErrNotLeader or ErrClosed.
//
// The caller's own goroutine does the waiting, so there is no context. The
// wait ends when the node loses its quorum, fails or is closed.
func (n *Node) Propose(data []byte) (Applied, error) {
	var future raft.ApplyFuture
	err := n.asLeader(func(r *raft.Raft) error {
		if len(data) > raftlog.MaxEntryBytes {
			return fmt.Errorf("it has %d bytes, and the limit is %d", len(data), raftlog.MaxEntryBytes)
		}
		future = r.Apply(data, 0)
		return future.Error()
	})
	if err == nil && future.Response() == (unapplied{}) {
		err = n.Err()
	}
	switch {
	case err == nil:
		return Applied{Index: future.Index(), Response: future.Response()}, nil
	case future == nil || errors.Is(err, ErrNotLeader):
		return Applied{}, fmt.Errorf("%w: %w", ErrNotAppended, err)
	default:
		return Applied{}, fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
}

// asLeader runs call if this node leads, and holds off Raft's shutdown until
// it returns. Calls must not nest.
func (n *Node) asLeader(call func(*raft.Raft) error) error {
	if err := n.stopped(); err != nil {
		return err
	}
	n.calls.RLock()
	defer n.calls.RUnlock()
	if err := n.stopped(); err != nil {
		return err
	}
	r := n.raft.Load()
	if r == nil || r.State() != raft.Leader {
		return ErrNotLeader
	}
	err := call(r)
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		return ErrNotLeader
	}
	return err
}

// stopped returns why the node takes no more work, or nil.
func (n *Node) stopped() error {
	if err := n.Err(); err != nil {
		return err
	}
	if n.closing.Load() {
		return ErrClosed
	}
	return nil
}
