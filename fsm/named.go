package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dibs/dibs"
)

// A lock held by name is a lock like any other to native callers. But once it
// has lapsed it cannot be renewed and no grant voids it: it stays only so that
// its owner and the next holder can be told.

// named is what a lock held by name has in place of a token. Nothing changes it.
type named struct {
	Regions   []dibs.Region `msgpack:"regions"` // the lock's Paths are theirs
	StartedAt dibs.Time     `msgpack:"started_at"`
}

// namedIndex finds the locks held by name.
type namedIndex struct {
	live, untold byAgent[dibs.Fence]
	expired      holds
}

func (x *namedIndex) reindex(old, next *lock) {
	if old != nil && old.Named != nil {
		x.live.remove(old.Agent, old.Fence)
		x.untold.remove(old.Agent, old.Fence)
		for i := 0; old.Lapsed && i < len(old.Paths); i++ {
			x.expired.Delete(hold{path: old.Paths[i], lock: old.Fence})
		}
	}
	switch {
	case next == nil || next.Named == nil:
	case !next.Lapsed:
		x.live.add(next.Agent, next.Fence)
	default:
		for _, path := range next.Paths {
			x.expired.Set(hold{path: path, lock: next.Fence})
		}
		if !next.Told {
			x.untold.add(next.Agent, next.Fence)
		}
	}
}

// hasHolds reports whether the lock is among a board's held or lapsed paths.
func (l *lock) hasHolds() bool { return l.Named == nil || !l.Lapsed }

// sameRegions is for two versions of a lock whose Paths are equal.
func (l *lock) sameRegions(other *lock) bool {
	return l.Named == other.Named || slices.Equal(l.regions(), other.regions())
}

func (l *lock) regions() []dibs.Region {
	if l.Named != nil {
		return l.Named.Regions
	}
	return dibs.WholeRegions(l.Paths)
}

func (l *lock) held(region dibs.Region) dibs.HeldPath {
	return dibs.HeldPath{Path: region.String(), Agent: l.Agent, ExpiresAt: l.ExpiresAt}
}

func (b *board) locksNamed(agent string) (locks []*lock) {
	for _, fence := range b.named.live.keys(agent) {
		locks = append(locks, b.locks[fence])
	}
	return locks
}

func (b *board) setTold(l *lock, told bool) {
	next := *l
	next.Told = told
	b.replaceLock(l, &next)
}

func (b *board) extendLocks(agent string, now dibs.Time) {
	for _, l := range b.locksNamed(agent) {
		if until := min(now.Add(l.TTL), l.Named.StartedAt.Add(dibs.LockStretch*l.TTL)); until > l.ExpiresAt {
			next := *l
			next.ExpiresAt = until
			b.replaceLock(l, &next)
		}
	}
}

// narrowLock leaves a live lock with regions that its own cover, or ends it if there are none.
func (b *board) narrowLock(l *lock, regions []dibs.Region, now dibs.Time) {
	var next *lock
	if len(regions) > 0 {
		next = new(*l)
		next.Paths, next.Named = dibs.PathsOf(regions), &named{Regions: regions, StartedAt: l.Named.StartedAt}
	}
	b.replaceLock(l, next)
	event := l.event(dibs.EventUnlocked)
	event.At, event.Detail.Paths = now, dibs.PathsOf(without(l.regions(), regions))
	b.emit(event)
}

func without(regions, others []dibs.Region) []dibs.Region {
	return slices.DeleteFunc(slices.Clone(regions), func(r dibs.Region) bool { return slices.Contains(others, r) })
}

func anyCovers(regions []dibs.Region, region dibs.Region) bool {
	return slices.ContainsFunc(regions, func(r dibs.Region) bool { return r.Covers(region) })
}

// dropRegions takes regions out of the caller's locks, and returns them.
func (t *turn) dropRegions(drop func(dibs.Region) bool) (dropped []dibs.Region) {
	for _, l := range t.board.locksNamed(t.Agent) {
		if kept := slices.DeleteFunc(slices.Clone(l.regions()), drop); len(kept) < len(l.regions()) {
			dropped = append(dropped, without(l.regions(), kept)...)
			t.board.narrowLock(l, kept, t.now)
		}
	}
	return dropped
}

// standsFor reports whether one of the regions makes holding region as well needless.
func (t *turn) standsFor(regions []dibs.Region, region dibs.Region) bool {
	if region == (dibs.Region{Path: t.req.Guard.LeadPath}) {
		return slices.Contains(regions, region)
	}
	return anyCovers(regions, region)
}

func (t *turn) lockByName(req *dibs.LockByName) *dibs.Error {
	b, asked := t.board, t.regions(req.Paths)
	key := fmt.Sprintf("%q", slices.Sorted(slices.Values(dibs.SpellRegions(asked))))
	if conflicts, blocked := t.conflicts(asked); len(conflicts) > 0 && t.Ticket != 0 {
		return t.waitFor(want{text: "by name", paths: key}, topic{zone: blocked})
	} else if len(conflicts) > 0 {
		t.reply.Conflicts = conflicts
		t.noteRefusal(key, asked, req.Reason)
		return nil
	}
	locked, own := &dibs.Locked{}, b.locksNamed(t.Agent)
	var fresh []dibs.Region
	restart := map[*lock]bool{}
	for _, region := range t.widest(asked) {
		if i := slices.IndexFunc(own, func(l *lock) bool { return t.standsFor(l.regions(), region) }); i >= 0 {
			locked.Restarted, restart[own[i]] = append(locked.Restarted, region.String()), true
		} else {
			fresh = append(fresh, region)
		}
	}
	if len(fresh) > 0 {
		ttl, _ := t.lease(req.TTLSecs) // by name it is cut down, not refused
		locked.Inherited = b.lastHolders(fresh, t.Agent, t.now)
		if err := b.makeRoomForLock(); err != nil {
			return err
		}
		t.grantRegions(fresh, req.Reason, ttl, locked)
	}
	for _, l := range own {
		if present := b.locks[l.Fence]; restart[l] && present != nil {
			t.restart(present, locked)
		}
	}
	b.refusals.end(t.Agent, key)
	t.reply.Locked = locked
	return nil
}

