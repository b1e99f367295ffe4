package lithos

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// Lithos's lists have no limit, so task records are appended straight to one
// buffer: no second copy of each task, and no reflection.

// extra is what a tool adds to each record.
type extra uint8

const (
	bare extra = iota
	withClaims
	withBlockers
)

func claimsIf(wanted bool) extra {
	if wanted {
		return withClaims
	}
	return bare
}

// recordBytes is about the size of a record without its free text.
const recordBytes = 400

func encodeTasks(tasks []dibs.Detail, more extra) jsontext.Value {
	size := len(`{"tasks":[]}`)
	for i := range tasks {
		t := &tasks[i]
		size += recordBytes + len(t.Title) + len(t.Description) + len(t.Outcome) + len(t.Metadata)
	}
	out := append(make(text, 0, size), `{"tasks":`...)
	out = list(out, tasks, func(out text, t *dibs.Detail) text { return out.record(t, more) })
	return jsontext.Value(append(out, '}'))
}

func encodeTask(task dibs.Task) jsontext.Value {
	return jsontext.Value(append(text(`{"task":`).record(&dibs.Detail{Task: task}, bare), '}'))
}

// text is JSON being written. Each method appends what comes before a value, then the value.
type text []byte

func (out text) record(t *dibs.Detail, more extra) text {
	out = out.quoted(`{"id":`, t.ID).quoted(`,"title":`, t.Title).
		nullable(`,"description":`, t.Description, t.Blanks&dibs.BlankDescription).
		quoted(`,"status":`, string(t.Status)).quoted(`,"task_type":`, string(t.TaskType)).
		quoted(`,"created_by":`, t.CreatedBy).stamp(`,"created_at":`, t.CreatedAt).
		stamp(`,"updated_at":`, t.UpdatedAt).stamp(`,"resolved_at":`, t.ResolvedAt).
		nullable(`,"outcome":`, t.Outcome, t.Blanks&dibs.BlankOutcome).
		object(`,"metadata":`, t.Metadata)
	out = list(append(out, `,"tags":`...), t.Tags, func(out text, tag *string) text { return out.quoted("", *tag) })
	switch more {
	case withClaims:
		out = list(append(out, `,"claims":`...), t.Claims, text.claim)
	case withBlockers:
		out = list(append(out, `,"blockers":`...), t.Blockers, text.blocker)
	}
	return append(out, '}')
}

func (out text) claim(c *dibs.Claim) text {
	return append(out.quoted(`{"agent":`, c.Agent).quoted(`,"aspect":`, c.Aspect).stamp(`,"expires_at":`, c.ExpiresAt), '}')
}

var blockerMessages = map[dibs.BlockerKind]string{
	dibs.BlockerTask:          "waits until %q is completed",
	dibs.BlockerGate:          "waits for the gate %q",
	dibs.BlockerUnsatisfiable: "waits for %q, which was cancelled; reopen and complete that one",
}

func (out text) blocker(b *dibs.Blocker) text {
	return append(out.quoted(`{"kind":`, string(b.Kind)).quoted(`,"task_id":`, b.TaskID).
		quoted(`,"type":`, string(b.Type)).quoted(`,"status":`, string(b.Status)).
		quoted(`,"message":`, fmt.Sprintf(blockerMessages[b.Kind], b.Title)), '}')
}

func list[T any](out text, items []T, item func(text, *T) text) text {
	out = append(out, '[')
	for i := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = item(out, &items[i])
	}
	return append(out, ']')
}

func (out text) quoted(before, value string) text {
	out, _ = jsontext.AppendQuote(append(out, before...), value) // the core admits only valid UTF-8
	return out
}

func (out text) nullable(before, value string, blank dibs.Blanks) text {
	if value == "" && blank == 0 {
		return append(append(out, before...), "null"...)
	}
	return out.quoted(before, value)
}

func (out text) stamp(before string, t dibs.Time) text {
	return t.AppendJSON(append(out, before...))
}

// Go callers may store metadata that spans lines, which would break the framing
// of stdio. In valid JSON a line end can only be white space.
var lineEnds = strings.NewReplacer("\n", " ", "\r", " ")

func (out text) object(before string, value dibs.JSON) text {
	if value == "" {
		value = "{}"
	}
	return append(append(out, before...), lineEnds.Replace(string(value))...)
}
