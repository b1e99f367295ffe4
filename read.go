package dibs

import "strconv"

// GetRequest reads one task.
type GetRequest struct {
	TaskID  string `json:"task_id" required:"true"`
	History bool   `json:"history,omitzero" doc:"Also who held it and how that ended"`
}

func (r *GetRequest) check(c *checker) { c.taskID("task_id", r.TaskID) }

// GetReply answers a GetRequest, with the first [GetBlockers] blockers and the
// latest [GetFindings] findings.
type GetReply struct {
	Task         Task      `json:"task"`
	Blockers     []Blocker `json:"blockers"`
	MoreBlockers int       `json:"more_blockers,omitzero"`
	Findings     []Finding `json:"findings"`
	MoreFindings int       `json:"more_findings,omitzero"`
	History      []Tenure  `json:"history,omitempty"`
}

// Order is the order of a list.
type Order string

// The orders of a list. Age goes by when a task came onto the board.
const (
	OldestFirst Order = "oldest"
	NewestFirst Order = "newest"
	ByPriority  Order = "priority" // the order of pulls: highest first, then oldest
)

// ListRequest lists a page of the tasks that pass all of its filters.
type ListRequest struct {
	State         State    `json:"state,omitzero" enum:"ready,blocked,claimed,parked,waiting,completed,cancelled"`
	Status        Status   `json:"status,omitzero" enum:"open,completed,cancelled"`
	Tags          []string `json:"tags,omitempty" doc:"Has all of these"`
	MetadataMatch JSON     `json:"metadata_match,omitzero" doc:"Each key has this value, or a list with it"`
	HeldBy        string   `json:"held_by,omitzero"`
	ParentTaskID  string   `json:"parent_task_id,omitzero"`
	Text          string   `json:"text,omitzero" doc:"In the title, description or key"`
	TaskType      TaskType `json:"task_type,omitzero" mcp:"-" enum:"task,epic,gate"`
	CreatedBy     string   `json:"created_by,omitzero" mcp:"-"`
	Blocked       *bool    `json:"blocked,omitzero" mcp:"-" doc:"Open tasks of type task that an edge does (true) or does not (false) hold back, claimed or not"`
	Since         Time     `json:"since,omitzero" mcp:"-" doc:"Created at or after this"`
	ResolvedSince Time     `json:"resolved_since,omitzero" mcp:"-" doc:"Closed at or after this"`
	Order         Order    `json:"order,omitzero" enum:"oldest,newest,priority" doc:"Default oldest"`
	Limit         int      `json:"limit,omitzero"`
	Cursor        string   `json:"cursor,omitzero" doc:"next_cursor of the page before"`

	// MaxBytes ends a page of briefs once its JSON would pass about this size.
	MaxBytes int `json:"-" msgpack:"max_bytes"`
}

func (r *ListRequest) check(c *checker) {
	oneOf(c, "state", r.State, StateReady, StateBlocked, StateClaimed, StateParked, StateWaiting, StateCompleted, StateCancelled)
	oneOf(c, "status", r.Status, StatusOpen, StatusCompleted, StatusCancelled)
	c.tags("tags", r.Tags)
	if c.object("metadata_match", r.MetadataMatch); c.err == nil {
		for key, value := range r.MetadataMatch.Members() {
			c.invalidIf(key == "" || value == "null" || value[0] == '[' || value[0] == '{', "metadata_match",
				"takes non-empty keys whose values are text, numbers, true or false")
		}
	}
	c.name("held_by", r.HeldBy)
	c.text("parent_task_id", r.ParentTaskID, MaxTitleBytes)
	c.text("text", r.Text, MaxTitleBytes)
	oneOf(c, "task_type", r.TaskType, TypeTask, TypeEpic, TypeGate)
	c.name("created_by", r.CreatedBy)
	oneOf(c, "order", r.Order, OldestFirst, NewestFirst, ByPriority)
	c.between("limit", r.Limit, 0, MaxPageTasks)
	if r.Cursor != "" {
		_, err := strconv.ParseUint(r.Cursor, 10, 64)
		c.invalidIf(err != nil, "cursor", "is not the next_cursor of a page")
	}
}

// ListReply answers a ListRequest.
type ListReply struct {
	Tasks      []Brief `json:"tasks"`
	Total      int     `json:"total"` // on all pages
	NextCursor string  `json:"next_cursor,omitzero"`
}

// QueryRequest is a ListRequest that gives whole tasks.
type QueryRequest struct {
	ListRequest
	WithBlockers bool `json:"with_blockers,omitzero"`
	WithEdges    bool `json:"with_edges,omitzero" doc:"Each task's incoming edges"`
	WithFindings bool `json:"with_findings,omitzero"`
	WithHistory  bool `json:"with_history,omitzero"`
	WithLapsed   bool `json:"with_lapsed,omitzero" doc:"Among each task's claims, also those that expired but are not yet void"`

	// Unpaged, if above zero, replaces Limit and is not bound by MaxPageTasks.
	Unpaged int `json:"-" msgpack:"unpaged"`
}

// QueryReply answers a QueryRequest or a ChildrenRequest.
type QueryReply struct {
	Tasks      []Detail `json:"tasks"`
	Total      int      `json:"total"`
	NextCursor string   `json:"next_cursor,omitzero"`
}

// ChildrenRequest lists a task's children, oldest first, and with Recursive
// their descendants, breadth first.
type ChildrenRequest struct {
	TaskID        string `json:"task_id" required:"true"`
	Recursive     bool   `json:"recursive,omitzero"`
	IncludeClosed bool   `json:"include_closed,omitzero" doc:"Without it closed tasks are left out, but the walk passes through them"`
}

func (r *ChildrenRequest) check(c *checker) { c.taskID("task_id", r.TaskID) }

// ResolveRequest turns ids, keys and prefixes into full ids. A whole UUID
// comes back as it is, whether or not a task has it.
type ResolveRequest struct {
	TaskIDs []string `json:"task_ids" required:"true"`
}

func (r *ResolveRequest) check(c *checker) { c.taskIDs("task_ids", r.TaskIDs) }

// ResolveReply answers a ResolveRequest, item for item.
type ResolveReply struct {
	TaskIDs []string `json:"task_ids"`
}

// ListFindingsRequest lists all of a task's findings, oldest first.
type ListFindingsRequest struct {
	TaskID string `json:"task_id" required:"true"`
	After  Time   `json:"after,omitzero" doc:"Only those posted later than this"`
}

func (r *ListFindingsRequest) check(c *checker) { c.taskID("task_id", r.TaskID) }

// FindingsReply answers a ListFindingsRequest.
type FindingsReply struct {
	Findings []Finding `json:"findings"`
}
