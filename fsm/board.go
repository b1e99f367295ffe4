package fsm

import (
	"slices"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/actor"
)

// board is one namespace of tasks.
type board struct {
	world   *world
	name    string
	born    dibs.Time // unique, so it orders the deadlines of different boards
	deleted bool

	tasks  table
	graph  graph
	locks  map[dibs.Fence]*lock
	agents map[string]*dibs.Agent
	events eventLog

	mail     mail
	refusals refusalRuns
	orphaned int // attended claims that have expired

	// The rest is derived, and rebuilt from a snapshot.
	names
	filters
	ready                    readyQueue
	held, lapsed             holds
	lockIndex                lockIndex
	named                    namedIndex
	liveClaims, lapsedClaims int
	activeAgents             int
	waiting                  int
	queues                   map[want]*queue
	sleepers                 map[topic]map[*queue]struct{}
}

func (w *world) blankBoard(name string, born dibs.Time) *board {
	b := &board{
		world: w, name: name, born: born,
		locks: map[dibs.Fence]*lock{}, agents: map[string]*dibs.Agent{},
		names: newNames(), filters: newFilters(), ready: newReadyQueue(),
		held: newHolds(), lapsed: newHolds(), lockIndex: newLockIndex(), named: namedIndex{expired: newHolds()},
		queues: map[want]*queue{}, sleepers: map[topic]map[*queue]struct{}{},
	}
	b.events.base = w.eventFloor
	return b
}

// task is an actor with its place on the board.
type task struct {
	*actor.State // as last folded; the actor is ahead of it during a run
	actor        actor.Actor
	parent       *task

	seq        uint32 // its place in the order of arrival
	heldBackBy int32  // incoming edges that hold it back now
	dependents int32  // outgoing edges of the types that can
	class      class
	timerDue   bool
}

// row is an immutable picture of a task, from which a reply is built later.
type row struct {
	*actor.State
	parent  *actor.Record
	blocked bool
}

func (t *task) row() row {
	r := row{State: t.State, blocked: t.heldBackBy > 0}
	if t.parent != nil {
		r.parent = t.parent.Record
	}
	return r
}

func (r row) view() dibs.Task {
	if r.parent == nil {
		return r.View(r.blocked, "")
	}
	return r.View(r.blocked, r.parent.ID)
}

// absent is the state of a task before it is added and after it is removed.
var absent = &actor.State{Record: &actor.Record{}}

// add gives a new task its actor and its place in every index.
func (b *board) add(seq uint32, state *actor.State) *task {
	t := &task{State: absent, actor: actor.New(state), seq: seq}
	b.tasks.insert(t, state.CreatedAt)
	b.index(t, state)
	return t
}

// remove takes a task and its edges off the board.
func (b *board) remove(t *task) {
	b.unlinkAll(t)
	b.index(t, absent)
	b.tasks.delete(t.seq)
}

// tell sends a message that cannot be refused.
func (b *board) tell(t *task, message actor.Message) {
	state, _ := t.actor.Ask(message)
	b.publish(t, state)
}

// publish makes an actor's new state the board's. It returns the ids of the
// open tasks that this one has just begun or ceased to keep from being ready.
func (b *board) publish(t *task, next *actor.State) (flipped []string) {
	before := t.State
	flipped = b.index(t, next)
	if now, then := workHoldOf(next), workHoldOf(before); now.live && !now.equal(then) {
		b.voidLapsedOn(next.Paths)
	}
	return flipped
}

// index brings all that is derived from a task in line with its next state.
func (b *board) index(t *task, next *actor.State) (flipped []string) {
	before, grip, deadline := t.State, t.grip(), t.deadline()
	if before.Record != next.Record {
		// The queue must be left under the rank and tags that it was joined with.
		if before.Priority != next.Priority || !slices.Equal(before.Tags, next.Tags) || !slices.Equal(before.Paths, next.Paths) {
			b.setClass(t, classNone)
		}
		b.names.reindex(t, before.Record, next.Record)
		b.filters.reindex(t.seq, before.Record, next.Record)
		if before.Due != next.Due || before.Status != next.Status {
			t.timerDue = next.Due != 0 && next.Due <= b.world.now
		}
	}
	if next == absent {
		b.setClass(t, classNone)
	}
	b.reindexClaims(t, before, next)
	t.State = next
	b.tasks.setState(t.seq, next)
	b.world.deadlines.move(b, dueTask, uint64(t.seq), deadline, t.deadline())
	b.classify(t)
	if before.Status != next.Status {
		b.markBlocked(t)
		b.refreshOpenBranch(t)
	}
	return b.regrip(t, grip)
}

func (b *board) reindexClaims(t *task, before, next *actor.State) {
	for i := range before.Claims {
		if c := &before.Claims[i]; c.Lapsed {
			b.lapsedClaims--
		} else {
			b.liveClaims--
			b.holders.remove(c.Agent, t.seq)
		}
	}
	for i := range next.Claims {
		if c := &next.Claims[i]; c.Lapsed {
			b.lapsedClaims++
		} else {
			b.liveClaims++
			b.holders.add(c.Agent, t.seq)
		}
	}
	if now, then := workHoldOf(next), workHoldOf(before); !now.equal(then) {
		b.dropHolds(then.paths, hold{task: t}, then.live)
		b.addHolds(now.paths, hold{task: t}, now.live)
	}
}

// classify files the task under its present state, and wakes those who wait on it.
func (b *board) classify(t *task) {
	if t.State != absent {
		b.setClass(t, classOf(t.Derive(t.heldBackBy > 0)))
	}
	b.wake(topic{task: t})
	if b.waiting > 0 && b.nothingPending() {
		b.wake(topic{drained: true})
	}
}

func (b *board) setClass(t *task, next class) {
	if t.class == next {
		return
	}
	if t.class == classReady {
		b.withdraw(t)
	}
	if t.class != classNone {
		b.byClass[t.class].Remove(t.seq)
	}
	if t.class = next; next != classNone {
		b.byClass[next].Add(t.seq)
	}
	if next == classReady {
		b.offer(t)
	}
}

// deadline is when time alone will next change the task, or zero.
func (t *task) deadline() dibs.Time {
	first := t.NextExpiry()
	if t.Due != 0 && !t.timerDue && t.IsOpen() && (first == 0 || t.Due < first) {
		return t.Due
	}
	return first
}

func (b *board) meetTaskDeadline(t *task, now dibs.Time) {
	if expiry := t.NextExpiry(); expiry != 0 && expiry <= now {
		b.expireClaims(t, now)
		return // a timer that is due as well has become the next deadline
	}
	grip, deadline := t.grip(), t.deadline()
	t.timerDue = true
	b.world.deadlines.move(b, dueTask, uint64(t.seq), deadline, t.deadline())
	b.regrip(t, grip)
	b.emit(dibs.Event{Type: dibs.EventGateDue, At: now, TaskID: t.ID})
}
