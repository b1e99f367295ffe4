package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

const defaultGraphed = 2000

// graph is some tasks and the edges among them.
type graph struct {
	Tasks []graphTask `json:"tasks"`
	Edges []dibs.Edge `json:"edges"`
}

type graphTask struct {
	ID    string     `json:"id"`
	Key   string     `json:"key,omitzero"`
	Title string     `json:"title"`
	State dibs.State `json:"state"`
}

func graphCommand() *cobra.Command {
	var (
		req    dibs.ListRequest
		format = "tree"
		all    bool
		limit  uint
	)
	cmd := &cobra.Command{
		Use:   "graph [TASK]",
		Short: "Draw what waits for what",
		Long: `Draw the open tasks, each below those that it waits for or is part of.
With TASK, draw all that leads to it and all that follows from it, closed or not.`,
		Example: "  dibs graph\n  dibs graph parser --format mermaid\n  dibs graph --all --format dot | dot -Tsvg > board.svg",
		Args:    cobra.MaximumNArgs(1),
	}
	choiceFlag(cmd, &format, "format", "how to draw it", "tree", "dot", "mermaid")
	cmd.Flags().BoolVar(&all, "all", false, "completed and cancelled tasks too")
	cmd.Flags().StringSliceVarP(&req.Tags, "tag", "t", nil, "only tasks with this `TAG` (repeatable)")
	cmd.Flags().UintVarP(&limit, "limit", "n", defaultGraphed, "draw at most `N` tasks; 0 for no limit")

	return clientCommand(cmd, func(s *session, args []string) (err error) {
		if !all {
			req.Status = dibs.StatusOpen
		}
		var tasks []dibs.Detail
		switch {
		case len(args) == 0:
			tasks, err = queryGraph(s, req, limit)
		case len(req.Tags) > 0:
			err = usagef("give either TASK or --tag")
		default:
			tasks, err = walkGraph(s, args[0], limit)
		}
		if err != nil {
			return err
		}
		g := newGraph(tasks)
		if s.flags.json {
			return printJSON(s.out, g)
		}
		return g.draw(s.out, format)
	})
}

// newGraph drops the edges that lead outside tasks.
func newGraph(tasks []dibs.Detail) *graph {
	g, has := new(graph), map[string]bool{}
	for _, task := range tasks {
		g.Tasks = append(g.Tasks, graphTask{task.ID, task.Key, task.Title, task.State})
		g.Edges = append(g.Edges, task.Edges...)
		has[task.ID] = true
	}
	g.Edges = slices.DeleteFunc(g.Edges, func(edge dibs.Edge) bool { return !has[edge.FromTaskID] })
	return g
}

func queryGraph(s *session, req dibs.ListRequest, limit uint) ([]dibs.Detail, error) {
	tasks, _, err := readPages(s, req, limit, func(req dibs.ListRequest) ([]dibs.Detail, int, string, error) {
		page, err := s.client.Query(s.ctx, dibs.QueryRequest{ListRequest: req, WithEdges: true})
		if err != nil {
			return nil, 0, "", err
		}
		return page.Tasks, page.Total, page.NextCursor, nil
	})
	return tasks, err
}

// walkGraph reads the tasks upstream and downstream of one, nearest first.
func walkGraph(s *session, start string, limit uint) (tasks []dibs.Detail, _ error) {
	type step struct {
		taskID   string
		up, down bool
	}
	bar := newProgress(s.errOut, "Reading", -1)
	defer bar.Close()
	seen := map[string]bool{}
	for queue := []step{{start, true, true}}; len(queue) > 0; queue = queue[1:] {
		here := queue[0]
		if seen[here.taskID] {
			continue
		}
		if limit > 0 && uint(len(tasks)) == limit {
			s.remark("Showing the nearest %s; --limit 0 shows all.", plural(len(tasks), "task"))
			break
		}
		got, err := s.client.Get(s.ctx, dibs.GetRequest{TaskID: here.taskID})
		if err != nil {
			return nil, err
		}
		task := dibs.Detail{Task: got.Task}
		seen[task.ID] = true
		edges, err := s.client.ListEdges(s.ctx, dibs.ListEdgesRequest{TaskID: task.ID})
		if err != nil {
			return nil, err
		}
		for _, edge := range edges.Edges {
			if edge.ToTaskID == task.ID {
				if task.Edges = append(task.Edges, edge); here.up {
					queue = append(queue, step{taskID: edge.FromTaskID, up: true})
				}
			} else if here.down {
				queue = append(queue, step{taskID: edge.ToTaskID, down: true})
			}
		}
		tasks = append(tasks, task)
		_ = bar.Add(1)
	}
	return tasks, nil
}
