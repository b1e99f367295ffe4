package fsm

import (
	"fmt"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

func (j *job) aspect(given string) string {
	// Returning the constant also lets every work claim share one string.
	if given == dibs.WorkAspect || j.Rules&dibs.Verbatim == 0 && dibs.IsBlank(given) {
		return dibs.WorkAspect
	}
	return given
}

func (j *job) proof(token, aspect string) actor.Proof {
	return actor.Proof{Token: actor.ParseToken(token), Aspect: j.aspect(aspect)}
}

func (j *job) newGrant(aspect string, ttlSecs int) (*actor.Grant, *dibs.Error) {
	ttl, err := j.lease(ttlSecs)
	if err != nil {
		return nil, err
	}
	message := &actor.Grant{From: j.from(), Aspect: aspect, TTL: ttl}
	if !j.byName() {
		message.Token = j.board.world.newToken(j.now)
	}
	return message, nil
}

func (j *job) composeClaim(req *dibs.ClaimRequest) (actor.Message, *dibs.Error) {
	message, err := j.newGrant(j.aspect(req.Aspect), req.TTLSecs)
	if err != nil {
		return nil, err
	}
	message.Takeover = req.Takeover
	if t := j.task; message.Aspect == dibs.WorkAspect && !j.byName() {
		if t.heldBackBy > 0 && t.Type == dibs.TypeTask {
			message.Obstacle = j.board.errBlocked(t)
		} else {
			message.Obstacle = j.pathObstacle(t.Paths, t)
		}
	}
	return message, nil
}

const blockersInRefusal = 10

func (b *board) errBlocked(t *task) *dibs.Error {
	blockers := b.blockers(t, blockersInRefusal)
	return &dibs.Error{Code: dibs.ErrTaskBlocked, TaskID: t.ID, Blockers: blockers, Message: fmt.Sprintf(
		"the task waits for %d more, such as %s, which is %s; finish those first or take another task",
		t.heldBackBy, blockers[0].TaskID, blockers[0].Status)}
}

// refuseOrStall makes a claim that may wait do so, if waiting can help.
func (j *job) refuseOrStall(err *dibs.Error) Result {
	message, isClaim := j.envelope.Message.(*actor.Grant)
	if !isClaim || j.Ticket == 0 || err.Code != dibs.ErrClaimHeld && err != message.Obstacle {
		return refuse(err)
	}
	return j.stallOn(want{task: j.task, text: message.Aspect, takeover: message.Takeover}, topic{task: j.task})
}

func (j *job) foldGrant(message *actor.Grant) Result {
	claim := j.task.ClaimOn(message.Aspect)
	if j.Ticket != 0 && claim.Fence == dibs.Fence(j.now) {
		j.granted = &grant{Board: j.Board, TaskID: j.task.ID, Fence: claim.Fence}
	}
	return j.claimReply(dibs.EventClaimed, claim)
}

func (j *job) claimReply(happened dibs.EventType, claim *actor.Claim) Result {
	id, title := j.task.ID, j.task.Title
	j.emit(dibs.Event{Type: happened, TaskID: id, Aspect: claim.Aspect, Fence: claim.Fence})
	if _, pulled := j.request.(*dibs.PullRequest); pulled {
		r := j.task.row()
		return lazy(func() any { return &dibs.PullReply{Task: new(r.view()), Claim: new(claim.Granted())} })
	}
	return lazy(func() any {
		reply := &dibs.ClaimReply{Claim: claim.Granted(), TaskID: id}
		if claim.ByName() {
			reply.Title = title
		}
		return reply
	})
}

func (j *job) composeRenew(req *dibs.RenewRequest) (actor.Message, *dibs.Error) {
	message := &actor.Renew{From: j.from(), Proof: j.proof(req.Token, req.Aspect), MaxTTL: j.board.world.leases.Max}
	if req.TTLSecs != 0 || j.byName() {
		var err *dibs.Error
		if message.TTL, err = j.lease(req.TTLSecs); err != nil {
			return nil, err
		}
	}
	message.Obstacle = j.pathObstacle(j.task.Paths, j.task)
	return message, nil
}

func (j *job) foldRelease(message *actor.Release, before *actor.State) {
	claim := message.Target(before)
	event := dibs.Event{Type: dibs.EventReleased, TaskID: before.ID, Aspect: claim.Aspect, Fence: claim.Fence}
	if message.Reason != "" {
		event.Detail = &dibs.EventDetail{Reason: new(actor.Clip(message.Reason, dibs.MaxTitleBytes))}
	}
	j.emit(event)
	j.board.noteParking(j.task, before, j.now, j.Agent)
}

func (b *board) noteParking(t *task, before *actor.State, now dibs.Time, agent string) {
	if t.OutOfAttempts() && !before.OutOfAttempts() {
		b.emit(dibs.Event{Type: dibs.EventParked, At: now, Agent: agent, TaskID: t.ID})
	}
}

// expireClaims lapses the task's claims whose time is up.
func (b *board) expireClaims(t *task, now dibs.Time) {
	before := t.State
	b.tell(t, &actor.Expire{Now: now})
	var worker string
	for i := range before.Claims {
		if c := &before.Claims[i]; !c.Lapsed && c.ExpiresAt <= now {
			b.emit(dibs.Event{Type: dibs.EventExpired, At: now, Agent: c.Agent, TaskID: t.ID, Aspect: c.Aspect, Fence: c.Fence})
			if c.Aspect == dibs.WorkAspect {
				worker = c.Agent
			}
			if c.Attended {
				b.orphan(t, c)
			}
		}
	}
	b.noteParking(t, before, now, worker)
}

func (j *job) pull(req *dibs.PullRequest) Result {
	message, err := j.newGrant(dibs.WorkAspect, req.TTLSecs)
	if err != nil {
		return refuse(err)
	}
	offers := j.board.offersFor(req.Tags)
	if j.task = j.board.bestOffer(offers); j.task != nil {
		return j.ask(message)
	}
	if j.Ticket != 0 {
		return j.stallOn(want{text: offers.key}, topic{offers: offers})
	}
	counts := j.board.counts(req.Tags)
	return lazy(func() any { return &dibs.PullReply{Reason: shortage(counts), Counts: new(counts)} })
}

func shortage(counts dibs.Counts) dibs.Shortage {
	switch {
	case counts.Ready > 0:
		return dibs.ShortPathsHeld
	case counts.Claimed > 0:
		return dibs.ShortClaimed
	case counts.Blocked > 0:
		return dibs.ShortBlocked
	case counts.Parked > 0:
		return dibs.ShortParked
	default:
		return dibs.ShortAllDone
	}
}
