package importer

import (
	"fmt"
	"slices"

	"github.com/dibs/dibs"
)

// Report tells what an import did or, in a dry run, would do.
type Report struct {
	Format Format     `json:"format"`
	DryRun bool       `json:"dry_run"`
	Tasks  dibs.Tally `json:"tasks"`
	Edges  dibs.Tally `json:"edges"`
	Agents dibs.Tally `json:"agents"`
	Losses []Loss     `json:"not_carried_over"`
}

// Loss is one way in which the board differs from the file.
type Loss struct {
	What  string   `json:"what"`
	Items []string `json:"items"` // each row, edge or field that it happened to
}

// losses groups items by what happened to them, in order of first occurrence.
type losses struct {
	groups []Loss
	index  map[string]int
}

func (l *losses) add(what, format string, args ...any) {
	i, known := l.index[what]
	if !known {
		if l.index == nil {
			l.index = map[string]int{}
		}
		i = len(l.groups)
		l.index[what], l.groups = i, append(l.groups, Loss{What: what})
	}
	l.groups[i].Items = append(l.groups[i].Items, fmt.Sprintf(format, args...))
}

func (l *losses) clone() (other losses) {
	for _, group := range l.groups {
		for _, item := range group.Items {
			other.add(group.What, "%s", item)
		}
	}
	return other
}

const edgeWithoutTask = "edges dropped: a task at one end is missing"

var refusedEdges = map[dibs.Code]string{
	dibs.ErrTaskNotFound: edgeWithoutTask,
	dibs.ErrCycle:        "edges dropped: they would close a cycle",
	dibs.ErrParentExists: "edges dropped: the child has a parent already",
	dibs.ErrNotAGate:     "edges dropped: waits_on_gate must start at a gate",
}

func (l *losses) addEdge(what string, e dibs.Edge) {
	l.add(what, "%s → %s (%s)", e.FromTaskID, e.ToTaskID, e.Type)
}

func (r *Report) count(reply *dibs.ImportReply, lost *losses) {
	for sum, part := range map[*dibs.Tally]dibs.Tally{&r.Tasks: reply.Tasks, &r.Edges: reply.Edges, &r.Agents: reply.Agents} {
		sum.Added += part.Added
		sum.Present += part.Present
	}
	for _, dropped := range reply.Dropped {
		what, known := refusedEdges[dropped.Code]
		if !known {
			what = "edges dropped: " + string(dropped.Code)
		}
		lost.addEdge(what, dropped.Edge)
	}
	for _, warning := range reply.Warnings {
		lost.add("tasks that differ from the one on the board", "%s", warning)
	}
	r.Losses = slices.Clip(lost.groups)
}
