package dibs

// StatusRequest asks a node about itself and its cluster. It needs no quorum.
type StatusRequest struct {
	FromLeader bool `json:"from_leader,omitzero" doc:"Ask the leader, which alone knows each member's lag"`
}

func (*StatusRequest) check(*checker) {}

// NodeStatus is one node's view of its cluster.
type NodeStatus struct {
	ID           string   `json:"id"`
	Role         string   `json:"role"`   // leader, follower or candidate
	Leader       string   `json:"leader"` // its id, or empty
	Term         uint64   `json:"term"`
	AppliedIndex uint64   `json:"applied_index"`
	Ready        bool     `json:"ready"` // in touch with a leader and caught up
	ClusterID    string   `json:"cluster_id"`
	Version      string   `json:"version"`
	OldestFormat int      `json:"oldest_format"` // the lowest storage format among the members
	Members      []Member `json:"members"`
}

// Member is a node of the cluster.
type Member struct {
	ID      string `json:"id"`
	Addr    string `json:"addr"`
	Voter   bool   `json:"voter"`
	Version string `json:"version,omitzero"`
	Format  int    `json:"format,omitzero"`

	// Only a leader knows these.
	Lag           *uint64 `json:"lag,omitzero"`             // log entries behind
	LastContactMS *int64  `json:"last_contact_ms,omitzero"` // milliseconds since it last answered
}

// RemoveMemberRequest takes a node out of the cluster.
type RemoveMemberRequest struct {
	ID string `json:"id" required:"true"`
}

func (r *RemoveMemberRequest) check(c *checker) { c.required("id", r.ID, MaxNameBytes) }

// TransferRequest hands leadership to another voter.
type TransferRequest struct {
	ID string `json:"id,omitzero" doc:"Default: the one most caught up"`
}

func (r *TransferRequest) check(c *checker) { c.name("id", r.ID) }
