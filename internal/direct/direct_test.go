package direct_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/direct"
)

var lockF = dibs.LockRequest{Paths: []string{"f"}, TTLSecs: 10, WaitSecs: 60}

func TestWaitsGoByTheGivenClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		backend := direct.New(func() time.Time { return now })
		client, locked := dibs.NewClient(backend), make(chan *dibs.LockReply, 2)
		lock := func(agent string) {
			reply, err := client.As(agent).Lock(t.Context(), lockF)
			if err != nil {
				t.Error(err)
			}
			locked <- reply
		}
		lock("a")
		go lock("b")
		if synctest.Wait(); len(locked) != 1 {
			t.Fatal("b did not wait")
		}
		now = now.Add(11 * time.Second)
		backend.Tick()
		if synctest.Wait(); len(locked) != 2 {
			t.Fatal("b still waits")
		}
		if <-locked; (<-locked).Lock.ExpiresAt.Std().Before(now.Add(10 * time.Second)) {
			t.Error("b's lock does not run from the new time")
		}
	})
}

func TestACallerThatGivesUpLeavesTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := dibs.NewClient(direct.New(time.Now)).As("a")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, first := client.Lock(ctx, lockF)
		_, second := client.Lock(ctx, lockF)
		stats, err := client.Stats(t.Context())
		if first != nil || !errors.Is(second, context.DeadlineExceeded) || err != nil || stats.Waiters != 0 {
			t.Fatalf("got %v and %v, then %+v, %v", first, second, stats, err)
		}
	})
}

func TestAListOfEventsWaitsForOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, began := dibs.NewClient(direct.New(time.Now)).As("a"), time.Now()
		if _, err := client.Lock(t.Context(), lockF); err != nil {
			t.Fatal(err)
		}
		for after, want := range []struct {
			events int
			at     time.Duration
		}{{1, 0}, {1, 10 * time.Second}, {0, 40 * time.Second}} {
			reply, err := client.ListEvents(t.Context(), dibs.ListEventsRequest{After: uint64(after), WaitSecs: 30})
			if at := time.Since(began).Round(time.Second); err != nil || len(reply.Events) != want.events || at != want.at {
				t.Fatalf("after %d: %+v, %v at %v", after, reply, err, at)
			}
		}
	})
}
