package wire

import (
	"context"
	"errors"

	"github.com/dibs/dibs"
)

// LithosArguments are the arguments of every Lithos tool that the benchmark uses.
type LithosArguments struct {
	TaskID        string    `json:"task_id,omitzero"`
	Aspect        string    `json:"aspect,omitzero"`
	Agent         string    `json:"agent,omitzero"`
	Title         string    `json:"title,omitzero"`
	Description   string    `json:"description,omitzero"`
	Tags          []string  `json:"tags,omitempty"`
	Metadata      dibs.JSON `json:"metadata,omitzero"`
	MetadataMatch dibs.JSON `json:"metadata_match,omitzero"`
	Project       string    `json:"project,omitzero"`
	Status        string    `json:"status,omitzero"`
	Outcome       string    `json:"outcome,omitzero"`
	Reason        string    `json:"reason,omitzero"`
	Summary       string    `json:"summary,omitzero"`
	Recursive     bool      `json:"recursive,omitzero"`
}

// LithosReply is what the benchmark reads of any Lithos tool's answer.
type LithosReply struct {
	Code      string       `json:"code"` // of a refusal
	Message   string       `json:"message"`
	TaskID    string       `json:"task_id"`
	ExpiresAt dibs.Time    `json:"expires_at"`
	Task      dibs.Task    `json:"task"`
	Tasks     []dibs.Brief `json:"tasks"`
}

// Lithos is a client of the Lithos dialect.
type Lithos struct{ *tools }

// NewLithos returns a client, which connects when it is first used.
func NewLithos(to Endpoint) Lithos { return Lithos{newTools(to)} }

// Client presents the tools as the native operations that they match. Replies
// have only what both have in common.
func (l Lithos) Client() *dibs.Client { return dibs.NewClient(l).With(dibs.Scope{Rules: dibs.ByName}) }

// Tool calls the tool lithos_{name}.
func (l Lithos) Tool(ctx context.Context, board, name string, args LithosArguments) (*LithosReply, error) {
	reply := new(LithosReply)
	if err := l.callDialect(ctx, "lithos", board, "lithos_"+name, &args, reply); err != nil {
		return nil, err
	}
	switch reply.Code {
	case "":
		return reply, nil
	case "claim_failed":
		return nil, &dibs.Error{Code: dibs.ErrClaimHeld, Message: reply.Message}
	}
	return nil, &dibs.Error{Code: dibs.Code(reply.Code), Message: reply.Message}
}

// Call implements [dibs.Backend].
func (l Lithos) Call(ctx context.Context, call *dibs.Call) (any, error) {
	args, ok := lithosArguments(call)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	if call.Op.Kind == dibs.KindWrite {
		args.Agent = call.Agent
	}
	got, err := l.Tool(ctx, call.Board, call.Op.Name, args)
	if err != nil {
		return nil, err
	}
	reply := call.Op.NewReply()
	switch r := reply.(type) {
	case *dibs.ClaimReply:
		// Every lease is as long as the next, so expiries rise as fences do.
		r.TaskID, r.Claim = got.TaskID, dibs.Claim{Agent: call.Agent, Fence: dibs.Fence(got.ExpiresAt), ExpiresAt: got.ExpiresAt}
	case *dibs.CreateReply:
		r.Task.ID = got.TaskID
	case *dibs.TaskReply:
		r.Task.ID = got.TaskID
	case *dibs.GetReply:
		r.Task = got.Task
	case *dibs.ListReply:
		r.Tasks = got.Tasks
	}
	return reply, nil
}

func lithosArguments(call *dibs.Call) (args LithosArguments, ok bool) {
	switch r := call.Request.(type) {
	case *dibs.ClaimRequest:
		return LithosArguments{TaskID: r.TaskID, Aspect: dibs.WorkAspect}, r.WaitSecs == 0
	case *dibs.RenewRequest:
		return LithosArguments{TaskID: r.TaskID, Aspect: dibs.WorkAspect}, true
	case *dibs.ReleaseRequest:
		return LithosArguments{TaskID: r.TaskID, Aspect: dibs.WorkAspect}, true
	case *dibs.GetRequest:
		return LithosArguments{TaskID: r.TaskID}, true
	case *dibs.CreateRequest:
		return LithosArguments{Title: r.Title, Description: r.Description, Tags: r.Tags, Metadata: r.Metadata}, true
	case *dibs.UpdateRequest:
		return LithosArguments{TaskID: r.TaskID, Title: r.Title, Description: r.Description, Metadata: r.Metadata}, true
	case *dibs.ListRequest:
		return LithosArguments{Tags: r.Tags}, true
	case *dibs.CompleteRequest:
		return LithosArguments{TaskID: r.TaskID, Outcome: r.Outcome}, true
	case *dibs.CancelRequest:
		return LithosArguments{TaskID: r.TaskID, Reason: r.Reason}, true
	case *dibs.ReopenRequest:
		return LithosArguments{TaskID: r.TaskID}, true
	case *dibs.PostFindingRequest:
		return LithosArguments{TaskID: r.TaskID, Summary: r.Summary}, true
	}
	return args, false
}
