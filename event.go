package dibs

// EventType says what happened.
type EventType string

// The types of an event.
const (
	EventCreated         EventType = "task.created"
	EventUpdated         EventType = "task.updated"
	EventClaimed         EventType = "task.claimed"
	EventRenewed         EventType = "task.renewed"
	EventReleased        EventType = "task.released"
	EventExpired         EventType = "task.expired"
	EventParked          EventType = "task.parked" // it ran out of attempts
	EventCompleted       EventType = "task.completed"
	EventCancelled       EventType = "task.cancelled"
	EventReopened        EventType = "task.reopened"
	EventDeleted         EventType = "task.deleted"
	EventGateDue         EventType = "gate.due"
	EventLinked          EventType = "edge.added" // not for the edges that a task is created or updated with
	EventUnlinked        EventType = "edge.removed"
	EventFindingPosted   EventType = "finding.posted"
	EventLocked          EventType = "path.locked"
	EventUnlocked        EventType = "path.unlocked"
	EventLockExpired     EventType = "path.expired"
	EventAgentRegistered EventType = "agent.registered"
	EventAgentArchived   EventType = "agent.archived"
	EventMessageSent     EventType = "message.sent"
)

// Event is one change to a board. Every node numbers a board's events alike,
// without gaps. An event never holds a token.
type Event struct {
	Seq       uint64       `json:"seq"`
	Type      EventType    `json:"type"`
	At        Time         `json:"at"`
	Agent     string       `json:"agent"` // who acted, or whose lease expired
	TaskID    string       `json:"task_id,omitzero"`
	Aspect    string       `json:"aspect,omitzero"`
	Fence     Fence        `json:"fence,omitzero"`
	UpdatedAt Time         `json:"updated_at,omitzero"` // the task's new stamp
	Detail    *EventDetail `json:"detail,omitzero"`
}

// EventDetail has what only some types of event tell.
type EventDetail struct {
	Title        string   `json:"title,omitzero"`         // task.created
	Outcome      *string  `json:"outcome,omitzero"`       // task.completed
	Annotation   JSON     `json:"annotation,omitzero"`    // task.completed
	Reason       *string  `json:"reason,omitzero"`        // task.cancelled, task.released
	PriorStatus  Status   `json:"prior_status,omitzero"`  // task.reopened
	PriorOutcome *string  `json:"prior_outcome,omitzero"` // task.reopened
	FindingID    string   `json:"finding_id,omitzero"`    // finding.posted
	KnowledgeID  *string  `json:"knowledge_id,omitzero"`  // finding.posted
	FromTaskID   string   `json:"from_task_id,omitzero"`  // edge.*
	EdgeType     EdgeType `json:"edge_type,omitzero"`     // edge.*
	Paths        []string `json:"paths,omitempty"`        // path.*
	AgentID      string   `json:"agent_id,omitzero"`      // agent.*, and the recipient in message.sent
	Name         string   `json:"name,omitzero"`          // agent.registered
}

// ListEventsRequest reads the events that follow After, or gives
// [ErrEventsGone]. [Client.Watch] is the easy way to use it.
type ListEventsRequest struct {
	After    uint64 `json:"after,omitzero" doc:"The last seq seen; 0 for the board's beginning"`
	Limit    int    `json:"limit,omitzero"`
	WaitSecs int    `json:"wait_secs,omitzero" doc:"Wait this long if there is none yet"`
}

func (r *ListEventsRequest) check(c *checker) {
	c.between("limit", r.Limit, 0, MaxEventPage)
	c.wait(r.WaitSecs)
}

func (r *ListEventsRequest) waitSecs() int { return r.WaitSecs }

// EventsReply answers a ListEventsRequest.
type EventsReply struct {
	Events []Event `json:"events"`
}
