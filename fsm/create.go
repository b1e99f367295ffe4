package fsm

import (
	"fmt"
	"maps"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

func (b *board) checkRoom(tasks int) *dibs.Error {
	if int(b.tasks.next)+tasks > dibs.MaxTasksEver {
		return dibs.Errorf(dibs.ErrTooLarge, "%d tasks have been created on this board, which is the limit; go on with a new board", b.tasks.next)
	}
	return nil
}

// addTask puts a new task on the board, created at the job's time.
func (j *job) addTask(req *dibs.CreateRequest) *task {
	b := j.board
	t := b.add(b.tasks.next, actor.Create(b.world.newID(j.now), j.from(), req))
	j.emitCreated(t)
	return t
}

func (j *job) emitCreated(t *task) {
	j.emit(dibs.Event{Type: dibs.EventCreated, TaskID: t.ID, UpdatedAt: t.UpdatedAt, Detail: &dibs.EventDetail{Title: t.Title}})
}

// attach gives a new task its first edges, which carry its creator and stamp.
func (b *board) attach(t, parent *task, dependencies []*task) {
	if parent == nil && len(dependencies) == 0 {
		return
	}
	note := &edgeNote{CreatedBy: t.CreatedBy, CreatedAt: t.CreatedAt}
	if parent != nil {
		b.addEdge(parent, parentChild, t, note)
	}
	for _, dependency := range dependencies {
		b.addEdge(dependency, blocks, t, note)
	}
}

// relatives finds the parent, if one is named, and the dependencies.
func (b *board) relatives(parentRef string, dependsOn []string, rules dibs.Rules) (parent *task, dependencies []*task, err *dibs.Error) {
	if parentRef == "" {
		dependencies, err = b.findAll(dependsOn, rules)
		return nil, dependencies, err
	}
	tasks, err := b.findAll(append([]string{parentRef}, dependsOn...), rules)
	if err != nil {
		return nil, nil, err
	}
	return tasks[0], tasks[1:], nil
}

func (j *job) create(req *dibs.CreateRequest) Result {
	b := j.board
	if t := b.byKey[req.Key]; t != nil {
		j.task = t
		r := t.row()
		return lazy(func() any { return &dibs.CreateReply{Task: r.view()} })
	}
	parent, dependencies, err := b.relatives(req.ParentTaskID, req.DependsOn, j.Rules)
	if err == nil {
		err = b.checkRoom(1)
	}
	if err != nil {
		return refuse(err)
	}
	t := j.addTask(req)
	b.attach(t, parent, dependencies)
	var ids []string
	for _, dependency := range dependencies {
		ids = append(ids, dependency.ID)
	}
	r := t.row()
	return lazy(func() any {
		return &dibs.CreateReply{Task: r.view(), Created: true, DependsOn: append([]string(nil), ids...)}
	})
}

func (j *job) spawn(req *dibs.SpawnRequest) Result {
	b := j.board
	source, err := b.find(req.SourceTaskID, j.Rules)
	if err == nil {
		err = b.checkRoom(1)
	}
	if err != nil {
		return refuse(err)
	}
	spec := &dibs.CreateRequest{
		Title: req.Title, Description: req.Description, Blanks: req.Blanks,
		Metadata: source.Metadata.Pick(req.InheritMetadata).Overlay(req.Metadata),
	}
	if size := len(spec.Metadata); size > dibs.MaxMetadataBytes {
		return refuse(dibs.Errorf(dibs.ErrTooLarge, "metadata would have %d bytes; the limit is %d", size, dibs.MaxMetadataBytes))
	}
	if req.InheritTags {
		spec.Tags = source.Tags
	}
	relation := discoveredFrom
	if req.RelationType == dibs.EdgeBlocks {
		relation = blocks
	}
	t := j.addTask(spec)
	b.addEdge(source, relation, t, j.edgeNote())
	r, sourceID := t.row(), source.ID
	return lazy(func() any { return &dibs.CreateReply{Task: r.view(), Created: true, SourceTaskID: sourceID} })
}

// planned is a task of a plan, or one on the board that the plan names.
type planned struct {
	task         *task // nil until it is added
	parent       []int // none or one; indexes into the same list, as are dependencies
	dependencies []int
}

func (j *job) plan(req *dibs.PlanRequest) Result {
	b := j.board
	items, err := j.resolvePlan(req)
	if err == nil {
		err = checkPlanCycles(req, items)
	}
	if err == nil {
		err = b.checkRoom(len(req.Tasks))
	}
	if err != nil {
		return refuse(err)
	}
	ids := make(map[string]string, len(req.Tasks))
	var added []*planned
	for i := range req.Tasks {
		item := &items[i]
		if item.task == nil {
			j.now = b.world.tick()
			item.task, added = j.addTask(&req.Tasks[i].CreateRequest), append(added, item)
		}
		ids[req.Tasks[i].Ref] = item.task.ID
	}
	for _, item := range added {
		var parent *task
		if len(item.parent) > 0 {
			parent = items[item.parent[0]].task
		}
		dependencies := make([]*task, len(item.dependencies))
		for i, index := range item.dependencies {
			dependencies[i] = items[index].task
		}
		b.attach(item.task, parent, dependencies)
	}
	created := len(added)
	return lazy(func() any { return &dibs.PlanReply{IDs: maps.Clone(ids), Created: created} })
}

// resolvePlan returns the plan's tasks in order, then the others that they
// name. A name is a ref of the plan, else a key of the plan, else a task on the
// board. A task whose key is taken stands for that task, which stays as it is.
func (j *job) resolvePlan(req *dibs.PlanRequest) ([]planned, *dibs.Error) {
	items, indexOf := make([]planned, len(req.Tasks)), make(map[string]int, len(req.Tasks))
	for i := range req.Tasks {
		if key := req.Tasks[i].Key; key != "" {
			indexOf[key], items[i].task = i, j.board.byKey[key]
		}
	}
	for i := range req.Tasks {
		indexOf[req.Tasks[i].Ref] = i
	}
	indexes := func(refs ...string) (found []int, err *dibs.Error) {
		for _, ref := range refs {
			if _, known := indexOf[ref]; !known {
				t, err := j.board.find(ref, j.Rules)
				if err != nil {
					return nil, err
				}
				indexOf[ref], items = len(items), append(items, planned{task: t})
			}
			found = append(found, indexOf[ref])
		}
		return found, nil
	}
	for i := range req.Tasks {
		spec := &req.Tasks[i]
		var parent []int
		dependencies, err := indexes(spec.DependsOn...)
		if err == nil && spec.ParentTaskID != "" {
			parent, err = indexes(spec.ParentTaskID)
		}
		if err != nil {
			err.Message = fmt.Sprintf("tasks[%d] (ref %q) names no ref of the plan, and %s", i, spec.Ref, err.Message)
			return nil, err
		}
		if items[i].task == nil {
			items[i].parent, items[i].dependencies = parent, dependencies
		}
	}
	return items, nil
}

// checkPlanCycles need look only at the plan: no edge leads from it to an older task.
func checkPlanCycles(req *dibs.PlanRequest, items []planned) *dibs.Error {
	ring := ringAmong(len(items), func(i int) []int { return items[i].dependencies })
	if ring == nil {
		ring = ringAmong(len(items), func(i int) []int { return items[i].parent })
	}
	if ring == nil {
		return nil
	}
	refs := make([]string, len(ring))
	for i, index := range ring {
		refs[i] = req.Tasks[index].Ref
	}
	return errCycle(refs)
}
