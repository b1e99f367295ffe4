package dibs

// Status is where a task stands in its life.
type Status string

// The statuses of a task.
const (
	StatusOpen      Status = "open"
	StatusCompleted Status = "completed"
	StatusCancelled Status = "cancelled"
)

// TaskType tells work from the tasks that only structure it.
type TaskType string

// The types of a task.
const (
	TypeTask TaskType = "task"
	TypeEpic TaskType = "epic" // groups children
	TypeGate TaskType = "gate" // stands for an outside wait; see [CheckGate]
)

// State is derived from a task's status, type, claims and edges. The first of
// the constants below that fits is the task's state.
type State string

// The states of a task.
const (
	StateCompleted State = "completed"
	StateCancelled State = "cancelled"
	StateWaiting   State = "waiting" // an open epic or gate
	StateClaimed   State = "claimed" // some claim on it is live
	StateParked    State = "parked"  // out of attempts, or parked by hand
	StateBlocked   State = "blocked"
	StateReady     State = "ready"
)

// Fence is a public number that rises with each grant. Send it with writes to
// other systems, so that they can refuse a holder that has been replaced.
type Fence uint64

// Blanks marks text that is empty or white space on purpose, rather than
// absent. Only callers that tell "" from null need it.
type Blanks uint8

// The fields that can be blank on purpose.
const (
	BlankTitle Blanks = 1 << iota
	BlankDescription
	BlankOutcome // also a cancellation's reason
	BlankMetadata
)

// Task is a task as a reader sees it. Its claims carry no tokens.
type Task struct {
	ID           string   `json:"id"`
	Key          string   `json:"key,omitzero"`
	Title        string   `json:"title"`
	Description  string   `json:"description"`
	Status       Status   `json:"status"`
	State        State    `json:"state"`
	TaskType     TaskType `json:"task_type"`
	Priority     int      `json:"priority"`
	Tags         []string `json:"tags"`
	Metadata     JSON     `json:"metadata"`
	Paths        []string `json:"paths"`
	ParentTaskID string   `json:"parent_task_id,omitzero"`
	CreatedBy    string   `json:"created_by"`
	CreatedAt    Time     `json:"created_at"`
	UpdatedAt    Time     `json:"updated_at"` // the stamp; claims, renewals and releases leave it alone
	ResolvedAt   Time     `json:"resolved_at"`
	ResolvedBy   string   `json:"resolved_by,omitzero"`
	Outcome      string   `json:"outcome"`
	Attempts     int      `json:"attempts"`
	MaxAttempts  int      `json:"max_attempts"`
	Parked       *Parking `json:"parked,omitzero"` // set only when parked by hand
	Claims       []Claim  `json:"claims"`          // the live ones
	Blanks       Blanks   `json:"blanks,omitzero"`

	ActiveForm string   `json:"active_form,omitzero"` // a label for while it is in progress
	Regions    []string `json:"regions,omitempty"`    // Paths with their anchors, if one has any
}

// Parking records who took a task out of circulation, and why.
type Parking struct {
	Agent  string `json:"agent"`
	Reason string `json:"reason"`
}

// Brief is a task as a list shows it. Title and tags may be cut short.
type Brief struct {
	ID        string   `json:"id"`
	Key       string   `json:"key,omitzero"`
	Title     string   `json:"title"`
	State     State    `json:"state"`
	TaskType  TaskType `json:"task_type,omitzero"` // only for epics and gates
	Priority  int      `json:"priority"`
	Tags      []string `json:"tags,omitempty"`
	HeldBy    string   `json:"held_by,omitzero"`
	ExpiresAt Time     `json:"expires_at,omitzero"`
	UpdatedAt Time     `json:"updated_at"`
}

// Detail is a task with whatever else a query asked for. It is also what an
// import takes.
type Detail struct {
	Task
	Blockers []Blocker `json:"blockers,omitempty"`
	Edges    []Edge    `json:"edges,omitempty"` // incoming only, so each edge is told once
	Findings []Finding `json:"findings,omitempty"`
	History  []Tenure  `json:"history,omitempty"`
}

// Claim is a lease on one aspect of a task.
type Claim struct {
	Aspect    string `json:"aspect"`
	Agent     string `json:"agent"`
	Token     string `json:"token,omitzero"` // secret, and shown only to the one who was granted it
	Fence     Fence  `json:"fence"`
	ExpiresAt Time   `json:"expires_at"`
}

// Since is when the claim was granted: a fence is the board time of its grant.
func (c Claim) Since() Time { return Time(c.Fence) }

// Ending is how a claim ended.
type Ending string

// The endings of a claim.
const (
	EndReleased  Ending = "released"
	EndFailed    Ending = "failed"
	EndExpired   Ending = "expired"
	EndCompleted Ending = "completed"
	EndCancelled Ending = "cancelled"
	EndForced    Ending = "forced"     // someone else released it or closed the task
	EndTakenOver Ending = "taken_over" // someone else claimed it with takeover
)

// Tenure is one entry of a task's history: who held a claim, and how that ended.
type Tenure struct {
	Agent     string `json:"agent"`
	Aspect    string `json:"aspect"`
	Fence     Fence  `json:"fence"`
	ClaimedAt Time   `json:"claimed_at"`
	EndedAt   Time   `json:"ended_at"`
	Ending    Ending `json:"ending"`
	EndedBy   string `json:"ended_by,omitzero"` // who overrode the holder
	Reason    string `json:"reason,omitzero"`
}

// Finding is a note on a task.
type Finding struct {
	ID          string  `json:"id"`
	Agent       string  `json:"agent"`
	Summary     string  `json:"summary"`
	KnowledgeID *string `json:"knowledge_id,omitzero"`
	CreatedAt   Time    `json:"created_at"`
}

// Counts is how many tasks are in each [State].
type Counts struct {
	Ready     int `json:"ready"`
	Blocked   int `json:"blocked"`
	Claimed   int `json:"claimed"`
	Parked    int `json:"parked"`
	Waiting   int `json:"waiting"`
	Completed int `json:"completed"`
	Cancelled int `json:"cancelled"`
}
