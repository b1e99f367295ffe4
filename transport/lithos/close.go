package lithos

import (
	"context"

	"github.com/dibs/dibs"
)

// feedback rates notes, which dibs does not keep. It only rides on the event.
type feedback struct {
	CitedNodes      []string `json:"cited_nodes,omitzero" doc:"Shown only in the event"`
	MisleadingNodes []string `json:"misleading_nodes,omitzero" doc:"Shown only in the event"`
	ReceiptID       *string  `json:"receipt_id,omitzero" doc:"Leave it out: this server issues no receipts"`
}

type completeArgs struct {
	caller
	Outcome *string `json:"outcome"`
	feedback
}

func completeTask(ctx context.Context, client *dibs.Client, a *completeArgs) (any, error) {
	rates := a.CitedNodes != nil || a.MisleadingNodes != nil
	if rates && a.ReceiptID != nil {
		fault := dibs.Errorf(errReceiptNotFound, "this server keeps no retrieval receipts; complete the task without receipt_id")
		return nil, afterResolving(ctx, client, fault, a.TaskID)
	}
	req := dibs.CompleteRequest{TaskID: a.TaskID, Outcome: orEmpty(a.Outcome), Blanks: blankIf(a.Outcome, dibs.BlankOutcome)}
	if rates || a.ReceiptID != nil {
		var err error
		if req.Annotation, err = dibs.JSONOf(&a.feedback); err != nil {
			return nil, err
		}
	}
	reply, err := client.As(a.Agent).Complete(ctx, req)
	if err != nil {
		return nil, err
	}
	return &struct {
		success
		Unblocked []string `json:"unblocked"`
		stamped
	}{succeeded, reply.Unblocked, stampOf(&reply.Task)}, nil
}

type cancelArgs struct {
	caller
	Reason *string `json:"reason" doc:"Shown only in the event"`
}

func cancelTask(ctx context.Context, client *dibs.Client, a *cancelArgs) (any, error) {
	reply, err := client.As(a.Agent).Cancel(ctx, dibs.CancelRequest{
		TaskID: a.TaskID, Reason: orEmpty(a.Reason), Blanks: blankIf(a.Reason, dibs.BlankOutcome),
	})
	if err != nil {
		return nil, err
	}
	return &struct {
		success
		stamped
	}{succeeded, stampOf(&reply.Task)}, nil
}

func reopenTask(ctx context.Context, client *dibs.Client, a *caller) (any, error) {
	reply, err := client.As(a.Agent).Reopen(ctx, dibs.ReopenRequest{TaskID: a.TaskID})
	if err != nil {
		return nil, err
	}
	return &struct {
		success
		Reblocked []string `json:"reblocked"`
		stamped
	}{succeeded, reply.Reblocked, stampOf(&reply.Task)}, nil
}
