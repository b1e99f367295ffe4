package node

import (
	"context"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/relay"
)

// catchUpLimit is how long a wait for events lets a follower reach its barrier.
const catchUpLimit = time.Second

// awaitEvents carries out an event_list that waits.
func (r router) awaitEvents(a *relay.Attempt) {
	if r.watchers.Add(1) > dibs.MaxWaiters {
		r.watchers.Add(-1)
		a.Finish(relay.Overloaded("too many callers wait for events"))
		return
	}
	// The caller may leave at any time, and takes its request with it.
	probe := &dibs.Call{
		Scope: a.Call.Scope, Op: a.Call.Op,
		Request: &dibs.ListEventsRequest{After: a.Call.Request.(*dibs.ListEventsRequest).After, Limit: 1},
	}
	dropped := make(chan struct{}, 1)
	a.OnDrop = func() { relay.Signal(dropped) }
	r.finishAside(a, func(ctx context.Context) {
		defer r.watchers.Add(-1)
		outcome, ok := r.catchUp(ctx, probe)
		if ok {
			outcome = r.pollEvents(ctx, a, probe, dropped)
		}
		a.Finish(outcome)
	})
}

// catchUp makes the local copy fit for the read, or else says why it is not.
func (r router) catchUp(ctx context.Context, read *dibs.Call) (failure relay.Outcome, ok bool) {
	if read.Stale {
		return failure, true
	}
	bell := make(relay.Bell, 1)
	attempt := relay.Attempt{Purpose: relay.Barrier, Call: read, Sink: bell}
	r.toLeader(&attempt)
	<-bell
	index, ok := attempt.BarrierIndex()
	if !ok {
		return attempt.Outcome, false
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	return relay.Untaken("the node is catching up with the log"), r.machine.reach(ctx, index)
}

func (n *Node) pollEvents(ctx context.Context, a *relay.Attempt, probe *dibs.Call, dropped <-chan struct{}) relay.Outcome {
	timer := time.NewTimer(a.Wait)
	defer timer.Stop()
	state, after := n.machine.state, probe.Request.(*dibs.ListEventsRequest).After
	for {
		news := state.EventsAfter(probe.Board, after)
		if reply, err := state.Read(probe).Open(); err != nil || len(reply.(*dibs.EventsReply).Events) > 0 {
			return n.localRead(a)
		}
		select {
		case <-news:
		case <-timer.C:
			return n.localRead(a)
		case <-dropped:
			return callerLeft
		case <-ctx.Done():
			return stopping
		case <-*n.adrift.Load():
			if probe.Stale {
				return relay.Refusal(dibs.Errorf(dibs.ErrUnavailable, "the node is not in touch with a leader, so no event will reach it"))
			}
			return noLeader
		}
	}
}
