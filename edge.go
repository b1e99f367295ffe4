package dibs

// EdgeType says what an edge from one task to another means.
type EdgeType string

// The types of an edge.
const (
	EdgeBlocks         EdgeType = "blocks"          // holds To back until From is completed
	EdgeWaitsOnGate    EdgeType = "waits_on_gate"   // likewise, or until the open gate's timer is due
	EdgeParentChild    EdgeType = "parent_child"    // a task has one parent at most
	EdgeDiscoveredFrom EdgeType = "discovered_from" // the only type that may loop
)

// Edge links two tasks. It is unique by its ends and type.
type Edge struct {
	FromTaskID string   `json:"from_task_id"`
	ToTaskID   string   `json:"to_task_id"`
	Type       EdgeType `json:"type"`
	Metadata   JSON     `json:"metadata,omitzero"`
	CreatedBy  string   `json:"created_by"`
	CreatedAt  Time     `json:"created_at"`
}

// BlockerKind says what it takes for a blocker to let go.
type BlockerKind string

// The kinds of a blocker.
const (
	BlockerTask          BlockerKind = "task"
	BlockerGate          BlockerKind = "gate"
	BlockerUnsatisfiable BlockerKind = "blocker_unsatisfiable" // cancelled: reopen it or remove the edge
)

// Blocker is a task that holds another back.
type Blocker struct {
	Kind   BlockerKind `json:"kind"`
	TaskID string      `json:"task_id"`
	Title  string      `json:"title"` // may be cut short
	Type   EdgeType    `json:"type"`
	Status Status      `json:"status"`
}

// LinkRequest adds an edge, or replaces the metadata of the one that exists.
type LinkRequest struct {
	FromTaskID string   `json:"from_task_id" required:"true"`
	ToTaskID   string   `json:"to_task_id" required:"true"`
	Type       EdgeType `json:"type" required:"true" enum:"blocks,waits_on_gate,parent_child,discovered_from"`
	Metadata   JSON     `json:"metadata,omitzero"`
}

func (r *LinkRequest) check(c *checker) {
	c.edge(r.FromTaskID, r.ToTaskID, r.Type)
	c.object("metadata", r.Metadata)
}

func (c *checker) edge(from, to string, edgeType EdgeType) {
	c.taskID("from_task_id", from)
	c.taskID("to_task_id", to)
	c.invalidIf(edgeType == "", "type", "is required")
	oneOf(c, "type", edgeType, EdgeBlocks, EdgeWaitsOnGate, EdgeParentChild, EdgeDiscoveredFrom)
}

// LinkReply answers a LinkRequest.
type LinkReply struct {
	Edge      Edge   `json:"edge"`
	FromTitle string `json:"from_title"`
	ToTitle   string `json:"to_title"`
}

// UnlinkRequest removes an edge, if it exists.
type UnlinkRequest struct {
	FromTaskID string   `json:"from_task_id" required:"true"`
	ToTaskID   string   `json:"to_task_id" required:"true"`
	Type       EdgeType `json:"type" required:"true" enum:"blocks,waits_on_gate,parent_child,discovered_from"`
}

func (r *UnlinkRequest) check(c *checker) { c.edge(r.FromTaskID, r.ToTaskID, r.Type) }

// ListEdgesRequest lists a task's edges, outgoing ones first.
type ListEdgesRequest struct {
	TaskID    string     `json:"task_id" required:"true"`
	Direction string     `json:"direction,omitzero" enum:"incoming,outgoing,both" doc:"Default both"`
	Types     []EdgeType `json:"types,omitempty" doc:"Only these types"`
	Limit     int        `json:"limit,omitzero" doc:"At most this many in each direction; default all"`
}

func (r *ListEdgesRequest) check(c *checker) {
	c.taskID("task_id", r.TaskID)
	oneOf(c, "direction", r.Direction, "incoming", "outgoing", "both")
	c.atMost("types", len(r.Types), MaxTags, "items")
	c.between("limit", r.Limit, 0, MaxTasksEver)
}

// EdgesReply answers a ListEdgesRequest.
type EdgesReply struct {
	TaskID string `json:"task_id"`
	Edges  []Edge `json:"edges"`
}
