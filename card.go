package dibs

// Stage is where a task stands for callers that move it from column to column,
// rather than claim it and close it.
type Stage string

// The stages of a task. The first that fits is the task's.
const (
	StageCompleted  Stage = "completed"
	StageInProgress Stage = "in_progress" // its work claim is live
	StageParked     Stage = "parked"
	StagePending    Stage = "pending" // whether or not an edge holds it back

	// StageDeleted is only ever the target of a [Move].
	StageDeleted Stage = "deleted"
)

// Card is a task as such callers see it. Epics, gates and cancelled tasks have
// no cards, and are left out of the cards of others.
type Card struct {
	ID          string    `json:"id"`
	Title       string    `json:"title"`
	Description string    `json:"description"`
	ActiveForm  string    `json:"active_form"`
	Stage       Stage     `json:"stage"`
	Owner       string    `json:"owner"`  // who works on it, parked it or completed it
	Reason      string    `json:"reason"` // why it is parked
	Priority    int       `json:"priority"`
	Paths       []string  `json:"paths"`    // with their anchors
	Metadata    JSON      `json:"metadata"` // "" if unset, "{}" if empty on purpose
	DependsOn   []string  `json:"depends_on"`
	Dependents  []string  `json:"dependents"`
	CreatedBy   string    `json:"created_by"`
	CreatedAt   Time      `json:"created_at"`
	UpdatedAt   Time      `json:"updated_at"`
	Findings    []Finding `json:"findings"`
}

// Move edits a task and takes it from any stage to any other, all or nothing.
// It never ends a claim that has a token. A nil field stays as it is.
type Move struct {
	TaskID string `json:"task_id"`
	To     Stage  `json:"to"`    // empty: stay
	Force  bool   `json:"force"` // override another agent's claim held by name, and leave a finding that says so
	Note   string `json:"note"`  // becomes a finding, and the reason for parking

	Title           *string  `json:"title"`
	Description     *string  `json:"description"`
	ActiveForm      *string  `json:"active_form"`
	Metadata        *JSON    `json:"metadata"` // replaces the whole object
	AddDependsOn    []string `json:"add_depends_on"`
	RemoveDependsOn []string `json:"remove_depends_on"`
}

func (m *Move) check(c *checker) {
	c.taskID("task_id", m.TaskID)
	oneOf(c, "to", m.To, StagePending, StageInProgress, StageParked, StageCompleted, StageDeleted)
	c.text("note", m.Note, MaxTextBytes)
	c.optional("title", m.Title)
	c.optional("active_form", m.ActiveForm)
	if m.Description != nil {
		c.text("description", *m.Description, MaxTextBytes)
	}
	if m.Metadata != nil {
		c.object("metadata", *m.Metadata)
	}
	c.taskIDs("add_depends_on", m.AddDependsOn)
	c.taskIDs("remove_depends_on", m.RemoveDependsOn)
}

// Quota keeps a board's cards few and small. A command that would pass a bound
// gets [ErrTooLarge], with the bound's Quota constant as its Field. Zero is no bound.
type Quota struct {
	Cards         int `json:"cards"`
	Dependencies  int `json:"dependencies"`   // of one card
	MetadataBytes int `json:"metadata_bytes"` // of one card

	// Bytes sums, over the cards, the lengths of the id, title, description,
	// active form, stage, metadata and ids of dependencies.
	Bytes int `json:"bytes"`
}

// The bounds of a [Quota], as a refusal names them.
const (
	QuotaCards         = "quota.cards"
	QuotaDependencies  = "quota.dependencies"
	QuotaMetadataBytes = "quota.metadata_bytes"
	QuotaBytes         = "quota.bytes"
)
