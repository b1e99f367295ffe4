package fsm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

// Agents are changed in place, since nearly every command touches one. Replies
// and snapshots take copies.

// see notes that an agent was active, and returns its entry.
func (b *board) see(id string, now dibs.Time) *dibs.Agent {
	agent := b.agents[id]
	if agent == nil {
		agent = b.addAgent(dibs.Agent{ID: id, FirstSeenAt: now})
	}
	if agent.ArchivedAt != 0 {
		b.activeAgents++
	}
	agent.LastSeenAt, agent.ArchivedAt = now, 0
	return agent
}

func (j *job) seeCaller() {
	if j.Agent != "" || j.Rules&dibs.Verbatim != 0 {
		j.board.see(j.Agent, j.now)
	}
}

func (b *board) addAgent(agent dibs.Agent) *dibs.Agent {
	if len(b.agents) >= dibs.MaxAgentsKept {
		// A tenth at a time, so that the sorting is rare.
		for _, old := range slices.SortedFunc(maps.Values(b.agents), latestFirst)[dibs.MaxAgentsKept*9/10:] {
			if delete(b.agents, old.ID); old.ArchivedAt == 0 {
				b.activeAgents--
			}
		}
	}
	if b.agents[agent.ID] = &agent; agent.ArchivedAt == 0 {
		b.activeAgents++
	}
	return &agent
}

func latestFirst(a, b *dibs.Agent) int {
	return cmp.Or(cmp.Compare(b.LastSeenAt, a.LastSeenAt), strings.Compare(a.ID, b.ID))
}

const maxNamesakes = 100

func (j *job) registerAgent(req *dibs.RegisterAgentRequest) Result {
	b := j.board
	reply := &dibs.AgentReply{Created: b.agents[req.ID] == nil}
	agent := b.see(req.ID, j.now)
	agent.Name, agent.Type = cmp.Or(req.Name, agent.Name), cmp.Or(req.Type, agent.Type)
	for range req.Metadata.Members() {
		agent.Metadata = req.Metadata
		break
	}
	name := *cmp.Or(req.Name, new(""))
	if !dibs.IsBlank(name) {
		for _, other := range b.agents {
			if other != agent && other.ArchivedAt == 0 && other.Name != nil && dibs.EqualFoldASCII(*other.Name, name) {
				reply.Namesakes = append(reply.Namesakes, other.ID)
			}
		}
		slices.Sort(reply.Namesakes)
		reply.Namesakes = slices.Clone(reply.Namesakes[:min(len(reply.Namesakes), maxNamesakes)])
	}
	b.emit(dibs.Event{Type: dibs.EventAgentRegistered, At: j.now, Agent: req.ID, Detail: &dibs.EventDetail{AgentID: req.ID, Name: name}})
	reply.Agent = *agent
	return answer(reply)
}

func errNoAgent(id string) Result {
	return refuse(dibs.Errorf(dibs.ErrNotFound, "no agent named %q has been seen on this board", id))
}

func (j *job) archiveAgent(req *dibs.ArchiveAgentRequest) Result {
	b := j.board
	if b.agents[req.ID] == nil && req.ID != j.Agent {
		return errNoAgent(req.ID)
	}
	j.seeCaller()
	agent := b.agents[req.ID]
	if agent == nil { // making room for the caller dropped it
		agent = b.see(req.ID, j.now)
	}
	already := agent.ArchivedAt != 0
	if !already {
		agent.ArchivedAt = j.now
		b.activeAgents--
		j.emit(dibs.Event{Type: dibs.EventAgentArchived, Detail: &dibs.EventDetail{AgentID: req.ID}})
	}
	return answer(&dibs.AgentReply{Agent: *agent, AlreadyArchived: already})
}

func (b *board) getAgent(req *dibs.GetAgentRequest) Result {
	if agent := b.agents[req.ID]; agent != nil {
		return answer(&dibs.AgentReply{Agent: *agent})
	}
	return errNoAgent(req.ID)
}

func (b *board) listAgents(req *dibs.ListAgentsRequest) Result {
	var agents []dibs.Agent
	for _, agent := range b.agents {
		ofType := req.Type == "" || agent.Type != nil && *agent.Type == req.Type
		if ofType && agent.LastSeenAt >= req.ActiveSince && (req.IncludeArchived || agent.ArchivedAt == 0) {
			agents = append(agents, *agent)
		}
	}
	return lazy(func() any {
		sortAgents(agents)
		return copyOf(&dibs.AgentsReply{Agents: agents})
	})
}

func sortAgents(agents []dibs.Agent) {
	slices.SortFunc(agents, func(a, b dibs.Agent) int { return latestFirst(&a, &b) })
}
