package fsm

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/go-json-experiment/json"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// matching returns the seqs that pass every filter but the text.
func (b *board) matching(req *dibs.ListRequest, rules dibs.Rules) (overlap, *dibs.Error) {
	sets := append(b.tags.sets(req.Tags), b.metadata.sets(metadataTerms(req.MetadataMatch))...)
	narrow := func(applies bool, set func() *roaring.Bitmap) {
		if applies {
			sets = append(sets, set())
		}
	}
	narrow(req.State != "", func() *roaring.Bitmap { return b.byClass[classOf(req.State)] })
	narrow(req.Status == dibs.StatusOpen, func() *roaring.Bitmap { return b.open })
	narrow(req.Status != "" && req.Status != dibs.StatusOpen, func() *roaring.Bitmap { return b.byClass[classOf(dibs.State(req.Status))] })
	narrow(req.Blocked != nil && *req.Blocked, func() *roaring.Bitmap { return b.blocked })
	narrow(req.Blocked != nil && !*req.Blocked, func() *roaring.Bitmap { return b.unblocked })
	narrow(req.HeldBy != "", func() *roaring.Bitmap { return b.holders.set(req.HeldBy) })
	narrow(req.CreatedBy != "", func() *roaring.Bitmap { return b.creators.set(req.CreatedBy) })
	narrow(req.TaskType != "", func() *roaring.Bitmap { return b.types.set(string(req.TaskType)) })
	narrow(req.Since != 0, func() *roaring.Bitmap {
		set := roaring.New()
		for t := range b.tasks.createdSince(req.Since) {
			set.Add(t.seq)
		}
		return set
	})
	narrow(req.ResolvedSince != 0, func() *roaring.Bitmap {
		set := roaring.New()
		b.resolved.Ascend(resolution{at: req.ResolvedSince}, func(r resolution) bool { set.Add(r.seq); return true })
		return set
	})
	if req.ParentTaskID != "" {
		parent, err := b.find(req.ParentTaskID, rules)
		if err != nil {
			return nil, err
		}
		children := roaring.New()
		for k := range b.graph.from(parent, parentChild.only()) {
			children.Add(k.far())
		}
		sets = append(sets, children)
	}
	if len(sets) == 0 {
		return overlap{b.every}, nil
	}
	return overlapOf(sets...), nil
}

// withMatches calls page, under the read lock, with the seqs that pass every filter.
func (m *FSM) withMatches(call *dibs.Call, req *dibs.ListRequest, page func(*board, overlap) Result) Result {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for {
		b := m.readable(call.Board)
		set, err := b.matching(req, call.Rules)
		if err != nil {
			return refuse(err)
		}
		if req.Text == "" {
			return page(b, set)
		}
		seqs := set.all().ToArray()
		if len(seqs) == 0 {
			return page(b, overlap{roaring.New()})
		}
		states := make([]*actor.State, len(seqs))
		for i, seq := range seqs {
			states[i] = b.tasks.stateAt(seq)
		}
		// Text has no index, and writes must not wait while a whole board is read.
		m.mu.RUnlock()
		mentioning := mentions(seqs, states, req.Text)
		m.mu.RLock()
		if set, err = b.matching(req, call.Rules); err == nil && m.boards[call.Board] == b {
			return page(b, set.and(mentioning))
		}
	}
}

func mentions(seqs []uint32, states []*actor.State, text string) *roaring.Bitmap {
	found, text := roaring.New(), strings.ToLower(text)
	has := func(field string) bool {
		return len(field) >= len(text) && strings.Contains(strings.ToLower(field), text)
	}
	for i, s := range states {
		if has(s.Title) || has(s.Key) || has(s.Description) {
			found.Add(seqs[i])
		}
	}
	return found
}

