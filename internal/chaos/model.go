package chaos

import (
	"slices"
	"time"

	"github.com/dibs/dibs"
)

// tasksPerBoard is small, so that clients collide.
const tasksPerBoard = 3

// clockSlack is how far board time and the suite's clock may disagree about
// the length of a lease or a wait. Board time counts whole microseconds and
// gains one with each command.
const clockSlack = time.Millisecond

// board is the model: one board, as docs/model.md describes it. It is a value,
// and equal boards behave alike.
//
// Nobody outside sees board time pass, so the model keeps the least that the
// replies so far allow. A lease that this has overtaken is over for good, and
// by then its holder's own count must have run out too.
type board struct {
	tasks [tasksPerBoard]task // in the order of pulls
	now   dibs.Time
	clock time.Duration // the least that the suite's clock can show
}

type task struct {
	record
	lease // live or lapsed; zero once void
	token string
	due   time.Duration // when the lease ends by its holder's count
}

func newBoard(created [tasksPerBoard]dibs.Time) board {
	var b board
	for i, stamp := range created {
		b.tasks[i].stamp, b.now = stamp, max(b.now, stamp)
	}
	return b
}

// step reports whether c can take effect next, and returns the board after it.
func (b board) step(c *call) (board, bool) {
	if at := c.answer.at; at != 0 {
		// Each write has a later microsecond of its own, so stamps and fences rise.
		next, ok := b.advance(at - 1).explain(c)
		return next.advance(at), ok && at > b.now
	}
	// The reply shows no time, so let as few leases end as will explain it.
	moments := []dibs.Time{b.now}
	for _, t := range b.tasks {
		if t.expires > b.now {
			moments = append(moments, t.expires)
		}
	}
	slices.Sort(moments)
	for _, moment := range moments {
		if next, ok := b.advance(moment).explain(c); ok {
			return next, true
		}
	}
	return b, false
}

func (b board) advance(to dibs.Time) board {
	b.now = max(b.now, to)
	for _, t := range b.tasks {
		if t.expires <= b.now {
			b.clock = max(b.clock, t.due)
		}
	}
	return b
}

// explain carries c out and compares the answers.
func (b board) explain(c *call) (board, bool) {
	want := b.apply(c)
	if c.wait > 0 && (want.code == dibs.ErrClaimHeld || want.code == codeAllClaimed || want.code == codeAllDone) {
		b.clock = max(b.clock, c.counted(c.wait))
	}
	if c.inferred {
		want.record = record{}
	}
	return b, want == c.answer && b.clock-clockSlack <= c.returned
}

// apply takes from c's answer only what the cluster is free to choose: the
// time of a write, and the token of a grant.
func (b *board) apply(c *call) answer {
	if c.verb == verbPull {
		return b.pull(c)
	}
	t, at := &b.tasks[c.task], c.answer.at
	if c.token != "" && c.token != t.token {
		return answer{code: dibs.ErrClaimLost, lease: b.holder(t)}
	}
	switch c.verb {
	case verbClaim, verbComplete:
		switch {
		case t.closed:
			return answer{code: dibs.ErrTaskClosed}
		case b.held(t) && c.token == "":
			return answer{code: dibs.ErrClaimHeld, lease: t.lease}
		case c.verb == verbClaim:
			return b.grant(c, c.task)
		}
		*t = task{record: record{stamp: at, closed: true, writer: t.writer}}
	case verbRenew:
		t.expires, t.due = at.Add(c.ttl), c.counted(c.ttl)
		return answer{task: c.task, at: at, lease: t.lease}
	case verbRelease:
		*t = task{record: t.record}
	case verbGiveBack:
		given := t.fence
		*t = task{record: t.record}
		return answer{task: c.task, lease: lease{fence: given}}
	case verbReopen:
		if !t.closed {
			return answer{code: dibs.ErrTaskNotResolved}
		}
		t.stamp, t.closed = at, false
	case verbUpdate:
		if c.stamp != 0 && c.stamp != t.stamp {
			return answer{code: dibs.ErrVersionConflict, record: record{stamp: t.stamp}}
		}
		t.stamp, t.writer = at, c.name
	}
	shown := answer{task: c.task, at: at, record: t.record}
	if !c.inferred {
		shown.lease = b.holder(t)
	}
	return shown
}

func (b *board) pull(c *call) answer {
	shortage := codeAllDone
	for i := range b.tasks {
		switch t := &b.tasks[i]; {
		case t.closed:
		case b.held(t):
			shortage = codeAllClaimed
		case c.wait > 0 && c.succeeded() && i != c.answer.task:
			// A waiter gets the task that was freed first, which need not be the oldest.
		default:
			granted := b.grant(c, i)
			granted.record = t.record
			return granted
		}
	}
	return answer{code: shortage}
}

func (b *board) grant(c *call, index int) answer {
	t, at := &b.tasks[index], c.answer.at
	t.lease = lease{fence: dibs.Fence(at), expires: at.Add(c.ttl)}
	t.token, t.due = c.answer.token, c.counted(c.ttl)
	return answer{task: index, at: at, token: t.token, lease: t.lease}
}

// counted is when a lease or a wait ends by the count of its caller.
func (c *call) counted(length time.Duration) time.Duration { return c.sent + length - c.lag }

func (b *board) held(t *task) bool { return t.expires > b.now }

func (b *board) holder(t *task) lease {
	if b.held(t) {
		return t.lease
	}
	return lease{}
}
