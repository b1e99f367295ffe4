package deputy_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/cli/deputy"
	"github.com/dibs/dibs/transport/embedded"
)

const (
	short = 6 * time.Second
	asked = 40 // seconds
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// shared is a node's backend that outlives the deputies that close it.
type shared struct{ *dibs.Client }

func (shared) Close() error { return nil }

func (s shared) Call(ctx context.Context, call *dibs.Call) (any, error) {
	return s.With(call.Scope).Do(ctx, call.Request)
}

// withBoard runs test by a fake clock, on a board that has the task "t".
func withBoard(t *testing.T, test func(t *testing.T, board *dibs.Client, newAgent func() *dibs.Client)) {
	synctest.Test(t, func(t *testing.T) {
		node := must(embedded.Open(embedded.Options{}))
		t.Cleanup(func() { node.Close() })
		board := node.Client().As("boss")
		must(board.Create(t.Context(), dibs.CreateRequest{Title: "t", Key: "t"}))
		test(t, board, func() *dibs.Client {
			backend := deputy.New(func(context.Context) (*dibs.Client, error) { return dibs.NewClient(shared{board}), nil }, short)
			t.Cleanup(func() { backend.Close() })
			return dibs.NewClient(backend).As("agent")
		})
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// expectHeldFor checks that all claims and locks last for d, and not much longer.
func expectHeldFor(t *testing.T, board *dibs.Client, held int, d time.Duration) {
	t.Helper()
	for _, step := range []struct {
		after time.Duration
		want  int
	}{{d - time.Second/2, held}, {2 * time.Second, 0}} {
		time.Sleep(step.after)
		if stats := must(board.Stats(t.Context())); stats.LiveClaims+stats.Locks != step.want {
			t.Fatalf("%d claims and %d locks are live, want %d in all", stats.LiveClaims, stats.Locks, step.want)
		}
	}
}

func TestAStalledAgentHoldsUntilItsTTL(t *testing.T) {
	withBoard(t, func(t *testing.T, board *dibs.Client, newAgent func() *dibs.Client) {
		agent := newAgent()
		must(agent.Pull(t.Context(), dibs.PullRequest{TTLSecs: asked}))
		must(agent.Lock(t.Context(), dibs.LockRequest{Paths: []string{"src"}, TTLSecs: asked}))
		expectHeldFor(t, board, 2, asked*time.Second)
	})
}

func TestADeadAgentHoldsOnlyForTheShortLease(t *testing.T) {
	withBoard(t, func(t *testing.T, board *dibs.Client, newAgent func() *dibs.Client) {
		agent := newAgent()
		claim := must(agent.Claim(t.Context(), dibs.ClaimRequest{TaskID: "t"})).Claim
		must(agent.Lock(t.Context(), dibs.LockRequest{Paths: []string{"src"}}))
		synctest.Wait()
		agent.Close()
		expectHeldFor(t, board, 2, short)

		// Its token still works through a new deputy, which takes the renewals over.
		renewed := must(newAgent().Renew(t.Context(), dibs.RenewRequest{TaskID: "t", Token: claim.Token}))
		if left := time.Until(renewed.Claim.ExpiresAt.Std()).Round(time.Second); left != dibs.DefaultLease {
			t.Fatalf("renewed for %v", left)
		}
		time.Sleep(3 * short)
		if stats := must(board.Stats(t.Context())); stats.LiveClaims != 1 {
			t.Fatal("the new deputy let the claim lapse")
		}
	})
}

func TestTheAgentIsToldTheLongerExpiry(t *testing.T) {
	withBoard(t, func(t *testing.T, board *dibs.Client, newAgent func() *dibs.Client) {
		agent, get := newAgent(), dibs.GetRequest{TaskID: "t"}
		promised := must(agent.Pull(t.Context(), dibs.PullRequest{})).Claim.ExpiresAt
		if left := time.Until(promised.Std()).Round(time.Second); left != dibs.DefaultLease {
			t.Fatalf("promised %v", left)
		}
		time.Sleep(2 * short)
		if got := must(agent.Get(t.Context(), get)).Task.Claims[0].ExpiresAt; got != promised {
			t.Errorf("task_get says %v, want %v", got, promised)
		}
		if got := must(agent.List(t.Context(), dibs.ListRequest{})).Tasks[0].ExpiresAt; got != promised {
			t.Errorf("task_list says %v, want %v", got, promised)
		}
		if left := time.Until(must(board.Get(t.Context(), get)).Task.Claims[0].ExpiresAt.Std()); left > short+time.Second {
			t.Errorf("the real lease has %v left", left)
		}
	})
}

func TestARenewalRestartsTheTTLThatWasAskedFor(t *testing.T) {
	withBoard(t, func(t *testing.T, board *dibs.Client, newAgent func() *dibs.Client) {
		agent := newAgent()
		claim := must(agent.Claim(t.Context(), dibs.ClaimRequest{TaskID: "t", TTLSecs: asked})).Claim
		lock := must(agent.Lock(t.Context(), dibs.LockRequest{Paths: []string{"src"}, TTLSecs: asked})).Lock
		for _, pause := range []time.Duration{2 * short, 0} { // the second time they have lapsed
			time.Sleep(pause)
			must(agent.Renew(t.Context(), dibs.RenewRequest{TaskID: "t", Token: claim.Token}))
			must(agent.Lock(t.Context(), dibs.LockRequest{Token: lock.Token}))
			expectHeldFor(t, board, 2, asked*time.Second)
		}
	})
}

func TestTheClustersLongestLeaseStillApplies(t *testing.T) {
	withBoard(t, func(t *testing.T, _ *dibs.Client, newAgent func() *dibs.Client) {
		_, err := newAgent().Pull(t.Context(), dibs.PullRequest{TTLSecs: 2 * dibs.Seconds(dibs.DefaultMaxLease)})
		if !errors.Is(err, dibs.ErrInvalidInput) {
			t.Fatal(err)
		}
	})
}

func TestClaimsHeldByNameAreLeftAlone(t *testing.T) {
	withBoard(t, func(t *testing.T, board *dibs.Client, newAgent func() *dibs.Client) {
		agent := newAgent().With(dibs.Scope{Agent: "agent", Rules: dibs.ByName})
		must(agent.Claim(t.Context(), dibs.ClaimRequest{TaskID: "t", Aspect: "work", TTLSecs: asked}))
		synctest.Wait()
		agent.Close()
		expectHeldFor(t, board, 1, asked*time.Second)
	})
}

func TestItDialsAgainUntilANodeAnswers(t *testing.T) {
	withBoard(t, func(t *testing.T, board *dibs.Client, _ func() *dibs.Client) {
		dials := 0
		agent := dibs.NewClient(deputy.New(func(context.Context) (*dibs.Client, error) {
			if dials++; dials == 1 {
				return nil, dibs.Errorf(dibs.ErrUnavailable, "nothing answers")
			}
			return dibs.NewClient(shared{board}), nil
		}, short))
		defer agent.Close()
		if _, err := agent.Stats(t.Context()); !errors.Is(err, dibs.ErrUnavailable) {
			t.Fatal(err)
		}
		must(agent.Stats(t.Context()))
		if must(agent.Stats(t.Context())); dials != 2 {
			t.Fatalf("dialled %d times", dials)
		}
	})
}
