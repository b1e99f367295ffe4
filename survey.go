package dibs

import "context"

// SurveyRequest reads a board as agents without tokens see it, alone or as a
// part of a [TurnRequest]. Each field that is set fills its like in the reply.
//
// It serves the dialects, and has no HTTP route.
type SurveyRequest struct {
	Card     string               `json:"card"` // a task's id, as a turn reads it
	Cards    *CardFilter          `json:"cards"`
	Locks    *LockFilter          `json:"locks"`
	Messages *ListMessagesRequest `json:"messages"`
	Overview *OverviewFilter      `json:"overview"`
}

// CardFilter picks a page of cards, the latest updated first.
type CardFilter struct {
	Stage Stage  `json:"stage"`
	Owner string `json:"owner"`
	Page  Page   `json:"page"`
}

// LockFilter picks a page of what stands in the way of a [LockByName], the
// latest started first: the caller's locks held by name, and any that overlap Path.
type LockFilter struct {
	Path string `json:"path"`
	All  bool   `json:"all"` // everyone's alike, and only those that overlap Path if it is given
	Page Page   `json:"page"`
}

// OverviewFilter says how much an [Overview] tells.
type OverviewFilter struct {
	LeadPath string `json:"lead_path"` // see Guard
	Agents   int    `json:"agents"`    // how many to describe
}

func (r *SurveyRequest) check(c *checker) {
	c.anchors = c.scope.Rules&Anchors != 0
	c.text("card", r.Card, MaxTitleBytes)
	if f := r.Cards; f != nil {
		oneOf(c, "stage", f.Stage, StagePending, StageInProgress, StageParked, StageCompleted)
		c.name("owner", f.Owner)
		f.Page.check(c)
	}
	if f := r.Locks; f != nil {
		if f.Path != "" {
			c.paths("path", []string{f.Path})
		}
		f.Page.check(c)
	}
	if r.Messages != nil {
		r.Messages.check(c)
	}
	if f := r.Overview; f != nil {
		c.text("lead_path", f.LeadPath, MaxPathBytes)
		c.between("agents", f.Agents, 0, MaxPageRows)
	}
}

// SurveyReply answers a SurveyRequest. A total counts the page and those after it.
type SurveyReply struct {
	Card       *Card         `json:"card"`
	Cards      []Card        `json:"cards"`
	TotalCards int           `json:"total_cards"`
	Locks      []LockRow     `json:"locks"`
	TotalLocks int           `json:"total_locks"`
	Messages   MessagesReply `json:"messages"`
	Overview   Overview      `json:"overview"`
}

// LockRow is a live path lock, or a work claim with a token on a task that has paths.
type LockRow struct {
	ID        string   `json:"id"` // a UUID that stands for its fence
	Agent     string   `json:"agent"`
	Paths     []string `json:"paths"` // with their anchors
	Reason    string   `json:"reason"`
	StartedAt Time     `json:"started_at"`
	ExpiresAt Time     `json:"expires_at"`
	TTLSecs   int      `json:"ttl_secs"`
}

// Overview counts a board's cards and locks, and tells who is at work.
type Overview struct {
	BornAt    Time   `json:"born_at"`
	Now       Time   `json:"now"`
	LastEvent uint64 `json:"last_event"`

	Locks     int `json:"locks"`
	Open      int `json:"open"`
	Completed int `json:"completed"`
	Orphaned  int `json:"orphaned"` // times that a silent owner lost a task

	Lead   *HeldPath  `json:"lead"`
	Busy   int        `json:"busy"`   // agents with a lock or a task in progress
	Agents []Workload `json:"agents"` // the first of those, by name
}

// Workload is what one agent holds.
type Workload struct {
	Agent      string `json:"agent"`
	Paths      int    `json:"paths"`
	ExpiresAt  Time   `json:"expires_at"` // the latest of its locks
	InProgress int    `json:"in_progress"`
}

// Survey reads the board as agents without tokens see it.
func (c *Client) Survey(ctx context.Context, req SurveyRequest) (*SurveyReply, error) {
	return do[SurveyReply](ctx, c, &req)
}
