package fsm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// lock is one version of a path lock. Nothing changes it.
type lock struct {
	Agent     string        `msgpack:"agent"`
	Paths     []string      `msgpack:"paths"`
	Reason    string        `msgpack:"reason"`
	Token     actor.Token   `msgpack:"token"`
	Fence     dibs.Fence    `msgpack:"fence"`
	ExpiresAt dibs.Time     `msgpack:"expires_at"`
	TTL       time.Duration `msgpack:"ttl"`
	Lapsed    bool          `msgpack:"lapsed"`
	Told      bool          `msgpack:"told"` // that it lapsed, to an owner by name
	Named     *named        `msgpack:"named"`
}

type lockIndex struct {
	byToken map[actor.Token]dibs.Fence
	lapsed  btree.Set[dibs.Fence]
}

func newLockIndex() lockIndex { return lockIndex{byToken: map[actor.Token]dibs.Fence{}} }

func (l *lock) deadline() dibs.Time {
	if l.Lapsed {
		return l.ExpiresAt.Add(dibs.LapsedLockWindow)
	}
	return l.ExpiresAt
}

func (l *lock) public() dibs.Lock {
	return dibs.Lock{Agent: l.Agent, Paths: slices.Clone(l.Paths), Reason: l.Reason, Fence: l.Fence, ExpiresAt: l.ExpiresAt}
}

func (l *lock) event(happened dibs.EventType) dibs.Event {
	return dibs.Event{Type: happened, Agent: l.Agent, Fence: l.Fence, Detail: &dibs.EventDetail{Paths: l.Paths}}
}

// replaceLock swaps one version of a lock for the next. Either may be nil.
func (b *board) replaceLock(old, next *lock) {
	// A renewal must not wake everyone who waits for the paths.
	sameHolds := old != nil && next != nil && old.Lapsed == next.Lapsed && slices.Equal(old.Paths, next.Paths) && old.sameRegions(next)
	b.named.reindex(old, next)
	if old != nil {
		delete(b.locks, old.Fence)
		delete(b.lockIndex.byToken, old.Token)
		b.lockIndex.lapsed.Delete(old.Fence)
		b.world.deadlines.move(b, dueLock, uint64(old.Fence), old.deadline(), 0)
		if !sameHolds && old.hasHolds() {
			b.dropHolds(old.Paths, hold{lock: old.Fence}, !old.Lapsed)
		}
	}
	if next != nil {
		if b.locks[next.Fence] = next; !next.Token.IsZero() {
			b.lockIndex.byToken[next.Token] = next.Fence
		}
		if next.Lapsed {
			b.lockIndex.lapsed.Insert(next.Fence)
		}
		b.world.deadlines.move(b, dueLock, uint64(next.Fence), 0, next.deadline())
		if !sameHolds && next.hasHolds() {
			b.addHolds(next.Paths, hold{lock: next.Fence}, !next.Lapsed)
		}
	}
}

func (b *board) liveLocks() int { return len(b.locks) - b.lockIndex.lapsed.Len() }

func (j *job) lock(req *dibs.LockRequest) Result {
	paths, _ := dibs.CleanPaths(req.Paths)
	ttl, err := j.lease(req.TTLSecs)
	if err != nil {
		return refuse(err)
	}
	if req.Token != "" {
		return j.renewLock(req, paths, ttl)
	}
	b := j.board
	if err := j.pathObstacle(paths, nil); err != nil && j.Ticket != 0 {
		return j.stallOn(want{paths: fmt.Sprintf("%q", slices.Sorted(slices.Values(paths)))})
	} else if err != nil {
		return refuse(err)
	}
	if err := b.makeRoomForLock(); err != nil {
		return refuse(err)
	}
	l := &lock{
		Agent: j.Agent, Paths: paths, Reason: req.Reason, Token: b.world.newToken(j.now),
		Fence: dibs.Fence(j.now), ExpiresAt: j.now.Add(ttl), TTL: ttl,
	}
	b.voidLapsedOn(paths)
	b.replaceLock(nil, l)
	j.emit(l.event(dibs.EventLocked))
	if j.Ticket != 0 {
		j.granted = &grant{Board: j.Board, Fence: l.Fence}
	}
	return grantedLock(l)
}

func (b *board) makeRoomForLock() *dibs.Error {
	if len(b.locks) < dibs.MaxLocks {
		return nil
	}
	oldest, found := b.lockIndex.lapsed.Min()
	if !found {
		return dibs.Errorf(dibs.ErrOverloaded, "the board has %d path locks, which is the limit", dibs.MaxLocks)
	}
	b.replaceLock(b.locks[oldest], nil)
	return nil
}

