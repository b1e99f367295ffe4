package fsm

import (
	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// A command about one task is composed into a message, answered by the task's
// actor, and folded into the board. Between those steps other commands of its
// run may be composed and answered, so compose must read nothing that a fold
// of the run could change. mayJoinRun sees to that.

// subject returns where a request about one task names it, or nil.
func subject(request dibs.Request) *string {
	switch req := request.(type) {
	case *dibs.ClaimRequest:
		return &req.TaskID
	case *dibs.RenewRequest:
		return &req.TaskID
	case *dibs.ReleaseRequest:
		return &req.TaskID
	case *dibs.CompleteRequest:
		return &req.TaskID
	case *dibs.CancelRequest:
		return &req.TaskID
	case *dibs.ReopenRequest:
		return &req.TaskID
	case *dibs.UpdateRequest:
		return &req.TaskID
	case *dibs.PostFindingRequest:
		return &req.TaskID
	default:
		return nil
	}
}

// mayJoinRun finds the job's task, and reports whether the command can neither
// affect nor be affected by another task, a path or a waiter.
func (j *job) mayJoinRun() bool {
	ref := subject(j.request)
	if ref == nil || j.board == nil || j.board.waiting > 0 || j.Ticket != 0 {
		return false
	}
	t := j.board.exactly(*ref, j.Rules)
	if j.task = t; t == nil || len(t.Paths) > 0 || t.Type == dibs.TypeGate {
		return false
	}
	switch req := j.request.(type) {
	case *dibs.ClaimRequest:
		return t.heldBackBy == 0
	case *dibs.CompleteRequest, *dibs.ReopenRequest:
		return t.dependents == 0
	case *dibs.UpdateRequest:
		return !reachesOut(req)
	default:
		return true
	}
}

// tellTask takes a command about one task through all three steps.
func (j *job) tellTask() Result {
	ref := subject(j.request)
	var err *dibs.Error
	if j.task, err = j.board.find(*ref, j.Rules); err != nil {
		return refuse(err)
	}
	*ref = j.task.ID // a key or prefix could come to mean another task during a wait
	message, err := j.compose()
	if err != nil {
		return refuse(err)
	}
	return j.ask(message)
}

func (j *job) ask(message actor.Message) Result {
	j.envelope.Message = message
	j.envelope.State, j.envelope.Err = j.task.actor.Ask(message)
	return j.fold()
}

func (j *job) compose() (actor.Message, *dibs.Error) {
	switch req := j.request.(type) {
	case *dibs.ClaimRequest:
		return j.composeClaim(req)
	case *dibs.RenewRequest:
		return j.composeRenew(req)
	case *dibs.ReleaseRequest:
		return &actor.Release{
			From: j.from(), Proof: j.proof(req.Token, req.Aspect), Force: req.Force, Failed: req.Failed, Reason: req.Reason,
		}, nil
	case *dibs.CompleteRequest:
		return &actor.Close{Authority: j.authority(req.Token, req.Force), Status: dibs.StatusCompleted, Text: req.Outcome, Blanks: req.Blanks}, nil
	case *dibs.CancelRequest:
		return &actor.Close{Authority: j.authority(req.Token, req.Force), Status: dibs.StatusCancelled, Text: req.Reason, Blanks: req.Blanks}, nil
	case *dibs.ReopenRequest:
		return &actor.Reopen{From: j.from(), FindingID: j.board.world.newID(j.now)}, nil
	case *dibs.UpdateRequest:
		return &actor.Edit{From: j.from(), UpdateRequest: req}, nil
	case *dibs.PostFindingRequest:
		return &actor.Note{Finding: dibs.Finding{
			ID: j.board.world.newID(j.now), Agent: j.Agent, Summary: req.Summary, KnowledgeID: req.KnowledgeID, CreatedAt: j.now,
		}}, nil
	default:
		panic("fsm: a write in the table of operations has no rule")
	}
}

func (j *job) authority(token string, force bool) actor.Authority {
	return actor.Authority{From: j.from(), Token: actor.ParseToken(token), Force: force}
}

// fold takes the actor's answer into the board's indexes and events.
func (j *job) fold() Result {
	if err := j.envelope.Err; err != nil {
		return j.refuseOrStall(err)
	}
	t, before := j.task, j.task.State
	flipped := j.board.publish(t, j.envelope.State)
	switch message := j.envelope.Message.(type) {
	case *actor.Grant:
		return j.foldGrant(message)
	case *actor.Renew:
		return j.claimReply(dibs.EventRenewed, t.Own(message.From, message.Proof))
	case *actor.Release:
		j.foldRelease(message, before)
	case *actor.Close:
		return j.foldClose(message, flipped)
	case *actor.Reopen:
		return j.foldReopen(before, flipped)
	case *actor.Note:
		return j.foldNote(message.Finding)
	case *actor.Edit:
		j.emit(dibs.Event{Type: dibs.EventUpdated, TaskID: t.ID, UpdatedAt: t.UpdatedAt})
	}
	return taskReply(t.row())
}

func taskReply(r row) Result { return lazy(func() any { return &dibs.TaskReply{Task: r.view()} }) }

func (j *job) foldClose(message *actor.Close, unblocked []string) Result {
	r := j.task.row()
	event := dibs.Event{Type: dibs.EventCancelled, TaskID: r.ID, UpdatedAt: r.UpdatedAt}
	text := actor.Given(message.Text, message.Blanks&dibs.BlankOutcome)
	req, completed := j.request.(*dibs.CompleteRequest)
	if !completed {
		event.Detail = &dibs.EventDetail{Reason: text}
		j.emit(event)
		return taskReply(r)
	}
	if event.Type = dibs.EventCompleted; text != nil || req.Annotation != "" {
		event.Detail = &dibs.EventDetail{Outcome: text, Annotation: req.Annotation}
	}
	j.emit(event)
	return lazy(func() any { return &dibs.CompleteReply{Task: r.view(), Unblocked: append([]string(nil), unblocked...)} })
}

func (j *job) foldReopen(before *actor.State, reblocked []string) Result {
	r := j.task.row()
	j.emit(dibs.Event{Type: dibs.EventReopened, TaskID: r.ID, UpdatedAt: r.UpdatedAt, Detail: &dibs.EventDetail{
		PriorStatus: before.Status, PriorOutcome: actor.Given(before.Outcome, before.Blanks&dibs.BlankOutcome),
	}})
	if before.Status == dibs.StatusCancelled {
		reblocked = nil // those are the waiters that a due timer has let go
	}
	return lazy(func() any { return &dibs.ReopenReply{Task: r.view(), Reblocked: append([]string(nil), reblocked...)} })
}

func (j *job) foldNote(finding dibs.Finding) Result {
	j.emit(dibs.Event{Type: dibs.EventFindingPosted, TaskID: j.task.ID, Detail: &dibs.EventDetail{
		FindingID: finding.ID, KnowledgeID: finding.KnowledgeID,
	}})
	return answer(&dibs.FindingReply{Finding: finding, TaskID: j.task.ID, Title: j.task.Title})
}
