package importer

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// bead is one row of a beads export, or of a file that looks like one.
type bead struct {
	ID           string         `json:"id"`
	Title        string         `json:"title"`
	Description  string         `json:"description"`
	Body         string         `json:"body"`
	Status       string         `json:"status"`
	Type         string         `json:"issue_type"`
	Priority     beadPriority   `json:"priority"`
	Labels       []string       `json:"labels"`
	Metadata     jsontext.Value `json:"metadata"`
	CreatedBy    string         `json:"created_by"`
	CreatedAt    dibs.Time      `json:"created_at"`
	CreatedAtAlt dibs.Time      `json:"createdAt"`
	UpdatedAt    dibs.Time      `json:"updated_at"`
	UpdatedAtAlt dibs.Time      `json:"updatedAt"`
	ClosedAt     dibs.Time      `json:"closed_at"`
	CloseReason  string         `json:"close_reason"`
	DeferUntil   dibs.Time      `json:"defer_until"`
	Pinned       bool           `json:"pinned"`
	AwaitType    string         `json:"await_type"`
	Comments     []struct {
		Author    string    `json:"author"`
		Text      string    `json:"text"`
		CreatedAt dibs.Time `json:"created_at"`
	} `json:"comments"`
	Dependencies []beadEdge `json:"dependencies"`
	BlockedBy    []string   `json:"blockedBy"`
	Parent       string     `json:"parent"`

	place string
	text  dibs.JSON // the whole row

	// What the edges say of it.
	children, blockers []*bead
	links              []beadLink
	stuckOn            *bead // an ancestor that it blocks, and so is blocked by
}

var (
	// fieldsRead have a place of their own in a task, or are derived from others.
	fieldsRead = strings.Fields(`_type id title description body status issue_type priority labels metadata created_by
		created_at createdAt updated_at updatedAt closed_at close_reason comments dependencies blockedBy parent`)
	// fieldsKept go into metadata, each with beads_ before its name.
	fieldsKept = strings.Fields(`design acceptance_criteria notes assignee owner external_ref ephemeral wisp pinned
		due_at defer_until await_type await_id`)
	// notWork are the types that bd does not list as ready, besides gate.
	notWork   = strings.Fields("merge-request molecule message agent role rig")
	gateTypes = map[string]string{"human": "human", "gh:run": "ci", "gh:pr": "pr"}
)

// beadPriority is 0 for the most urgent, which is also what bd makes of a missing one.
type beadPriority int

const leastUrgent = 4

func (p *beadPriority) UnmarshalJSON(data []byte) error {
	digit := strings.TrimSuffix(strings.TrimPrefix(strings.ToUpper(strings.Trim(string(data), `" `)), "P"), ".0")
	switch {
	case digit == "NULL" || string(data) == `""`:
	case len(digit) == 1 && '0' <= digit[0] && digit[0] <= '0'+leastUrgent:
		*p = beadPriority(digit[0] - '0')
	default:
		return fmt.Errorf("%.20s is not one of 0 to 4 or P0 to P4", data)
	}
	return nil
}

// settle fills in defaults and folds the other spellings into beads' own.
func (b *bead) settle() error {
	b.Status = keyword(b.Status, "open", "in_progress", "hooked", "pinned", "closed", "tombstone")
	b.Type = keyword(b.Type, "task", "epic", "gate")
	b.UpdatedAt = cmp.Or(b.UpdatedAt, b.UpdatedAtAlt)
	b.CreatedAt = cmp.Or(b.CreatedAt, b.CreatedAtAlt, b.ClosedAt, b.UpdatedAt)
	if dibs.IsBlank(b.Title) && !b.deleted() {
		return errors.New("a beads row needs a title")
	}
	for _, id := range b.BlockedBy {
		b.Dependencies = append(b.Dependencies, beadEdge{DependsOnID: id})
	}
	if b.Parent != "" && !slices.ContainsFunc(b.Dependencies, func(e beadEdge) bool { return e.Type == parentChild }) {
		b.Dependencies = append(b.Dependencies, beadEdge{DependsOnID: b.Parent, Type: parentChild})
	}
	if slices.ContainsFunc(b.Dependencies, func(e beadEdge) bool { return e.DependsOnID == "" }) {
		return errors.New("one of its dependencies has no depends_on_id")
	}
	return nil
}

