package fsm

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dibs/dibs"
)

// generator makes random commands over few enough names that they collide.
type generator struct {
	*rand.Rand
	driver *driver
	calm   bool // no waits, paths or edges, so that runs get long
	turns  bool // agents without tokens share the boards

	grants []seenGrant
	locks  []string
	cards  []string
	stamps []dibs.Time
	sent   []Command
	seq    uint64
}

type seenGrant struct{ taskID, token string }

const generatedTasks = 24

func pick[T any](g *generator, items ...T) (item T) {
	if len(items) == 0 {
		return item
	}
	return items[g.IntN(len(items))]
}

func latest[T any](g *generator, items []T) T { return pick(g, items[max(0, len(items)-8):]...) }

func some[T any](g *generator, oneIn int, item func() T) (items []T) {
	for g.IntN(oneIn) == 0 && len(items) < 3 {
		items = append(items, item())
	}
	return items
}

func (g *generator) key() string { return fmt.Sprint("t", g.IntN(generatedTasks)) }
func (g *generator) tag() string { return pick(g, "red", "green", "blue") }
func (g *generator) path() string {
	return pick(g, "src", "src/a", "src/a/x", "src/a/y", "src/ab", "src/b", "doc", "doc/a")
}
func (g *generator) ttl() int     { return pick(g, 0, 1, 2, 5) }
func (g *generator) rarely() bool { return g.IntN(6) == 0 }

func (g *generator) unlessCalm(oneIn int, item func() string) []string {
	if g.calm {
		oneIn *= 10
	}
	return some(g, oneIn, item)
}

func (g *generator) wait() int {
	if g.calm {
		return 0
	}
	return pick(g, 0, 0, 3, 20)
}

func (g *generator) metadata() dibs.JSON {
	return pick[dibs.JSON](g, "", `{"n":1}`, `{"n":null,"l":[1,"x"]}`, `{"l":"x"}`)
}

func (g *generator) spec() dibs.CreateRequest {
	spec := dibs.CreateRequest{
		Title: "task", Key: g.key(), Tags: some(g, 2, g.tag), Priority: g.IntN(3) - 1, Metadata: g.metadata(), MaxAttempts: g.IntN(3),
		Paths: g.unlessCalm(2, g.path), DependsOn: g.unlessCalm(4, g.key), ParentTaskID: pick(g, g.unlessCalm(4, g.key)...),
	}
	if g.rarely() {
		spec.TaskType, spec.Metadata = dibs.TypeGate, g.timer()
	}
	return spec
}

func (g *generator) timer() dibs.JSON {
	return dibs.JSON(`{"gate_type":"timer","ready_at":"` + g.driver.clock.Add(time.Duration(g.IntN(8)-2)*time.Second).String() + `"}`)
}

func (g *generator) update() *dibs.UpdateRequest {
	req := &dibs.UpdateRequest{
		TaskID: g.key(), AddTags: some(g, 3, g.tag), RemoveTags: some(g, 4, g.tag), Metadata: pick(g, g.metadata(), g.timer()),
		Paths: g.unlessCalm(4, g.path), AddDependsOn: g.unlessCalm(4, g.key), RemoveDependsOn: g.unlessCalm(3, g.key),
		ParentTaskID: pick(g, g.unlessCalm(4, g.key)...), Key: pick(g, g.unlessCalm(12, g.key)...),
		Clear: some(g, 6, func() dibs.Field {
			return pick(g, dibs.FieldPaths, dibs.FieldDependsOn, dibs.FieldParent, dibs.FieldTags)
		}),
	}
	if g.rarely() {
		req.Priority, req.Parked = new(g.IntN(3)), new(g.rarely())
	}
	if g.rarely() {
		req.ExpectedUpdatedAt = latest(g, g.stamps)
	}
	return req
}

