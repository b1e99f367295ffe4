package dibs

import (
	"context"
	"time"
)

// TurnRequest is all that one call of an agent without tokens does, as one
// command: at most one action, under a [Guard], then a survey. It needs
// [ByName], takes any unique beginning of a task's id, in any case and with or
// without hyphens, and knows only the tasks that have a [Card].
//
// It serves the dialects, and has no HTTP route.
type TurnRequest struct {
	Create *CreateRequest `json:"create"`
	Move   *Move          `json:"move"`
	Lock   *LockByName    `json:"lock"`
	Unlock *UnlockByName  `json:"unlock"`
	Send   *SendRequest   `json:"send"`

	// Pull starts the best ready task even if its paths are held. It prefers
	// one whose paths no other agent holds, then one whose paths are merely
	// those of other agents' tasks in progress by name. A wait is for one of
	// those two, and ends early once no task is pending.
	Pull bool `json:"pull"`

	// RestartLocks gives each of the caller's locks held by name its whole life again.
	RestartLocks bool `json:"restart_locks"`

	WaitSecs int            `json:"wait_secs"` // for Lock and Pull
	Guard    Guard          `json:"guard"`
	Presence *Presence      `json:"presence"`
	Survey   *SurveyRequest `json:"survey"` // left out after a refusal
}

// Guard is what a turn's action must respect beyond the usual rules.
type Guard struct {
	Quota Quota `json:"quota"`

	// InOrder refuses, with [ErrTaskBlocked], a move that would leave a task in
	// progress while an edge holds it back.
	InOrder bool `json:"in_order"`

	// LeadPath makes whoever has a lock on exactly this path the lead. While
	// there is one, others who create a task or force a move get [ErrPathLocked].
	// A lock on a folder above it neither stands for it nor absorbs it.
	LeadPath string `json:"lead_path"`

	// DryRun makes a Create stop once it has passed its checks.
	DryRun bool `json:"dry_run"`
}

// Presence makes a turn a sign of life, which extends the caller's leases held
// by name and collects its news. The action's refusal then comes in the reply.
type Presence struct {
	// SilenceSecs is how long a task that this turn starts stays in progress
	// after its owner's latest sign of life. With zero, as without a Presence,
	// it stays for good.
	SilenceSecs int `json:"silence_secs"`

	// Passive extends no lock. Nor does a turn that names an unknown or ambiguous id.
	Passive bool `json:"passive"`

	// Inbox is how many undelivered messages to take, the newest first.
	Inbox int `json:"inbox"`

	// Escalator is the sender of a message to the lead when another agent parks
	// a task with a note, or keeps being refused the same lock. Empty sends none.
	Escalator string `json:"escalator"`
}

// LockByName locks all of its regions or none, with no token. Each sign of life
// extends the lock by its TTL, up to [LockStretch] TTLs from its start. A lock
// of the caller's that covers a region restarts instead, and those that a new
// region covers give way to it. Of the paths of tasks, only those under a claim
// with a token stand in its way.
type LockByName struct {
	Paths   []string `json:"paths"`
	Reason  string   `json:"reason"`
	TTLSecs int      `json:"ttl_secs"`
}

// UnlockByName takes regions out of the caller's locks held by name, or gives
// [ErrNotFound] unless it holds exactly each of them.
type UnlockByName struct {
	Paths []string `json:"paths"`
	All   bool     `json:"all"`
}

func (r *TurnRequest) check(c *checker) {
	c.invalidIf(c.scope.Rules&ByName == 0, "rules", "must include ByName for a turn")
	c.invalidIf(IsBlank(c.scope.Agent), "agent", "is required: say who is asking")
	c.anchors = c.scope.Rules&Anchors != 0
	actions := 0
	action := func(given bool) bool {
		if given {
			actions++
		}
		return given
	}
	if action(r.Create != nil) {
		r.Create.check(c)
		c.invalidIf(r.Create.TaskType != "" || r.Create.Key != "" || r.Create.ParentTaskID != "", "create", "takes no type, key or parent in a turn")
	}
	if action(r.Move != nil) {
		r.Move.check(c)
	}
	if action(r.Lock != nil) {
		c.invalidIf(len(r.Lock.Paths) == 0, "paths", "needs at least one file or folder")
		c.paths("paths", r.Lock.Paths)
		c.text("reason", r.Lock.Reason, MaxTitleBytes)
		c.ttl(r.Lock.TTLSecs)
	}
	if action(r.Unlock != nil) {
		c.paths("paths", r.Unlock.Paths)
	}
	if action(r.Send != nil) {
		r.Send.check(c)
	}
	action(r.Pull)
	action(r.RestartLocks)
	c.invalidIf(actions > 1, "turn", "has more than one action")
	c.wait(r.WaitSecs)
	c.text("lead_path", r.Guard.LeadPath, MaxPathBytes)
	if p := r.Presence; p != nil {
		c.between("silence_secs", p.SilenceSecs, 0, int(MaxSilence/time.Second))
		c.between("inbox", p.Inbox, 0, MaxPageRows)
		c.name("escalator", p.Escalator)
	}
	if r.Survey != nil {
		// An unknown card would refuse the turn after its action had happened.
		c.invalidIf(actions > 0 && r.Survey.Card != "", "survey", "takes no card after an action")
		r.Survey.check(c)
	}
}

func (r *TurnRequest) waitSecs() int { return r.WaitSecs }

// TurnReply answers a TurnRequest, in the fields that concern its action.
type TurnReply struct {
	Refusal *Error `json:"refusal"` // only with a Presence

	Card      *Card      `json:"card"`       // nil after a deletion, a dry run or an empty pull
	Conflicts []Conflict `json:"conflicts"`  // why a lock was not granted
	WaitingOn []HeldPath `json:"waiting_on"` // what others hold of a pulled task's paths
	Locked    *Locked    `json:"locked"`     // for Lock and RestartLocks
	Unlocked  []string   `json:"unlocked"`
	Sent      *Message   `json:"sent"`

	Survey *SurveyReply `json:"survey"`

	Lost  []HeldPath   `json:"lost"` // the caller's locks that expired, each told once
	Inbox ReceiveReply `json:"inbox"`
}

// HeldPath is a region that an agent holds, or held until it expired.
type HeldPath struct {
	Path      string `json:"path"`
	Agent     string `json:"agent"`
	ExpiresAt Time   `json:"expires_at"`
}

// Conflict is a region that was asked for, with a held one that overlaps it.
type Conflict struct {
	Path   string   `json:"path"`
	Held   HeldPath `json:"held"`
	Reason string   `json:"reason"`
}

// Locked is what a turn did to the caller's locks.
type Locked struct {
	ID        string     `json:"id"`    // of the new lock, if there is one
	Locks     int        `json:"locks"` // made or restarted
	ExpiresAt Time       `json:"expires_at"`
	New       []string   `json:"new"`
	Restarted []string   `json:"restarted"`
	Absorbed  []string   `json:"absorbed"`
	Inherited []HeldPath `json:"inherited"` // new regions, with the other agent that last let one expire there
}

// Turn carries out one call of an agent that has no tokens.
func (c *Client) Turn(ctx context.Context, req TurnRequest) (*TurnReply, error) {
	return do[TurnReply](ctx, c, &req)
}
