package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/transport/embedded"
)

const workTTL = 12 * time.Second

// workBench is a real node, with a worker that reaches it over a faulty line.
type workBench struct {
	*testing.T
	board *dibs.Client // not affected by the faults

	down       atomic.Bool            // calls fail without reaching the node
	loseReply  atomic.Pointer[string] // the next reply to this operation is lost
	delayReply atomic.Int64           // a pull's grant takes this long to arrive

	mu      sync.Mutex
	endings []dibs.Ending
	outages int
}

func newWorkBench(t *testing.T) *workBench {
	node, err := embedded.Open(embedded.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { node.Close() })
	return &workBench{T: t, board: node.Client().As("boss")}
}

// inBubble runs test by a fake clock, which the node shares.
func inBubble(t *testing.T, test func(*workBench)) {
	synctest.Test(t, func(t *testing.T) { test(newWorkBench(t)) })
}

func (b *workBench) Close() error { return nil }

func (b *workBench) Call(ctx context.Context, call *dibs.Call) (any, error) {
	if b.down.Load() {
		return nil, dibs.Errorf(dibs.ErrUnavailable, "the line is down")
	}
	reply, err := b.board.With(call.Scope).Do(ctx, call.Request)
	if op := b.loseReply.Load(); op != nil && *op == call.Op.Name && b.loseReply.CompareAndSwap(op, nil) {
		return nil, dibs.Errorf(dibs.ErrOutcomeUnknown, "the reply was lost")
	}
	if pulled, ok := reply.(*dibs.PullReply); ok && pulled.Task != nil {
		time.Sleep(time.Duration(b.delayReply.Swap(0)))
	}
	return reply, err
}

// start returns a function that waits for Work to return.
func (b *workBench) start(ctx context.Context, opts dibs.WorkOptions, handle dibs.Handler) (wait func() error) {
	opts.TTL = workTTL
	opts.OnEnd = func(_ dibs.Job, ending dibs.Ending, _ error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.endings = append(b.endings, ending)
	}
	opts.OnOutage = func(error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.outages++
	}
	done := make(chan error, 1)
	go func() { done <- dibs.NewClient(b).As("worker").Work(ctx, opts, handle) }()
	wait = sync.OnceValue(func() error { return <-done })
	b.Cleanup(func() { _ = wait() })
	return wait
}

func (b *workBench) drain(handle dibs.Handler) {
	b.Helper()
	b.ok(nil, b.start(b.Context(), dibs.WorkOptions{Drain: true}, handle)())
}

func (b *workBench) ok(_ any, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *workBench) add(key string, after ...string) {
	b.Helper()
	b.ok(b.board.Create(b.Context(), dibs.CreateRequest{Title: key, Key: key, DependsOn: after}))
}

func (b *workBench) expect(key string, state dibs.State, attempts int) *dibs.GetReply {
	b.Helper()
	got, err := b.board.Get(b.Context(), dibs.GetRequest{TaskID: key, History: true})
	b.ok(got, err)
	if got.Task.State != state || got.Task.Attempts != attempts {
		b.Fatalf("%s is %s after %d attempts, want %s after %d", key, got.Task.State, got.Task.Attempts, state, attempts)
	}
	return got
}

func (b *workBench) expectEndings(want ...dibs.Ending) {
	b.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.endings, want) {
		b.Fatalf("OnEnd was told %q, want %q", b.endings, want)
	}
}

// untilStopped is a handler that sends why its context ended.
func untilStopped(causes chan<- error) dibs.Handler {
	return func(ctx context.Context, _ dibs.Job) (string, error) {
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return "", ctx.Err()
	}
}

func TestWorkRenewsThroughALongJob(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.add("long")
		b.drain(func(ctx context.Context, _ dibs.Job) (string, error) {
			time.Sleep(5 * workTTL)
			return "built", ctx.Err()
		})
		if got := b.expect("long", dibs.StateCompleted, 0); got.Task.Outcome != "built" || len(got.History) != 1 {
			b.Fatalf("outcome %q, history %+v", got.Task.Outcome, got.History)
		}
	})
}

