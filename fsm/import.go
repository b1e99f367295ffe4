package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

func (j *job) importRecords(req *dibs.ImportRequest) Result {
	b := j.board
	if err := b.checkRoom(len(req.Tasks)); err != nil {
		return refuse(err)
	}
	reply := &dibs.ImportReply{}
	for i := range req.Tasks {
		j.importTask(&req.Tasks[i], reply)
	}
	var edges []dibs.Edge
	for i := range req.Tasks {
		edges = append(edges, req.Tasks[i].Edges...)
	}
	(&edgeImport{job: j, reply: reply}).addAll(append(edges, req.Edges...))
	for _, agent := range req.Agents {
		if b.agents[agent.ID] != nil {
			reply.Agents.Present++
			continue
		}
		agent.FirstSeenAt = cmp.Or(agent.FirstSeenAt, agent.LastSeenAt, j.now)
		agent.LastSeenAt = cmp.Or(agent.LastSeenAt, agent.FirstSeenAt)
		b.addAgent(agent)
		reply.Agents.Added++
	}
	return answer(reply)
}

func (j *job) importTask(given *dibs.Detail, reply *dibs.ImportReply) {
	b, w := j.board, j.board.world
	if present := cmp.Or(b.byID[given.ID], b.byKey[given.Key]); present != nil {
		if reply.Tasks.Present++; given.ID != "" && present.ID != given.ID {
			reply.Warnings = append(reply.Warnings, fmt.Sprintf("task %s was skipped: its key %q belongs to task %s", given.ID, given.Key, present.ID))
		} else if given.ID == "" && present.Title != given.Title {
			reply.Warnings = append(reply.Warnings, fmt.Sprintf("task %q was skipped: its key belongs to task %s, which has another title", given.Key, present.ID))
		}
		return
	}
	j.now = w.tick()
	from := actor.From{Agent: given.CreatedBy, Now: cmp.Or(given.CreatedAt, j.now)}
	paths := given.Paths
	if from.Anchors = len(given.Regions) > 0; from.Anchors {
		paths = given.Regions
	}
	state := actor.Create(cmp.Or(given.ID, w.newID(j.now)), from, &dibs.CreateRequest{
		Title: given.Title, Description: given.Description, Tags: given.Tags, Metadata: given.Metadata, TaskType: given.TaskType,
		Priority: given.Priority, Paths: paths, MaxAttempts: given.MaxAttempts, Key: given.Key, ActiveForm: given.ActiveForm,
	})
	state.Status = cmp.Or(given.Status, dibs.StatusOpen)
	state.UpdatedAt = cmp.Or(given.UpdatedAt, given.ResolvedAt, state.CreatedAt)
	state.Blanks = given.Blanks & (dibs.BlankDescription | dibs.BlankOutcome | dibs.BlankMetadata)
	state.Outcome, state.Findings = given.Outcome, given.Findings
	state.Park(given.Parked)
	state.Attempts, state.History = given.Attempts, given.History
	for i := range state.Findings {
		finding := &state.Findings[i]
		if finding.CreatedAt = cmp.Or(finding.CreatedAt, state.CreatedAt); finding.ID == "" {
			finding.ID = w.newID(w.tick())
		}
	}
	slices.SortStableFunc(state.Findings, func(a, b dibs.Finding) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
	if state.IsOpen() {
		state.Claims = j.importedClaims(given.Claims)
	} else {
		state.ResolvedAt, state.ResolvedBy = given.ResolvedAt, given.ResolvedBy
	}
	state.ShareText()
	t := b.add(b.tasks.next, state)
	if workHoldOf(state).live {
		b.voidLapsedOn(state.Paths)
	}
	j.emitCreated(t)
	reply.Tasks.Added++
}

func (j *job) importedClaims(given []dibs.Claim) (claims []actor.Claim) {
	for _, c := range given {
		if c.Fence == 0 || c.Fence > dibs.Fence(j.now) { // every later grant must have a higher one
			c.Fence = dibs.Fence(j.now)
		}
		claims = append(claims, actor.Claim{
			Aspect: c.Aspect, Agent: c.Agent, Fence: c.Fence, ExpiresAt: c.ExpiresAt,
			TTL: j.board.world.leases.Default, Lapsed: c.ExpiresAt <= j.now,
		})
	}
	return claims
}
