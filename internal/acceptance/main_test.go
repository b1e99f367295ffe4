package acceptance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/localcluster"
	"github.com/dibs/dibs/internal/testcluster"
	"github.com/dibs/dibs/transport/remote"
)

const (
	// patience is reached only by a test that fails.
	patience = 3 * time.Minute
	longWait = int(patience / time.Second)
)

var (
	binaryDir string
	binary    = sync.OnceValues(func() (_ string, err error) {
		if binaryDir, err = os.MkdirTemp("", "dibs-acceptance-"); err != nil {
			return "", err
		}
		return localcluster.Build(context.Background(), binaryDir)
	})
)

func TestMain(m *testing.M) {
	// These tests mostly wait for elections and leases. The command line still overrides this.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		os.RemoveAll(binaryDir)
		os.Exit(status)
	}))
}

// stage is what one run of a scenario works with.
type stage struct {
	*testing.T
	*testcluster.Cluster
	ctx  context.Context
	lead *dibs.Client
}

func onOneAndThree(t *testing.T, scenario func(s stage)) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint("nodes=", size), func(t *testing.T) {
			t.Parallel()
			cluster := testcluster.Start(t, size)
			scenario(stage{t, cluster, bounded(t), cluster.Client().As("lead")})
		})
	}
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// node counts round the cluster, so that a scenario reads alike for any size.
func (s stage) node(i int) *testcluster.Node { return s.Nodes[i%len(s.Nodes)] }

// onEveryNode returns a Go client for each node.
func (s stage) onEveryNode() (clients []*dibs.Client) {
	for _, n := range s.Nodes {
		clients = append(clients, n.Client())
	}
	return clients
}

func (s stage) add(key string) dibs.Task {
	s.Helper()
	return must(s.lead.Create(s.ctx, dibs.CreateRequest{Title: key, Key: key}))(s).Task
}

func (s stage) get(ref string) *dibs.GetReply {
	s.Helper()
	return must(s.lead.Get(s.ctx, dibs.GetRequest{TaskID: ref, History: true}))(s)
}

func (s stage) awaitWaiters(count int) {
	s.Helper()
	testcluster.Eventually(s, fmt.Sprint(count, " calls wait"), func() bool { return must(s.lead.Stats(s.ctx))(s).Waiters == count })
}

// processes is a cluster of three real processes.
type processes struct {
	*testing.T
	*localcluster.Cluster
	ctx  context.Context
	lead *dibs.Client
}

func startProcesses(t *testing.T) processes {
	t.Parallel()
	options := localcluster.Options{Binary: must(binary())(t), Dir: t.TempDir(), Flags: []string{"--election-timeout", "750ms"}}
	p := processes{T: t, ctx: bounded(t)}
	p.Cluster = must(localcluster.Start(p.ctx, options))(t)
	t.Cleanup(func() { p.Close() })
	p.lead = p.dial(p.Addrs()...).As("lead")
	return p
}

// dial returns a client that stays on its node, if it is given only one.
func (p processes) dial(addrs ...string) *dibs.Client {
	client := must(remote.Dial(p.ctx, addrs, remote.Options{Pinned: len(addrs) == 1}))(p)
	p.Cleanup(func() { client.Close() })
	return client
}

// must is for the test's own goroutine: must(call())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// refused is must for a call that has to fail with a certain code.
func refused[T any](_ T, err error) func(testing.TB, dibs.Code) dibs.Error {
	return func(tb testing.TB, code dibs.Code) dibs.Error {
		tb.Helper()
		if !errors.Is(err, code) {
			tb.Fatalf("got %v in place of %s", err, code)
		}
		return *dibs.AsError(err)
	}
}

// outcome is the end of a call that ran on another goroutine.
type outcome[T any] struct {
	reply T
	err   error
}

// launch starts count calls at once, and returns a function that waits for them all.
func launch[T any](count int, call func(i int) (T, error)) (wait func() []outcome[T]) {
	outcomes := make([]outcome[T], count)
	var calls sync.WaitGroup
	for i := range outcomes {
		calls.Go(func() { outcomes[i].reply, outcomes[i].err = call(i) })
	}
	return func() []outcome[T] {
		calls.Wait()
		return outcomes
	}
}

// replies fails the test unless every call succeeded.
func replies[T any](tb testing.TB, outcomes []outcome[T]) (all []T) {
	tb.Helper()
	for _, o := range outcomes {
		all = append(all, must(o.reply, o.err)(tb))
	}
	return all
}

// numbered plans count tasks whose refs and keys are t0, t1 and so on.
func numbered(count int) dibs.PlanRequest {
	plan := dibs.PlanRequest{Tasks: make([]dibs.PlanTask, count)}
	for i := range plan.Tasks {
		plan.Tasks[i] = dibs.PlanTask{Ref: key(i), CreateRequest: dibs.CreateRequest{Title: key(i), Key: key(i)}}
	}
	return plan
}

func key(i int) string { return fmt.Sprint("t", i) }

// allEvents reads a board's events from its beginning.
func allEvents(ctx context.Context, tb testing.TB, client *dibs.Client) (events []dibs.Event) {
	tb.Helper()
	for {
		page := must(client.ListEvents(ctx, dibs.ListEventsRequest{After: uint64(len(events))}))(tb).Events
		if len(page) == 0 {
			return events
		}
		events = append(events, page...)
	}
}
