package node

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/fsm"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/relay"
)

const (
	// clockCheck is how soon an idle leader with a deadline ahead notices that
	// a majority's wall clocks have jumped.
	clockCheck = 250 * time.Millisecond

	// stumblePause separates tries at an entry while Raft turns them down, as during a handover.
	stumblePause = 2 * time.Millisecond

	// openingLimit is how long calls queue for a leader that cannot begin its term.
	openingLimit = time.Second
)

var (
	notLeading  = relay.Untaken("the node is not the leader")
	notOpen     = relay.Untaken("the new leader has not heard from a majority yet")
	stopping    = relay.Untaken("the node is stopping")
	leadLost    = relay.Doubtful("the leader changed")
	callerLeft  = relay.Doubtful("the caller stopped waiting")
	overtaken   = relay.Doubtful("later attempts at this call took its place")
	errNoClocks = errors.New("no majority of clocks has been read")
)

// committer is the one goroutine that proposes entries.
type committer struct {
	*Node
	term       uint64 // in which it last committed
	lastTicket uint64 // the highest that has waited in the FSM
	clock      clock
	timer      *time.Timer
	gatherer   gatherer
	work       batch
	finished   relay.Batch
}

func (n *Node) commitEntries(ctx context.Context) {
	c := &committer{Node: n, timer: time.NewTimer(time.Hour)}
	defer c.timer.Stop()
	for ctx.Err() == nil {
		switch leadership, changed := n.raft.Leadership(); {
		case !leadership.Leading:
			c.endWaits()
			c.turnAway(notLeading)
			c.sleep(ctx, changed, n.queue.mail, 0)
		case leadership.Term != c.term:
			c.endWaits()
			c.openTerm(ctx, changed)
		default:
			c.step(ctx, changed)
		}
	}
	n.queue.close()
	c.endWaits()
	c.turnAway(stopping)
}

// sleep has no limit if that is zero.
func (c *committer) sleep(ctx context.Context, changed, mail <-chan struct{}, limit time.Duration) (undisturbed bool) {
	var due <-chan time.Time
	if limit > 0 {
		c.timer.Reset(limit)
		defer c.timer.Stop()
		due = c.timer.C
	}
	select {
	case <-due:
		return true
	case <-mail:
	case <-changed:
	case <-ctx.Done():
	}
	return false
}

// openTerm commits an empty entry, after which the FSM holds all that earlier
// leaders committed. It waits for the wall clocks first, since a lease granted
// just before time catches up with them would end at once.
func (c *committer) openTerm(ctx context.Context, changed <-chan struct{}) {
	c.clock = c.machine.inheritedClock()
	for began := time.Now(); ; {
		err := errNoClocks
		if c.readWallClocks() {
			err = c.commit()
		}
		if err == nil || !c.sleep(ctx, changed, nil, stumblePause) {
			return
		}
		if time.Since(began) > openingLimit {
			c.turnAway(notOpen)
		}
	}
}

func (c *committer) readWallClocks() bool {
	wall, ok := c.raft.QuorumTime()
	if ok {
		c.clock.raise(dibs.TimeOf(wall))
	}
	return ok
}

// step commits one entry, or sleeps until there may be cause for one.
func (c *committer) step(ctx context.Context, changed <-chan struct{}) {
	c.gather(ctx, changed)
	if c.queue.take(&c.work); c.work.empty() {
		deadline := c.machine.state.NextDeadline()
		if deadline == 0 {
			c.sleep(ctx, changed, c.queue.mail, 0)
			return
		}
		if left := deadline - c.clock.now(); left > 0 {
			if c.sleep(ctx, changed, c.queue.mail, time.Duration(min(int64(left), clockCheck.Microseconds()))*time.Microsecond) {
				c.readWallClocks()
			}
			return
		}
		c.counters.ticks.Add(1)
	}
	c.readWallClocks()
	if c.commit() != nil {
		c.sleep(ctx, changed, nil, stumblePause)
	}
}

func (c *committer) gather(ctx context.Context, changed <-chan struct{}) {
	g := &c.gatherer
	if g.expected == 0 {
		return
	}
	if c.queue.signalAt(g.expected) {
		c.sleep(ctx, changed, c.queue.mail, g.limit)
	}
	g.gathered(c.queue.length())
}