func grantedLock(l *lock) Result {
	return lazy(func() any {
		reply := &dibs.LockReply{Lock: l.public()}
		reply.Lock.Token = l.Token.Reveal()
		return reply
	})
}

func (b *board) lockWith(token string) *lock {
	return b.locks[b.lockIndex.byToken[actor.ParseToken(token)]]
}

// errLockLost names whoever has one of paths now.
func (b *board) errLockLost(paths []string) *dibs.Error {
	err := dibs.Errorf(dibs.ErrClaimLost, "you do not hold this path lock, so stop changing its files; lock them again to go on")
	if h, _, conflict := b.held.firstConflict(paths, nil); conflict {
		err.Holder = b.holderOf(h)
		err.Message += fmt.Sprintf("; %q holds %q now", err.Holder.Agent, h.path)
	}
	return err
}

func (j *job) renewLock(req *dibs.LockRequest, paths []string, ttl time.Duration) Result {
	b := j.board
	old := b.lockWith(req.Token)
	if old == nil {
		return refuse(b.errLockLost(paths))
	}
	if slices.ContainsFunc(paths, func(path string) bool { return !slices.Contains(old.Paths, path) }) {
		return refuse(dibs.Invalid("paths", "must be among the lock's own, %q, when renewing; lock others without the token", old.Paths))
	}
	if old.Lapsed {
		// A claim held by name may have been granted over it while it was live.
		if err := j.pathObstacle(old.Paths, nil); err != nil {
			return refuse(err)
		}
	}
	next := *old
	if next.TTL = min(old.TTL, b.world.leases.Max); req.TTLSecs != 0 {
		next.TTL = ttl
	}
	next.ExpiresAt, next.Lapsed = j.now.Add(next.TTL), false
	if b.replaceLock(old, &next); old.Lapsed {
		j.emit(next.event(dibs.EventLocked))
	}
	return grantedLock(&next)
}

func (j *job) unlock(req *dibs.UnlockRequest) Result {
	b := j.board
	l := b.locks[req.Fence]
	if req.Token != "" {
		l = b.lockWith(req.Token)
	}
	if l == nil {
		return refuse(b.errLockLost(nil))
	}
	b.replaceLock(l, nil)
	j.emit(l.event(dibs.EventUnlocked))
	return lazy(func() any { return &dibs.LockReply{Lock: l.public()} })
}

func (b *board) meetLockDeadline(l *lock, now dibs.Time) {
	if l.Lapsed {
		b.replaceLock(l, nil)
		return
	}
	next := *l
	next.Lapsed = true
	b.replaceLock(l, &next)
	event := l.event(dibs.EventLockExpired)
	event.At = now
	b.emit(event)
}

func byFence(a, b *lock) int { return cmp.Compare(a.Fence, b.Fence) }

// sortedLocks returns live and lapsed locks, oldest first.
func (b *board) sortedLocks() []*lock { return slices.SortedFunc(maps.Values(b.locks), byFence) }

// locksOn returns, in any order and perhaps repeatedly, the live locks that overlap path.
func (b *board) locksOn(path string) (locks []*lock) {
	for h := range b.held.overlapping(path) {
		if h.task == nil {
			locks = append(locks, b.locks[h.lock])
		}
	}
	return locks
}

// listLocks sorts after the FSM's lock is released. With a path it looks at no
// other locks, since each holder of a lease asks for its own every second.
func (b *board) listLocks(req *dibs.ListLocksRequest) Result {
	var locks []*lock
	if req.Path == "" {
		locks = slices.Collect(maps.Values(b.locks))
	} else {
		paths, _ := dibs.CleanPaths([]string{req.Path})
		locks = b.locksOn(paths[0])
	}
	after, limit := req.After, cmp.Or(req.Limit, dibs.MaxPageRows)
	return lazy(func() any {
		locks := slices.DeleteFunc(slices.Clone(locks), func(l *lock) bool { return l.Lapsed || l.Fence <= after })
		slices.SortFunc(locks, byFence)
		reply := &dibs.LocksReply{}
		if locks = slices.Compact(locks); len(locks) > limit {
			locks, reply.NextAfter = locks[:limit], locks[limit-1].Fence
		}
		for _, l := range locks {
			reply.Locks = append(reply.Locks, l.public())
		}
		return reply
	})
}
