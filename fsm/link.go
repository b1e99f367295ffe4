package fsm

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/dibs/dibs"
)

// ends finds both ends of an edge. Equal ends are refused even if no task has them.
func (b *board) ends(fromRef, toRef string, rules dibs.Rules) (from, to *task, err *dibs.Error) {
	refs := []string{fromRef, toRef}
	if ids, err := b.resolveAll(refs, rules); err != nil {
		return nil, nil, err
	} else if ids[0] == ids[1] {
		return nil, nil, errCycle(ids)
	}
	tasks, err := b.findAll(refs, rules)
	if err != nil {
		return nil, nil, err
	}
	return tasks[0], tasks[1], nil
}

// checkEdge says why a new edge cannot be added.
func (b *board) checkEdge(from *task, r relation, to *task) *dibs.Error {
	if err := checkEnds(from, r, to); err != nil {
		return err
	}
	return b.cycleThrough([]*task{from}, r, to)
}

func checkEnds(from *task, r relation, to *task) *dibs.Error {
	if r == waitsOnGate && from.Type != dibs.TypeGate {
		return &dibs.Error{Code: dibs.ErrNotAGate, TaskID: from.ID, Message: "a waits_on_gate edge must start at a gate; use blocks for other tasks"}
	}
	if r == parentChild && to.parent != nil {
		return &dibs.Error{Code: dibs.ErrParentExists, TaskID: to.ID, Message: "the task is a child of " + to.parent.ID + " already"}
	}
	return nil
}

func (j *job) link(req *dibs.LinkRequest) Result {
	b, r := j.board, relationOf(req.Type)
	from, to, err := b.ends(req.FromTaskID, req.ToTaskID, j.Rules)
	if err != nil {
		return refuse(err)
	}
	note := j.edgeNote()
	if old := b.graph.note(from, r, to); old != nil {
		*note = *old
	} else if err := b.checkEdge(from, r, to); err != nil {
		return refuse(err)
	}
	note.Metadata = req.Metadata
	b.addEdge(from, r, to, note)
	j.emitEdge(dibs.EventLinked, from, r, to)
	return answer(&dibs.LinkReply{Edge: b.edge(from, r, to), FromTitle: from.Title, ToTitle: to.Title})
}

func (j *job) edgeNote() *edgeNote { return &edgeNote{CreatedBy: j.Agent, CreatedAt: j.now} }

func (j *job) emitEdge(happened dibs.EventType, from *task, r relation, to *task) {
	j.emit(dibs.Event{Type: happened, TaskID: to.ID, Detail: &dibs.EventDetail{FromTaskID: from.ID, EdgeType: edgeTypes[r]}})
}

func (j *job) unlink(req *dibs.UnlinkRequest) Result {
	tasks, err := j.board.findAll([]string{req.FromTaskID, req.ToTaskID}, j.Rules)
	if err != nil {
		return refuse(err)
	}
	r := relationOf(req.Type)
	if !j.board.removeEdge(tasks[0], r, tasks[1]) {
		return answer(&dibs.DeleteReply{})
	}
	j.emitEdge(dibs.EventUnlinked, tasks[0], r, tasks[1])
	return answer(&dibs.DeleteReply{Deleted: 1})
}

func (b *board) listEdges(t *task, req *dibs.ListEdgesRequest) Result {
	reply := &dibs.EdgesReply{TaskID: t.ID}
	collect := func(keys func(*task, span) iter.Seq[edgeKey], edge func(edgeKey) dibs.Edge) {
		room := cmp.Or(req.Limit, math.MaxInt)
		for r, edgeType := range edgeTypes {
			if len(req.Types) > 0 && !slices.Contains(req.Types, edgeType) {
				continue
			}
			for k := range keys(t, relation(r).only()) {
				if room--; room < 0 {
					return
				}
				reply.Edges = append(reply.Edges, edge(k))
			}
		}
	}
	if req.Direction != "incoming" {
		collect(b.graph.from, func(k edgeKey) dibs.Edge { return b.edge(t, k.relation(), b.tasks.at(k.far())) })
	}
	if req.Direction != "outgoing" {
		collect(b.graph.into, b.incomingEdge)
	}
	return fresh(reply)
}

func (b *board) incomingEdge(k edgeKey) dibs.Edge {
	return b.edge(b.tasks.at(k.far()), k.relation(), b.tasks.at(k.near()))
}

// descendants returns t's children, and with recursive theirs, breadth first.
func (b *board) descendants(t *task, req *dibs.ChildrenRequest) (found []*task) {
	tree := &b.graph.openBranches
	if req.IncludeClosed {
		tree = &b.graph.outgoing
	}
	for parents := []*task{t}; len(parents) > 0; parents = parents[1:] {
		for k := range scan(tree, parents[0], parentChild.only()) {
			child := b.tasks.at(k.far())
			if req.IncludeClosed || child.IsOpen() {
				found = append(found, child)
			}
			if req.Recursive {
				parents = append(parents, child)
			}
		}
	}
	return found
}
