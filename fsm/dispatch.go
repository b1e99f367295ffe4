package fsm

import (
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// job is one command on its way through the FSM.
type job struct {
	*Command
	request dibs.Request
	result  *Result

	board *board
	now   dibs.Time

	// For a command about one task.
	task     *task
	envelope actor.Envelope

	granted *grant // set when a call that may be abandoned was granted something
	stall   stall  // set when it has to wait
}

// dispatch adds a command to the run if it concerns one task alone. Any other
// is carried out at once, after those before it.
func (w *world) dispatch(j *job) {
	w.meetDeadlines()
	if j.Op == OpAbandon {
		w.foldRun()
		w.tick()
		w.abandon(j.Command)
		w.settle()
		*j.result = answer(&struct{}{})
		return
	}
	if w.recall(j) {
		return
	}
	j.now, j.board = w.tick(), w.boards[j.Board]
	if j.mayJoinRun() {
		if j.envelope.Message, j.envelope.Err = j.compose(); j.envelope.Err == nil {
			w.post.Send(&j.task.actor, &j.envelope)
			w.run = append(w.run, j)
			w.retries.reserve(j.Command)
			return
		}
	}
	w.foldRun()
	if *j.result = w.execute(j); j.result.Pending() {
		*j.result = w.enqueue(j)
	} else {
		w.retries.remember(j, *j.result, j.Ticket)
	}
	w.settle()
}

// foldRun lets the actors work through their mail, then takes their answers
// into the boards in log order.
func (w *world) foldRun() {
	if len(w.run) == 0 {
		return
	}
	w.post.Deliver()
	for _, j := range w.run {
		*j.result = j.fold()
		j.noteActivity(*j.result)
		w.retries.remember(j, *j.result, 0)
	}
	clear(w.run)
	w.run = w.run[:0]
}

// execute carries out one command while no actor has mail. A board comes into
// being with the first command on it that is not refused.
func (w *world) execute(j *job) Result {
	isNew := j.board == nil
	if isNew {
		if len(w.boards) >= dibs.MaxBoards {
			return refuse(dibs.Errorf(dibs.ErrTooLarge, "there are %d boards, which is the limit; delete one", dibs.MaxBoards))
		}
		j.board = w.blankBoard(j.Board, j.now)
	}
	result := j.carryOut()
	j.noteActivity(result)
	if isNew && result.err == nil && !j.board.deleted {
		w.boards[j.Board] = j.board
		w.newBoard.raise()
	}
	return result
}

func (j *job) carryOut() Result {
	switch req := j.request.(type) {
	case *dibs.CreateRequest:
		return j.create(req)
	case *dibs.PlanRequest:
		return j.plan(req)
	case *dibs.SpawnRequest:
		return j.spawn(req)
	case *dibs.UpdateRequest:
		return j.update(req)
	case *dibs.PullRequest:
		return j.pull(req)
	case *dibs.DeleteRequest:
		return j.delete(req)
	case *dibs.LinkRequest:
		return j.link(req)
	case *dibs.UnlinkRequest:
		return j.unlink(req)
	case *dibs.LockRequest:
		return j.lock(req)
	case *dibs.UnlockRequest:
		return j.unlock(req)
	case *dibs.RegisterAgentRequest:
		return j.registerAgent(req)
	case *dibs.ArchiveAgentRequest:
		return j.archiveAgent(req)
	case *dibs.DeleteBoardRequest:
		return j.deleteBoard(req)
	case *dibs.ImportRequest:
		return j.importRecords(req)
	case *dibs.SendRequest:
		return j.send(req)
	case *dibs.ReceiveRequest:
		return j.receive(req)
	case *dibs.TurnRequest:
		return j.takeTurn(req)
	default:
		return j.tellTask()
	}
}

// noteActivity makes the agent of an accepted write known.
func (j *job) noteActivity(result Result) {
	switch j.request.(type) {
	case *dibs.RegisterAgentRequest, *dibs.ArchiveAgentRequest, *dibs.ImportRequest:
		return // these say for themselves whom they have seen
	}
	if result.build != nil {
		j.seeCaller()
	}
}

func (j *job) byName() bool { return j.Rules&dibs.ByName != 0 }

func (j *job) from() actor.From {
	return actor.From{Agent: j.Agent, Now: j.now, ByName: j.byName(), Anchors: j.anchors()}
}

// lease turns a request's ttl_secs into a length within the leader's settings.
func (j *job) lease(secs int) (time.Duration, *dibs.Error) {
	leases := j.board.world.leases
	ttl := time.Duration(secs) * time.Second
	switch {
	case secs == 0:
		return leases.Default, nil
	case ttl <= leases.Max || j.byName():
		return min(ttl, leases.Max), nil
	default:
		return 0, dibs.Invalid("ttl_secs", "is %d; the longest lease is %d", secs, leases.Max/time.Second)
	}
}

// emit adds an event of the job's own doing.
func (j *job) emit(event dibs.Event) {
	event.At, event.Agent = j.now, j.Agent
	j.board.emit(event)
}
