package mcp

import (
	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/mcpkit"
)

// hints tell a model what to do after each refusal.
var hints = map[dibs.Code]string{
	dibs.ErrInvalidInput:    "Nothing changed. Correct the argument and call again.",
	dibs.ErrAmbiguousID:     "Call again with the full id of one of the candidates.",
	dibs.ErrUnauthorized:    "Retrying will not help. Ask your user to set this server's bearer token.",
	dibs.ErrForbidden:       "Retrying will not help. Ask your user for a bearer token that allows this.",
	dibs.ErrTaskNotFound:    "Find the task with task_list, using text to search.",
	dibs.ErrClaimHeld:       "If the claim is yours, send its token. If not, take other work with task_pull, or queue with task_claim and wait_secs.",
	dibs.ErrClaimLost:       "Stop this work: it is no longer yours. Take other work with task_pull.",
	dibs.ErrVersionConflict: "Read the task with task_get, redo your edit on what it says now, and send its updated_at.",
	dibs.ErrTaskBlocked:     "Finish the blockers first, or take a ready task with task_pull.",
	dibs.ErrTaskClosed:      "Take other work with task_pull, or use task_reopen if it needs more.",
	dibs.ErrTaskNotResolved: "The task is open already; nothing more is needed.",
	dibs.ErrCycle:           "Nothing changed. Drop one of the dependencies in the cycle.",
	dibs.ErrParentExists:    "Clear the task's parent_task_id with task_update first.",
	dibs.ErrPathLocked:      "Leave those files alone for now. Queue with wait_secs, or take other work with task_pull.",
	dibs.ErrRequestIDReused: "Call again without request_id.",
	dibs.ErrTooLarge:        "Nothing changed. Send less, or split it over several calls.",
	dibs.ErrOverloaded:      "Nothing changed. Wait a few seconds and call again.",
	dibs.ErrUnavailable:     "Nothing changed. Wait a few seconds and call again.",
	dibs.ErrOutcomeUnknown:  "Check with task_get or task_list whether it happened before you repeat it. If you hold a claim whose token you never saw, use task_claim with takeover.",
	dibs.ErrInternal:        "Check with task_get whether it happened, and tell your user.",
}

// refusal is a dibs.Error as a model sees it.
type refusal struct {
	Status string `json:"status"`
	errorFields
	Hint string `json:"hint,omitzero"`
}

type errorFields dibs.Error // without its MarshalJSON

func refuse(err error) mcpkit.Result {
	e := dibs.AsError(err)
	result := fit(&refusal{Status: "error", errorFields: errorFields(*e), Hint: hints[e.Code]})
	result.IsError = true
	return result
}