// keyword knows the words in any case, and leaves other text as it is. The first is the default.
func keyword(text string, words ...string) string {
	bare := cmp.Or(strings.ToLower(strings.TrimSpace(text)), words[0])
	if slices.Contains(words, bare) {
		return bare
	}
	return text
}

// contentID names a row that has no id alike on every run.
func (b *bead) contentID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", b.Title, cmp.Or(b.Description, b.Body), b.CreatedAt))
	return fmt.Sprintf("beads-%x", sum[:6])
}

func (b *bead) deleted() bool { return b.Status == "tombstone" }

// unfinished rows are the only ones that block or are blocked.
func (b *bead) unfinished() bool { return b.Status != "closed" && b.Status != "pinned" }

func (b *bead) String() string { return b.ID + " (" + b.place + ")" }

func (s *Source) beadTask(b *bead) (dibs.Detail, error) {
	t := named(b.ID)
	t.Title, t.Description, t.Tags = b.Title, cmp.Or(b.Description, b.Body), b.Labels
	t.Priority, t.CreatedBy, t.CreatedAt, t.UpdatedAt = leastUrgent-int(b.Priority), b.CreatedBy, b.CreatedAt, b.UpdatedAt
	if b.Status == "closed" {
		t.Status, t.Outcome, t.ResolvedAt = dibs.StatusCompleted, b.CloseReason, cmp.Or(b.ClosedAt, b.UpdatedAt, b.CreatedAt)
	} else if reason := b.whyParked(); reason != "" {
		t.Parked = &dibs.Parking{Agent: "beads", Reason: reason}
	}
	for _, c := range b.Comments {
		t.Findings = append(t.Findings, dibs.Finding{Agent: c.Author, Summary: c.Text, CreatedAt: c.CreatedAt})
	}
	extra := s.beadExtras(b)
	switch {
	case b.Type == "gate":
		t.TaskType, extra["gate_type"] = dibs.TypeGate, cmp.Or(gateTypes[b.AwaitType], "external_task")
	case b.Type == "epic" || slices.Contains(notWork, b.Type):
		t.TaskType = dibs.TypeEpic
	}
	if b.Metadata.Kind() == '{' {
		_ = t.Metadata.UnmarshalJSON(b.Metadata) // it was read as valid JSON
	} else if len(b.Metadata) > 0 && b.Metadata.Kind() != 'n' {
		extra["beads_metadata"] = b.Metadata
	}
	ours, err := dibs.JSONOf(extra)
	for key, value := range t.Metadata.Members() {
		if replaced := ours.Get(key); replaced != "" && replaced != value {
			s.lost.add("metadata keys replaced by the import's own", "%s: %s", b, key)
		}
	}
	t.Metadata = t.Metadata.Overlay(ours)
	return t, err
}

// beadExtras returns, by metadata key, what a task has no field for.
func (s *Source) beadExtras(b *bead) map[string]any {
	extra := map[string]any{"beads_status": b.Status, "beads_type": b.Type}
	if len(b.links) > 0 {
		extra["beads_links"] = b.links
	}
	for field, value := range b.text.Members() {
		displaced := field == "body" && b.Description != "" || b.Status != "closed" && (field == "close_reason" || field == "closed_at")
		switch {
		case value == "null" || value == `""` || value == "[]":
		case displaced || slices.Contains(fieldsKept, field):
			extra["beads_"+field] = jsontext.Value(value)
		case !slices.Contains(fieldsRead, field) && !strings.HasSuffix(field, "_count"):
			s.lost.add(fmt.Sprintf("the field %.60q, which is not known", field), "%s", b)
		}
	}
	return extra
}

// whyParked is empty for a row that workers may take.
func (b *bead) whyParked() string {
	switch {
	case b.Status != "open" && b.Status != "in_progress" && b.Status != "hooked":
		return fmt.Sprintf("its status in beads was %.60s", b.Status)
	case b.Pinned:
		return "it was pinned in beads"
	case b.DeferUntil > dibs.TimeOf(time.Now()):
		return "it was deferred in beads until " + b.DeferUntil.String()
	case b.stuckOn != nil:
		return "in beads it blocks its own ancestor " + b.stuckOn.ID + ", which in turn blocks all below it"
	}
	return ""
}