func TestWorkCountsErrorsAndPanicsUntilParked(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.ok(b.board.Create(b.Context(), dibs.CreateRequest{Title: "bad", Key: "bad", MaxAttempts: 2}))
		b.drain(func(_ context.Context, job dibs.Job) (string, error) {
			if job.Task.Attempts == 0 {
				return "", errors.New("no luck")
			}
			panic("worse")
		})
		var reasons []string
		for _, tenure := range b.expect("bad", dibs.StateParked, 2).History {
			reasons = append(reasons, tenure.Reason)
		}
		if want := []string{"no luck", "panic: worse"}; !slices.Equal(reasons, want) {
			b.Fatalf("reasons %q, want %q", reasons, want)
		}
		b.expectEndings(dibs.EndFailed, dibs.EndFailed)
	})
}

func TestWorkKeepsAnUnfitOutcome(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.add("wordy")
		b.drain(func(context.Context, dibs.Job) (string, error) {
			return "\xff" + strings.Repeat("é", dibs.MaxTextBytes), nil
		})
		if outcome := b.expect("wordy", dibs.StateCompleted, 0).Task.Outcome; !strings.HasPrefix(outcome, "?éé") {
			b.Fatalf("outcome %.20q", outcome)
		}
	})
}

func TestWorkGivesBackUncountedAtShutdown(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.add("slow")
		ctx, cancel := context.WithTimeout(b.Context(), time.Second)
		defer cancel()
		err := b.start(ctx, dibs.WorkOptions{}, func(ctx context.Context, _ dibs.Job) (string, error) {
			<-ctx.Done()
			time.Sleep(3 * workTTL) // the claim must last while it winds down
			return "", ctx.Err()
		})()
		if !errors.Is(err, context.DeadlineExceeded) {
			b.Fatalf("Work returned %v", err)
		}
		b.expect("slow", dibs.StateReady, 0)
		b.expectEndings(dibs.EndReleased)
	})
}

func TestWorkStopsTheHandlerBeforeTheClaimLapses(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.add("cut-off")
		causes := make(chan error, 2)
		b.start(b.Context(), dibs.WorkOptions{}, untilStopped(causes))
		time.Sleep(workTTL)
		b.down.Store(true)
		if cause := <-causes; !errors.Is(cause, dibs.ErrLeaseAtRisk) {
			b.Fatalf("cause %v", cause)
		}
		time.Sleep(workTTL/4 - time.Second/10)
		b.expect("cut-off", dibs.StateClaimed, 0)
		time.Sleep(time.Second)
		b.expect("cut-off", dibs.StateReady, 1)
	})
}

func TestWorkStopsTheHandlerSoonAfterATakeover(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.add("taken")
		causes := make(chan error, 2)
		b.start(b.Context(), dibs.WorkOptions{}, untilStopped(causes))
		time.Sleep(time.Second / 2)
		b.ok(b.board.Claim(b.Context(), dibs.ClaimRequest{TaskID: "taken", Takeover: true}))
		takenAt := time.Now()
		if cause := <-causes; !errors.Is(cause, dibs.ErrClaimLost) || time.Since(takenAt) > time.Second {
			b.Fatalf("cause %v, after %v", cause, time.Since(takenAt))
		}
		time.Sleep(time.Second)
		b.expect("taken", dibs.StateClaimed, 0)
		b.expectEndings(dibs.EndTakenOver)
	})
}

func TestWorkTakesAGrantAfterALongWait(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.start(b.Context(), dibs.WorkOptions{}, func(ctx context.Context, _ dibs.Job) (string, error) {
			time.Sleep(time.Second)
			return "", ctx.Err()
		})
		time.Sleep(3 * workTTL)
		b.add("late")
		time.Sleep(2 * time.Second)
		b.expectEndings(dibs.EndCompleted)
	})
}

