package node

import (
	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/relay"
)

var noLeader = relay.Untaken("the node is not in touch with a leader")

// router sends each attempt to where it can be carried out.
type router struct {
	*Node
	// fromPeer attempts were forwarded already, and go no further.
	fromPeer bool
}

// Start implements [relay.Carrier].
func (r router) Start(a *relay.Attempt) {
	kind := a.Call.Op.Kind
	switch {
	case r.Err() != nil:
		a.Finish(relay.Untaken("the node has failed; its log says why"))
	case a.Purpose != relay.Run || kind == dibs.KindWrite:
		r.toLeader(a)
	case kind == dibs.KindNode:
		r.administer(a)
	default:
		r.counters.reads.Add(1)
		r.read(a)
	}
}

func (n *Node) leading() bool {
	leadership, _ := n.raft.Leadership()
	return leadership.Leading
}

func (r router) toLeader(a *relay.Attempt) {
	if r.leading() {
		r.queue.Start(a)
	} else {
		r.forward(a)
	}
}

func (r router) forward(a *relay.Attempt) {
	switch link := r.upstream.Load(); {
	case r.fromPeer:
		a.Finish(notLeading)
	case link == nil:
		a.Finish(noLeader)
	default:
		r.counters.forwarded.Add(1)
		link.Start(a)
	}
}