// inOrder yields the tasks of set from the one that a cursor stands for. A
// cursor is the rank of a page's first task, so it holds while others change.
func (b *board) inOrder(set overlap, order dibs.Order, cursor string) iter.Seq[*task] {
	number, _ := strconv.ParseUint(cursor, 10, 64)
	start := rank(number)
	return func(yield func(*task) bool) {
		each := func(seqs iter.Seq[uint32]) bool {
			for seq := range seqs {
				if !yield(b.tasks.at(seq)) {
					return false
				}
			}
			return true
		}
		switch {
		case order == dibs.NewestFirst && cursor == "":
			each(set.downFrom(math.MaxUint32))
		case order == dibs.NewestFirst:
			each(set.downFrom(start.seq()))
		case order == dibs.ByPriority:
			b.priorities.Descend(start.priority(), func(priority int32, p posting) bool {
				var from uint32
				if priority == start.priority() {
					from = start.seq()
				}
				if p.many == nil {
					return p.one < from || !set.has(p.one) || yield(b.tasks.at(p.one))
				}
				return each(set.and(p.many).upFrom(from))
			})
		default:
			each(set.upFrom(start.seq()))
		}
	}
}

func cursorAt(r rank) string { return strconv.FormatUint(uint64(r), 10) }

// queryPageBytes ends a page of whole tasks early, so that a reply stays bounded.
const queryPageBytes = 32 << 20

func (m *FSM) query(call *dibs.Call, req *dibs.QueryRequest) Result {
	return m.withMatches(call, &req.ListRequest, func(b *board, set overlap) Result {
		var page []*task
		limit, bytes, next := cmp.Or(max(req.Unpaged, 0), req.Limit, dibs.DefaultPageTasks), 0, ""
		for t := range b.inOrder(set, req.Order, req.Cursor) {
			if len(page) == limit || bytes > queryPageBytes && req.Unpaged <= 0 {
				next = cursorAt(t.rank())
				break
			}
			page, bytes = append(page, t), bytes+t.TextBytes()
			for i := 0; req.WithFindings && i < len(t.Findings); i++ {
				bytes += len(t.Findings[i].Summary)
			}
		}
		return b.details(page, req, set.count(), next)
	})
}

func (b *board) details(tasks []*task, req *dibs.QueryRequest, total int, next string) Result {
	reply := &dibs.QueryReply{Tasks: make([]dibs.Detail, len(tasks)), Total: total, NextCursor: next}
	rows := make([]row, len(tasks))
	for i, t := range tasks {
		rows[i] = t.row()
		if req.WithBlockers && t.IsOpen() && t.heldBackBy > 0 {
			reply.Tasks[i].Blockers = b.blockers(t, math.MaxInt)
		}
		if req.WithEdges {
			for k := range b.graph.into(t, everyRelation) {
				reply.Tasks[i].Edges = append(reply.Tasks[i].Edges, b.incomingEdge(k))
			}
		}
	}
	return lazy(func() any {
		for i, r := range rows {
			detail := &reply.Tasks[i]
			if detail.Task = r.view(); req.WithFindings {
				detail.Findings = copyFindings(r.Findings)
			}
			if req.WithHistory {
				detail.History = slices.Clone(r.History)
			}
			if req.WithLapsed {
				detail.Claims = nil
				for _, claim := range r.Claims {
					detail.Claims = append(detail.Claims, claim.Public())
				}
			}
		}
		return reply
	})
}

func (m *FSM) list(call *dibs.Call, req *dibs.ListRequest) Result {
	return m.withMatches(call, req, func(b *board, set overlap) Result {
		reply := &dibs.ListReply{Total: set.count()}
		limit, bytes := cmp.Or(req.Limit, dibs.DefaultPageTasks), 0
		reply.Tasks = slices.Grow(reply.Tasks, min(limit, reply.Total))
		for t := range b.inOrder(set, req.Order, req.Cursor) {
			brief := t.Brief(t.heldBackBy > 0)
			if req.MaxBytes > 0 {
				text, _ := json.Marshal(&brief)
				bytes += len(text) + len(",")
			}
			if len(reply.Tasks) == limit || bytes > req.MaxBytes && req.MaxBytes > 0 && len(reply.Tasks) > 0 {
				reply.NextCursor = cursorAt(t.rank())
				break
			}
			reply.Tasks = append(reply.Tasks, brief)
		}
		return fresh(reply)
	})
}