func TestWorkNeverStartsOnAGrantThatWasLostOnItsWay(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.add("stale")
		b.delayReply.Store(int64(2 * workTTL))
		b.start(b.Context(), dibs.WorkOptions{}, func(context.Context, dibs.Job) (string, error) {
			b.Error("the handler ran while another agent held the task")
			return "", nil
		})
		time.Sleep(workTTL + time.Second)
		b.ok(b.board.Claim(b.Context(), dibs.ClaimRequest{TaskID: "stale"}))
		time.Sleep(workTTL)
		b.expectEndings(dibs.EndExpired)
	})
}

func TestWorkRidesOutOutages(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.add("patient")
		outage := func(d time.Duration) {
			b.down.Store(true)
			time.AfterFunc(d, func() { b.down.Store(false) })
		}
		outage(2 * workTTL)
		b.loseReply.Store(new("task_complete"))
		b.drain(func(ctx context.Context, _ dibs.Job) (string, error) {
			outage(workTTL / 2)
			time.Sleep(2 * workTTL)
			outage(workTTL / 2)
			return "", ctx.Err()
		})
		b.expect("patient", dibs.StateCompleted, 0)
		b.expectEndings(dibs.EndCompleted)
		if b.outages != 1 {
			b.Fatalf("OnOutage was called %d times for one run of failed pulls", b.outages)
		}
	})
}

func TestWorkDrainsOnlyAfterOthersFinish(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.add("first")
		b.add("second", "first")
		b.ok(b.board.Claim(b.Context(), dibs.ClaimRequest{TaskID: "first"}))
		time.AfterFunc(workTTL, func() {
			_, _ = b.board.Complete(b.Context(), dibs.CompleteRequest{TaskID: "first", Force: true})
		})
		b.drain(func(context.Context, dibs.Job) (string, error) { return "", nil })
		b.expect("second", dibs.StateCompleted, 0)
	})
}

func TestWorkRunsJobsSideBySide(t *testing.T) {
	inBubble(t, func(b *workBench) {
		for i := range 9 {
			b.add(fmt.Sprint("job", i))
		}
		began := time.Now()
		b.ok(nil, b.start(b.Context(), dibs.WorkOptions{Concurrency: 3, Drain: true}, func(context.Context, dibs.Job) (string, error) {
			time.Sleep(10 * time.Second)
			return "", nil
		})())
		if rounds := time.Since(began) / (10 * time.Second); rounds != 3 {
			b.Fatalf("nine jobs, three at once, took %d rounds by the fake clock", rounds)
		}
	})
}

func TestWorkReturnsRefusals(t *testing.T) {
	board := newWorkBench(t).board
	for name, err := range map[string]error{
		"no agent":             board.As("").Work(t.Context(), dibs.WorkOptions{Concurrency: 2}, nil),
		"negative TTL":         board.Work(t.Context(), dibs.WorkOptions{TTL: -1}, nil),
		"TTL past the longest": board.Work(t.Context(), dibs.WorkOptions{TTL: 2 * dibs.DefaultMaxLease}, nil),
	} {
		if !errors.Is(err, dibs.ErrInvalidInput) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestWorkDoesEachTaskOnceByTheRealClock(t *testing.T) {
	const tasks = 200
	b := newWorkBench(t)
	b.add("t0")
	for i := 1; i < tasks; i++ {
		b.add(fmt.Sprint("t", i), fmt.Sprint("t", i/2))
	}
	var runs atomic.Int64
	b.ok(nil, b.start(t.Context(), dibs.WorkOptions{Concurrency: 8, Drain: true}, func(context.Context, dibs.Job) (string, error) {
		runs.Add(1)
		return "", nil
	})())
	stats, err := b.board.Stats(t.Context())
	if b.ok(stats, err); runs.Load() != tasks || stats.Counts.Completed != tasks {
		t.Fatalf("%d runs completed %d of %d tasks", runs.Load(), stats.Counts.Completed, tasks)
	}
}
