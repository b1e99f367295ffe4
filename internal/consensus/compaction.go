package consensus

import "github.com/hashicorp/raft"

// compactWhenDue takes the snapshots and trims the log. Raft's own schedule
// counts entries, whose sizes differ too much here to bound anything.
func (n *Node) compactWhenDue() {
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.machine.snapshotDue:
		}
		if err := n.compact(); err != nil {
			// A membership change or a handover can be in the way for a moment.
			n.cfg.Logger.Debug("snapshot put off", "error", err)
			n.pause(n.ctx, n.cfg.ElectionTimeout)
			signal(n.machine.snapshotDue)
		}
	}
}

func (n *Node) compact() error {
	n.snapshotting.Lock()
	defer n.snapshotting.Unlock()
	if !n.machine.needsSnapshot() {
		return nil
	}
	r := n.raft.Load()
	if err := r.Snapshot().Error(); err != nil {
		return err
	}
	n.machine.snapshotSaved()

	snapshot := n.store.snapshots.newest()
	keepFrom := n.store.log.IndexKeeping(n.cfg.TrailingBytes)
	if r.State() == raft.Leader {
		// Without this, a follower could need a new snapshot each time it has loaded one.
		limit := n.store.log.IndexKeeping(max(maxTrailingScale*n.cfg.TrailingBytes, 2*snapshot.Size))
		keepFrom = max(limit, min(keepFrom, n.followers.oldestNeeded()))
	}
	keepFrom = min(keepFrom, snapshot.Index)
	first, err := n.log.FirstIndex()
	if err != nil || first == 0 || first >= keepFrom {
		return err
	}
	return n.log.DeleteRange(first, keepFrom-1)
}
