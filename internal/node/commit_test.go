package node

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/fsm"
	"github.com/dibs/dibs/internal/relay"
)

// openHeld opens a node whose first entry is in flight until release is called.
func openHeld(t *testing.T) (n *Node, client *dibs.Client, release func(), largest *atomic.Int64) {
	held, gate := make(chan struct{}, 1), make(chan struct{})
	largest = new(atomic.Int64)
	n, client = openLone(t, Config{OnCommit: func(commands int, _ time.Duration) {
		relay.Signal(held)
		<-gate
		largest.Store(max(largest.Load(), int64(commands)))
	}})
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	<-held
	return n, client, release, largest
}

func TestCallsThatArriveTogetherShareAnEntry(t *testing.T) {
	t.Parallel()
	n, client, release, _ := openHeld(t)
	ctx := testContext(t)
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() { _, _ = client.Create(ctx, dibs.CreateRequest{Title: "x"}) })
		callers.Go(func() { _, _ = client.Stats(ctx) })
	}
	eventually(t, "all are queued", func() bool { return n.queue.length() == 100 })
	release()
	callers.Wait()
	if got := n.Counters(); got.Entries != 2 || got.Commands != 50 || n.Gauges().Tasks != 50 {
		t.Fatalf("%+v; want the entry that opens the term, and one more", got)
	}
}

// tally counts finished attempts.
type tally struct{ answered atomic.Int64 }

func (s *tally) Take(a *relay.Attempt) chan<- struct{} {
	if a.Outcome.Status == relay.Answered {
		s.answered.Add(1)
	}
	return nil
}

func TestAFullQueueRefusesAtOnce(t *testing.T) {
	t.Parallel()
	n, client, release, largest := openHeld(t)
	call, _ := dibs.NewCall(dibs.Scope{Agent: "ana"}, new(dibs.PullRequest))
	var sink tally
	for range dibs.MaxQueuedCommands {
		n.router.Start(&relay.Attempt{Purpose: relay.Run, Call: call, Body: []byte{0x80}, Sink: &sink})
	}
	_, err := client.Create(testContext(t), dibs.CreateRequest{Title: "one too many"})
	wantCode(t, err, dibs.ErrOverloaded)

	release()
	eventually(t, "the queue drains", func() bool { return sink.answered.Load() == dibs.MaxQueuedCommands })
	if wantTasks(t, client, 0); largest.Load() != dibs.MaxEntryCommands {
		t.Fatalf("the largest entry had %d commands", largest.Load())
	}
}

func TestLargeCommandsGetEntriesOfTheirOwn(t *testing.T) {
	t.Parallel()
	q := newQueue(new(counters))
	for _, size := range []int{10, 2 * entryBytes, entryBytes / 2, entryBytes / 2, 1} {
		q.Start(&relay.Attempt{Call: &dibs.Call{Op: dibs.OpByName("task_create")}, Body: make([]byte, size)})
	}
	for _, want := range []int{1, 1, 2, 1, 0} {
		var b batch
		if q.take(&b); len(b.commands) != want || len(b.callers) != want {
			t.Fatalf("took %d commands, want %d", len(b.commands), want)
		}
	}
	if q.bytes != 0 {
		t.Fatalf("an empty queue counts %d bytes", q.bytes)
	}
}

func TestACancelledWriteMayStillHappen(t *testing.T) {
	t.Parallel()
	n, client, release, _ := openHeld(t)
	ctx, cancel := context.WithCancel(testContext(t))
	write := aside(func() (*dibs.CreateReply, error) { return client.Create(ctx, dibs.CreateRequest{Title: "x"}) })
	eventually(t, "it is queued", func() bool { return n.queue.length() == 1 })
	cancel()
	_, err := write()
	wantCode(t, err, dibs.ErrOutcomeUnknown)

	_, err = client.Create(ctx, dibs.CreateRequest{Title: "never sent"})
	wantCode(t, err, dibs.ErrUnavailable)
	release()
	wantTasks(t, client, 1)
}

