package consensus

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// allowedLag is about how far behind its leader a ready follower may be.
const allowedLag = 500 * time.Millisecond

// catchUp holds the commit index that a follower should have applied by now.
// Under load it is always just short of the latest, so the goal is one that
// the leader sent a little while ago; after a silence, it is the latest.
type catchUp struct {
	mu         sync.Mutex
	term       uint64
	goal, next uint64
	nextAt     time.Time
	heardAt    time.Time
}

func (c *catchUp) heard(term, commit uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	switch {
	case commit == 0 || term < c.term:
		return
	case term > c.term || now.Sub(c.heardAt) > allowedLag:
		c.term, c.goal, c.next, c.nextAt = term, commit, commit, now
	case now.Sub(c.nextAt) > allowedLag:
		c.goal, c.next, c.nextAt = c.next, commit, now
	}
	c.heardAt = now
}

// Ready returns nil if the node is a voter, in touch with a leader and caught
// up, and otherwise the reason. It writes nothing and makes no call.
func (n *Node) Ready() error {
	if err := n.stopped(); err != nil {
		return err
	}
	leadership, _ := n.Leadership()
	self, member := n.server(n.id())
	switch {
	case leadership.Term == 0:
		return cmp.Or(n.membershipProblem(), errNoLeader)
	case !member || self.Suffrage != raft.Voter:
		return cmp.Or(n.membershipProblem(), errors.New("this node is not a voter yet"))
	case leadership.Leading && n.leadsFully(n.raft.Load()), !leadership.Leading && n.followsClosely():
		return nil
	}
	return errors.New("this node is catching up with the log")
}

func (n *Node) membershipProblem() error {
	if problem := n.problem.Load(); problem != nil {
		return *problem
	}
	return nil
}

// leadsFully reports whether a leader has applied all that earlier ones committed.
func (n *Node) leadsFully(r *raft.Raft) bool {
	term, commit := r.CurrentTerm(), r.CommitIndex()
	return n.machine.term.Load() == term || (n.store.termAt(commit) == term && n.hasApplied(commit))
}

func (n *Node) followsClosely() bool {
	c := &n.catchUp
	c.mu.Lock()
	term, goal, silence := c.term, c.goal, time.Since(c.heardAt)
	c.mu.Unlock()
	r := n.raft.Load()
	return term == r.CurrentTerm() && silence < allowedLag+2*n.cfg.ElectionTimeout && r.AppliedIndex() >= goal && n.hasApplied(goal)
}

// hasApplied reports whether the FSM has had every entry up to index, other
// than those that new leaders write, which never reach it.
func (n *Node) hasApplied(index uint64) bool {
	for applied := n.machine.index.Load(); index > applied; index-- {
		var entry raft.Log
		if n.log.GetLog(index, &entry) != nil || entry.Type != raft.LogNoop {
			return false
		}
	}
	return true
}
