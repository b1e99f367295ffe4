package dibs

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
)

// Code says why a call was refused. It is an error itself, so that
// errors.Is(err, dibs.ErrClaimHeld) works; errors.As gives the [*Error].
type Code string

func (c Code) Error() string { return string(c) }

// The codes of an [Error].
const (
	ErrInvalidInput    Code = "invalid_input"     // the request is malformed; Field names the argument
	ErrAmbiguousID     Code = "ambiguous_id"      // an id prefix fits several tasks; see Candidates
	ErrUnauthorized    Code = "unauthorized"      // no bearer token, or an unknown one
	ErrForbidden       Code = "forbidden"         // the bearer token does not allow this
	ErrTaskNotFound    Code = "task_not_found"    // TaskID is what named no task
	ErrNotFound        Code = "not_found"         // no such agent, edge, message, member or route
	ErrClaimHeld       Code = "claim_held"        // someone else has the claim; see Holder
	ErrClaimLost       Code = "claim_lost"        // the token is void for good; Holder has the claim now, if anyone
	ErrVersionConflict Code = "version_conflict"  // the task changed since; see CurrentUpdatedAt
	ErrTaskBlocked     Code = "task_blocked"      // the task waits for others; see Blockers
	ErrTaskClosed      Code = "task_closed"       // the task is completed or cancelled
	ErrTaskNotResolved Code = "task_not_resolved" // the task to reopen is open
	ErrCycle           Code = "cycle"             // the edge would close the ring in Cycle
	ErrParentExists    Code = "parent_exists"     // the child has another parent
	ErrNotAGate        Code = "not_a_gate"        // waits_on_gate must start at a gate
	ErrPathLocked      Code = "path_locked"       // a path overlaps one that is held; see Holder
	ErrRequestIDReused Code = "request_id_reused" // the request id came before with other arguments
	ErrEventsGone      Code = "events_gone"       // those events are no longer kept; read afresh, then watch from LastEvent
	ErrTooLarge        Code = "too_large"         // past a limit on input
	ErrOverloaded      Code = "overloaded"        // a queue or table is full; nothing happened, so try later
	ErrInternal        Code = "internal"          // a bug in dibs
	ErrUnavailable     Code = "unavailable"       // no quorum or no node; it did not happen
	ErrOutcomeUnknown  Code = "outcome_unknown"   // it may have happened; retry with the same request id
)

// HTTPStatus is the status with which the HTTP front end sends c.
func (c Code) HTTPStatus() int {
	switch c {
	case ErrInvalidInput, ErrAmbiguousID:
		return http.StatusBadRequest
	case ErrUnauthorized:
		return http.StatusUnauthorized
	case ErrForbidden:
		return http.StatusForbidden
	case ErrTaskNotFound, ErrNotFound:
		return http.StatusNotFound
	case ErrEventsGone:
		return http.StatusGone
	case ErrTooLarge:
		return http.StatusRequestEntityTooLarge
	case ErrOverloaded:
		return http.StatusTooManyRequests
	case ErrInternal:
		return http.StatusInternalServerError
	case ErrUnavailable, ErrOutcomeUnknown:
		return http.StatusServiceUnavailable
	default:
		return http.StatusConflict
	}
}

// Error is a refusal, with what the caller needs to go on. It never holds a token.
type Error struct {
	Code             Code        `json:"code"`
	Message          string      `json:"message"`
	Field            string      `json:"field,omitzero"`
	TaskID           string      `json:"task_id,omitzero"`
	Holder           *Holder     `json:"holder,omitzero"`
	CurrentUpdatedAt Time        `json:"current_updated_at,omitzero"`
	Candidates       []Candidate `json:"candidates,omitempty"`
	Blockers         []Blocker   `json:"blockers,omitempty"`
	Cycle            []string    `json:"cycle,omitempty"` // begins and ends with the same task
	LastEvent        uint64      `json:"last_event,omitzero"`

	// Cause is a local error behind this one, such as context.Canceled.
	Cause error `json:"-" msgpack:"-"`
}

// Holder describes the claim or path lock that stands in a caller's way.
type Holder struct {
	Agent     string `json:"agent"`
	TaskID    string `json:"task_id,omitzero"`
	Aspect    string `json:"aspect,omitzero"`
	Path      string `json:"path,omitzero"`
	Fence     Fence  `json:"fence"`
	ExpiresAt Time   `json:"expires_at"`
}

// Candidate is one of the tasks that an ambiguous prefix fits.
type Candidate struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

// Errorf makes an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid makes an [ErrInvalidInput] whose message begins with the field's name.
func Invalid(field, format string, args ...any) *Error {
	return &Error{Code: ErrInvalidInput, Field: field, Message: field + " " + fmt.Sprintf(format, args...)}
}

// AsError returns the *Error in err, or else wraps err as [ErrInternal].
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: ErrInternal, Message: err.Error(), Cause: err}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// Is matches the error's [Code].
func (e *Error) Is(target error) bool { return target == error(e.Code) }

// Unwrap returns the Cause.
func (e *Error) Unwrap() error { return e.Cause }

// MarshalJSON adds "status": "error".
func (e *Error) MarshalJSON() ([]byte, error) {
	type Fields Error
	return json.Marshal(struct {
		Status string `json:"status"`
		*Fields
	}{"error", (*Fields)(e)})
}