func (g *generator) request() dibs.Request {
	held, aspect := latest(g, g.grants), pick(g, "", "", "review")
	if g.rarely() {
		held = seenGrant{taskID: g.key()}
	}
	edgeType := pick(g, edgeTypes[:]...)
	common := []dibs.Request{
		new(g.spec()),
		g.update(),
		&dibs.ClaimRequest{TaskID: g.key(), Aspect: aspect, TTLSecs: g.ttl(), WaitSecs: g.wait(), Takeover: g.rarely()},
		&dibs.PullRequest{Tags: some(g, 3, g.tag), TTLSecs: g.ttl(), WaitSecs: g.wait()},
		&dibs.RenewRequest{TaskID: held.taskID, Token: held.token, Aspect: aspect, TTLSecs: g.ttl()},
		&dibs.ReleaseRequest{TaskID: held.taskID, Token: held.token, Aspect: aspect, Force: g.rarely(), Failed: g.rarely()},
		&dibs.CompleteRequest{TaskID: held.taskID, Token: held.token, Force: g.rarely(), Outcome: "done"},
		&dibs.ReopenRequest{TaskID: g.key()},
		&dibs.PostFindingRequest{TaskID: g.key(), Summary: "seen"},
	}
	if g.calm && g.IntN(20) > 0 || g.IntN(3) > 0 {
		return pick(g, common...)
	}
	if g.IntN(150) == 0 {
		return &dibs.DeleteBoardRequest{Force: true}
	}
	return pick[dibs.Request](g,
		&dibs.CancelRequest{TaskID: held.taskID, Token: held.token},
		&dibs.PlanRequest{Tasks: []dibs.PlanTask{{Ref: "x", CreateRequest: g.spec()}, {Ref: "y", CreateRequest: g.spec()}}},
		&dibs.SpawnRequest{SourceTaskID: g.key(), Title: "spawned", RelationType: pick(g, dibs.EdgeBlocks, ""), InheritTags: true},
		&dibs.DeleteRequest{TaskID: g.key(), Force: g.rarely()},
		&dibs.DeleteRequest{ResolvedBefore: g.driver.clock.Add(-3 * time.Second)},
		&dibs.LinkRequest{FromTaskID: g.key(), ToTaskID: g.key(), Type: edgeType},
		&dibs.LinkRequest{FromTaskID: g.key(), ToTaskID: g.key(), Type: dibs.EdgeWaitsOnGate},
		&dibs.UnlinkRequest{FromTaskID: g.key(), ToTaskID: g.key(), Type: edgeType},
		&dibs.LockRequest{Paths: append(some(g, 3, g.path), g.path()), TTLSecs: 1 + g.ttl(), WaitSecs: g.wait()},
		&dibs.LockRequest{Token: latest(g, g.locks)},
		&dibs.UnlockRequest{Token: latest(g, g.locks)},
		&dibs.RegisterAgentRequest{ID: g.tag(), Name: new(g.tag())},
		&dibs.ArchiveAgentRequest{ID: g.tag()},
		&dibs.ImportRequest{Tasks: []dibs.Detail{{Task: dibs.Task{Key: g.key(), Title: "imported", Paths: some(g, 2, g.path),
			Claims: []dibs.Claim{{Aspect: dibs.WorkAspect, Agent: g.tag(), ExpiresAt: g.driver.clock.Add(time.Duration(g.ttl()) * time.Second)}},
		}}}, Edges: []dibs.Edge{{FromTaskID: g.key(), ToTaskID: g.key(), Type: edgeType}}},
	)
}

// command is a new call, a retry of a recent one, or its caller going away.
func (g *generator) command() Command {
	if len(g.sent) > 0 && g.IntN(8) == 0 {
		c := latest(g, g.sent)
		if c.Ticket != 0 && g.IntN(2) == 0 {
			c.Op, c.Body, c.Ticket = OpAbandon, nil, pick(g, c.Ticket, c.Ticket, 0)
		} else if c.Ticket != 0 {
			g.driver.tickets++
			c.Ticket = pick(g, g.driver.tickets, g.driver.tickets, 0)
		}
		return c
	}
	for {
		scope := dibs.Scope{Agent: g.tag(), Board: pick(g, "a", "a", "a", "a", "b")}
		if g.rarely() {
			scope.Rules = dibs.ByName
		}
		if g.rarely() {
			scope.RequestID = fmt.Sprintf("request-%016d", g.seq-uint64(g.IntN(3)))
		}
		req := g.request()
		if g.turns && g.IntN(2) == 0 {
			req = g.turn(&scope)
		}
		c, err := g.driver.command(scope, req)
		if err != nil {
			continue
		}
		if g.seq++; c.Ticket != 0 || !g.rarely() {
			c.Number = dibs.CallNumber{Session: [16]byte{byte(g.IntN(3))}, Slot: uint32(g.IntN(24)), Seq: g.seq}
		}
		g.sent = append(g.sent, c)
		return c
	}
}

// learn keeps the tokens and stamps that a result shows.
func (g *generator) learn(result Result) {
	if result.Pending() {
		return
	}
	switch reply, _ := result.Open(); reply := reply.(type) {
	case *dibs.ClaimReply:
		g.grants = append(g.grants, seenGrant{reply.TaskID, reply.Claim.Token})
	case *dibs.PullReply:
		if reply.Task != nil {
			g.grants = append(g.grants, seenGrant{reply.Task.ID, reply.Claim.Token})
		}
	case *dibs.LockReply:
		g.locks = append(g.locks, reply.Lock.Token)
	case *dibs.TurnReply:
		if reply.Card != nil {
			g.cards = append(g.cards, reply.Card.ID)
		}
	case *dibs.TaskReply:
		g.stamps = append(g.stamps, reply.Task.UpdatedAt)
	}
}

// step moves the clock on, now and then past a lease or into a new term.
func (g *generator) step() {
	g.driver.clock = g.driver.clock.Add(pick(g, 0, time.Millisecond, 300*time.Millisecond, time.Second))
	if g.IntN(60) == 0 {
		g.driver.clock = g.driver.clock.Add(pick(g, -time.Minute, dibs.RetryWindow, 2*time.Hour, dibs.MessageWindow-time.Second))
	}
	if next := g.driver.NextDeadline(); next != 0 && next < g.driver.clock.Add(time.Minute) && g.rarely() {
		g.driver.clock = next - dibs.Time(g.IntN(12)) // so that it falls due inside the entry
	}
	if g.IntN(40) == 0 {
		g.driver.term++
	}
}
