package mcp

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/httpkit"
	"github.com/dibs/dibs/transport/mcpkit"
)

// maxReplyBytes leaves room for the JSON-RPC frame under 8 KB, past which some
// clients put a reply in a file rather than before the model.
const maxReplyBytes = 7700

// allowances are the bytes that a description may keep, tried in turn. All else
// gets a share of the same number.
var allowances = []int{3000, 2600, 2200, 1800, 1400, 1000, 600, 300, 100, 20}

func fits(result mcpkit.Result) bool {
	text := result.Structured
	return 2*len(text)+bytes.Count(text, []byte(`"`))+bytes.Count(text, []byte(`\`)) <= maxReplyBytes
}

// fit encodes reply, cut as little as will make it fit.
func fit(reply any) mcpkit.Result {
	result := mcpkit.JSON(reply)
	for _, allowance := range allowances {
		if fits(result) {
			break
		}
		c := cutter{allowance: allowance}
		if shorter := c.reply(reply); len(c.Fields) > 0 {
			result = mcpkit.JSON(shorter)
			note := mcpkit.JSON(&c)
			result.Text = strings.TrimSuffix(result.Text, "}") + `,"cut":` + note.Text + "}"
			result.Structured = []byte(result.Text)
		}
	}
	return result
}

// cutter shortens a copy of a reply. Its exported fields tell the caller so.
type cutter struct {
	Fields []string `json:"fields"`
	Hint   string   `json:"hint"`

	allowance int
}

func (c *cutter) reply(reply any) any {
	c.Hint = "Only this reply is cut. task_get with full:true gives a whole task."
	switch r := reply.(type) {
	case *dibs.CreateReply:
		return edit(r, func(r *dibs.CreateReply) { c.task(&r.Task); cutList(c, "depends_on", &r.DependsOn, 4) })
	case *dibs.TaskReply:
		return edit(r, func(r *dibs.TaskReply) { c.task(&r.Task) })
	case *dibs.PullReply:
		if r.Task != nil {
			return edit(r, func(r *dibs.PullReply) { r.Task = edit(r.Task, c.task) })
		}
	case *dibs.GetReply:
		return edit(r, c.get)
	case *dibs.CompleteReply:
		c.Hint += " task_list with state ready gives the unblocked tasks."
		return edit(r, func(r *dibs.CompleteReply) { c.task(&r.Task); cutList(c, "unblocked", &r.Unblocked, 2) })
	case *dibs.ReopenReply:
		c.Hint += " task_list with state blocked gives the reblocked tasks."
		return edit(r, func(r *dibs.ReopenReply) { c.task(&r.Task); cutList(c, "reblocked", &r.Reblocked, 2) })
	case *dibs.FindingReply:
		return edit(r, func(r *dibs.FindingReply) {
			c.text("finding.summary", &r.Finding.Summary, 4)
			c.knowledgeID("finding", &r.Finding)
		})
	case *dibs.LockReply:
		c.Hint = "Only this reply is cut. It applies to all of the lock's paths."
		return edit(r, func(r *dibs.LockReply) {
			cutList(c, "lock.paths", &r.Lock.Paths, 1)
			c.text("lock.reason", &r.Lock.Reason, 4)
		})
	case *refusal:
		return edit(r, func(r *refusal) {
			c.text("message", &r.Message, 2)
			c.text("task_id", &r.TaskID, 2)
			cutList(c, "cycle", &r.Cycle, 1)
			cutList(c, "blockers", &r.Blockers, 1)
			r.Candidates = slices.Clone(r.Candidates)
			for i := range r.Candidates {
				c.text("candidates.title", &r.Candidates[i].Title, 8)
			}
		})
	}
	return reply
}

func edit[T any](original *T, change func(*T)) *T {
	edited := *original
	change(&edited)
	return &edited
}

func (c *cutter) task(t *dibs.Task) {
	c.text("task.title", &t.Title, 2)
	c.text("task.description", &t.Description, 1)
	c.text("task.outcome", &t.Outcome, 2)
	c.metadata(&t.Metadata)
	cutList(c, "task.tags", &t.Tags, 4)
	cutList(c, "task.paths", &t.Paths, 2)
	cutList(c, "task.claims", &t.Claims, 1)
	if t.Parked != nil {
		t.Parked = edit(t.Parked, func(p *dibs.Parking) { c.text("task.parked.reason", &p.Reason, 4) })
	}
}

func (c *cutter) get(r *dibs.GetReply) {
	c.task(&r.Task)
	r.MoreBlockers += cutList(c, "blockers", &r.Blockers, 2)
	r.Findings, r.History = slices.Clone(r.Findings), slices.Clone(r.History)
	for i := range r.Findings {
		c.text("findings.summary", &r.Findings[i].Summary, 3)
		c.knowledgeID("findings", &r.Findings[i])
	}
	for i := range r.History {
		c.text("history.reason", &r.History[i].Reason, 8)
	}
	r.MoreFindings += keepLatest(c, "findings", &r.Findings)
	keepLatest(c, "history", &r.History)
}

func (c *cutter) knowledgeID(field string, f *dibs.Finding) {
	if f.KnowledgeID != nil {
		f.KnowledgeID = edit(f.KnowledgeID, func(id *string) { c.text(field+".knowledge_id", id, 4) })
	}
}

// note records a cut once, however many items of a list it befell.
func (c *cutter) note(field string, kept, all int, unit string) {
	if !slices.ContainsFunc(c.Fields, func(noted string) bool { return strings.HasPrefix(noted, field+":") }) {
		c.Fields = append(c.Fields, fmt.Sprintf("%s: %d of %d %s", field, kept, all, unit))
	}
}

// text keeps one share-th of the allowance.
func (c *cutter) text(field string, text *string, share int) {
	if keep := c.allowance / share; len(*text) > keep {
		kept := strings.ToValidUTF8((*text)[:keep], "")
		c.note(field, len(kept), len(*text), "bytes")
		*text = kept + "…"
	}
}

// metadata keeps the whole members that fit.
func (c *cutter) metadata(metadata *dibs.JSON) {
	var keep []string
	room, all := c.allowance, 0
	for key, value := range metadata.Members() {
		if all++; len(key)+len(value)+len(`"":,`) <= room {
			keep, room = append(keep, key), room-len(key)-len(value)-len(`"":,`)
		}
	}
	if len(keep) < all {
		c.note("task.metadata", len(keep), all, "keys")
		*metadata = metadata.Pick(keep)
	}
}

// cutList keeps the first items that fit in one share-th of the allowance, and
// returns how many it dropped.
func cutList[T any](c *cutter, field string, list *[]T, share int) int {
	room, all := c.allowance/share, len(*list)
	for i, item := range *list {
		text, _ := httpkit.Marshal(item) // it was encoded once already
		if room -= len(text) + len(","); room < 0 {
			c.note(field, i, all, "items")
			*list = (*list)[:i]
			break
		}
	}
	return all - len(*list)
}

// keepLatest is cutList from the other end, for a list of our own.
func keepLatest[T any](c *cutter, field string, list *[]T) int {
	slices.Reverse(*list)
	dropped := cutList(c, field, list, 1)
	slices.Reverse(*list)
	return dropped
}
