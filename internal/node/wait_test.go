package node

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func startPull(ctx context.Context, client *dibs.Client, waitSecs int) func() (*dibs.PullReply, error) {
	return aside(func() (*dibs.PullReply, error) { return client.Pull(ctx, dibs.PullRequest{WaitSecs: waitSecs}) })
}

func TestAWaitOutlastsAnElection(t *testing.T) {
	t.Parallel()
	onEachRoute(t, func(t *testing.T, c *cluster, client, other *dibs.Client) {
		pull := startPull(testContext(t), client, 600)
		c.awaitWaiters(1)
		c.elect()
		if id := create(t, other, "late"); must(pull())(t).Task.ID != id {
			t.Fatal("the waiter got another task")
		}
	})
}

func TestElectionsDoNotProlongAWait(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	began, pull := time.Now(), startPull(testContext(t), c.dial(), 2)
	ended := make(chan time.Duration, 1)
	go func() { _, _ = pull(); ended <- time.Since(began) }()
	eventually(t, "the wait ends", func() bool {
		time.Sleep(300 * time.Millisecond)
		c.elect()
		return len(ended) > 0
	})
	if took := <-ended; must(pull())(t).Task != nil || took < 1900*time.Millisecond {
		t.Fatalf("a wait of 2 s ended after %v", took)
	}
}

func TestACancelledWaitGetsNothing(t *testing.T) {
	t.Parallel()
	onEachRoute(t, func(t *testing.T, c *cluster, client, other *dibs.Client) {
		for _, client := range []*dibs.Client{client, client.Once("0123456789abcdef")} {
			ctx, cancel := context.WithCancel(testContext(t))
			leaver := startPull(ctx, client, 600)
			c.awaitWaiters(1)
			stayer := startPull(testContext(t), other, 600)
			c.awaitWaiters(2)
			cancel()
			if _, err := leaver(); !errors.Is(err, context.Canceled) {
				t.Fatalf("a cancelled pull gave %v", err)
			}
			c.awaitWaiters(1)
			create(t, other, "for the one who stayed")
			if task := must(stayer())(t).Task; task.Attempts != 0 {
				t.Fatalf("%d attempts were counted", task.Attempts)
			}
		}
	})
}

func TestAGrantThatRacedWithACancelIsGivenBack(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader := c.leader()
	ctx, cancel := context.WithCancel(testContext(t))
	pull := startPull(ctx, c.dial(), 600)
	c.awaitWaiters(1)
	c.mute(clientWire)
	id := create(t, leader.client, "granted, and never heard of")
	cancel()
	if reply, err := pull(); err == nil {
		t.Skipf("the client reconnected and got %s before it was cancelled", reply.Task.ID)
	}
	got := must(leader.client.As("bo").Pull(testContext(t), dibs.PullRequest{WaitSecs: 30}))(t)
	if got.Task == nil || got.Task.ID != id || got.Task.Attempts != 0 {
		t.Fatalf("the next pull got %+v", got.Task)
	}
}

func TestTheWaitersOfABrokenStreamLeave(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	ctx := testContext(t)
	pulls := []func() (*dibs.PullReply, error){startPull(ctx, c.dial(), 600), startPull(ctx, c.dial(c.follower()), 600)}
	c.awaitWaiters(2)
	c.cut(clientWire)
	c.awaitWaiters(0)

	c.heal()
	for range pulls {
		create(t, c.leader().client, "after the break")
	}
	for _, pull := range pulls {
		if must(pull())(t).Task == nil {
			t.Fatal("a waiter that came back got nothing")
		}
	}
}

func TestIdleWaitersWriteNothing(t *testing.T) {
	t.Parallel()
	const waiters = 2000
	c := startCluster(t, 1)
	ctx, cancel := context.WithCancel(testContext(t))
	client, n := c.dial(), c.leader()
	var callers sync.WaitGroup
	for range waiters {
		callers.Go(func() { _, _ = client.Pull(ctx, dibs.PullRequest{WaitSecs: 600}) })
	}
	callers.Go(func() { _, _ = client.Stale().ListEvents(ctx, dibs.ListEventsRequest{WaitSecs: 600}) })
	c.awaitWaiters(waiters)
	eventually(t, "the watcher waits", func() bool { return n.Gauges().Watchers == 1 })
	before := n.Gauges().Raft.LastIndex
	time.Sleep(3 * clockCheck)
	if after := n.Gauges().Raft.LastIndex; after != before {
		t.Errorf("%d entries were written while all waited", after-before)
	}
	cancel()
	callers.Wait()
	c.awaitWaiters(0)
	eventually(t, "the watcher leaves", func() bool { return n.Gauges().Watchers == 0 })
}

func TestAWaitForEvents(t *testing.T) {
	t.Parallel()
	onEachRoute(t, func(t *testing.T, c *cluster, client, other *dibs.Client) {
		ctx := testContext(t)
		create(t, other, "old")
		req := dibs.ListEventsRequest{After: must(other.Stats(ctx))(t).LastEvent, WaitSecs: 600}
		news := aside(func() (*dibs.EventsReply, error) { return client.ListEvents(ctx, req) })
		eventually(t, "it waits", func() bool {
			return c.members[0].watchers.Load()+c.members[1].watchers.Load()+c.members[2].watchers.Load() == 1
		})
		id := create(t, other, "new")
		if events := must(news())(t).Events; len(events) != 1 || events[0].TaskID != id {
			t.Fatalf("got %+v", events)
		}
	})
}

func TestAStopEndsWaits(t *testing.T) {
	t.Parallel()
	n, client := openLone(t, Config{})
	pull := startPull(testContext(t), client, 600)
	eventually(t, "it waits", func() bool { return n.Gauges().Waiters == 1 })
	n.Drain(t.Context())
	_, err := pull()
	wantCode(t, err, dibs.ErrUnavailable)
	create(t, client, "a node that drains still answers")
	if live := n.Gauges().LiveClaims; live != 0 || n.Ready() {
		t.Fatalf("%d live claims; ready: %v", live, n.Ready())
	}
	n.Close()
	if _, err := client.Stats(t.Context()); !errors.Is(err, dibs.ErrClosed) {
		t.Fatalf("a closed node gave %v", err)
	}
}
