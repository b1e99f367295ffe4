package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/dibs/dibs"
)

type tirithArguments struct {
	Agent       string   `json:"agent"`
	TaskID      string   `json:"task_id,omitzero"`
	Title       string   `json:"title,omitzero"`
	Description string   `json:"description,omitzero"`
	Priority    int      `json:"priority,omitzero"`
	Status      string   `json:"status,omitzero"`
	Note        string   `json:"note,omitzero"`
	Paths       []string `json:"paths,omitempty"`
	Reason      string   `json:"reason,omitzero"`
	Limit       int      `json:"limit,omitzero"`
}

// dialectTask is what the benchmark reads of a Tirith or looprig task.
type dialectTask struct {
	ID string `json:"id"`
}

// dialectReply is what it reads of their answers.
type dialectReply struct {
	Status     string        `json:"status"`
	Message    string        `json:"message"`
	Task       dialectTask   `json:"task"`
	Tasks      []dialectTask `json:"tasks"`
	NextBefore string        `json:"next_before"`
}

// native returns the reply to call, with only what both have in common.
func (got *dialectReply) native(call *dibs.Call) any {
	reply := call.Op.NewReply()
	switch r := reply.(type) {
	case *dibs.CreateReply:
		r.Task.ID = got.Task.ID
	case *dibs.GetReply:
		r.Task.ID = got.Task.ID
	case *dibs.PullReply:
		r.Task, r.Claim = &dibs.Task{ID: got.Task.ID}, new(dibs.Claim)
	case *dibs.ListReply:
		r.Tasks, r.NextCursor = make([]dibs.Brief, len(got.Tasks)), got.NextBefore
	}
	return reply
}

type tirithBackend struct{ *tools }

// Tirith presents that dialect's tools as the native operations that they are most like.
func Tirith(to Endpoint) *dibs.Client {
	return dibs.NewClient(tirithBackend{newTools(to)}).With(dibs.Scope{Rules: dibs.ByName})
}

func (b tirithBackend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	name, args := tirithTool(call.Request)
	if name == "" {
		return nil, errors.ErrUnsupported
	}
	args.Agent = call.Agent
	got := new(dialectReply)
	if err := b.callDialect(ctx, "tirith", call.Board, name, &args, got); err != nil {
		return nil, err
	}
	if got.Status != "ok" {
		return nil, fmt.Errorf("%s gave %q: %s", name, got.Status, got.Message)
	}
	return got.native(call), nil
}

func tirithTool(req dibs.Request) (name string, args tirithArguments) {
	switch r := req.(type) {
	case *dibs.CreateRequest:
		// A pull has no tags to go by, so this puts the task before any others.
		return "task_create", tirithArguments{Title: r.Title, Description: r.Description, Priority: 1}
	case *dibs.ClaimRequest:
		return "task_update", tirithArguments{TaskID: r.TaskID, Status: "in_progress"}
	case *dibs.ReleaseRequest:
		return "task_update", tirithArguments{TaskID: r.TaskID, Status: "todo"}
	case *dibs.PullRequest:
		return "task_pull", args
	case *dibs.CompleteRequest:
		return "task_update", tirithArguments{TaskID: r.TaskID, Status: "done", Note: r.Outcome}
	case *dibs.ListRequest:
		return "task_list", tirithArguments{Limit: r.Limit}
	case *dibs.LockRequest:
		return "claim", tirithArguments{Paths: r.Paths, Reason: "timing"}
	case *dibs.UnlockRequest:
		return "release", args
	}
	return "", args
}
