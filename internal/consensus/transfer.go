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

const (
	handOverAttempts  = 3 // Raft gives each only one election timeout
	successorTimeouts = 6 // election timeouts: enough for an ordinary election too
)

// Transfer makes the named voter the leader, or, given no name, the voter
// that is furthest ahead. It works on any member. It returns ErrRefused if
// there is no such voter in touch with the leader.
func (n *Node) Transfer(ctx context.Context, to string) error {
	before, _ := n.Leadership()
	err := n.atLeader(ctx, transferPath, memberRequest{to}, n.transfer)
	if err == nil {
		n.awaitNews(ctx, func() bool {
			now, _ := n.Leadership()
			if to == "" {
				return now.Term > before.Term
			}
			return now.Leader.Name == to
		})
	}
	return err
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
	began := time.Now()
	since := began.Add(-n.followers.patience())
	for attempt := 1; ; attempt++ {
		heir, err := n.heir(to, since)
		if err == nil {
			if err = r.LeadershipTransferToServer(heir.ID, heir.Address).Error(); err == nil || r.State() != raft.Leader {
				return n.awaitSuccessor(ctx, to)
			}
		}
		// The pause lets a round of heartbeats come back.
		if attempt == handOverAttempts || n.soleVoter() || !n.pause(ctx, n.cfg.ElectionTimeout/3) {
			return err
		}
		since = began // the first choice may have only just died
	}
}

// heir chooses among the voters that have answered since the given time.
func (n *Node) heir(name string, since time.Time) (raft.Server, error) {
	able := slices.DeleteFunc(n.voters(), func(s raft.Server) bool {
		return s.ID == n.id() || !n.followers.answeredSince(s.ID, since) || (name != "" && nameOf(s.ID) != name)
	})
	switch {
	case len(able) > 0:
		return slices.MaxFunc(able, func(a, b raft.Server) int {
			return cmp.Compare(n.followers.progress(a.ID).match, n.followers.progress(b.ID).match)
		}), nil
	case name != "":
		return raft.Server{}, fmt.Errorf("%w: %.80q is not a voter in touch with the leader", ErrRefused, name)
	}
	return raft.Server{}, fmt.Errorf("%w: no other voter is in touch with the leader", ErrRefused)
}

func (n *Node) awaitSuccessor(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, successorTimeouts*n.cfg.ElectionTimeout)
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
		case <-n.ctx.Done():
			return cmp.Or(n.Err(), ErrClosed)
		case <-ctx.Done():
			return errors.New("leadership was given up, and no new leader is known yet")
		}
	}
}
