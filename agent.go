package dibs

// Agent is an entry of a board's registry. Agents appear by writing.
type Agent struct {
	ID          string  `json:"id"`
	Name        *string `json:"name"`
	Type        *string `json:"type"`
	Metadata    JSON    `json:"metadata"`
	FirstSeenAt Time    `json:"first_seen_at"`
	LastSeenAt  Time    `json:"last_seen_at"`
	ArchivedAt  Time    `json:"archived_at"`
}

// RegisterAgentRequest describes an agent. What it leaves out stays as it is.
type RegisterAgentRequest struct {
	ID       string  `json:"id" required:"true"`
	Name     *string `json:"name,omitzero"`
	Type     *string `json:"type,omitzero"`
	Metadata JSON    `json:"metadata,omitzero" doc:"Replaces the stored object, unless empty"`
}

func (r *RegisterAgentRequest) check(c *checker) {
	c.required("id", r.ID, MaxNameBytes)
	c.optional("name", r.Name)
	c.optional("type", r.Type)
	c.object("metadata", r.Metadata)
}

// GetAgentRequest reads one agent.
type GetAgentRequest struct {
	ID string `json:"id" required:"true"`
}

func (r *GetAgentRequest) check(c *checker) { c.required("id", r.ID, MaxNameBytes) }

// ArchiveAgentRequest hides an agent from lists until it next writes.
type ArchiveAgentRequest struct {
	ID string `json:"id" required:"true"`
}

func (r *ArchiveAgentRequest) check(c *checker) { c.required("id", r.ID, MaxNameBytes) }

// AgentReply is an agent as a call left it.
type AgentReply struct {
	Agent           Agent    `json:"agent"`
	Created         bool     `json:"created,omitzero"`
	AlreadyArchived bool     `json:"already_archived,omitzero"`
	Namesakes       []string `json:"namesakes,omitempty"` // other unarchived agents with the name just registered
}

// ListAgentsRequest lists agents, the latest seen first.
type ListAgentsRequest struct {
	Type            string `json:"type,omitzero"`
	ActiveSince     Time   `json:"active_since,omitzero"`
	IncludeArchived bool   `json:"include_archived,omitzero"`
}

func (r *ListAgentsRequest) check(c *checker) { c.text("type", r.Type, MaxTitleBytes) }

// AgentsReply answers a ListAgentsRequest.
type AgentsReply struct {
	Agents []Agent `json:"agents"`
}
