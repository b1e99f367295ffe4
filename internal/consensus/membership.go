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

// servers returns the latest configuration, which must not be modified.
func (n *Node) servers() []raft.Server {
	if r := n.raft.Load(); r != nil {
		return r.GetConfiguration().Configuration().Servers
	}
	return nil
}

func (n *Node) findServer(match func(raft.Server) bool) (raft.Server, bool) {
	servers := n.servers()
	if i := slices.IndexFunc(servers, match); i >= 0 {
		return servers[i], true
	}
	return raft.Server{}, false
}

func (n *Node) server(id raft.ServerID) (raft.Server, bool) {
	return n.findServer(func(s raft.Server) bool { return s.ID == id })
}

func (n *Node) serverNamed(name string) (raft.Server, error) {
	server, found := n.findServer(func(s raft.Server) bool { return nameOf(s.ID) == name })
	if !found {
		return server, fmt.Errorf("%w: no member is named %.80q", ErrRefused, name)
	}
	return server, nil
}

func (n *Node) voters() []raft.Server {
	return slices.DeleteFunc(slices.Clone(n.servers()), func(s raft.Server) bool { return s.Suffrage != raft.Voter })
}

// Voters returns how many members vote: 0 until the node is in a cluster.
func (n *Node) Voters() int { return len(n.voters()) }

func (n *Node) soleVoter() bool {
	voters := n.voters()
	return len(voters) == 1 && voters[0].ID == n.id()
}

// reconfigure runs change on a leader whose configuration is committed.
func (n *Node) reconfigure(change func(*raft.Raft) error) error {
	n.reconfiguring.Lock()
	defer n.reconfiguring.Unlock()
	return n.asLeader(func(r *raft.Raft) error {
		if !n.leadsFully(r) {
			return ErrNotLeader
		}
		return change(r)
	})
}

// recordOwnAddress updates the configuration of a leader that has moved.
func (n *Node) recordOwnAddress(r *raft.Raft) error {
	if _, member := n.server(n.id()); !member || n.votesHere() {
		return nil
	}
	return r.AddVoter(n.id(), raftAddress(n.cfg.Address), 0, rpcTimeout).Error()
}

type joinRequest struct {
	ID       raft.ServerID `json:"id"`
	Address  string        `json:"address"`
	Admitted bool          `json:"admitted"`
	CaughtUp bool          `json:"caught_up"`
}

// admit takes a node one step towards being a voter at its address. The node
// repeats the request until it is one, so a new leader needs no memory of it.
func (n *Node) admit(ctx context.Context, req joinRequest) error {
	if err := cmp.Or(checkName(nameOf(req.ID)), checkAddress(req.Address)); err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	g, err := n.greet(ctx, req.Address, req.ID)
	if err != nil {
		return fmt.Errorf("the leader cannot reach %s at the address it advertises: %s", nameOf(req.ID), err.Error())
	}
	return n.reconfigure(func(r *raft.Raft) error {
		address := raft.ServerAddress(req.Address)
		known, member := n.server(req.ID)
		if !member && req.Admitted {
			return fmt.Errorf("node %s was %w; to bring it back, start it with an empty data directory", nameOf(req.ID), errRemoved)
		}
		if err := n.makeRoom(r, req); err != nil {
			return err
		}
		defer n.record(g)
		switch {
		case !member || known.Address != address: // a voter stays one
			n.cfg.Logger.Info("adding or moving a member", "member", req.ID, "address", address)
			return r.AddNonvoter(req.ID, address, 0, rpcTimeout).Error()
		case known.Suffrage != raft.Voter && req.Admitted && req.CaughtUp && n.followers.inTouch(req.ID):
			n.cfg.Logger.Info("promoting a member to voter", "member", req.ID)
			return r.AddVoter(req.ID, address, 0, rpcTimeout).Error()
		}
		return nil
	})
}