// conflicts also returns a zone that must lose a hold before there can be none.
func (t *turn) conflicts(asked []dibs.Region) (conflicts []dibs.Conflict, blocked zone) {
	for _, region := range asked {
		for o := range t.board.obstacles(region, t.Agent) {
			if o.tier != tierLocked {
				continue
			}
			conflicts, blocked = append(conflicts, dibs.Conflict{Path: region.String(), Held: o.held(o.region), Reason: o.Reason}), o.zone
			if t.Ticket != 0 || len(conflicts) == dibs.MaxConflicts {
				return conflicts, blocked
			}
		}
	}
	return conflicts, blocked
}

// widest drops the regions that others of the list stand for.
func (t *turn) widest(regions []dibs.Region) (kept []dibs.Region) {
	for _, region := range regions {
		if !t.standsFor(kept, region) {
			kept = append(slices.DeleteFunc(kept, func(r dibs.Region) bool { return t.standsFor([]dibs.Region{region}, r) }), region)
		}
	}
	return kept
}

func (t *turn) grantRegions(regions []dibs.Region, reason string, ttl time.Duration, locked *dibs.Locked) {
	b := t.board
	l := &lock{
		Agent: t.Agent, Paths: dibs.PathsOf(regions), Reason: reason, Fence: dibs.Fence(t.now), ExpiresAt: t.now.Add(ttl), TTL: ttl,
		Named: &named{Regions: regions, StartedAt: t.now},
	}
	absorbed := t.dropRegions(func(r dibs.Region) bool { return t.standsFor(regions, r) })
	b.voidLapsedOn(l.Paths)
	b.replaceLock(nil, l)
	t.emit(l.event(dibs.EventLocked))
	t.given.Turn.Lock, t.given.Turn.Absorbed = l.Fence, absorbed
	locked.ID, locked.Locks, locked.ExpiresAt = lockID(l.Fence), 1, l.ExpiresAt
	locked.New, locked.Absorbed = dibs.SpellRegions(regions), dibs.SpellRegions(absorbed)
}

// lastHolders returns, for each region, the other agent whose lock expired there last.
func (b *board) lastHolders(regions []dibs.Region, agent string, now dibs.Time) (holders []dibs.HeldPath) {
	for _, region := range regions {
		last := &lock{ExpiresAt: now.Add(-dibs.ActiveWindow)}
		for h := range b.named.expired.overlapping(region.Path) {
			if l := b.locks[h.lock]; l.Agent != agent && l.ExpiresAt >= last.ExpiresAt && slices.ContainsFunc(l.regions(), region.Overlaps) {
				last = l
			}
		}
		if last.Fence != 0 {
			holders = append(holders, last.held(region))
		}
	}
	return holders
}

func (t *turn) restart(l *lock, locked *dibs.Locked) {
	next := *l
	next.ExpiresAt, next.Named = t.now.Add(l.TTL), &named{Regions: l.regions(), StartedAt: t.now}
	t.board.replaceLock(l, &next)
	locked.Locks, locked.ExpiresAt = locked.Locks+1, max(locked.ExpiresAt, next.ExpiresAt)
}

func (t *turn) checkHoldsAny() *dibs.Error {
	if t.board.named.live.count(t.Agent) > 0 {
		return nil
	}
	return dibs.Errorf(dibs.ErrNotFound, "%s holds no paths", t.Agent)
}

func (t *turn) restartLocks() *dibs.Error {
	if err := t.checkHoldsAny(); err != nil {
		return err
	}
	t.reply.Locked = &dibs.Locked{}
	for _, l := range t.board.locksNamed(t.Agent) {
		t.restart(l, t.reply.Locked)
	}
	return nil
}

func (t *turn) unlockByName(req *dibs.UnlockByName) *dibs.Error {
	asked, own := t.regions(req.Paths), t.board.locksNamed(t.Agent)
	err := t.checkHoldsAny()
	for _, region := range asked {
		if !slices.ContainsFunc(own, func(l *lock) bool { return anyEquals(l.regions(), region) }) {
			err = cmp.Or(err, dibs.Errorf(dibs.ErrNotFound, "%s does not hold exactly %s, so nothing was released", t.Agent, region))
		}
	}
	if err == nil {
		t.reply.Unlocked = dibs.SpellRegions(t.dropRegions(func(r dibs.Region) bool { return req.All || anyEquals(asked, r) }))
	}
	return err
}

func anyEquals(regions []dibs.Region, region dibs.Region) bool {
	return slices.ContainsFunc(regions, func(r dibs.Region) bool { return r.Covers(region) && region.Covers(r) })
}
