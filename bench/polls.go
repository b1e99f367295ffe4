package bench

import (
	"context"
	"fmt"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/bench/internal/wire"
)

// pollAnswer is the number of tasks in every answer, and Lithos's default limit.
const pollAnswer = 50

// MinTasks is the smallest board that [Local.Polls] and [Scale] lay out.
const MinTasks = 1000

// Poll is how long a dashboard's read through the Lithos dialect takes.
type Poll struct {
	Read   string `json:"read"`
	Tasks  int    `json:"tasks"`  // on the board
	Answer int    `json:"answer"` // tasks in each reply
	Result
}

// Polls fills a board, then times Lithos's reads of it. Each answer has the same
// size on any board, so what time it gains with the board is wasted.
func (l *Local) Polls(ctx context.Context, tasks int, load Load) ([]Poll, error) {
	if tasks < MinTasks {
		return nil, fmt.Errorf("a board needs %d tasks or more, not %d", MinTasks, tasks)
	}
	t := l.Target
	t.Board = FreshBoard()
	conn, err := t.Open(ctx, Stream)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ids, err := plan(ctx, conn.Setup, tasks, polledTask)
	if err != nil {
		return nil, err
	}
	if err := awaitNoSnapshot(ctx, l.cluster.Nodes()...); err != nil {
		return nil, err
	}
	leader, err := t.leader(ctx)
	if err != nil {
		return nil, err
	}
	lithos := wire.NewLithos(leader)
	defer lithos.Close()

	reads := []struct {
		name, tool string
		args       wire.LithosArguments
	}{
		{"ready", "task_ready", wire.LithosArguments{}},
		{"ready, by project", "task_ready", wire.LithosArguments{Project: "atlas"}},
		{"blocked", "task_blocked", wire.LithosArguments{}},
		{"blocked, by tag", "task_blocked", wire.LithosArguments{Tags: []string{"late"}}},
		{"list, by status and tag", "task_list", wire.LithosArguments{Status: "open", Tags: []string{"early"}}},
		{"list, by metadata", "task_list", wire.LithosArguments{MetadataMatch: `{"project":"atlas"}`}},
		{"children, recursive", "task_children", wire.LithosArguments{TaskID: ids[0], Recursive: true}},
	}
	var polls []Poll
	for _, read := range reads {
		result, err := only(loop{Load: load, cycle: func(ctx context.Context, _ int, m *meter) error {
			sent := m.now()
			reply, err := lithos.Tool(ctx, t.Board, read.tool, read.args)
			if err == nil && len(reply.Tasks) != pollAnswer {
				err = fmt.Errorf("the answer has %d tasks, not %d", len(reply.Tasks), pollAnswer)
			}
			m.answered(0, sent)
			return err
		}}.run(ctx))
		if err != nil {
			return nil, fmt.Errorf("%s at %d tasks: %w", read.name, tasks, err)
		}
		polls = append(polls, Poll{read.name, tasks, pollAnswer, result})
	}
	return polls, t.DeleteBoard(ctx)
}

// polledTask lays the board out. What the filters look for is the oldest, since
// answers come newest first and a scan would so have the furthest to go.
func polledTask(i int) dibs.CreateRequest {
	task := dibs.CreateRequest{Title: "Polled task " + ref(i), Tags: []string{team(i)}, Metadata: `{"project":"other"}`}
	switch {
	case i == 0:
		task.TaskType = dibs.TypeEpic
	case i <= pollAnswer: // ready, and a tree under the epic
		task.Tags, task.Metadata, task.ParentTaskID = []string{"early"}, `{"project":"atlas"}`, ref(i/4)
	case i <= 2*pollAnswer:
		task.Tags, task.DependsOn = []string{"late"}, []string{ref(i - pollAnswer)}
	case i%2 == 1:
		task.DependsOn = []string{ref(i - 1)}
	}
	return task
}
