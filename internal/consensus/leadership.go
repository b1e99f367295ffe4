package consensus

import (
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// Leadership is who leads, as far as this node knows. It is a hint: only a
// committed entry proves it. The zero value means that no leader is known.
type Leadership struct {
	Leader  Peer
	Leading bool // the leader is this node
	Term    uint64
}

type leadershipEpoch struct {
	Leadership
	changed chan struct{}
}

type leadershipFeed struct {
	mu      sync.Mutex // orders writers
	current atomic.Pointer[leadershipEpoch]
}

// Leadership returns who leads, and a channel that is closed when that
// answer changes. It takes no lock and allocates nothing.
func (n *Node) Leadership() (Leadership, <-chan struct{}) {
	epoch := n.leadership.current.Load()
	return epoch.Leadership, epoch.changed
}

// observe is an observer's filter, which Raft calls in line. Unlike an
// observer's channel it can neither drop a change nor deliver it late.
func (n *Node) observe(o *raft.Observation) bool {
	switch o.Data.(type) {
	case raft.LeaderObservation, raft.RaftState:
		n.publishLeadership()
	}
	return false
}

func (n *Node) publishLeadership() {
	n.leadership.mu.Lock()
	defer n.leadership.mu.Unlock()
	var now Leadership
	if r := n.raft.Load(); r != nil && n.ctx.Err() == nil {
		if address, id := r.LeaderWithID(); id != "" {
			now = Leadership{Leader: Peer{nameOf(id), n.addressOf(id, address)}, Leading: id == n.id(), Term: r.CurrentTerm()}
		}
	}
	before := n.leadership.current.Load()
	if now == before.Leadership {
		return
	}
	n.leadership.current.Store(&leadershipEpoch{Leadership: now, changed: make(chan struct{})})
	close(before.changed)
	if now.Leading {
		signal(n.survey.due)
	}
	if now.Term > 0 {
		n.cfg.Logger.Info("leader elected", "leader", now.Leader.Name, "term", now.Term)
	}
}

// addressOf corrects Raft's record of this node's address, which may be a
// stand-in or date from an earlier run.
func (n *Node) addressOf(id raft.ServerID, recorded raft.ServerAddress) string {
	if id == n.id() {
		return n.cfg.Address
	}
	return string(recorded)
}

// leadsIn reports whether this node is still the leader of term.
func (n *Node) leadsIn(term uint64) bool {
	r := n.raft.Load()
	return r != nil && r.State() == raft.Leader && r.CurrentTerm() == term
}
