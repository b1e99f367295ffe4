package consensus

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"
)

// handOverAttempts allows for Raft giving each only one election timeout.
const handOverAttempts = 3

// Transfer makes the named voter the leader, or, given no name, the voter
// that is furthest ahead. It works on any member. It returns ErrRefused if
// there is no such voter in touch with the leader.
func (n *Node) Transfer(ctx context.Context, to string) error {
	return n.atLeader(ctx, transferPath, memberRequest{to}, n.transfer)
}

func (n *Node) transfer(ctx context.Context, req memberRequest) error {
	return n.reconfigure(func(r *raft.Raft) error {
		if req.Name == n.Name() {
			return nil
		}
		return n.handOver(ctx, r, req.Name)
	})
}

// handOver returns once another node is known to lead.
func (n *Node) handOver(ctx context.Context, r *raft.Raft, to string) error {
	var err error
	for range handOverAttempts {
		var heir raft.Server
		if heir, err = n.heir(to); err != nil {
			// A leader elected a moment ago has not heard from everyone.
			if !n.pause(ctx, retryInterval) {
				break
			}
			continue
		}
		if err = r.LeadershipTransferToServer(heir.ID, heir.Address).Error(); err == nil || r.State() != raft.Leader {
			return n.awaitSuccessor(ctx, to)
		}
	}
	return err
}

func (n *Node) heir(name string) (raft.Server, error) {
	if name != "" {
		server, err := n.serverNamed(name)
		if err == nil && (server.Suffrage != raft.Voter || !n.followers.inTouch(server.ID)) {
			err = fmt.Errorf("%w: %s is not a voter in touch with the leader", ErrRefused, name)
		}
		return server, err
	}
	var best raft.Server
	for _, voter := range n.voters() {
		if voter.ID != n.id() && n.followers.inTouch(voter.ID) &&
			n.followers.progress(voter.ID).match >= n.followers.progress(best.ID).match {
			best = voter
		}
	}
	if best.ID == "" {
		return best, fmt.Errorf("%w: no other voter is in touch with the leader", ErrRefused)
	}
	return best, nil
}

func (n *Node) awaitSuccessor(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, rpcTimeout+2*n.cfg.ElectionTimeout)
	defer cancel()
	for {
		leadership, changed := n.Leadership()
		if leadership.Term > 0 {
			if leadership.Leading || (name != "" && leadership.Leader.Name != name) {
				return fmt.Errorf("the election that followed the handover went to %s", leadership.Leader.Name)
			}
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return errors.New("leadership was given up, and no new leader is known yet")
		}
	}
}
