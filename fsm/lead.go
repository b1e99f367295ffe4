package fsm

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
)

// lead returns the live lock on exactly path, or nil.
func (b *board) lead(path string) (found *lock) {
	b.held.in(zone{path: path}, func(h hold, _ zone) bool {
		if l := b.locks[h.lock]; l != nil && slices.Contains(l.regions(), dibs.Region{Path: path}) {
			found = l
		}
		return found == nil
	})
	return found
}

// checkLead refuses a caller other than the lead, while there is one.
func (t *turn) checkLead() *dibs.Error {
	path := t.req.Guard.LeadPath
	l := t.board.lead(path)
	if l == nil || l.Agent == t.Agent {
		return nil
	}
	return &dibs.Error{
		Code: dibs.ErrPathLocked, Holder: t.board.holderOf(hold{path: path, lock: l.Fence}),
		Message: fmt.Sprintf("%q holds %q, and only the lead may do this", l.Agent, path),
	}
}

const escalationDetailRunes = 160

// escalate tells the lead of the caller's trouble with a task, which may be
// nil. It reports whether there was anyone to tell.
func (t *turn) escalate(about *task, trigger, detail string) bool {
	lead := t.board.lead(t.req.Guard.LeadPath)
	if lead == nil || lead.Agent == t.Agent || t.req.Presence == nil || t.req.Presence.Escalator == "" {
		return false
	}
	text := "escalation from " + t.Agent
	if about != nil {
		text += " on task " + about.ID[:idHeadDigits]
	}
	text += fmt.Sprintf(" (%s): %.*s", trigger, escalationDetailRunes, detail)
	t.board.post(&dibs.Message{From: t.req.Presence.Escalator, To: lead.Agent, Text: text, At: t.nextMoment()})
	return true
}

// refusalRun is the latest refusals of one set of regions to one agent. Nothing changes it.
type refusalRun struct {
	Key       string      `msgpack:"key"`
	Times     []dibs.Time `msgpack:"times"` // oldest first, and never empty
	Escalated bool        `msgpack:"escalated"`
}

func (r *refusalRun) last() dibs.Time { return r.Times[len(r.Times)-1] }

type refusalRuns struct {
	byLast btree.Map[dibs.Time, *refusalRun]
	byKey  btree.Map[string, *refusalRun]
}

func runKey(agent, regions string) string { return hex.EncodeToString(hashOf(agent, regions)[:16]) }

func (rs *refusalRuns) put(run *refusalRun) {
	rs.drop(run.Key)
	rs.byKey.Set(run.Key, run)
	rs.byLast.Set(run.last(), run)
}

func (rs *refusalRuns) drop(key string) {
	if old, found := rs.byKey.Delete(key); found {
		rs.byLast.Delete(old.last())
	}
}

func (rs *refusalRuns) end(agent, regions string) {
	if rs.byKey.Len() > 0 {
		rs.drop(runKey(agent, regions))
	}
}

// makeRoom drops the runs that ended before horizon, and the oldest if it must.
func (rs *refusalRuns) makeRoom(horizon dibs.Time) {
	for {
		last, oldest, found := rs.byLast.Min()
		if !found || last >= horizon && rs.byLast.Len() < dibs.MaxRefusalRuns {
			return
		}
		rs.drop(oldest.Key)
	}
}

// noteRefusal counts the refusal of a lock, and escalates once in a run of them.
func (t *turn) noteRefusal(regions string, asked []dibs.Region, reason string) {
	runs, horizon := &t.board.refusals, t.now.Add(-dibs.RefusalWindow)
	runs.makeRoom(horizon)
	run := &refusalRun{Key: runKey(t.Agent, regions)}
	if old, found := runs.byKey.Get(run.Key); found {
		recent := old.Times[max(0, len(old.Times)-dibs.RefusalsToEscalate+1):]
		run.Times = slices.DeleteFunc(slices.Clone(recent), func(at dibs.Time) bool { return at < horizon })
		run.Escalated = old.Escalated
	}
	if run.Times = append(run.Times, t.now); len(run.Times) == dibs.RefusalsToEscalate && !run.Escalated {
		var about *task
		if work := t.board.workOf(t.Agent); len(work) > 0 {
			about = work[0]
		}
		run.Escalated = t.escalate(about, "claims_refused", describeRefusal(asked, reason, t.reply.Conflicts))
	}
	runs.put(run)
}

func describeRefusal(asked []dibs.Region, reason string, conflicts []dibs.Conflict) string {
	var holders []string
	for _, c := range conflicts {
		if !slices.Contains(holders, c.Held.Agent) {
			holders = append(holders, c.Held.Agent)
		}
	}
	text := strings.Join(dibs.SpellRegions(asked), ", ")
	if reason != "" {
		text += " (" + reason + ")"
	}
	return text + " held by " + strings.Join(holders, ", ")
}
