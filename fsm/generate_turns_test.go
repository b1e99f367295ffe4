package fsm

import (
	"slices"
	"testing"

	"github.com/dibs/dibs"
)

func (g *generator) region() string {
	return pick(g, g.path(), g.path(), "lead", "src/a#T", "src/a#t.x", "src/a#T.y", "src/b#U")
}

// cardID is a short prefix, so that it hits, misses and is ambiguous, or else a card seen before.
func (g *generator) cardID() string {
	if len(g.cards) == 0 || g.IntN(3) == 0 {
		return string(pick(g, []byte("0123456789abcdef")...))
	}
	return latest(g, g.cards)
}

func (g *generator) message() *dibs.SendRequest {
	return &dibs.SendRequest{To: pick(g, g.tag(), dibs.Everyone), Text: "hello", ReplyTo: pick(g, "", "", "a"), Paths: some(g, 4, g.path)}
}

func (g *generator) move() *dibs.Move {
	return &dibs.Move{
		TaskID: g.cardID(), Force: g.IntN(2) == 0, Note: pick(g, "", "note"), ActiveForm: pick(g, nil, new(""), new("moving")),
		To:           pick(g, "", dibs.StagePending, dibs.StageInProgress, dibs.StageInProgress, dibs.StageParked, dibs.StageCompleted, dibs.StageDeleted),
		Metadata:     pick(g, nil, new(g.metadata())),
		AddDependsOn: some(g, 4, g.cardID), RemoveDependsOn: some(g, 4, g.cardID),
	}
}

// turn is a call of an agent without tokens, or a native one about messages.
func (g *generator) turn(scope *dibs.Scope) dibs.Request {
	if g.IntN(10) == 0 {
		return pick[dibs.Request](g, g.message(), &dibs.ReceiveRequest{Limit: 2})
	}
	scope.Rules = dibs.ByName | dibs.Anchors
	lock := dibs.TurnRequest{Lock: &dibs.LockByName{Paths: append(some(g, 3, g.region), g.region()), TTLSecs: 1 + g.ttl()}, WaitSecs: g.wait()}
	pull := dibs.TurnRequest{Pull: true, WaitSecs: g.wait()}
	req := pick(g, lock, lock, lock, pull, pull,
		dibs.TurnRequest{Create: &dibs.CreateRequest{Title: "card", Priority: g.IntN(3), Paths: some(g, 2, g.region), DependsOn: some(g, 4, g.cardID)}},
		dibs.TurnRequest{Move: g.move()},
		dibs.TurnRequest{Move: g.move()},
		dibs.TurnRequest{Unlock: &dibs.UnlockByName{Paths: []string{g.region()}, All: g.rarely()}},
		dibs.TurnRequest{RestartLocks: true},
		dibs.TurnRequest{Send: g.message()},
	)
	req.Guard = dibs.Guard{LeadPath: "lead", InOrder: g.rarely()}
	if g.rarely() {
		req.Guard.Quota = dibs.Quota{Cards: 30, Dependencies: 1, MetadataBytes: 12, Bytes: 1500}
	}
	if !g.rarely() {
		req.Presence = &dibs.Presence{SilenceSecs: g.ttl(), Passive: g.rarely(), Inbox: 1, Escalator: "board"}
	}
	if g.rarely() {
		page := dibs.Page{Limit: 3}
		req.Survey = &dibs.SurveyRequest{
			Cards: &dibs.CardFilter{Page: page}, Locks: &dibs.LockFilter{Path: pick(g, "", g.region()), All: g.rarely(), Page: page},
			Messages: &dibs.ListMessagesRequest{Page: page}, Overview: &dibs.OverviewFilter{LeadPath: "lead", Agents: 2},
		}
	}
	return &req
}

// checkTurns works out by brute force what turns rely on.
func checkTurns(t *testing.T, b *board) {
	t.Helper()
	var locks []*lock
	for _, l := range b.locks {
		if isLive := b.named.live.of(l.Agent).Contains(l.Fence); isLive != (l.Named != nil && !l.Lapsed) {
			t.Fatalf("the lock %+v is misfiled", l)
		}
		for _, other := range locks {
			if sameOwner := l.Named != nil && other.Named != nil && l.Agent == other.Agent; !l.Lapsed && !sameOwner && regionsOverlap(l.regions(), other.regions()) {
				t.Fatalf("the locks on %v and %v overlap", l.regions(), other.regions())
			}
		}
		if !l.Lapsed {
			locks = append(locks, l)
		}
	}
	for _, agent := range []string{"red", "green", "blue"} {
		var want *task
		var wantTier tier
		for task := range b.tasks.all() {
			if task.class != classReady {
				continue
			}
			if tier := tierByScan(b, locks, task, agent); want == nil || tier < wantTier || tier == wantTier && task.Priority > want.Priority {
				want, wantTier = task, tier
			}
		}
		if got, tier, _ := b.bestByTier(agent); got != want || tier != wantTier {
			t.Fatalf("a pull by %s would get %+v of tier %d, not %+v of tier %d", agent, got, tier, want, wantTier)
		}
	}
}

func regionsOverlap(these, those []dibs.Region) bool {
	return slices.ContainsFunc(these, func(r dibs.Region) bool { return slices.ContainsFunc(those, r.Overlaps) })
}

func tierByScan(b *board, locks []*lock, candidate *task, agent string) (found tier) {
	for _, l := range locks {
		if (l.Named == nil || l.Agent != agent) && regionsOverlap(l.regions(), candidate.Regions()) {
			return tierLocked
		}
	}
	for other := range b.tasks.all() {
		switch work := other.Worker(); {
		case work == nil:
		case !work.ByName() && regionsOverlap(dibs.WholeRegions(other.Paths), candidate.Regions()):
			return tierLocked
		case work.ByName() && work.Agent != agent && regionsOverlap(other.Regions(), candidate.Regions()):
			found = tierShared
		}
	}
	return found
}
