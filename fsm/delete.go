package fsm

import (
	"github.com/dibs/dibs"
)

func (j *job) delete(req *dibs.DeleteRequest) Result {
	b := j.board
	var doomed []*task
	if req.TaskID != "" {
		t, err := b.find(req.TaskID, j.Rules)
		if err == nil {
			_, err = j.authority(req.Token, req.Force).Check(t.State)
		}
		if err != nil {
			return refuse(err)
		}
		doomed = append(doomed, t)
	} else {
		b.resolved.Scan(func(r resolution) bool {
			if t := b.tasks.at(r.seq); r.at < req.ResolvedBefore && !b.holdsOpenTaskBack(t) {
				doomed = append(doomed, t)
			}
			return r.at < req.ResolvedBefore
		})
	}
	for _, t := range doomed {
		j.emit(dibs.Event{Type: dibs.EventDeleted, TaskID: t.ID})
		b.remove(t)
	}
	return answer(&dibs.DeleteReply{Deleted: len(doomed)})
}

// holdsOpenTaskBack keeps a clean-up from releasing work whose blocker was cancelled.
func (b *board) holdsOpenTaskBack(t *task) bool {
	if t.Status == dibs.StatusCancelled {
		for k := range b.graph.from(t, holding) {
			if b.tasks.at(k.far()).IsOpen() {
				return true
			}
		}
	}
	return false
}

func (j *job) deleteBoard(req *dibs.DeleteBoardRequest) Result {
	b, w := j.board, j.board.world
	if live := b.liveClaims + b.liveLocks(); live > 0 && !req.Force {
		return refuse(dibs.Errorf(dibs.ErrClaimHeld, "the board has %d live claims or path locks; use force to delete it anyway", live))
	}
	if b.waiting > 0 {
		gone := refuse(dibs.Errorf(dibs.ErrNotFound, "the board was deleted during the wait"))
		for _, x := range w.waiters.byArrival.Values() {
			if x.queue.board == b {
				w.deliver(x, x.job(w.tick()), gone)
			}
		}
		j.now = w.now // replies are forgotten in the order they were given, which must be that of their times
	}
	for t := range b.tasks.all() {
		w.deadlines.move(b, dueTask, uint64(t.seq), t.deadline(), 0)
	}
	for _, l := range b.locks {
		w.deadlines.move(b, dueLock, uint64(l.Fence), l.deadline(), 0)
	}
	w.deadlines.move(b, dueMail, 0, b.mail.deadline(), 0)
	if last := b.events.last(); last > 0 {
		w.eventFloor = max(w.eventFloor, last+1)
	}
	b.deleted = true
	delete(w.boards, b.name)
	b.events.announce()
	return answer(&dibs.DeleteReply{Deleted: len(b.byID)})
}
