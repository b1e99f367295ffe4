package dibs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// ErrLeaseAtRisk is why [Lease.Hold] ends its work's context when no renewal
// has got through and the lease is about to lapse.
var ErrLeaseAtRisk = errors.New("dibs: the lease could not be renewed in time")

const (
	outageRetry = 200 * time.Millisecond
	leaseProbe  = time.Second // how often Hold looks whether it was overridden
)

// Lease keeps a claim or a path lock alive, by renewing it each time a third
// of its TTL has passed. Get one from [Client.ClaimLease] or [Client.LockLease].
type Lease struct {
	// TTL is what each renewal asks for, and what the grant itself asked for.
	TTL time.Duration
	// Sent is when the request that won the grant was sent, which is the
	// earliest that the lease can have begun. Zero renews at once.
	Sent time.Time
	// Until, if set, is when the lease is to lapse after all.
	Until time.Time

	renew func(ctx context.Context, ttlSecs int) error
	// missing reports whether some node's copy lacks the grant. That costs no
	// log entry, but is only a hint: the copy may be behind.
	missing func(ctx context.Context) bool
}

// ClaimLease returns the lease of a claim that has its token.
func (c *Client) ClaimLease(taskID string, claim Claim, ttl time.Duration, sent time.Time) Lease {
	c = c.Once("") // each renewal is a write of its own
	return Lease{
		TTL: ttl, Sent: sent,
		renew: func(ctx context.Context, ttlSecs int) error {
			_, err := c.Renew(ctx, RenewRequest{TaskID: taskID, Token: claim.Token, TTLSecs: ttlSecs})
			return err
		},
		missing: func(ctx context.Context) bool {
			got, err := c.Stale().Get(ctx, GetRequest{TaskID: taskID})
			if err != nil {
				return errors.Is(err, ErrTaskNotFound)
			}
			return !slices.ContainsFunc(got.Task.Claims, func(live Claim) bool { return live.Fence == claim.Fence })
		},
	}
}

// LockLease returns the lease of a path lock that has its token.
func (c *Client) LockLease(lock Lock, ttl time.Duration, sent time.Time) Lease {
	c = c.Once("")
	return Lease{
		TTL: ttl, Sent: sent,
		renew: func(ctx context.Context, ttlSecs int) error {
			_, err := c.Lock(ctx, LockRequest{Token: lock.Token, TTLSecs: ttlSecs})
			return err
		},
		missing: func(ctx context.Context) bool {
			got, err := c.Stale().ListLocks(ctx, ListLocksRequest{Path: lock.Paths[0]})
			return err == nil && !slices.ContainsFunc(got.Locks, func(live Lock) bool { return live.Fence == lock.Fence })
		},
	}
}

// Keep renews the lease, through outages too, since a lease that merely lapsed
// can be renewed. It returns ctx's error, a refusal such as [ErrClaimLost], or
// nil once the lease reaches to Until.
func (l Lease) Keep(ctx context.Context) error {
	l.missing = nil // no work is waiting to be told
	return l.keep(ctx, func(time.Time) {})
}

// Hold calls work while it keeps the lease, and does not end the lease after.
//
// If the grant may be old already, as after a long wait, work starts only once
// a renewal has got through. Its context ends with ctx, within about a second
// of the lease being lost, or when only a quarter of the TTL is surely left.
// Renewals go on until work returns, even then.
//
// Hold returns nil if work ran and its context never ended, and otherwise the
// cause: ctx's own, a refusal such as [ErrClaimLost], or [ErrLeaseAtRisk].
func (l Lease) Hold(ctx context.Context, work func(context.Context)) error {
	workCtx, endWork := context.WithCancelCause(ctx)
	defer endWork(nil)

	var alarm *time.Timer
	fresh := make(chan struct{})
	granted := func(sent time.Time) {
		left := time.Until(sent.Add(l.TTL))
		if !l.Until.IsZero() {
			left = min(left, time.Until(l.Until)) // the last renewal may shorten the lease
		}
		safeFor := left - l.TTL/4
		if alarm != nil {
			alarm.Reset(safeFor)
		} else if time.Now().Before(l.renewalAfter(sent)) {
			alarm = time.AfterFunc(safeFor, func() { endWork(ErrLeaseAtRisk) })
			close(fresh)
		}
	}
	granted(l.Sent)

	keepCtx, stopKeeping := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	keeper.Go(func() {
		if err := l.keep(keepCtx, granted); err != nil {
			endWork(err)
		} else if alarm == nil {
			endWork(ErrLeaseAtRisk) // Until came first
		}
	})
	defer func() {
		stopKeeping()
		if keeper.Wait(); alarm != nil {
			alarm.Stop()
		}
	}()

	select {
	case <-fresh:
	case <-workCtx.Done():
	}
	if workCtx.Err() == nil {
		work(workCtx)
	}
	return context.Cause(workCtx)
}

func (l Lease) renewalAfter(sent time.Time) time.Time { return sent.Add(l.TTL / 3) }

// keep calls granted after each renewal for a whole TTL, with when it was sent.
func (l Lease) keep(ctx context.Context, granted func(sent time.Time)) error {
	for due := l.renewalAfter(l.Sent); ; {
		if l.idle(ctx, due); ctx.Err() != nil {
			return ctx.Err()
		}
		sent, ttl := time.Now(), l.TTL
		if !l.Until.IsZero() {
			if ttl = min(ttl, l.Until.Sub(sent)); ttl <= 0 {
				return nil
			}
		}
		// An answer later than this would tell nothing of the present.
		callCtx, cancel := context.WithTimeout(ctx, l.TTL)
		err := l.renew(callCtx, Seconds(ttl))
		cancel()
		switch {
		case err == nil && ttl < l.TTL:
			return nil
		case err == nil:
			granted(sent)
			due = l.renewalAfter(sent)
		case isOutage(err):
			due = time.Now().Add(outageRetry)
		default:
			return err
		}
	}
}

// idle returns at due, or sooner if the grant seems to be gone.
func (l Lease) idle(ctx context.Context, due time.Time) {
	ctx, cancel := context.WithDeadline(ctx, due)
	defer cancel()
	if l.missing == nil {
		<-ctx.Done()
	}
	for sleep(ctx, leaseProbe) && !l.missing(ctx) {
	}
}

// Seconds rounds d up to the whole seconds that a TTLSecs or WaitSecs takes.
func Seconds(d time.Duration) int {
	secs := int(d / time.Second)
	if d%time.Second > 0 {
		secs++
	}
	return secs
}

// isOutage reports whether the same call may well succeed later.
func isOutage(err error) bool {
	return !errors.Is(err, ErrClosed) &&
		(errors.Is(err, ErrUnavailable) || errors.Is(err, ErrOutcomeUnknown) || errors.Is(err, ErrOverloaded))
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
