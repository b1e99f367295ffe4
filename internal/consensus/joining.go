package consensus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// quietPeriod is how long a node may wait for the others before it says so.
const quietPeriod = time.Second

// keepMembership works towards this node being a voter at its present
// address, and keeps the reason why not for Ready and the log.
func (n *Node) keepMembership() {
	settled := time.Now()
	var warned time.Time
	for {
		err := n.advanceMembership()
		if n.ctx.Err() != nil {
			return
		}
		n.problem.Store(&err)
		if err == nil {
			settled, warned = time.Now(), time.Time{}
		} else if time.Since(settled) > quietPeriod && time.Since(warned) > repeatInterval {
			warned = time.Now()
			n.cfg.Logger.Warn("this node is not in touch with its cluster", "reason", err)
		}
		delay := retryInterval
		if n.votesHere() || errors.Is(err, errRemoved) {
			delay = surveyInterval
		}
		if !n.pause(n.ctx, delay) {
			return
		}
	}
}

// votesHere reports whether the configuration has this node as a voter at its address.
func (n *Node) votesHere() bool {
	self, member := n.server(n.id())
	return member && self.Suffrage == raft.Voter && self.Address == raftAddress(n.cfg.Address)
}

func (n *Node) advanceMembership() error {
	if n.identity.Load().Cluster == "" {
		return n.findCluster()
	}
	leadership, _ := n.Leadership()
	switch {
	case leadership.Leading && n.soleVoter():
		_, err := n.searchForLeader()
		return cmp.Or(n.asLeader(n.recordOwnAddress), err)
	case leadership.Leading:
		return n.asLeader(n.recordOwnAddress)
	case leadership.Term > 0 && n.votesHere():
		return nil
	case leadership.Term > 0:
		return n.askToJoin(leadership.Leader.Address)
	}
	leader, err := n.searchForLeader()
	if leader == "" {
		return cmp.Or(err, errNoLeader)
	}
	return n.askToJoin(leader)
}

// searchForLeader asks the configured contacts and the members who leads.
// If most of the configured nodes are in another cluster, this node was given
// the wrong directory and fails, rather than serve other data in their midst.
func (n *Node) searchForLeader() (leader string, err error) {
	peers := n.cfg.contacts()
	configured := len(peers)
	if caller := n.formerPeer.Load(); caller != nil && n.cfg.alone() {
		peers = append(peers, *caller)
	}
	for _, server := range n.servers() {
		address := string(server.Address)
		if server.ID != n.id() && !slices.ContainsFunc(peers, func(p Peer) bool { return p.Address == address }) {
			peers = append(peers, Peer{Address: address})
		}
	}
	foreign := 0
	for i, a := range n.greetAll(peers) {
		leader = cmp.Or(leader, a.Leader)
		if errors.Is(a.err, errOtherCluster) || errors.Is(a.err, errForbidden) {
			err = a.err
		}
		if i < configured && errors.Is(a.err, errOtherCluster) {
			foreign++
		}
	}
	if leader == "" && foreign >= majority(len(n.cfg.Peers)+len(n.cfg.Join)) && !n.hasJoined() {
		n.health.fail(fmt.Errorf("this node's data is not from its peers' cluster; start it with its own data directory or an empty one: %w", err))
	}
	return leader, err
}

// hasJoined reports whether the addresses to join may have done their job, and
// since passed to strangers. They have not if the node is alone in a cluster
// that it founded or was restored to.
func (n *Node) hasJoined() bool {
	id := n.identity.Load()
	began := len(id.Founders) == 0 || id.isFounder()
	return len(n.cfg.Join) > 0 && (!began || !n.soleVoter())
}

// askToJoin asks to be added, and, once caught up, to be made a voter.
func (n *Node) askToJoin(leader string) error {
	ctx, cancel := context.WithTimeout(n.ctx, 2*rpcTimeout)
	defer cancel()
	id := *n.identity.Load()
	caughtUp := n.followsClosely()
	request := joinRequest{ID: id.ID, Address: n.cfg.Address, Admitted: id.Admitted, CaughtUp: caughtUp}
	if err := n.call(ctx, leader, "", joinPath, request, new(struct{})); err != nil {
		return err
	}
	if caughtUp && !id.Admitted {
		id.Admitted = true
		if err := n.store.saveIdentity(id); err != nil {
			n.health.fail(fmt.Errorf("save %s: %w", identityFile, err))
			return err
		}
		n.identity.Store(&id)
		signal(n.survey.due)
	}
	return nil
}
