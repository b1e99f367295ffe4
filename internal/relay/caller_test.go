package relay

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/codec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	answered = Outcome{Raw: codec.Append(nil, &struct{}{})}
	untaken  = Untaken("not now")
	doubtful = Doubtful("no reply")
	full     = Overloaded("full")
	held     = Outcome{Status: 255} // the attempt stays in flight
	noWay    = dibs.Errorf(dibs.ErrUnavailable, "no leader")
)

// script ends attempts with its outcomes in turn, and repeats the last.
type script struct {
	mu       sync.Mutex
	outcomes []Outcome
	seen     []Attempt
	inFlight []*Attempt
}

func (s *script) Start(a *Attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	outcome := s.outcomes[min(len(s.seen), len(s.outcomes)-1)]
	s.seen = append(s.seen, *a)
	if outcome.Status == held.Status {
		s.inFlight = append(s.inFlight, a)
	} else {
		a.Finish(outcome)
	}
}

func start(t *testing.T, solo bool, outcomes ...Outcome) (*Caller, *script) {
	c, s := NewCaller(0, noWay), &script{outcomes: outcomes}
	c.Publish(Way{Carrier: s, Led: true, Solo: solo})
	t.Cleanup(c.Close)
	return c, s
}

func do(ctx context.Context, c *Caller, req dibs.Request) error {
	call, refusal := dibs.NewCall(dibs.Scope{Agent: "ana"}, req)
	if refusal != nil {
		return refusal
	}
	_, err := c.Call(ctx, call)
	return err
}

func TestHowACallEnds(t *testing.T) {
	write, read := new(dibs.PullRequest), new(dibs.StatsRequest)
	const many = 0
	for _, tc := range []struct {
		name     string
		req      dibs.Request
		solo     bool
		outcomes []Outcome
		want     error
		attempts int
	}{
		{"it is repeated until answered", write, false, []Outcome{untaken, doubtful, answered}, nil, 3},
		{"a refusal is final", write, false, []Outcome{Refusal(dibs.Errorf(dibs.ErrClaimHeld, "held"))}, dibs.ErrClaimHeld, 1},
		{"never taken", write, false, []Outcome{untaken}, dibs.ErrUnavailable, many},
		{"doubt is never forgotten", write, false, []Outcome{doubtful, untaken}, dibs.ErrOutcomeUnknown, many},
		{"overloaded is told at once", write, false, []Outcome{full}, dibs.ErrOverloaded, 1},
		{"but not after doubt", write, false, []Outcome{doubtful, full}, dibs.ErrOutcomeUnknown, many},
		{"a write without a number is not repeated", write, true, []Outcome{doubtful, answered}, dibs.ErrOutcomeUnknown, 1},
		{"nor is a transfer", new(dibs.TransferRequest), false, []Outcome{doubtful, answered}, dibs.ErrOutcomeUnknown, 1},
		{"a read is never in doubt", read, false, []Outcome{doubtful}, dibs.ErrUnavailable, many},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, s := start(t, tc.solo, tc.outcomes...)
				began := time.Now()
				if err := do(t.Context(), c, tc.req); !errors.Is(err, tc.want) {
					t.Fatalf("got %v, want %v", err, tc.want)
				}
				if took := time.Since(began); tc.attempts == many && (took < DefaultPatience || took > DefaultPatience+lastPause) {
					t.Errorf("gave up after %v", took)
				} else if tc.attempts != many && len(s.seen) != tc.attempts {
					t.Errorf("made %d attempts, want %d", len(s.seen), tc.attempts)
				}
				for _, a := range s.seen {
					if a.Number != s.seen[0].Number {
						t.Fatalf("the number changed from %v to %v", s.seen[0].Number, a.Number)
					}
				}
			})
		})
	}
}

func TestRetriesStopBeforeTheClusterForgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := start(t, false, doubtful)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		began := time.Now()
		err := do(ctx, c, new(dibs.PullRequest))
		if took := time.Since(began); !errors.Is(err, dibs.ErrOutcomeUnknown) || took < retryLimit || took > retryLimit+lastPause {
			t.Fatalf("after %v: %v", took, err)
		}
	})
}

// The first attempt may have been granted at once, however long it was willing to wait.
func TestALongWaitIsNotRepeatedAfterTheClusterForgets(t *testing.T) {
	for _, queued := range []time.Duration{time.Second, 2 * dibs.RetryWindow} {
		synctest.Test(t, func(t *testing.T) {
			c, s := start(t, false, held, untaken)
			time.AfterFunc(queued, func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.inFlight[0].Finish(doubtful)
			})
			ctx, cancel := context.WithTimeout(t.Context(), 2*dibs.MaxWait)
			defer cancel()
			began := time.Now()
			err := do(ctx, c, &dibs.PullRequest{WaitSecs: 3600})
			if outage := time.Since(began) - queued; !errors.Is(err, dibs.ErrOutcomeUnknown) || (outage-retryLimit).Abs() > time.Second {
				t.Fatalf("%v after the reply was lost: %v", outage, err)
			}
		})
	}
}

func TestDialectCallsAreCounted(t *testing.T) {
	var tally Tally
	turn := dibs.OpOf(new(dibs.TurnRequest))
	if tally.Add(turn, nil); tally.Counts()[Ending{Op: turn.Name}] != 1 {
		t.Fatalf("got %v", tally.Counts())
	}
}

func TestAWaitGoesOnWhileThereIsALeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := start(t, false, doubtful)
		const outage = time.Minute
		time.AfterFunc(outage, func() { c.Publish(Way{Why: noWay}) })
		began := time.Now()
		err := do(t.Context(), c, &dibs.PullRequest{WaitSecs: 600})
		if took := time.Since(began) - outage; !errors.Is(err, dibs.ErrOutcomeUnknown) || took < DefaultPatience || took > 2*DefaultPatience {
			t.Fatalf("%v into the outage: %v", took, err)
		}
		if left := s.seen[len(s.seen)-1].Wait; left > 10*time.Minute-outage+lastPause {
			t.Fatalf("the last attempt asked to wait for %v", left)
		}
	})
}

func TestACancelledWaitKeepsItsSlotUntilItIsUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := start(t, false, held, held, answered)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := do(ctx, c, &dibs.PullRequest{WaitSecs: 600}); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		nextSlot := func() uint32 {
			synctest.Wait()
			if err := do(t.Context(), c, new(dibs.PullRequest)); err != nil {
				t.Fatal(err)
			}
			return s.seen[len(s.seen)-1].Number.Slot
		}
		during := nextSlot()
		wait, lastWord := s.seen[0], s.inFlight[1]
		if lastWord.Purpose != Abandon || lastWord.Number != wait.Number || during == wait.Number.Slot {
			t.Fatalf("the wait was %v, the last word %v, and the next slot %d", wait.Number, lastWord.Number, during)
		}
		lastWord.Finish(answered)
		if after := nextSlot(); after != wait.Number.Slot {
			t.Fatalf("slot %d was not used again", wait.Number.Slot)
		}
	})
}

func TestSlotsAreBounded(t *testing.T) {
	n := newNumbers()
	var last dibs.CallNumber
	for range dibs.MaxSessionCalls {
		last, _ = n.take()
	}
	if _, ok := n.take(); ok {
		t.Fatal("a slot past the limit was handed out")
	}
	n.put(last)
	if again, _ := n.take(); again.Slot != last.Slot || again.Seq <= last.Seq {
		t.Fatalf("%v followed %v", again, last)
	}
}