// makeRoom checks that a node's name and address are free, and removes the
// member that it was before it lost its disk.
func (n *Node) makeRoom(r *raft.Raft, req joinRequest) error {
	if err := n.recordOwnAddress(r); err != nil {
		return err
	}
	name := nameOf(req.ID)
	if other, taken := n.findServer(func(s raft.Server) bool {
		return string(s.Address) == req.Address && nameOf(s.ID) != name
	}); taken {
		return fmt.Errorf("%w: %s is the address of member %s; remove that member first", ErrRefused, req.Address, nameOf(other.ID))
	}
	former, err := n.serverNamed(name)
	switch {
	case err != nil && len(n.servers()) >= maxMembers:
		return fmt.Errorf("%w: a cluster has at most %d members", ErrRefused, maxMembers)
	case err != nil || former.ID == req.ID:
		return nil
	}
	// A new leader may not have heard from a live member yet, so ask it.
	if _, err := n.greet(n.ctx, string(former.Address), former.ID); err == nil || n.followers.inTouch(former.ID) {
		return fmt.Errorf("%w: a member named %s is running at %s; choose another name", ErrRefused, name, former.Address)
	}
	return n.removeServer(r, former)
}

func (n *Node) removeServer(r *raft.Raft, server raft.Server) error {
	if err := n.checkQuorumWithout(server); err != nil {
		return err
	}
	n.cfg.Logger.Info("removing a member", "member", server.ID)
	return r.RemoveServer(server.ID, 0, rpcTimeout).Error()
}

// checkQuorumWithout waits for fresh answers, since a voter may have died
// this instant, or not have been asked yet by a new leader.
func (n *Node) checkQuorumWithout(server raft.Server) error {
	left := slices.DeleteFunc(n.voters(), func(s raft.Server) bool { return s.ID == server.ID })
	for asked := time.Now(); ; {
		answering := 0
		for _, voter := range left {
			if n.followers.answeredSince(voter.ID, asked) {
				answering++
			}
		}
		if answering >= majority(len(left)) {
			return nil
		}
		if len(left) == 0 || time.Since(asked) > n.followers.patience() || !n.pause(n.ctx, retryInterval) {
			return fmt.Errorf("%w: removing %s would lose the quorum: it leaves %d voters, of which %d answer", ErrRefused, nameOf(server.ID), len(left), answering)
		}
	}
}

type memberRequest struct {
	Name string `json:"name"`
}

// Remove takes a member out of the cluster, through the leader. It returns
// ErrRefused if there is no such member or the rest would have no quorum.
func (n *Node) Remove(ctx context.Context, name string) error {
	err := n.atLeader(ctx, removePath, memberRequest{name}, n.remove)
	if err == nil {
		n.awaitNews(ctx, func() bool { _, err := n.serverNamed(name); return err != nil })
	}
	return err
}

// awaitNews gives a follower a moment to hear of what the leader did for it, so
// that its Status shows the change. The change stands even if it hears nothing.
func (n *Node) awaitNews(ctx context.Context, heard func() bool) {
	ctx, cancel := context.WithTimeout(ctx, successorTimeouts*n.cfg.ElectionTimeout)
	defer cancel()
	for !heard() && n.pause(ctx, knockInterval) {
	}
}

func (n *Node) remove(ctx context.Context, req memberRequest) error {
	return n.reconfigure(func(r *raft.Raft) error {
		server, err := n.serverNamed(req.Name)
		if err != nil {
			return err
		}
		if server.ID != n.id() {
			return n.removeServer(r, server)
		}
		if err := n.checkQuorumWithout(server); err != nil {
			return err
		}
		// The next leader removes this one, which spares an election.
		return cmp.Or(n.handOver(ctx, r, ""), ErrNotLeader)
	})
}

// atLeader runs an operation here or on the leader, waiting out elections.
func (n *Node) atLeader(ctx context.Context, path string, req memberRequest, local func(context.Context, memberRequest) error) error {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	for {
		if err := n.stopped(); err != nil {
			return err
		}
		err := errNoLeader
		if leadership, _ := n.Leadership(); leadership.Leading {
			err = local(ctx, req)
		} else if leadership.Term > 0 {
			err = n.call(ctx, leadership.Leader.Address, "", path, req, new(struct{}))
		}
		retry := errors.Is(err, ErrNotLeader) || errors.Is(err, errNoLeader)
		if !retry || !n.pause(ctx, retryInterval) {
			return err
		}
	}
}
