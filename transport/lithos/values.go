package lithos

import (
	"cmp"

	"github.com/dibs/dibs"
)

// success begins the answer of most writes.
type success struct {
	Success bool `json:"success"`
}

var succeeded = success{true}

// named echoes the task that a write was about.
type named struct {
	TaskID string `json:"task_id"`
	Title  string `json:"title"`
}

// stamped echoes a task whose record a write has changed.
type stamped struct {
	named
	UpdatedAt dibs.Time `json:"updated_at"`
}

func stampOf(task *dibs.Task) stamped { return stamped{named{task.ID, task.Title}, task.UpdatedAt} }

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

// blankIf marks a field whose text was passed, yet is blank.
func blankIf(text *string, field dibs.Blanks) dibs.Blanks {
	if text != nil && dibs.IsBlank(*text) {
		return field
	}
	return 0
}

// neverStamped is a time that no record has, and unlike zero does not mean "none".
const neverStamped dibs.Time = -1

// timeFilter gives zero if there is no filter.
func timeFilter(field string, text *string) (dibs.Time, error) {
	if orEmpty(text) == "" {
		return 0, nil
	}
	t, err := dibs.ParseTime(*text)
	if err != nil || dibs.IsBlank(*text) {
		return 0, dibs.Invalid(field, "is %.40q, which is not a time; write it as 2027-01-02T15:04:05Z or 2027-01-02", *text)
	}
	return cmp.Or(t, neverStamped), nil
}

// exactStamp compares as Lithos does, by the text: another spelling of the
// right instant is a conflict.
func exactStamp(text *string) dibs.Time {
	if text == nil {
		return 0
	}
	if t, err := dibs.ParseTime(*text); err == nil && t != 0 && t.String() == *text {
		return t
	}
	return neverStamped
}
