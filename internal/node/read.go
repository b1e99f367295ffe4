package node

import (
	"context"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/fsm"
	"github.com/dibs/dibs/internal/relay"
)

// lagLimit is how long a read waits for a follower to catch up, before the leader answers it.
const lagLimit = 50 * time.Millisecond

// reading is a read that is made when its reply is needed. Any moment after
// its barrier will do, and until then it holds no memory.
type reading struct {
	state *fsm.FSM
	call  *dibs.Call
}

func (r *reading) Open() (any, *dibs.Error) { return r.state.Read(r.call).Open() }

func (n *Node) localRead(a *relay.Attempt) relay.Outcome {
	return relay.Outcome{Lazy: &reading{n.machine.state, a.Call}}
}

func (r router) read(a *relay.Attempt) {
	switch {
	case a.Wait > 0:
		r.awaitEvents(a)
	case a.Call.Stale:
		a.Finish(r.localRead(a))
	case r.leading() || tellsTime(a.Call.Request):
		r.toLeader(a)
	default:
		read := &followerRead{router: r, caller: a}
		read.Attempt = relay.Attempt{Purpose: relay.Barrier, Call: a.Call, Sink: read}
		r.forward(&read.Attempt)
	}
}

// tellsTime reports whether the reply has board time in it. A follower's is
// that of the entry before the barrier, which on an idle board is long ago.
func tellsTime(req dibs.Request) bool {
	switch req.(type) {
	case *dibs.StatsRequest, *dibs.ListBoardsRequest:
		return true
	}
	return false
}

// followerRead is the barrier that a follower asks for before it reads its own copy.
type followerRead struct {
	relay.Attempt
	router
	caller *relay.Attempt
}

func (f *followerRead) Take(*relay.Attempt) chan<- struct{} {
	index, ok := f.BarrierIndex()
	switch {
	case !ok:
		f.caller.Finish(f.Outcome)
	case f.machine.state.AppliedIndex() >= index:
		f.caller.Outcome = f.localRead(f.caller)
		return f.caller.Sink.Take(f.caller)
	default:
		f.finishAside(f.caller, func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, lagLimit)
			defer cancel()
			if f.machine.reach(ctx, index) {
				f.caller.Finish(f.localRead(f.caller))
			} else {
				f.toLeader(f.caller)
			}
		})
	}
	return nil
}
