package fsm

import (
	"maps"
	"slices"
	"sort"

	"github.com/dibs/dibs"
)

// Read answers a call of KindRead from this node's copy. The answer reflects
// at least the entries applied by now. The Result is to be opened once.
func (m *FSM) Read(call *dibs.Call) Result {
	switch call.Request.(type) {
	case *dibs.GetRequest, *dibs.ListEventsRequest, *dibs.StatsRequest:
		return m.read(call)
	}
	// The cost of the others grows with their answers, so it falls on whoever opens them.
	return lazy(func() any {
		result := m.read(call)
		if result.err != nil {
			return result.err
		}
		return result.build()
	})
}

// readable returns the board, or an empty one in its place.
func (w *world) readable(name string) *board {
	if b := w.boards[name]; b != nil {
		return b
	}
	return w.blankBoard(name, 0)
}

func (m *FSM) read(call *dibs.Call) Result {
	switch req := call.Request.(type) {
	case *dibs.ListRequest:
		return m.list(call, req)
	case *dibs.QueryRequest:
		return m.query(call, req)
	case *dibs.SurveyRequest:
		return m.readSurvey(call, req)
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	b := m.readable(call.Board)
	about := func(ref string, read func(*task) Result) Result {
		t, err := b.find(ref, call.Rules)
		if err != nil {
			return refuse(err)
		}
		return read(t)
	}
	switch req := call.Request.(type) {
	case *dibs.GetRequest:
		return about(req.TaskID, func(t *task) Result { return b.get(t, req.History) })
	case *dibs.ChildrenRequest:
		return about(req.TaskID, func(t *task) Result {
			found := b.descendants(t, req)
			return b.details(found, &dibs.QueryRequest{}, len(found), "")
		})
	case *dibs.ListEdgesRequest:
		return about(req.TaskID, func(t *task) Result { return b.listEdges(t, req) })
	case *dibs.ListFindingsRequest:
		return about(req.TaskID, func(t *task) Result { return findingsAfter(t.Findings, req.After) })
	case *dibs.ResolveRequest:
		ids, err := b.resolveAll(req.TaskIDs, call.Rules)
		if err != nil {
			return refuse(err)
		}
		return fresh(&dibs.ResolveReply{TaskIDs: ids})
	case *dibs.ListLocksRequest:
		return b.listLocks(req)
	case *dibs.ListMessagesRequest:
		return b.listMessages(call.Agent, req)
	case *dibs.GetAgentRequest:
		return b.getAgent(req)
	case *dibs.ListAgentsRequest:
		return b.listAgents(req)
	case *dibs.ListEventsRequest:
		return b.events.list(req, call.Stale)
	case *dibs.StatsRequest:
		return fresh(new(b.stats()))
	case *dibs.ListBoardsRequest:
		reply := &dibs.BoardsReply{}
		for _, name := range slices.Sorted(maps.Keys(m.boards)) {
			reply.Boards = append(reply.Boards, m.boards[name].stats())
		}
		return fresh(reply)
	default:
		return refuse(dibs.Errorf(dibs.ErrInternal, "%s is not a read", call.Op.Name))
	}
}

func (b *board) get(t *task, withHistory bool) Result {
	r := t.row()
	var blockers []dibs.Blocker
	var moreBlockers int
	if t.IsOpen() && r.blocked {
		blockers = b.blockers(t, dibs.GetBlockers)
		moreBlockers = int(t.heldBackBy) - len(blockers)
	}
	return lazy(func() any {
		older := max(0, len(r.Findings)-dibs.GetFindings)
		reply := &dibs.GetReply{
			Task: r.view(), Blockers: blockers, MoreBlockers: moreBlockers,
			Findings: copyFindings(r.Findings[older:]), MoreFindings: older,
		}
		if withHistory {
			reply.History = slices.Clone(r.History)
		}
		return reply
	})
}

func findingsAfter(findings []dibs.Finding, after dibs.Time) Result {
	return lazy(func() any {
		first := sort.Search(len(findings), func(i int) bool { return after == 0 || findings[i].CreatedAt > after })
		return &dibs.FindingsReply{Findings: copyFindings(findings[first:])}
	})
}

func copyFindings(findings []dibs.Finding) []dibs.Finding {
	findings = slices.Clone(findings)
	for i, finding := range findings {
		if finding.KnowledgeID != nil {
			findings[i].KnowledgeID = new(*finding.KnowledgeID)
		}
	}
	return findings
}

func (b *board) stats() dibs.Stats {
	return dibs.Stats{
		Board: b.name, Tasks: len(b.byID), Open: int(b.open.GetCardinality()), Counts: b.counts(nil),
		Edges: b.graph.outgoing.Len(), LiveClaims: b.liveClaims, LapsedClaims: b.lapsedClaims, Locks: b.liveLocks(),
		Waiters: b.waiting, Agents: b.activeAgents, LastEvent: b.events.last(), Now: b.world.now,
	}
}
