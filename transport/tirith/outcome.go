package tirith

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/mcpkit"
)

// The statuses of an outcome.
const (
	statusOK        = "ok"
	statusConflict  = "conflict"
	statusNotFound  = "not_found"
	statusNone      = "none"
	statusInvalid   = "invalid"
	statusCancelled = "cancelled"

	// statusError is no outcome of Tirith's, which has no quorum to lose.
	statusError = "error"
)

const (
	maxLineRunes    = 160
	maxPreviewRunes = 200 // of a message in an inbox
	shortIDLength   = 8
)

// result is a struct that embeds an outcome.
type result interface{ base() *outcome }

// outcome is what every result has.
type outcome struct {
	Status    string      `json:"status"`
	Message   string      `json:"message,omitzero"`
	Lost      []lostLease `json:"lost,omitempty"`
	Inbox     []preview   `json:"inbox,omitempty"`
	InboxMore int         `json:"inbox_more,omitzero"`

	summary string // follows the status in the text line
}

type lostLease struct {
	Path  string `json:"path"`
	Owner string `json:"owner"`
	At    string `json:"at"`
}

type preview struct {
	ID   string `json:"id"`
	From string `json:"from"`
	Text string `json:"text"`
	At   string `json:"at"`
}

func (o *outcome) base() *outcome { return o }

func ok(summary string) outcome { return outcome{Status: statusOK, summary: summary} }

func notOK(status, message string) outcome {
	return outcome{Status: status, Message: message, summary: message}
}

func (o *outcome) addNews(reply *dibs.TurnReply) {
	for _, lost := range reply.Lost {
		o.Lost = append(o.Lost, lostLease{lost.Path, lost.Agent, compact.time(lost.ExpiresAt)})
	}
	for _, m := range reply.Inbox.Messages {
		o.Inbox = append(o.Inbox, preview{compact.id(m.ID), m.From, firstRunes(m.Text, maxPreviewRunes), compact.time(m.At)})
	}
	o.InboxMore = reply.Inbox.More
}

func firstRunes(text string, n int) string { return fmt.Sprintf("%.*s", n, text) }

func (o *outcome) line() string {
	var line string
	if len(o.Lost) > 0 {
		line += fmt.Sprintf("warning: lost lease on %d path(s); ", len(o.Lost))
	}
	if len(o.Inbox) > 0 {
		line += fmt.Sprintf("inbox: %d; ", len(o.Inbox)+o.InboxMore)
	}
	if line += o.Status; o.summary != "" {
		line += ": " + o.summary
	}
	if cut := firstRunes(line, maxLineRunes); cut != line {
		line = cut + "…"
	}
	return strings.Join(strings.FieldsFunc(line, breaksLine), " ")
}

func encode(r result) mcpkit.Result {
	encoded := mcpkit.JSON(r)
	if !encoded.IsError {
		encoded.Text, encoded.IsError = r.base().line(), r.base().Status == statusError
	}
	return encoded
}

type refusal struct {
	outcome
	Owner string    `json:"owner,omitzero"`
	Since string    `json:"since,omitzero"`
	Lead  string    `json:"lead,omitzero"`
	Code  dibs.Code `json:"code,omitzero"` // with statusError
}

func refused(err *dibs.Error) result {
	switch err.Code {
	case dibs.ErrTaskNotFound, dibs.ErrNotFound:
		return &refusal{outcome: notOK(statusNotFound, err.Message)}
	case dibs.ErrInvalidInput, dibs.ErrAmbiguousID, dibs.ErrTooLarge, dibs.ErrForbidden:
		return &refusal{outcome: notOK(statusInvalid, err.Message)}
	case dibs.ErrClaimHeld:
		since := cmp.Or(err.CurrentUpdatedAt, dibs.Time(err.Holder.Fence))
		return &refusal{outcome: notOK(statusConflict, err.Message), Owner: err.Holder.Agent, Since: full.time(since)}
	case dibs.ErrPathLocked:
		message := "only the lead (" + err.Holder.Agent + ") may create tasks or take over another agent's; ask with message_send"
		return &refusal{outcome: notOK(statusConflict, message), Lead: err.Holder.Agent}
	default:
		return &refusal{outcome: notOK(statusError, err.Error()), Code: err.Code}
	}
}

// failed words an error in place of a reply.
func failed(ctx context.Context, err *dibs.Error) result {
	if ctx.Err() != nil {
		return new(notOK(statusCancelled, "the caller cancelled the call"))
	}
	return refused(err)
}

// form is how ids, times and empty lists are written. It never touches users' text.
type form bool

const (
	full    form = false
	compact form = true
)

func (f form) id(id string) string {
	if f == compact {
		return id[:min(len(id), shortIDLength)]
	}
	return id
}

func (f form) time(t dibs.Time) string {
	if f == compact {
		return t.Std().Format(time.RFC3339)
	}
	return t.Std().Format("2006-01-02T15:04:05.000000Z")
}

// listIn returns a list for a field tagged omitzero, which an empty one leaves out only in the compact form.
func listIn[T any](f form, items []T) []T {
	switch {
	case len(items) > 0:
		return items
	case f == compact:
		return nil
	default:
		return []T{}
	}
}

// orNull gives null in place of empty text.
func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
