package fsm

import (
	"cmp"
	"slices"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// reachesOut reports whether an update concerns more than its task's own record.
func reachesOut(req *dibs.UpdateRequest) bool {
	return len(req.DependsOn)+len(req.AddDependsOn)+len(req.RemoveDependsOn)+len(req.Paths) > 0 ||
		req.ParentTaskID != "" || req.Key != "" ||
		req.Clears(dibs.FieldDependsOn) || req.Clears(dibs.FieldParent) || req.Clears(dibs.FieldKey)
}

// rewiring is how an update changes the edges into its task.
type rewiring struct {
	add, remove []*task // dependencies
	parent      *task   // afterwards
}

func (j *job) update(req *dibs.UpdateRequest) Result {
	b := j.board
	t, err := b.find(req.TaskID, j.Rules)
	if err != nil {
		return refuse(err)
	}
	change, err := j.planRewiring(t, req)
	if err != nil {
		return refuse(err)
	}
	j.task = t
	if result := j.ask(&actor.Edit{From: j.from(), UpdateRequest: req, Obstacle: j.updateObstacle(req, change)}); result.err != nil {
		return result
	}
	b.rewire(t, change, j.edgeNote())
	return taskReply(t.row())
}

// planRewiring applies additions before removals, so a task named in both ends up removed.
func (j *job) planRewiring(t *task, req *dibs.UpdateRequest) (change rewiring, err *dibs.Error) {
	b := j.board
	parent, wanted, err := b.relatives(req.ParentTaskID, slices.Concat(req.DependsOn, req.AddDependsOn), j.Rules)
	if err != nil {
		return change, err
	}
	if change.remove, err = b.findAll(req.RemoveDependsOn, j.Rules); err != nil {
		return change, err
	}
	if change.parent = parent; parent == nil && !req.Clears(dibs.FieldParent) {
		change.parent = t.parent
	}
	kept := map[*task]bool{}
	for _, dependency := range wanted {
		kept[dependency] = true
	}
	for _, dependency := range change.remove {
		kept[dependency] = false
	}
	for _, dependency := range wanted {
		if kept[dependency] && b.graph.note(dependency, blocks, t) == nil && b.graph.note(dependency, waitsOnGate, t) == nil {
			change.add = append(change.add, dependency)
		}
	}
	if len(req.DependsOn) > 0 || req.Clears(dibs.FieldDependsOn) {
		for k := range b.graph.into(t, holding) {
			if dependency := b.tasks.at(k.far()); !kept[dependency] {
				change.remove = append(change.remove, dependency)
			}
		}
	}
	return change, nil
}

func (j *job) updateObstacle(req *dibs.UpdateRequest, change rewiring) *dibs.Error {
	b, t := j.board, j.task
	if other := b.byKey[req.Key]; other != nil && other != t {
		return dibs.Invalid("key", "%q belongs to task %s", req.Key, other.ID)
	}
	// All the new edges end at t, so no ring can use two of them, or one that is being removed.
	err := b.cycleThrough(change.add, blocks, t)
	if change.parent != nil && change.parent != t.parent {
		err = cmp.Or(err, b.cycleThrough([]*task{change.parent}, parentChild, t))
	}
	if work := t.ClaimOn(dibs.WorkAspect); work != nil && !work.Lapsed {
		paths, _ := dibs.CleanPaths(req.Paths)
		newPaths := slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(t.Paths, path) })
		err = cmp.Or(err, j.pathObstacle(newPaths, t))
	}
	return err
}

func (b *board) rewire(t *task, change rewiring, note *edgeNote) {
	for _, dependency := range change.add {
		b.addEdge(dependency, blocks, t, note)
	}
	for _, dependency := range change.remove {
		b.removeEdge(dependency, blocks, t)
		b.removeEdge(dependency, waitsOnGate, t)
	}
	if change.parent == t.parent {
		return
	}
	if t.parent != nil {
		b.removeEdge(t.parent, parentChild, t)
	}
	if change.parent != nil {
		b.addEdge(change.parent, parentChild, t, note)
	}
}