func TestALargeRequestAndReplyCrossAFollower(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { cfg.ElectionTimeout = time.Second })
	ctx, client := testContext(t), c.dial(c.follower())
	plan := func(tasks int) (req dibs.PlanRequest) {
		for i := range tasks {
			req.Tasks = append(req.Tasks, dibs.PlanTask{Ref: strings.Repeat("r", i+1), CreateRequest: dibs.CreateRequest{
				Title: "large", Description: strings.Repeat("d", dibs.MaxTextBytes),
			}})
		}
		return req
	}
	must(client.Plan(ctx, plan(8)))(t)
	if got := must(client.Query(ctx, dibs.QueryRequest{}))(t).Tasks; len(got) != 8 {
		t.Fatalf("got %d tasks", len(got))
	}
	_, err := client.Plan(ctx, plan(dibs.MaxRequestBytes/dibs.MaxTextBytes+1))
	wantCode(t, err, dibs.ErrTooLarge)
}

func TestACallIsCountedWhereItArrived(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { cfg.ElectionTimeout = time.Second })
	follower := c.follower()
	for _, client := range []*dibs.Client{follower.client, c.dial(follower)} {
		create(t, client, "counted")
		_, _ = client.Get(testContext(t), dibs.GetRequest{TaskID: "missing"})
	}
	want := map[relay.Ending]uint64{{Op: "task_create"}: 2, {Op: "task_get", Code: dibs.ErrTaskNotFound}: 2}
	got, atLeader := follower.Counters().Calls, c.leader().Counters().Calls
	maps.DeleteFunc(got, func(e relay.Ending, _ uint64) bool { return e.Code == dibs.ErrUnavailable }) // attempts that came too early
	if !maps.Equal(got, want) || len(atLeader) > 0 {
		t.Fatalf("the follower counts %v, and the leader %v", got, atLeader)
	}
}

func TestLeaseSettings(t *testing.T) {
	t.Parallel()
	_, client := openLone(t, Config{DefaultLease: time.Minute, MaxLease: time.Hour})
	claim := claimNew(t, client, 0).Claim
	if want := dibs.Time(claim.Fence).Add(time.Minute); claim.ExpiresAt != want {
		t.Fatalf("the default lease ends at %v, want %v", claim.ExpiresAt, want)
	}
	_, err := client.Pull(testContext(t), dibs.PullRequest{TTLSecs: 3601})
	wantCode(t, err, dibs.ErrInvalidInput)

	for _, bad := range []Config{{DefaultLease: -1}, {MaxLease: time.Millisecond}, {DefaultLease: time.Hour, MaxLease: time.Minute}} {
		if n, err := Open(bad); err == nil {
			n.Close()
			t.Errorf("leases of %v and %v were accepted", bad.DefaultLease, bad.MaxLease)
		}
	}
}

func TestAFailedDiskAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	var cfg Config
	cfg.Dir, cfg.SnapshotBytes = filepath.Join(t.TempDir(), "data"), 1<<10
	n, client := openLone(t, cfg)
	create(t, client, "before")
	// With a file in the directory's place, the next snapshot fails.
	if err := errors.Join(os.Rename(cfg.Dir, cfg.Dir+".gone"), os.WriteFile(cfg.Dir, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the node fails", func() bool {
		_, _ = client.Create(t.Context(), dibs.CreateRequest{Title: "fills the log"})
		return n.Err() != nil
	})
	_, err := client.Create(t.Context(), dibs.CreateRequest{Title: "after"})
	wantCode(t, err, dibs.ErrUnavailable)
	_, err = client.Stale().Stats(t.Context())
	wantCode(t, err, dibs.ErrUnavailable)
}

func TestAnEntryFromANewerVersionStopsTheNode(t *testing.T) {
	t.Parallel()
	n, client := openLone(t, Config{})
	pull := startPull(testContext(t), client, 600)
	eventually(t, "it waits", func() bool { return n.Gauges().Waiters == 1 })
	entry := fsm.Entry{Commands: []fsm.Command{{Op: 254}}}
	_, _ = n.raft.Propose(entry.Append(nil))
	<-n.Failed()

	_, err := client.Create(t.Context(), dibs.CreateRequest{Title: "x"})
	if wantCode(t, err, dibs.ErrUnavailable); !errors.Is(err, n.Err()) || n.Ready() {
		t.Fatalf("the call gave %v; the node failed with %v", err, n.Err())
	}
	if _, err := pull(); err == nil {
		t.Fatal("a waiter was answered")
	}
	if _, err := n.machine.Snapshot(); err == nil {
		t.Fatal("a snapshot would have skipped the entry")
	}
}
