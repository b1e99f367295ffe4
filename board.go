package dibs

import (
	"slices"
	"strings"
)

// CheckBoard reports why name cannot name a board.
func CheckBoard(name string) *Error {
	unfit := func(r rune) bool {
		return ('a' > r|0x20 || r|0x20 > 'z') && ('0' > r || r > '9') && r != '-' && r != '_' && r != '.'
	}
	if name == "" || len(name) > MaxBoardBytes || name[0] == '.' || strings.ContainsFunc(name, unfit) {
		return Invalid("board", "%.80q must be 1 to %d letters, digits, '-', '_' or '.', and not begin with '.'", name, MaxBoardBytes)
	}
	return nil
}

// StatsRequest counts what is on a board.
type StatsRequest struct{}

func (*StatsRequest) check(*checker) {}

// Stats answers a StatsRequest.
type Stats struct {
	Board        string `json:"board"`
	Tasks        int    `json:"tasks"`
	Open         int    `json:"open"` // of any type
	Counts       Counts `json:"counts"`
	Edges        int    `json:"edges"`
	LiveClaims   int    `json:"live_claims"`
	LapsedClaims int    `json:"lapsed_claims"` // expired, but not yet void
	Locks        int    `json:"locks"`
	Waiters      int    `json:"waiters"`
	Agents       int    `json:"agents"`     // not archived
	LastEvent    uint64 `json:"last_event"` // watch from here to miss nothing after this reply
	Now          Time   `json:"now"`        // board time
}

// ListBoardsRequest lists every board, by name.
type ListBoardsRequest struct{}

func (*ListBoardsRequest) check(*checker) {}

// BoardsReply answers a ListBoardsRequest.
type BoardsReply struct {
	Boards []Stats `json:"boards"`
}

// DeleteBoardRequest removes the call's board and all that is on it.
type DeleteBoardRequest struct {
	Force bool `json:"force,omitzero" doc:"Needed while a claim or path lock is live"`
}

func (*DeleteBoardRequest) check(*checker) {}

// ImportRequest adds records with their own ids and stamps. What is on the
// board already is skipped, so repeating an import changes nothing. Tasks go
// in first, in the order given, then all edges.
type ImportRequest struct {
	// A task's Findings, History and Edges come with it; State, Blockers and
	// ParentTaskID are derived and ignored. Claims are held by name afterwards.
	// A task whose id or key is taken is skipped, and a missing stamp is now.
	Tasks []Detail `json:"tasks,omitempty"`
	// The ends of an edge are ids or keys.
	Edges  []Edge  `json:"edges,omitempty"`
	Agents []Agent `json:"agents,omitempty"`
}

func (r *ImportRequest) check(c *checker) {
	c.atMost("tasks", len(r.Tasks), MaxBatchTasks, "items")
	c.each("tasks", len(r.Tasks), func(i int) { c.importedTask(&r.Tasks[i]) })
	c.importedEdges(r.Edges)
	c.each("agents", len(r.Agents), func(i int) {
		a := r.Agents[i]
		(&RegisterAgentRequest{ID: a.ID, Name: a.Name, Type: a.Type, Metadata: a.Metadata}).check(c)
		c.stamps(a.FirstSeenAt, a.LastSeenAt, a.ArchivedAt)
	})
}

func (c *checker) importedTask(t *Detail) {
	c.invalidIf(t.ID != "" && (!IsUUID(t.ID) || t.ID != strings.ToLower(t.ID)), "id", "must be a UUID in lower case")
	c.invalidIf(t.ID == "" && t.Key == "", "id", "or key is required")
	(&CreateRequest{Title: t.Title, Description: t.Description, Tags: t.Tags, Metadata: t.Metadata, TaskType: t.TaskType,
		Priority: t.Priority, Paths: t.Paths, MaxAttempts: t.MaxAttempts, Key: t.Key, ActiveForm: t.ActiveForm}).check(c)
	if regions, err := ParseRegions(t.Regions); len(t.Regions) > 0 {
		c.invalidIf(err != nil || !slices.Equal(PathsOf(regions), t.Paths), "regions", "must be the task's paths with their anchors")
	}
	oneOf(c, "status", t.Status, StatusOpen, StatusCompleted, StatusCancelled)
	c.name("created_by", t.CreatedBy)
	c.name("resolved_by", t.ResolvedBy)
	c.text("outcome", t.Outcome, MaxTextBytes)
	c.between("attempts", t.Attempts, 0, MaxPriority)
	c.stamps(t.CreatedAt, t.UpdatedAt, t.ResolvedAt)
	if t.Parked != nil {
		c.name("parked.agent", t.Parked.Agent)
		c.text("parked.reason", t.Parked.Reason, MaxTextBytes)
	}
	c.atMost("claims", len(t.Claims), MaxAspects, "items")
	aspects := map[string]bool{}
	c.each("claims", len(t.Claims), func(i int) {
		claim := t.Claims[i]
		c.name("agent", claim.Agent)
		c.name("aspect", claim.Aspect)
		c.invalidIf(aspects[claim.Aspect], "aspect", "is claimed twice")
		aspects[claim.Aspect] = true
		c.stamps(claim.ExpiresAt)
	})
	c.atMost("findings", len(t.Findings), MaxFindings, "items")
	c.each("findings", len(t.Findings), func(i int) {
		f := t.Findings[i]
		c.name("id", f.ID)
		c.name("agent", f.Agent)
		c.text("summary", f.Summary, MaxTextBytes)
		c.optional("knowledge_id", f.KnowledgeID)
		c.stamps(f.CreatedAt)
	})
	c.atMost("history", len(t.History), MaxHistoryKept, "items")
	c.each("history", len(t.History), func(i int) {
		h := t.History[i]
		for _, name := range []string{h.Agent, h.Aspect, string(h.Ending), h.EndedBy} {
			c.name("agent, aspect or ending", name)
		}
		c.text("reason", h.Reason, MaxTextBytes)
		c.stamps(h.ClaimedAt, h.EndedAt)
	})
	c.importedEdges(t.Edges)
}

func (c *checker) importedEdges(edges []Edge) {
	c.each("edges", len(edges), func(i int) {
		e := edges[i]
		(&LinkRequest{FromTaskID: e.FromTaskID, ToTaskID: e.ToTaskID, Type: e.Type, Metadata: e.Metadata}).check(c)
		c.name("created_by", e.CreatedBy)
		c.stamps(e.CreatedAt)
	})
}

func (c *checker) stamps(times ...Time) {
	for _, t := range times {
		year := t.Std().Year()
		c.invalidIf(year < 0 || year > 9999, "time", "must be in the years 0 to 9999")
	}
}

// ImportReply answers an ImportRequest.
type ImportReply struct {
	Tasks    Tally         `json:"tasks"`
	Edges    Tally         `json:"edges"`
	Agents   Tally         `json:"agents"`
	Dropped  []DroppedEdge `json:"dropped,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
}

// Tally counts the records of one kind in an import.
type Tally struct {
	Added   int `json:"added"`
	Present int `json:"present"` // on the board before
}

// DroppedEdge is an edge that an import could not add.
type DroppedEdge struct {
	Edge   Edge   `json:"edge"`
	Code   Code   `json:"code"`
	Reason string `json:"reason"`
}
