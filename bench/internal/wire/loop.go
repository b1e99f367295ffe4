package wire

import (
	"context"
	"errors"

	"github.com/dibs/dibs"
)

type loopArguments struct {
	TaskID      string    `json:"taskId,omitzero"`
	Subject     string    `json:"subject,omitzero"`
	Description string    `json:"description,omitzero"`
	Metadata    dibs.JSON `json:"metadata,omitzero"`
	Status      string    `json:"status,omitzero"`
}

type loopBackend struct{ *tools }

// Loop presents looprig's tools as the native operations that they are most like.
func Loop(to Endpoint) *dibs.Client {
	return dibs.NewClient(loopBackend{newTools(to)}).With(dibs.Scope{Rules: dibs.ByName})
}

func (b loopBackend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	name, args := loopTool(call.Request)
	if name == "" {
		return nil, errors.ErrUnsupported
	}
	got := new(dialectReply)
	if err := b.callDialect(ctx, "loop", call.Board, name, &args, inText{got}); err != nil {
		return nil, err
	}
	return got.native(call), nil
}

func loopTool(req dibs.Request) (name string, args loopArguments) {
	switch r := req.(type) {
	case *dibs.CreateRequest:
		return "TaskCreate", loopArguments{Subject: r.Title, Description: r.Description, Metadata: r.Metadata}
	case *dibs.UpdateRequest:
		return "TaskUpdate", loopArguments{TaskID: r.TaskID, Subject: r.Title, Description: r.Description, Metadata: r.Metadata}
	case *dibs.GetRequest:
		return "TaskGet", loopArguments{TaskID: r.TaskID}
	case *dibs.ClaimRequest:
		return "TaskUpdate", loopArguments{TaskID: r.TaskID, Status: "in_progress"}
	case *dibs.ReleaseRequest:
		return "TaskUpdate", loopArguments{TaskID: r.TaskID, Status: "pending"}
	case *dibs.CompleteRequest:
		return "TaskUpdate", loopArguments{TaskID: r.TaskID, Status: "completed"}
	case *dibs.CancelRequest:
		return "TaskUpdate", loopArguments{TaskID: r.TaskID, Status: "deleted"}
	case *dibs.ListRequest:
		return "TaskList", args
	}
	return "", args
}
