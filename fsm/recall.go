package fsm

import (
	"slices"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

var errGivenUp = dibs.Errorf(dibs.ErrOutcomeUnknown, "the caller has given up on this call")

// recall answers a command that repeats an earlier one, or that cannot be
// remembered. Otherwise it reports false, and the command is to be carried out.
func (w *world) recall(j *job) (answered bool) {
	m, found := w.retries.load(j.Command)
	if m.inRun || j.RequestID != "" && w.retries.mayFillUp(len(w.run), j.Command) {
		w.foldRun()
		m, found = w.retries.load(j.Command)
	}
	numbered := j.RequestID == ""
	switch {
	case !found:
	case numbered && j.Number.Seq > m.seq:
		w.dropWaiterOf(m)
	case numbered && (j.Number.Seq < m.seq || m.op != j.Op):
		*j.result = refuse(errGivenUp)
		return true
	case !numbered && m.digest != j.digest():
		*j.result = refuse(dibs.Errorf(dibs.ErrRequestIDReused, "this request_id came before with other arguments; use a fresh random one for each write"))
		return true
	case m.waiter != 0:
		x, _ := w.waiters.byArrival.Get(m.waiter)
		if j.Ticket != 0 {
			w.share(x, j.Ticket)
			return true
		}
		// The retry has no time left to wait, so the wait ends for them all.
		w.foldRun()
		w.timeOut(m.waiter)
		w.settle()
		return w.recall(j)
	case !m.result.Pending():
		if *j.result = m.result; m.ticket != 0 {
			m.ticket = 0
			w.retries.store(j.Command, m)
		}
		return true
	}
	if err := w.retries.admit(j.Command, w.now); err != nil {
		*j.result = refuse(err)
		return true
	}
	return false
}

func (w *world) dropWaiterOf(m memo) {
	if m.waiter != 0 {
		x, _ := w.waiters.byArrival.Get(m.waiter)
		w.removeWaiter(x)
		w.retries.forget(&x.command)
		w.answerTickets(x.tickets, refuse(errGivenUp))
	}
}

// abandon carries out an [OpAbandon].
func (w *world) abandon(c *Command) {
	m, _ := w.retries.load(c)
	sameCall := c.RequestID != "" || m.seq == c.Number.Seq
	if c.Ticket == 0 {
		if c.RequestID != "" || c.Number.Seq >= m.seq {
			w.abandonForGood(c, m, sameCall)
		}
		return
	}
	call := *c
	call.Op = m.op
	if x, waiting := w.waiters.byArrival.Get(m.waiter); sameCall && waiting {
		if x.tickets = slices.DeleteFunc(slices.Clone(x.tickets), func(t uint64) bool { return t == c.Ticket }); len(x.tickets) == 0 {
			w.dropWaiterOf(m)
		}
	} else if sameCall && m.ticket == c.Ticket {
		w.giveBack(m.grant)
		w.retries.forget(&call)
	}
}

func (w *world) abandonForGood(c *Command, m memo, sameCall bool) {
	w.dropWaiterOf(m)
	if sameCall && m.grant != nil {
		w.giveBack(m.grant)
		w.retries.forget(c)
	}
	// No call has this operation, so one that arrives late under the number is refused.
	if c.RequestID == "" && w.retries.admit(c, w.now) == nil {
		w.retries.store(c, memo{})
	}
}

// grant names a claim or, with no TaskID, a path lock.
type grant struct {
	Board  string     `msgpack:"board"`
	TaskID string     `msgpack:"task_id"`
	Fence  dibs.Fence `msgpack:"fence"`
	Turn   *turnGrant `msgpack:"turn"`
}

// giveBack undoes a grant that its caller never saw. It counts no attempt.
func (w *world) giveBack(g *grant) {
	b := w.boards[g.Board]
	if b == nil {
		return
	}
	if g.Turn != nil {
		b.takeBack(g.Turn)
	}
	if l := b.locks[g.Fence]; g.TaskID == "" && l != nil {
		b.replaceLock(l, nil)
		event := l.event(dibs.EventUnlocked)
		event.At = w.now
		b.emit(event)
	}
	t := b.byID[g.TaskID]
	if t == nil {
		return
	}
	if i := slices.IndexFunc(t.Claims, func(c actor.Claim) bool { return c.Fence == g.Fence }); i >= 0 {
		c := t.Claims[i]
		b.tell(t, &actor.Void{Aspect: c.Aspect})
		b.emit(dibs.Event{Type: dibs.EventReleased, At: w.now, Agent: c.Agent, TaskID: t.ID, Aspect: c.Aspect, Fence: c.Fence})
	}
}
