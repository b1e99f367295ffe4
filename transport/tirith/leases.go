package tirith

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

const maxTTLSecs = 3600

type claimCall struct {
	Paths    []string `json:"paths" required:"true" doc:"From the repository's root. A folder covers all below it"`
	Reason   string   `json:"reason" required:"true" doc:"Shown to whoever is refused them"`
	TTLSecs  int64    `json:"ttl_secs" default:"600" doc:"From 1 to 3600"`
	WaitSecs uint64   `json:"wait_secs" doc:"Wait up to this long, at most 120, if one is held"`
	Brief    bool     `json:"brief" default:"true" doc:"Add more, whose counts are always zero here"`
}

func (in *claimCall) ask(turn *dibs.TurnRequest) *dibs.Error {
	if _, fault := dibs.ParseRegions(in.Paths); fault != nil {
		return fault
	}
	if in.TTLSecs < 1 || in.TTLSecs > maxTTLSecs {
		return dibs.Invalid("ttl_secs", "is %d; it must be from 1 to %d", in.TTLSecs, maxTTLSecs)
	}
	turn.Lock = &dibs.LockByName{Paths: in.Paths, Reason: strings.TrimSpace(in.Reason), TTLSecs: int(in.TTLSecs)}
	turn.WaitSecs = int(min(in.WaitSecs, maxWaitSecs))
	return nil
}

type claimResult struct {
	outcome
	ClaimID       *string         `json:"claim_id"`
	NewPaths      []string        `json:"new_paths"`
	RenewedPaths  []string        `json:"renewed_paths"`
	AbsorbedPaths []string        `json:"absorbed_paths,omitempty"`
	ExpiresAt     string          `json:"expires_at"`
	PreviousOwner []previousOwner `json:"previous_owner,omitempty"`
	More          *unserved       `json:"more,omitzero"`
}

type previousOwner struct {
	Path     string `json:"path"`
	Owner    string `json:"owner"`
	ReapedAt string `json:"reaped_at"`
}

// unserved counts the records of the Tirith tools that dibs lacks, so it is always zero.
type unserved struct {
	Notices   int `json:"notices"`
	Contracts int `json:"contracts"`
	Decisions int `json:"decisions"`
	Memory    int `json:"memory"`
}

func (in *claimCall) answer(_ string, reply *dibs.TurnReply) result {
	locked := reply.Locked
	if locked == nil {
		return answerWithConflicts(reply.Conflicts)
	}
	r := &claimResult{
		outcome: ok("claimed " + strings.Join(slices.Concat(locked.New, locked.Restarted), ", ") + " until " + compact.time(locked.ExpiresAt)),
		ClaimID: orNull(locked.ID), NewPaths: locked.New, RenewedPaths: locked.Restarted, AbsorbedPaths: locked.Absorbed,
		ExpiresAt: full.time(locked.ExpiresAt),
	}
	for _, held := range locked.Inherited {
		r.PreviousOwner = append(r.PreviousOwner, previousOwner{held.Path, held.Agent, compact.time(held.ExpiresAt)})
	}
	if in.Brief {
		r.More = new(unserved)
	}
	return r
}

type conflict struct {
	Path      string `json:"path"`
	Overlaps  string `json:"overlaps"`
	Owner     string `json:"owner"`
	Reason    string `json:"reason"`
	ExpiresAt string `json:"expires_at"`
}

func answerWithConflicts(conflicts []dibs.Conflict) result {
	first := conflicts[0].Held
	r := &struct {
		outcome
		Conflicts []conflict `json:"conflicts"`
	}{outcome: notOK(statusConflict, fmt.Sprintf("nothing was claimed: %s holds %s until %s", first.Agent, first.Path, compact.time(first.ExpiresAt)))}
	for _, c := range conflicts {
		r.Conflicts = append(r.Conflicts, conflict{c.Path, c.Held.Path, c.Held.Agent, c.Reason, full.time(c.Held.ExpiresAt)})
	}
	return r
}

type releaseCall struct {
	Paths []string `json:"paths" doc:"Exactly as you hold them; leave it out to release all"`
}

func (in *releaseCall) ask(turn *dibs.TurnRequest) *dibs.Error {
	turn.Unlock = &dibs.UnlockByName{Paths: in.Paths, All: in.Paths == nil}
	return nil
}

func (*releaseCall) answer(agent string, reply *dibs.TurnReply) result {
	return &struct {
		outcome
		Agent    string   `json:"agent"`
		Released []string `json:"released"`
	}{ok(strings.TrimSpace("released " + strings.Join(reply.Unlocked, ", "))), agent, reply.Unlocked}
}

type renewCall struct{}

func (*renewCall) ask(turn *dibs.TurnRequest) *dibs.Error {
	turn.RestartLocks = true
	return nil
}

func (*renewCall) answer(agent string, reply *dibs.TurnReply) result {
	return &struct {
		outcome
		Agent     string `json:"agent"`
		Count     int    `json:"count"`
		ExpiresAt string `json:"expires_at"`
	}{ok(fmt.Sprint(reply.Locked.Locks, " items")), agent, reply.Locked.Locks, full.time(reply.Locked.ExpiresAt)}
}

type claimsListCall struct {
	Path string `json:"path" doc:"Also the leases that overlap this"`
	All  bool   `json:"all" doc:"Everyone's, or with path only those that overlap it"`
	paging
}

func (in *claimsListCall) ask(turn *dibs.TurnRequest) *dibs.Error {
	page, fault := in.page()
	if fault == nil {
		turn.Survey = &dibs.SurveyRequest{Locks: &dibs.LockFilter{Path: strings.TrimSpace(in.Path), All: in.All, Page: page}}
	}
	return fault
}

type lease struct {
	ID        string   `json:"id"`
	Owner     string   `json:"owner"`
	Paths     []string `json:"paths"`
	Reason    string   `json:"reason"`
	ClaimedAt string   `json:"claimed_at"`
	ExpiresAt string   `json:"expires_at"`
	TTLSecs   int      `json:"ttl_secs"`
}

func (*claimsListCall) answer(_ string, reply *dibs.TurnReply) result {
	locks := reply.Survey.Locks
	r := &struct {
		paged
		Claims []lease `json:"claims"`
	}{paged: pageOf("claims", locks, reply.Survey.TotalLocks, func(l dibs.LockRow) (dibs.Time, string) { return l.StartedAt, l.ID })}
	for _, l := range locks {
		r.Claims = append(r.Claims, lease{compact.id(l.ID), l.Agent, l.Paths, l.Reason, compact.time(l.StartedAt), compact.time(l.ExpiresAt), l.TTLSecs})
	}
	return r
}
