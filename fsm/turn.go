package fsm

import (
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// turn is one try at a [dibs.TurnRequest].
type turn struct {
	*job
	req   *dibs.TurnRequest
	reply dibs.TurnReply
	given grant // what to take back if its caller never sees the reply
}

// errStalled is the outcome of an action that has to wait. It has changed nothing.
var errStalled = dibs.Errorf(dibs.ErrInternal, "the turn is waiting")

func (j *job) takeTurn(req *dibs.TurnRequest) Result {
	t := &turn{job: j, req: req, given: grant{Board: j.Board, Turn: &turnGrant{Agent: j.Agent}}}
	refusal := t.act()
	if refusal == errStalled {
		return Result{}
	}
	if req.Presence != nil {
		j.showLife(!req.Presence.Passive && !isAboutID(refusal))
	}
	var survey func() *dibs.SurveyReply
	if req.Survey != nil && refusal == nil {
		survey, refusal = j.board.survey(j.Scope, req.Survey, j.now)
	}
	if req.Presence != nil {
		t.reply.Refusal = refusal
		t.collectNews()
	} else if refusal != nil {
		return refuse(refusal)
	}
	// Any other action cannot be taken back, so a retry must not repeat it.
	if j.Wait != 0 && (req.Lock != nil || req.Pull) {
		j.granted = new(t.given)
	}
	reply := t.reply
	return lazy(func() any {
		whole := reply
		if survey != nil {
			whole.Survey = survey()
		}
		return copyOf(&whole)
	})
}

func (t *turn) act() (err *dibs.Error) {
	switch req := t.req; {
	case req.Create != nil:
		return t.createCard(req.Create)
	case req.Move != nil:
		return t.moveCard(req.Move)
	case req.Pull:
		return t.pullByTier()
	case req.Lock != nil:
		return t.lockByName(req.Lock)
	case req.Unlock != nil:
		return t.unlockByName(req.Unlock)
	case req.RestartLocks:
		return t.restartLocks()
	case req.Send != nil:
		t.reply.Sent, err = t.sendMessage(req.Send)
	}
	return err
}

func (t *turn) waitFor(wanted want, topics ...topic) *dibs.Error {
	t.stallOn(wanted, topics...)
	return errStalled
}

func isAboutID(err *dibs.Error) bool {
	return err != nil && (err.Code == dibs.ErrTaskNotFound || err.Code == dibs.ErrAmbiguousID || err.Field == "reply_to")
}

// anchors reports whether the job's paths were checked as regions.
func (j *job) anchors() bool {
	_, isTurn := j.request.(*dibs.TurnRequest)
	return isTurn && j.Rules&dibs.Anchors != 0
}

func (j *job) regions(paths []string) []dibs.Region {
	regions, _ := dibs.ReadRegions(paths, j.anchors())
	return regions
}

// nextMoment takes one more microsecond for the job, for a second id or a message.
func (j *job) nextMoment() dibs.Time {
	w := j.board.world
	w.now = max(w.now, j.now) // a waiter's try has not taken its own yet
	return w.tick()
}

// joinQueue makes the arrival of a waiting turn a sign of life, since the tries
// that follow must change nothing.
func (j *job) joinQueue() {
	if req, isTurn := j.request.(*dibs.TurnRequest); isTurn && req.Presence != nil {
		j.seeCaller()
		j.showLife(!req.Presence.Passive)
	}
}

// showLife restarts the caller's attended claims. Like the extension of its
// locks, that is too frequent to be worth an event.
func (j *job) showLife(extendLocks bool) {
	b := j.board
	for _, t := range b.workOf(j.Agent) {
		if claim := t.Worker(); claim.Attended {
			b.tell(t, &actor.Renew{From: j.from(), Proof: actor.Proof{Aspect: dibs.WorkAspect}, TTL: claim.TTL})
		}
	}
	if extendLocks {
		b.extendLocks(j.Agent, j.now)
	}
}

// workOf returns the tasks whose live work claim is in the agent's name, oldest first.
func (b *board) workOf(agent string) (tasks []*task) {
	for _, seq := range b.holders.set(agent).ToArray() {
		if t := b.tasks.at(seq); t.Worker() != nil && t.Worker().Agent == agent {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// orphan notes on a task that its attended claim has just expired.
func (b *board) orphan(t *task, claim *actor.Claim) {
	now := b.world.tick()
	since := claim.ExpiresAt.Add(-claim.TTL).Std().Format(time.RFC3339)
	b.tell(t, &actor.Void{Aspect: claim.Aspect})
	b.orphaned++
	// A task that is full of findings goes without the note.
	_ = b.move(t, &actor.Move{
		From: actor.From{Agent: claim.Agent, Now: now, ByName: true}, NoteID: b.world.newID(now),
		Move: dibs.Move{Note: "returned to todo: owner " + claim.Agent + " silent since " + since},
	})
}

func (t *turn) collectNews() {
	b, given := t.board, t.given.Turn
	for _, fence := range b.named.untold.keys(t.Agent) {
		if len(t.reply.Lost) >= dibs.MaxConflicts {
			break // the next turn tells more
		}
		l := b.locks[fence]
		for _, region := range l.regions() {
			t.reply.Lost = append(t.reply.Lost, l.held(region))
		}
		b.setTold(l, true)
		given.Told = append(given.Told, fence)
	}
	t.reply.Inbox = b.mail.deliver(t.Agent, t.req.Presence.Inbox, (*btree.Set[dibs.Time]).Max)
	for _, m := range t.reply.Inbox.Messages {
		given.Delivered = append(given.Delivered, m.At)
	}
}

// turnGrant is what a turn that may be abandoned gave its caller, besides a task.
type turnGrant struct {
	Agent     string        `msgpack:"agent"`
	Lock      dibs.Fence    `msgpack:"lock"`
	Absorbed  []dibs.Region `msgpack:"absorbed"` // into Lock
	Told      []dibs.Fence  `msgpack:"told"`
	Delivered []dibs.Time   `msgpack:"delivered"`
}

// takeBack leaves the caller with the regions that it had, and its news unread.
func (b *board) takeBack(g *turnGrant) {
	if l := b.locks[g.Lock]; l != nil && !l.Lapsed {
		since := func(region dibs.Region) bool { return !anyCovers(l.regions(), region) } // unlocked since
		// If one lock cannot list them all, the wider regions stay in their place.
		if had := slices.DeleteFunc(slices.Clone(g.Absorbed), since); len(had) <= dibs.MaxPaths {
			b.narrowLock(l, had, b.world.now)
		}
	} else if l != nil {
		b.replaceLock(l, nil)
	}
	for _, fence := range g.Told {
		if l := b.locks[fence]; l != nil {
			b.setTold(l, false)
		}
	}
	for _, at := range g.Delivered {
		b.mail.markUnread(g.Agent, at)
	}
}
