package fsm

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs"
)

// checkInvariants works out by brute force what the indexes claim to know.
func checkInvariants(t *testing.T, m *FSM) {
	t.Helper()
	if next := m.NextDeadline(); next != 0 && next <= m.now {
		t.Fatalf("a deadline at %d was left behind at %d", next, m.now)
	}
	for _, b := range m.boards {
		held := checkTasks(t, b)
		for _, l := range b.locks {
			if !l.Lapsed {
				held = append(held, heldPaths{l.Paths, !l.Token.IsZero()})
			}
		}
		for i, one := range held {
			for _, other := range held[:i] {
				if one.hasToken && other.hasToken && anyOverlap(one.paths, other.paths) {
					t.Fatalf("%q and %q are held under different tokens", one.paths, other.paths)
				}
			}
		}
		checkTurns(t, b)
		checkOffers(t, b, held)
	}
	for _, x := range m.waiters.byArrival.Values() {
		if result := x.job(m.now + 1).carryOut(); !result.Pending() {
			t.Fatalf("a waiter was left in its queue, though it would get %s", spell(t, result))
		}
	}
}

type heldPaths struct {
	paths    []string
	hasToken bool
}

func anyOverlap(these, those []string) bool {
	return slices.ContainsFunc(these, func(a string) bool {
		return slices.ContainsFunc(those, func(b string) bool { return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/") })
	})
}

func checkTasks(t *testing.T, b *board) (held []heldPaths) {
	t.Helper()
	live, lapsed := 0, 0
	before := make([][2][]int, b.tasks.next)
	for task := range b.tasks.all() {
		blocked := false
		for k := range b.graph.into(task, holding) {
			from := b.tasks.at(k.far())
			opened := k.relation() == waitsOnGate && from.IsOpen() && from.Due != 0 && from.Due <= b.world.now
			blocked = blocked || from.Status != dibs.StatusCompleted && !opened
			before[task.seq][0] = append(before[task.seq][0], int(from.seq))
		}
		if task.parent != nil {
			before[task.seq][1] = []int{int(task.parent.seq)}
		}
		if want := task.Derive(blocked); stateOfClass[task.class] != want || !b.byClass[task.class].Contains(task.seq) {
			t.Fatalf("task %d is filed as %s, and is %s", task.seq, stateOfClass[task.class], want)
		}
		if isWork := task.IsOpen() && task.Type == dibs.TypeTask; b.blocked.Contains(task.seq) != (isWork && blocked) ||
			b.unblocked.Contains(task.seq) != (isWork && !blocked) {
			t.Fatalf("task %d is misfiled, with blocked = %v", task.seq, blocked)
		}
		aspects := map[string]bool{}
		for _, c := range task.Claims {
			if aspects[c.Aspect] || !task.IsOpen() || !c.Lapsed && (c.ExpiresAt != 0 && c.ExpiresAt <= b.world.now || !b.holders.set(c.Agent).Contains(task.seq)) {
				t.Fatalf("task %d (%s) has the claims %+v at %d", task.seq, task.Status, task.Claims, b.world.now)
			}
			if aspects[c.Aspect] = true; c.Lapsed {
				lapsed++
			} else if live++; c.Aspect == dibs.WorkAspect {
				held = append(held, heldPaths{task.Paths, !c.ByName()})
			}
		}
		all := b.descendants(task, &dibs.ChildrenRequest{Recursive: true, IncludeClosed: true})
		if open := b.descendants(task, &dibs.ChildrenRequest{Recursive: true}); !slices.Equal(open, slices.DeleteFunc(all, isClosed)) {
			t.Fatalf("task %d has the wrong open descendants", task.seq)
		}
	}
	if live != b.liveClaims || lapsed != b.lapsedClaims {
		t.Fatalf("%d live and %d lapsed claims are counted as %d and %d", live, lapsed, b.liveClaims, b.lapsedClaims)
	}
	for graph := range 2 {
		if ring := ringAmong(len(before), func(i int) []int { return before[i][graph] }); ring != nil {
			t.Fatalf("tasks %v form a cycle", ring)
		}
	}
	return held
}

func isClosed(t *task) bool { return !t.IsOpen() }

func checkOffers(t *testing.T, b *board, held []heldPaths) {
	t.Helper()
	queues := []*offers{b.ready.untagged}
	for _, o := range b.ready.byKey {
		queues = append(queues, o)
	}
	for _, o := range queues {
		var want *task
		for task := range b.tasks.all() {
			lacksTag := slices.ContainsFunc(o.tags, func(tag string) bool { return !slices.Contains(task.Tags, tag) })
			behindPaths := slices.ContainsFunc(held, func(h heldPaths) bool { return anyOverlap(h.paths, task.Paths) })
			if task.class == classReady && !lacksTag && !behindPaths && (want == nil || task.Priority > want.Priority) {
				want = task
			}
		}
		if got := b.bestOffer(o); got != want {
			t.Fatalf("a pull for %q would get %+v, not %+v", o.tags, got, want)
		}
	}
}
