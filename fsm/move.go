package fsm

import (
	"cmp"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

func (t *turn) createCard(req *dibs.CreateRequest) *dibs.Error {
	b, quota := t.board, t.req.Guard.Quota
	if err := overQuota(dibs.QuotaCards, quota.Cards, b.openCards()+b.countCards(classCompleted)+1); err != nil {
		return err
	}
	dependencies, err := b.findDependencies(req.DependsOn, nil)
	if err != nil {
		return err
	}
	draft := actor.Create("", t.from(), req)
	err = cmp.Or(
		t.checkLead(),
		overQuota(dibs.QuotaDependencies, quota.Dependencies, len(dependencies)),
		overQuota(dibs.QuotaMetadataBytes, quota.MetadataBytes, len(req.Metadata)),
		b.checkGrowth(quota.Bytes, cardBytes(draft, len(dependencies))),
		b.checkRoom(1),
	)
	if err != nil || t.req.Guard.DryRun {
		return err
	}
	added := t.addTask(req)
	b.attach(added, nil, dependencies)
	t.reply.Card = b.card(added)
	return nil
}

func (t *turn) moveCard(req *dibs.Move) *dibs.Error {
	b := t.board
	target, err := b.findCard("task_id", req.TaskID)
	if err == nil && req.Metadata != nil {
		err = overQuota(dibs.QuotaMetadataBytes, t.req.Guard.Quota.MetadataBytes, len(*req.Metadata))
	}
	if err != nil {
		return err
	}
	change, err := t.planCardEdges(target, req)
	if err != nil {
		return err
	}
	message := t.newMove(*req)
	if target.Outcome != "" {
		message.ReopenID = b.world.newID(t.nextMoment())
	}
	next, err := target.actor.Preview(message)
	if err == nil && message.Overridden(target.State) != nil {
		err = t.checkLead()
	}
	if err != nil {
		return err
	}
	if req.To == dibs.StageDeleted {
		return t.delete(&dibs.DeleteRequest{TaskID: target.ID}).err
	}
	if err := cmp.Or(t.guardMove(target, next, change), b.cycleThrough(change.add, blocks, target)); err != nil {
		return err
	}
	if err := b.move(target, message); err != nil {
		return err
	}
	b.rewire(target, change, t.edgeNote())
	if req.To == dibs.StageParked && req.Note != "" {
		t.escalate(target, "task_blocked", req.Note)
	}
	t.reply.Card = b.card(target)
	return nil
}

func (t *turn) planCardEdges(target *task, req *dibs.Move) (rewiring, *dibs.Error) {
	ids := func(refs []string) (ids []string, err *dibs.Error) {
		tasks, err := t.board.findDependencies(refs, target)
		for _, dependency := range tasks {
			ids = append(ids, dependency.ID)
		}
		return ids, err
	}
	add, addErr := ids(req.AddDependsOn)
	remove, removeErr := ids(req.RemoveDependsOn)
	if err := cmp.Or(addErr, removeErr); err != nil {
		return rewiring{}, err
	}
	return t.planRewiring(target, &dibs.UpdateRequest{AddDependsOn: add, RemoveDependsOn: remove})
}

func (t *turn) newMove(move dibs.Move) *actor.Move {
	message := &actor.Move{From: t.from(), Move: move, NoteID: t.board.world.newID(t.now)}
	if t.req.Presence != nil {
		message.Silence = time.Duration(t.req.Presence.SilenceSecs) * time.Second
	}
	return message
}

// move has the task's actor make a move, and emits what the native commands would.
func (b *board) move(t *task, message *actor.Move) *dibs.Error {
	before := t.State
	next, err := t.actor.Ask(message)
	if err != nil {
		return err
	}
	b.publish(t, next)
	emit := func(event dibs.Event) {
		event.At, event.Agent, event.TaskID = message.Now, message.Agent, t.ID
		b.emit(event)
	}
	stamped := dibs.Event{Type: dibs.EventUpdated, UpdatedAt: next.UpdatedAt}
	if before.IsOpen() && !next.IsOpen() {
		stamped.Type = dibs.EventCompleted
	} else if next.IsOpen() && !before.IsOpen() {
		stamped.Type = dibs.EventReopened
		stamped.Detail = &dibs.EventDetail{PriorStatus: before.Status, PriorOutcome: actor.Given(before.Outcome, before.Blanks&dibs.BlankOutcome)}
	}
	emit(stamped)
	if was, is := before.Worker(), next.Worker(); is != nil && (was == nil || was.Fence != is.Fence) {
		emit(dibs.Event{Type: dibs.EventClaimed, Aspect: is.Aspect, Fence: is.Fence})
	} else if was != nil && is == nil && next.IsOpen() {
		emit(dibs.Event{Type: dibs.EventReleased, Aspect: was.Aspect, Fence: was.Fence})
	}
	for _, finding := range next.Findings[len(before.Findings):] {
		emit(dibs.Event{Type: dibs.EventFindingPosted, Detail: &dibs.EventDetail{FindingID: finding.ID}})
	}
	return nil
}
