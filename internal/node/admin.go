package node

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/relay"
)

// administer carries out an operation about the cluster.
func (r router) administer(a *relay.Attempt) {
	switch req := a.Call.Request.(type) {
	case *dibs.StatusRequest:
		if req.FromLeader && !r.leading() {
			r.forward(a)
		} else {
			a.Finish(relay.Outcome{Lazy: statusReply{r.Node}})
		}
	case *dibs.RemoveMemberRequest:
		r.reconfigure(a, req.ID, r.raft.Remove)
	case *dibs.TransferRequest:
		r.reconfigure(a, req.ID, r.raft.Transfer)
	default:
		a.Finish(relay.Refusal(dibs.Errorf(dibs.ErrInternal, "%s is not about the cluster", a.Call.Op.Name)))
	}
}

func (n *Node) reconfigure(a *relay.Attempt, member string, change func(context.Context, string) error) {
	n.finishAside(a, func(ctx context.Context) {
		switch err := change(ctx, member); {
		case err == nil:
			a.Finish(relay.Outcome{Lazy: statusReply{n}})
		case !errors.Is(err, consensus.ErrRefused):
			a.Finish(relay.Doubtful(err.Error()))
		case member != "" && !n.hasMember(member):
			a.Finish(relay.Refusal(dibs.Errorf(dibs.ErrNotFound, "the cluster has no member %.80q", member)))
		default:
			a.Finish(relay.Refusal(&dibs.Error{Code: dibs.ErrInvalidInput, Field: "id", Message: err.Error()}))
		}
	})
}

func (n *Node) hasMember(name string) bool {
	return slices.ContainsFunc(n.raft.Status().Members, func(m consensus.Member) bool { return m.Name == name })
}

type statusReply struct{ node *Node }

func (s statusReply) Open() (any, *dibs.Error) { return s.node.Status(), nil }

// Status is the node's own view. It makes no call and writes nothing.
func (n *Node) Status() *dibs.NodeStatus {
	s := n.raft.Status()
	status := &dibs.NodeStatus{
		ID: s.Name, Role: string(s.Role), Leader: s.Leader.Name, Term: s.Term, AppliedIndex: s.AppliedIndex,
		Ready: n.Ready(), ClusterID: s.Cluster, Version: n.version, OldestFormat: s.OldestFormat,
	}
	for _, m := range s.Members {
		member := dibs.Member{ID: m.Name, Addr: m.Address, Voter: m.Voter, Version: m.Version, Format: m.Format}
		if s.Role == consensus.Leader {
			member.Lag = new(m.Lag)
			if !m.LastContact.IsZero() {
				member.LastContactMS = new(time.Since(m.LastContact).Milliseconds())
			}
		}
		status.Members = append(status.Members, member)
	}
	return status
}
