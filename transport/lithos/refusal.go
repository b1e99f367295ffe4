package lithos

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/mcpkit"
)

// The codes of Lithos that the core does not have.
const (
	errAgentNotFound   dibs.Code = "agent_not_found"
	errAmbiguousPrefix dibs.Code = "ambiguous_id_prefix"
	errClaimFailed     dibs.Code = "claim_failed"
	errClaimNotFound   dibs.Code = "claim_not_found"
	errEdgeType        dibs.Code = "invalid_edge_type"
	errMetadataKey     dibs.Code = "invalid_metadata_key"
	errReceiptNotFound dibs.Code = "receipt_not_found"
	errRelationType    dibs.Code = "invalid_relation_type"
	errSelfEdge        dibs.Code = "self_edge"
	errTaskType        dibs.Code = "invalid_task_type"
)

var renamed = map[dibs.Code]dibs.Code{
	dibs.ErrAmbiguousID: errAmbiguousPrefix,
	dibs.ErrClaimHeld:   errClaimFailed,
	dibs.ErrClaimLost:   errClaimNotFound,
	dibs.ErrNotFound:    errAgentNotFound,
	dibs.ErrTaskClosed:  dibs.ErrTaskNotFound,
	dibs.ErrTooLarge:    dibs.ErrInvalidInput,
}

type refusal struct {
	Status           string           `json:"status"`
	Code             dibs.Code        `json:"code"`
	Message          string           `json:"message"`
	Candidates       []dibs.Candidate `json:"candidates,omitempty"`
	CurrentUpdatedAt dibs.Time        `json:"current_updated_at,omitzero"`
}

func refuse(err *dibs.Error) mcpkit.Result {
	r := refusal{"error", err.Code, err.Message, err.Candidates, err.CurrentUpdatedAt}
	switch err.Code {
	case dibs.ErrUnauthorized, dibs.ErrForbidden, dibs.ErrOverloaded, dibs.ErrUnavailable, dibs.ErrOutcomeUnknown, dibs.ErrInternal:
		// Lithos has no such refusals, and a client must not take one for a verdict on the task.
		return mcpkit.Errorf("%v", err)
	case dibs.ErrTaskNotFound:
		r.Message = noSuchTask(err.TaskID)
	case dibs.ErrCycle:
		if len(err.Cycle) == 2 {
			r.Code, r.Message = errSelfEdge, "an edge needs two different tasks"
		}
	}
	if code, ok := renamed[err.Code]; ok {
		r.Code = code
	}
	return mcpkit.JSON(r)
}

// noSuchTask does not speak of keys, as the core's message does.
func noSuchTask(ref string) string { return fmt.Sprintf("no task's id is or begins with %.80q", ref) }

const wholeIDLength = 36

// isUnknown reports whether err is about a whole id that no task has. Each tool
// has its own answer to that, while a prefix without a match is always refused.
func isUnknown(err error) bool {
	return errors.Is(err, dibs.ErrTaskNotFound) && utf8.RuneCountInString(dibs.AsError(err).TaskID) >= wholeIDLength
}

// unknownAs gives the code to an error about an unknown task, and leaves others alone.
func unknownAs(code dibs.Code, err error) error {
	if isUnknown(err) {
		return dibs.Errorf(code, "%s", noSuchTask(dibs.AsError(err).TaskID))
	}
	return err
}

// afterResolving returns the error for a call whose arguments have a fault:
// Lithos resolves task ids first, so a fault in those comes before it.
func afterResolving(ctx context.Context, client *dibs.Client, fault *dibs.Error, ids ...string) error {
	if len(ids) > 0 {
		if _, err := client.Resolve(ctx, dibs.ResolveRequest{TaskIDs: ids}); err != nil {
			return err
		}
	}
	return fault
}

// checkReserved refuses the metadata keys in which older Lithos kept dependencies.
func checkReserved(metadata dibs.JSON) *dibs.Error {
	for key := range metadata.Members() {
		if key == "depends_on" || key == "blocked_on" {
			return dibs.Errorf(errMetadataKey, "metadata may not have the key %q; dependencies are edges, made with depends_on or lithos_task_edge_upsert", key)
		}
	}
	return nil
}

// emptyIfUnknown answers a read about an unknown task with an empty list under key.
func emptyIfUnknown(key string, err error) (any, error) {
	if isUnknown(err) {
		return jsontext.Value(`{"` + key + `":[]}`), nil
	}
	return nil, err
}
