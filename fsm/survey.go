package fsm

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/dibs/dibs"
)

// readSurvey answers a survey that is no part of a turn.
func (m *FSM) readSurvey(call *dibs.Call, req *dibs.SurveyRequest) Result {
	m.mu.Lock() // freezing marks what it shares
	defer m.mu.Unlock()
	survey, err := m.readable(call.Board).survey(call.Scope, req, m.now)
	if err != nil {
		return refuse(err)
	}
	return lazy(func() any { return copyOf(survey()) })
}

// survey takes what it needs from the board now. The function that it returns
// reads only immutable values, and its reply shares them.
func (b *board) survey(scope dibs.Scope, req *dibs.SurveyRequest, now dibs.Time) (func() *dibs.SurveyReply, *dibs.Error) {
	var ready dibs.SurveyReply
	var later []func(*dibs.SurveyReply)
	if req.Card != "" {
		t, err := b.findCard("task_id", req.Card)
		if err != nil {
			return nil, err
		}
		ready.Card = b.card(t)
	}
	if req.Overview != nil {
		ready.Overview = b.overview(req.Overview, now)
	}
	if req.Cards != nil {
		later = append(later, b.listCards(req.Cards))
	}
	if req.Locks != nil {
		later = append(later, listLockRows(b.pickLocks(scope, req.Locks), req.Locks.Page))
	}
	if req.Messages != nil {
		page := b.mail.list(scope.Agent, req.Messages)
		later = append(later, func(reply *dibs.SurveyReply) { reply.Messages = *page() })
	}
	return func() *dibs.SurveyReply {
		reply := ready
		for _, fill := range later {
			fill(&reply)
		}
		return &reply
	}, nil
}

// firmLocks collects what stands in the way of a lock by name, by fence.
type firmLocks map[dibs.Fence]*lock

func (b *board) everyFirmLock() firmLocks {
	found := firmLocks{}
	b.held.Scan(func(h hold) bool {
		if h.task == nil || !h.task.Worker().ByName() {
			l := b.asLock(h)
			found[l.Fence] = l
		}
		return true
	})
	return found
}

func (b *board) pickLocks(scope dibs.Scope, filter *dibs.LockFilter) firmLocks {
	if filter.All && filter.Path == "" {
		return b.everyFirmLock()
	}
	found := firmLocks{}
	if !filter.All {
		for _, l := range b.locksNamed(scope.Agent) {
			found[l.Fence] = l
		}
	}
	if filter.Path != "" {
		regions, _ := dibs.ReadRegions([]string{filter.Path}, scope.Rules&dibs.Anchors != 0)
		for o := range b.obstacles(regions[0], "") {
			if o.tier == tierLocked {
				found[o.Fence] = o.lock
			}
		}
	}
	return found
}

func lockID(fence dibs.Fence) string {
	return uuid.NewHash(sha256.New(), uuid.Nil, binary.BigEndian.AppendUint64(nil, uint64(fence)), 4).String()
}

func listLockRows(locks firmLocks, page dibs.Page) func(*dibs.SurveyReply) {
	return func(reply *dibs.SurveyReply) {
		p := newPager(page, func(row dibs.LockRow) (dibs.Time, string) { return row.StartedAt, row.ID })
		for _, l := range locks {
			row := dibs.LockRow{
				ID: lockID(l.Fence), Agent: l.Agent, Paths: dibs.SpellRegions(l.regions()), Reason: l.Reason,
				StartedAt: dibs.Time(l.Fence), ExpiresAt: l.ExpiresAt, TTLSecs: int(l.TTL / time.Second),
			}
			if l.Named != nil {
				row.StartedAt = l.Named.StartedAt
			}
			p.offer(row)
		}
		reply.Locks, reply.TotalLocks = p.rows(), p.total
	}
}

// overview costs by the live locks and claims, not by the tasks.
func (b *board) overview(filter *dibs.OverviewFilter, now dibs.Time) dibs.Overview {
	locks := b.everyFirmLock()
	view := dibs.Overview{
		BornAt: cmp.Or(b.born, now), Now: now, LastEvent: b.events.last(),
		Locks: len(locks), Open: b.openCards(), Completed: b.countCards(classCompleted), Orphaned: b.orphaned,
	}
	if l := b.lead(filter.LeadPath); l != nil {
		view.Lead = new(l.held(dibs.Region{Path: filter.LeadPath}))
	}
	busy := map[string]dibs.Workload{}
	for _, l := range locks {
		load := busy[l.Agent]
		load.Paths, load.ExpiresAt = load.Paths+len(l.regions()), max(load.ExpiresAt, l.ExpiresAt)
		busy[l.Agent] = load
	}
	for seq := range roaring.Values(b.byClass[classClaimed]) {
		if work := b.tasks.stateAt(seq).Worker(); work != nil {
			load := busy[work.Agent]
			load.InProgress++
			busy[work.Agent] = load
		}
	}
	if view.Busy = len(busy); filter.Agents > 0 {
		for _, agent := range slices.Sorted(maps.Keys(busy))[:min(len(busy), filter.Agents)] {
			load := busy[agent]
			load.Agent = agent
			view.Agents = append(view.Agents, load)
		}
	}
	return view
}
