package fsm

import (
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

func overQuota(bound string, limit, amount int) *dibs.Error {
	if limit == 0 || amount <= limit {
		return nil
	}
	return &dibs.Error{Code: dibs.ErrTooLarge, Field: bound, Message: fmt.Sprintf("that would pass %s, which is %d", bound, limit)}
}

// cardBytes is what a card counts towards [dibs.Quota.Bytes].
func cardBytes(s *actor.State, dependencies int) int {
	return idLength*(1+dependencies) + len(s.Title) + len(s.Description) + len(s.Extra().ActiveForm) + len(s.Stage()) + len(s.CardMetadata())
}

func (b *board) countDependencies(t *task) (count int) {
	for k := range b.graph.into(t, blocks.only()) {
		if b.tasks.stateAt(k.far()).HasCard() {
			count++
		}
	}
	return count
}

// checkGrowth adds the cards up until they pass the limit, so the limit bounds
// its cost. A board that others have filled beyond it can still shrink.
func (b *board) checkGrowth(limit, growth int) *dibs.Error {
	if limit == 0 || growth <= 0 {
		return nil
	}
	bytes := growth
	for seq := range roaring.Values(roaring.AndNot(b.types.set(string(dibs.TypeTask)), b.byClass[classCancelled])) {
		t := b.tasks.at(seq)
		if bytes += cardBytes(t.State, b.countDependencies(t)); bytes > limit {
			break
		}
	}
	return overQuota(dibs.QuotaBytes, limit, bytes)
}

// guardMove judges the state and edges that a move would leave a task with.
func (t *turn) guardMove(target *task, next *actor.State, change rewiring) *dibs.Error {
	b, guard := t.board, t.req.Guard
	had := b.countDependencies(target)
	has := had + len(change.add)
	for _, dependency := range change.remove {
		if b.graph.note(dependency, blocks, target) != nil {
			has--
		}
	}
	if err := overQuota(dibs.QuotaDependencies, guard.Quota.Dependencies, has); err != nil && has > had {
		err.TaskID = target.ID
		return err
	}
	if guard.InOrder {
		if err := b.checkOrder(target, next, change); err != nil {
			return err
		}
	}
	return b.checkGrowth(guard.Quota.Bytes, cardBytes(next, has)-cardBytes(target.State, had))
}

// checkOrder names, of the tasks that a move would leave in progress behind a
// blocker, the pair with the lowest ids.
func (b *board) checkOrder(t *task, next *actor.State, change rewiring) *dibs.Error {
	var running, blocker string
	found := func(runningID, blockerID string) {
		if running == "" || runningID < running || runningID == running && blockerID < blocker {
			running, blocker = runningID, blockerID
		}
	}
	if next.Worker() != nil {
		for _, dependency := range b.blockersAfter(t, change) {
			found(t.ID, dependency.ID)
		}
	}
	if next.IsOpen() && !t.IsOpen() {
		for k := range b.graph.from(t, blocks.only()) {
			if dependent := b.tasks.at(k.far()); dependent.HasCard() && dependent.Worker() != nil {
				found(dependent.ID, t.ID)
			}
		}
	}
	if running == "" {
		return nil
	}
	return &dibs.Error{Code: dibs.ErrTaskBlocked, TaskID: running, Blockers: []dibs.Blocker{{TaskID: blocker}},
		Message: fmt.Sprintf("task %s would be in progress while it waits for %s", running, blocker)}
}

// blockersAfter returns the tasks that would hold t back after a change of its edges.
func (b *board) blockersAfter(t *task, change rewiring) (blockers []*task) {
	removed := map[*task]bool{}
	for _, dependency := range change.remove {
		removed[dependency] = true
	}
	for k := range b.graph.into(t, holding) {
		if from := b.tasks.at(k.far()); from.grip()[k.relation()] && !removed[from] {
			blockers = append(blockers, from)
		}
	}
	for _, from := range change.add {
		if from.grip()[blocks] {
			blockers = append(blockers, from)
		}
	}
	return blockers
}