// commit proposes c.work, and finishes its attempts but for those that now wait.
func (c *committer) commit() error {
	defer c.work.reset()
	defer c.finished.Flush()

	entry := fsm.Entry{Now: c.clock.now(), Leases: c.leases, Commands: c.work.commands}
	rand.Read(entry.Seed[:])
	began := time.Now()
	outcome, err := c.raft.Propose(entry.Append(make([]byte, 0, sizeOf(c.work.commands))))
	if broken, ok := outcome.Response.(error); ok {
		err = broken
	}
	switch {
	case errors.Is(err, consensus.ErrNotAppended):
		c.keepAbandons()
		c.fail(notLeading)
		return err
	case err != nil:
		c.fail(leadLost)
		return err
	}
	response := outcome.Response.(*applied)
	if response.term != c.term {
		c.endWaits()
		c.term = response.term
	}
	c.clock.raise(c.machine.state.Now())
	c.counters.entries.Add(1)
	c.counters.commands.Add(uint64(len(c.work.commands)))
	took := time.Since(began)
	if c.onCommit != nil {
		c.onCommit(len(c.work.commands), took)
	}
	queued := c.queue.length()
	c.answerWrites(response)
	c.answerReads(response)
	c.gatherer.committed(c.finished.Len(), queued, took)
	return nil
}

// sizeOf is about the size of an entry, so that its buffer seldom grows.
func sizeOf(commands []fsm.Command) int {
	const envelope = 48
	size := envelope
	for i := range commands {
		c := &commands[i]
		size += envelope + len(c.Board) + len(c.Agent) + len(c.RequestID) + len(c.Body)
	}
	return size
}

func (c *committer) answerWrites(response *applied) {
	for i, a := range c.work.callers {
		command, result := &c.work.commands[i], &response.Results[i]
		switch {
		case a != nil:
			c.finished.Finish(a, relay.Outcome{Lazy: result})
		case command.Op == fsm.OpAbandon:
		case result.Pending():
			c.lastTicket = command.Ticket
		default:
			c.deliver(command.Ticket, result)
		}
	}
	for i := range response.Deliveries {
		c.deliver(response.Deliveries[i].Ticket, &response.Deliveries[i].Result)
	}
}

func (c *committer) deliver(ticket uint64, result *fsm.Result) {
	switch a := c.queue.redeem(ticket); {
	case a == nil:
	case result.Superseded():
		c.finished.Finish(a, overtaken)
	default:
		c.finished.Finish(a, relay.Outcome{Lazy: result})
	}
}

func (c *committer) answerReads(response *applied) {
	for _, a := range c.work.reads {
		if a.Purpose == relay.Barrier {
			// All that was committed before the read arrived precedes this
			// entry, and a follower learnt of that commit along with it.
			c.finished.Finish(a, relay.Outcome{Lazy: barrier(response.previous)})
		} else {
			c.finished.Finish(a, c.localRead(a))
		}
	}
}

// barrier answers with a log index.
type barrier uint64

func (b barrier) Open() (any, *dibs.Error) { return &relay.BarrierReply{Index: uint64(b)}, nil }

// keepAbandons queues again what no caller will repeat, in case the term goes on.
func (c *committer) keepAbandons() {
	for i, a := range c.work.callers {
		if command := &c.work.commands[i]; a == nil && command.Op == fsm.OpAbandon {
			c.queue.addOwn(command)
		}
	}
}

// fail ends every attempt of c.work.
func (c *committer) fail(outcome relay.Outcome) {
	for i, a := range c.work.callers {
		if command := &c.work.commands[i]; a == nil && command.Op != fsm.OpAbandon {
			a = c.queue.redeem(command.Ticket)
		}
		if a != nil {
			c.finished.Finish(a, outcome)
		}
	}
	for _, a := range c.work.reads {
		c.finished.Finish(a, outcome)
	}
}

// turnAway fails all that is queued.
func (c *committer) turnAway(outcome relay.Outcome) {
	for c.queue.take(&c.work); !c.work.empty(); c.queue.take(&c.work) {
		c.fail(outcome)
		c.work.reset()
	}
	c.finished.Flush()
}

// endWaits sends back the callers that wait in the FSM, whose queues do not outlive a term.
func (c *committer) endWaits() {
	for _, a := range c.queue.redeemThrough(c.lastTicket) {
		c.finished.Finish(a, leadLost)
	}
	c.finished.Flush()
}
