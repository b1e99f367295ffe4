package fsm

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// tier is how firmly others hold a region, as an agent without tokens sees it.
type tier uint8

const (
	tierFree   tier = iota // or held by that agent, by name
	tierShared             // by a task that is in progress by name
	tierLocked             // by a lock, or by a task under a claim with a token
)

// obstacle is a region that another holds.
type obstacle struct {
	*lock
	region dibs.Region
	zone   zone
	tier   tier
}

// asLock returns the lock behind a live hold, or one that describes its task's claim.
func (b *board) asLock(h hold) *lock {
	if h.task == nil {
		return b.locks[h.lock]
	}
	work := h.task.Worker()
	l := &lock{
		Agent: work.Agent, Paths: h.task.Paths, Token: work.Token, Fence: work.Fence, ExpiresAt: work.ExpiresAt, TTL: work.TTL,
		Reason: "task " + h.task.ID[:idHeadDigits] + ": " + actor.Clip(h.task.Title, actor.BriefTitleBytes),
	}
	if work.ByName() {
		l.Named = &named{Regions: h.task.Regions()}
	}
	return l
}

// obstaclesAt yields the regions at a hold's path, unless they are the agent's own.
// A name is not an identity, so nothing held with a token is anyone's own.
func (b *board) obstaclesAt(h hold, z zone, agent string, yield func(obstacle) bool) (more bool) {
	o := obstacle{lock: b.asLock(h), zone: z, tier: tierLocked}
	if o.Named == nil {
		o.region = dibs.Region{Path: h.path}
		return yield(o)
	}
	if h.task != nil {
		o.tier = tierShared
	}
	for _, o.region = range o.Named.Regions {
		if o.Agent != agent && o.region.Path == h.path && !yield(o) {
			return false
		}
	}
	return true
}

// obstacles yields what others than agent hold of a region.
func (b *board) obstacles(region dibs.Region, agent string) iter.Seq[obstacle] {
	return func(yield func(obstacle) bool) {
		for h, z := range b.held.overlapping(region.Path) {
			if !b.obstaclesAt(h, z, agent, func(o obstacle) bool { return !o.region.Overlaps(region) || yield(o) }) {
				return
			}
		}
	}
}

// firmest returns the first obstacle of the highest tier on a task's regions.
func (b *board) firmest(t *task, agent string) (firmest obstacle) {
	for _, region := range t.Regions() {
		for o := range b.obstacles(region, agent) {
			if o.tier == tierLocked {
				return o
			}
			firmest = o
		}
	}
	return firmest
}

// floorOf is a tier that no task behind a zone can be below.
func (b *board) floorOf(z zone, agent string) (floor tier) {
	b.held.in(z, func(h hold, z zone) bool {
		return b.obstaclesAt(h, z, agent, func(o obstacle) bool {
			if o.region.Anchor == "" {
				floor = max(floor, o.tier)
			}
			return floor < tierLocked
		})
	})
	return floor
}

// bestByTier returns the first ready task of the lowest tier, or nil. If that
// is locked, only a change in one of the zones can make any of them less so.
//
// All ready tasks ahead of the native pull's choice are in lanes. Which lanes,
// and the order in which they are visited, affect the cost and not the answer.
func (b *board) bestByTier(agent string) (best *task, bestTier tier, zones []topic) {
	best = b.bestOffer(b.ready.untagged)
	beats := func(tier tier, r rank) bool {
		return best == nil || tier < bestTier || tier == bestTier && r < best.rank()
	}
	for z, lanes := range b.ready.lanes {
		l := lanes[b.ready.untagged]
		if l == nil {
			continue
		}
		floor := b.floorOf(z, agent)
		zones = append(zones, topic{zone: z})
		l.ranks.Scan(func(r rank) bool {
			if !beats(floor, r) {
				return false
			}
			t := b.tasks.at(r.seq())
			o := b.firmest(t, agent)
			if beats(o.tier, r) {
				best, bestTier = t, o.tier
			}
			if o.tier == tierLocked && o.zone != z {
				zones = append(zones, topic{zone: o.zone})
			}
			return true
		})
	}
	return best, bestTier, zones
}

// nothingPending reports that no task is left for a pull to wait for.
func (b *board) nothingPending() bool {
	return b.byClass[classReady].IsEmpty() && b.byClass[classBlocked].IsEmpty()
}

func (t *turn) pullByTier() *dibs.Error {
	b := t.board
	best, tier, zones := b.bestByTier(t.Agent)
	if t.Ticket != 0 && (best == nil || tier == tierLocked) && !b.nothingPending() {
		return t.waitFor(want{text: "by tier"}, append(zones, topic{offers: b.ready.untagged}, topic{drained: true})...)
	}
	if best == nil {
		return nil
	}
	if err := b.move(best, t.newMove(dibs.Move{To: dibs.StageInProgress})); err != nil {
		return err
	}
	t.given.TaskID, t.given.Fence = best.ID, best.Worker().Fence
	t.reply.Card, t.reply.WaitingOn = b.card(best), b.heldOf(best, t.Agent)
	return nil
}

// heldOf returns what others hold of a task's regions, by path and then agent.
func (b *board) heldOf(t *task, agent string) (held []dibs.HeldPath) {
	for _, region := range t.Regions() {
		for o := range b.obstacles(region, agent) {
			held = append(held, dibs.HeldPath{Path: o.region.String(), Agent: o.Agent})
		}
	}
	slices.SortFunc(held, func(a, b dibs.HeldPath) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Agent, b.Agent))
	})
	held = slices.Compact(held)
	return slices.Clone(held[:min(len(held), dibs.MaxConflicts)])
}
