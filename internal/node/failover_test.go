package node

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/remote"
)

// load creates tasks through each client until it is stopped. No call may fail.
type load struct {
	t       *testing.T
	created atomic.Int64
	stopped atomic.Bool
	writers sync.WaitGroup
}

func startLoad(t *testing.T, clients ...*dibs.Client) *load {
	l, ctx := &load{t: t}, testContext(t)
	for _, client := range clients {
		for range 4 {
			l.writers.Go(func() {
				for !l.stopped.Load() {
					reply, err := client.Create(ctx, dibs.CreateRequest{Title: "load"})
					if err == nil {
						l.created.Add(1)
						_, err = client.Get(ctx, dibs.GetRequest{TaskID: reply.Task.ID})
					}
					if err != nil {
						t.Errorf("a call failed: %v", err)
						return
					}
					time.Sleep(time.Millisecond)
				}
			})
		}
	}
	t.Cleanup(func() { l.stop() })
	return l
}

func (l *load) awaitProgress() {
	l.t.Helper()
	goal := l.created.Load() + 50
	eventually(l.t, "writes go on", func() bool { return l.created.Load() >= goal || l.t.Failed() })
}

func (l *load) stop() int {
	l.stopped.Store(true)
	l.writers.Wait()
	return int(l.created.Load())
}

func wantTasks(t *testing.T, client *dibs.Client, want int) {
	t.Helper()
	if got := must(client.Stats(testContext(t)))(t).Tasks; got != want {
		t.Fatalf("the board has %d tasks, and %d were acknowledged", got, want)
	}
}

func TestWritesHappenOnceAcrossAFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	old, follower := c.leader(), c.follower()
	direct := c.dial()
	l := startLoad(t, direct, follower.client, c.dial(follower))
	l.awaitProgress()

	// Writes commit and go unanswered, and then the leader is gone.
	c.mute(func(w *wire) bool { return w.to == old.cfg.Name && (clientWire(w) || forwardWire(w)) })
	time.Sleep(50 * time.Millisecond)
	c.cut(old.anyWire)
	c.leader(old)
	l.awaitProgress()
	c.awaitLeaderOn(direct)
	wantTasks(t, direct, l.stop())
}

func TestALostReplyIsGivenAgain(t *testing.T) {
	t.Parallel()
	onEachRoute(t, func(t *testing.T, c *cluster, client, other *dibs.Client) {
		ctx := testContext(t)
		create(t, client, "first")
		create(t, client, "second")
		replies := func(w *wire) bool { return clientWire(w) || forwardWire(w) }
		c.mute(replies)
		pull := aside(func() (*dibs.PullReply, error) { return client.Pull(ctx, dibs.PullRequest{}) })
		eventually(t, "the pull commits", func() bool { return must(other.Stale().Stats(ctx))(t).LiveClaims > 0 })
		c.cut(replies)
		c.heal()

		got := must(pull())(t)
		must(other.Complete(ctx, dibs.CompleteRequest{TaskID: got.Task.ID, Token: got.Claim.Token}))(t)
		if live := must(other.Stats(ctx))(t).LiveClaims; live != 0 || got.Task.Title != "first" {
			t.Fatalf("pulled %q and left %d claims, so the pull ran twice", got.Task.Title, live)
		}
	})
}

func TestAClientLeavesANodeThatFallsSilent(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	client := c.dial()
	c.mute(clientWire)
	create(t, client, "once")
	wantTasks(t, client, 1)
}

func TestAClientLearnsTheOtherMembers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	only := c.follower()
	client := must(remote.Dial(testContext(t), []string{only.cfg.Address}, remote.Options{}))(t)
	defer client.Close()
	c.awaitLeaderOn(client)
	c.cut(func(w *wire) bool { return clientWire(w) && w.to != c.others(only)[0].cfg.Name })
	create(t, client, "through a node that it was never told of")
}

func TestARequestIDWorksOnEveryNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	scope := dibs.Scope{RequestID: "0123456789abcdef", Credential: "ci"}
	first := create(t, c.members[0].client.With(scope), "once")
	for _, m := range c.members {
		if again := create(t, m.client.With(scope), "once"); again != first {
			t.Fatalf("%s made a second task", m.cfg.Name)
		}
	}
	scope.Credential = "another"
	if create(t, c.follower().client.With(scope), "once") == first {
		t.Fatal("a follower lost the credential, so one caller got another's reply")
	}
}

func TestARollingRestartFailsNoCall(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, onDisk(t))
	ctx, client := testContext(t), c.dial()
	l := startLoad(t, client)
	pull := aside(func() (*dibs.PullReply, error) {
		return client.Board("idle").Pull(ctx, dibs.PullRequest{WaitSecs: 600})
	})
	for _, m := range append([]*member{c.leader()}, c.others(c.leader())...) {
		l.awaitProgress()
		if err := m.Close(); err != nil {
			t.Fatal(err)
		}
		l.awaitProgress()
		c.start(m)
		c.awaitReady()
	}
	wantTasks(t, client, l.stop())
	if id := create(t, client.Board("idle"), "at last"); must(pull())(t).Task.ID != id {
		t.Fatal("the pull that waited throughout did not get the task")
	}
}

