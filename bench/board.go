package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/dibs/dibs"
)

const (
	benchAgent = "bench"
	planTasks  = 5000 // in one task_plan of the set-up
	waitSecs   = 50   // the most that MCP allows
)

// Board is a dibs board as a [System] and a [Queue].
type Board struct {
	Client *dibs.Client // carries the measured calls
	Setup  *dibs.Client // makes the tasks, which not every interface can do in bulk
}

// NewKeys implements [System].
func (b Board) NewKeys(ctx context.Context, n int) ([]string, error) {
	return plan(ctx, b.Setup, n, func(i int) dibs.CreateRequest {
		return dibs.CreateRequest{Title: "Task " + strconv.Itoa(i)}
	})
}

// Stock implements [Queue].
func (b Board) Stock(ctx context.Context, n int) error {
	stats, err := b.Setup.Stats(ctx)
	if err == nil {
		_, err = b.NewKeys(ctx, max(n-stats.Counts.Ready, 0))
	}
	return err
}

// NewSession implements [System].
func (b Board) NewSession(_ context.Context, client int) (Session, error) {
	return newWorker(b.Client, client), nil
}

// NewPuller implements [Queue].
func (b Board) NewPuller(client int) Puller { return newWorker(b.Client, client) }

// plan makes n tasks and returns their ids. A task may name the ref of another
// whose index has the same quotient by planTasks.
func plan(ctx context.Context, client *dibs.Client, n int, task func(i int) dibs.CreateRequest) ([]string, error) {
	ids := make([]string, 0, n)
	for len(ids) < n {
		batch := make([]dibs.PlanTask, min(planTasks, n-len(ids)))
		for j := range batch {
			batch[j] = dibs.PlanTask{Ref: ref(len(ids) + j), CreateRequest: task(len(ids) + j)}
		}
		reply, err := client.As(benchAgent).Plan(ctx, dibs.PlanRequest{Tasks: batch})
		if err != nil {
			return nil, err
		}
		for _, t := range batch {
			ids = append(ids, reply.IDs[t.Ref])
		}
	}
	return ids, nil
}

func ref(i int) string { return "t" + strconv.Itoa(i) }

// worker is one agent. It checks that each reply is about what it asked for.
type worker struct {
	client *dibs.Client
	agent  string
	token  string // of its latest claim
}

func newWorker(client *dibs.Client, number int) *worker {
	agent := benchAgent + "-" + strconv.Itoa(number)
	return &worker{client: client.As(agent), agent: agent}
}

func (w *worker) Claim(ctx context.Context, id string, wait bool) (uint64, error) {
	req := dibs.ClaimRequest{TaskID: id}
	if wait {
		req.WaitSecs = waitSecs
	}
	reply, err := w.client.Claim(ctx, req)
	if errors.Is(err, dibs.ErrClaimHeld) {
		return 0, ErrHeld
	}
	if err != nil {
		return 0, err
	}
	if reply.TaskID != id {
		return 0, wrongTask(id, reply.TaskID)
	}
	return uint64(reply.Claim.Fence), w.keep(&reply.Claim)
}

func (w *worker) keep(claim *dibs.Claim) error {
	if claim == nil || claim.Agent != w.agent || claim.Fence == 0 {
		return fmt.Errorf("the reply grants %s no claim", w.agent)
	}
	w.token = claim.Token
	return nil
}

func (w *worker) Release(ctx context.Context, id string) error {
	reply, err := w.client.Release(ctx, dibs.ReleaseRequest{TaskID: id, Token: w.token})
	if err == nil && reply.Task.ID != id {
		return wrongTask(id, reply.Task.ID)
	}
	return err
}

func (w *worker) Get(ctx context.Context, id string) error {
	reply, err := w.client.Get(ctx, dibs.GetRequest{TaskID: id})
	if err == nil && reply.Task.ID != id {
		return wrongTask(id, reply.Task.ID)
	}
	return err
}

func (w *worker) Pull(ctx context.Context) (string, error) {
	task, err := w.pull(ctx, nil)
	if err != nil {
		return "", err
	}
	return task.ID, nil
}

func (w *worker) pull(ctx context.Context, tags []string) (*dibs.Task, error) {
	reply, err := w.client.Pull(ctx, dibs.PullRequest{Tags: tags})
	if err != nil {
		return nil, err
	}
	if reply.Task == nil {
		return nil, ErrEmpty
	}
	return reply.Task, w.keep(reply.Claim)
}

func (w *worker) Complete(ctx context.Context, id string) error {
	reply, err := w.client.Complete(ctx, dibs.CompleteRequest{TaskID: id, Token: w.token})
	if err == nil && (reply.Task.ID != id || reply.Task.Status != dibs.StatusCompleted) {
		return fmt.Errorf("completed task %s, but the reply has %q as %q", id, reply.Task.ID, reply.Task.Status)
	}
	return err
}

func wrongTask(asked, got string) error {
	return fmt.Errorf("asked for task %s, but the reply is about %q", asked, got)
}
