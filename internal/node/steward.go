package node

import (
	"context"
	"sync"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/relay"
	"github.com/dibs/dibs/transport/remote"
)

const (
	// adriftAfter outlasts an election, which need not disturb watchers.
	adriftAfter = time.Second

	// membersCheck is how soon clients hear of a change of members.
	membersCheck = time.Second
)

var errNoLeader = dibs.Errorf(dibs.ErrUnavailable, "the node is not in touch with a leader; are most of the cluster's nodes running?")

// steward is the goroutine that follows the leader and tells callers, here and
// on streams, what the node can do for them.
type steward struct {
	*Node
	following consensus.Leadership
	unfollow  func()

	led      bool
	drifting *time.Timer
	isAdrift bool
}

func (n *Node) keepWatch(ctx context.Context) {
	s := &steward{Node: n, unfollow: func() {}, drifting: time.NewTimer(adriftAfter)}
	defer s.drifting.Stop()
	defer func() { s.unfollow() }()
	members := time.NewTicker(membersCheck)
	defer members.Stop()
	for {
		leadership, changed := n.raft.Leadership()
		s.track(ctx, leadership)
		s.publish(leadership)
		select {
		case <-changed:
		case <-n.review:
		case <-members.C:
		case <-s.drifting.C:
			s.isAdrift = true
			close(*n.adrift.Load())
		case <-n.raft.Failed():
			s.fail(n.raft.Err())
			return
		case <-n.machine.broken:
			n.log.Error("this node cannot apply the log, and stops", "error", n.machine.err)
			s.fail(n.machine.err)
			_ = n.raft.Close() // so that it cannot lead; Close reports the error again
			return
		case <-ctx.Done():
			return
		}
	}
}

func (s *steward) track(ctx context.Context, leadership consensus.Leadership) {
	if leadership == s.following {
		return
	}
	s.unfollow()
	s.following, s.unfollow = leadership, func() {}
	if leadership.Term > 0 && !leadership.Leading {
		var follower sync.WaitGroup
		term, end := context.WithCancel(ctx)
		follower.Go(func() { s.follow(term, leadership.Leader.Address) })
		s.unfollow = func() { end(); follower.Wait() }
	}
}

func (s *steward) publish(leadership consensus.Leadership) {
	led := leadership.Leading || s.upstream.Load() != nil
	s.noteContact(led)

	status := s.raft.Status()
	state := remote.State{Cluster: status.Cluster, Leads: leadership.Leading, Leaving: s.draining.Load()}
	for _, member := range status.Members {
		state.Members = append(state.Members, member.Address)
	}
	way := relay.Way{Carrier: s.router, Led: led, Solo: s.solo, Why: errNoLeader}
	if led {
		state.Leader, way.Why = leadership.Leader.Address, nil
	}
	s.caller.Publish(way)
	s.streams.Announce(state)
}

func (s *steward) noteContact(led bool) {
	switch {
	case led == s.led:
	case !led:
		s.drifting.Reset(adriftAfter)
	case s.isAdrift:
		s.isAdrift = false
		s.adrift.Store(new(make(chan struct{})))
	default:
		s.drifting.Stop()
	}
	s.led = led
}

func (s *steward) fail(cause error) {
	s.failure.Store(&cause)
	close(s.failed)
	s.caller.Publish(relay.Way{Final: true, Why: &dibs.Error{
		Code: dibs.ErrUnavailable, Message: "the node has failed: " + cause.Error(), Cause: cause,
	}})
	s.caller.EndWaits()
	s.streams.Close()
}