func TestWithoutAQuorum(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { cfg.Patience = 300 * time.Millisecond })
	ctx, m := testContext(t), c.follower()
	id := create(t, m.client, "before")
	must(m.client.Get(ctx, dibs.GetRequest{TaskID: id}))(t)
	eventually(t, "the follower has the task", func() bool { return m.Gauges().Tasks == 1 })
	stream := must(remote.Dial(ctx, []string{m.cfg.Address}, remote.Options{Pinned: true, Patience: m.cfg.Patience}))(t)
	defer stream.Close()
	c.cut(m.peerWire)
	eventually(t, "the node misses its leader", func() bool { return m.Status().Leader == "" })

	for _, client := range []*dibs.Client{m.client, stream} {
		_, err := client.Create(t.Context(), dibs.CreateRequest{Title: "no deadline"})
		wantCode(t, err, dibs.ErrUnavailable)
		_, err = client.Get(t.Context(), dibs.GetRequest{TaskID: id})
		wantCode(t, err, dibs.ErrUnavailable)

		short, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		_, err = client.Create(short, dibs.CreateRequest{Title: "deadline"})
		cancel()
		if wantCode(t, err, dibs.ErrUnavailable); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("%v hides the context's error", err)
		}

		last := must(client.Stale().Stats(ctx))(t).LastEvent
		_, err = client.Stale().ListEvents(ctx, dibs.ListEventsRequest{After: last, WaitSecs: 600})
		wantCode(t, err, dibs.ErrUnavailable)
		if must(client.Status(ctx, dibs.StatusRequest{}))(t).Ready {
			t.Fatal("a node without a leader says that it is ready")
		}
	}
	c.heal()
	wantTasks(t, m.client, 1)
}

func TestAWriteThatMayHaveCommittedIsNeverUnavailable(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { cfg.Patience = 200 * time.Millisecond })
	leader, m := c.leader(), c.follower()
	c.mute(forwardWire)
	write := aside(func() (*dibs.CreateReply, error) { return m.client.Create(t.Context(), dibs.CreateRequest{Title: "x"}) })
	eventually(t, "the write commits", func() bool { return leader.Gauges().Tasks == 1 })
	c.cut(m.peerWire)
	_, err := write()
	wantCode(t, err, dibs.ErrOutcomeUnknown)
}

func TestNoReadGoesBackInTime(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { cfg.ElectionTimeout = time.Second })
	ctx, leader, follower := testContext(t), c.leader(), c.follower()
	id := create(t, leader.client, "0")
	// check writes, and reads on m at once. It reports whether the read was answered.
	version := 0
	check := func(writer, m *member) bool {
		version++
		title := fmt.Sprint(version)
		must(writer.client.Update(ctx, dibs.UpdateRequest{TaskID: id, Title: title}))(t)
		short, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		got, err := m.client.Get(short, dibs.GetRequest{TaskID: id})
		if err != nil {
			wantCode(t, err, dibs.ErrUnavailable)
		} else if got.Task.Title != title {
			t.Fatalf("%s shows version %s after %s was acknowledged", m.cfg.Name, got.Task.Title, title)
		}
		return err == nil
	}
	for range 100 {
		check(leader, follower)
	}

	// The follower gets no entries, but can still reach the leader.
	eventually(t, "a lagging follower answers a read", func() bool {
		c.awaitReady()
		c.cut(func(w *wire) bool { return w.to == follower.cfg.Name })
		defer c.heal()
		return check(leader, follower)
	})

	old := c.leader()
	c.cut(old.peerWire)
	if check(c.others(old)[0], old) {
		t.Fatal("a leader that is cut off answered a read")
	}
}

func TestWatchCrossesAFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	ctx, old := testContext(t), c.leader()
	watcher := c.dial()
	l := startLoad(t, c.follower().client)
	var seen atomic.Int64
	watching, stop := context.WithCancel(ctx)
	watch := aside(func() (struct{}, error) {
		var last uint64
		for event, err := range watcher.Watch(watching, 0) {
			if err != nil {
				return struct{}{}, err
			}
			if last != 0 && event.Seq != last+1 {
				return struct{}{}, fmt.Errorf("event %d came after %d", event.Seq, last)
			}
			if last = event.Seq; event.Type == dibs.EventCreated {
				seen.Add(1)
			}
		}
		return struct{}{}, nil
	})
	eventually(t, "events arrive", func() bool { return seen.Load() > 10 })
	c.cut(old.peerWire) // the watcher can still reach it, and must leave by itself
	c.leader(old)
	l.awaitProgress()
	created := int64(l.stop())
	eventually(t, "every event arrives", func() bool { return seen.Load() >= created })
	stop()
	if _, err := watch(); !errors.Is(err, context.Canceled) || seen.Load() != created {
		t.Fatalf("saw %d of %d tasks, and then: %v", seen.Load(), created, err)
	}
}

func TestOperationsOnTheCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	ctx, heir := testContext(t), c.follower()
	status := must(c.dial(heir).Status(ctx, dibs.StatusRequest{FromLeader: true}))(t)
	if status.Role != "leader" || len(status.Members) != 3 || status.Members[0].Lag == nil {
		t.Fatalf("the leader's status is %+v", status)
	}
	client := c.dial()
	if got := must(client.Transfer(ctx, dibs.TransferRequest{ID: heir.cfg.Name}))(t); got.Leader != heir.cfg.Name {
		t.Fatalf("%s leads after a transfer to %s", got.Leader, heir.cfg.Name)
	}
	_, err := client.RemoveMember(ctx, dibs.RemoveMemberRequest{ID: "n9"})
	wantCode(t, err, dibs.ErrNotFound)
	must(client.RemoveMember(ctx, dibs.RemoveMemberRequest{ID: c.follower().cfg.Name}))(t)
	if got := must(client.Status(ctx, dibs.StatusRequest{FromLeader: true}))(t); len(got.Members) != 2 {
		t.Fatalf("the members are %+v", got.Members)
	}
}
