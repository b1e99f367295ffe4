// Package deputy renews leases for an agent that sends no heartbeats.
//
// The agent asks for a long lease. The cluster grants it, and so applies its own
// default and limit; the deputy then cuts it to a short one, which it renews
// until the long one would have ended. So:
//   - the work of an agent that died, and its deputy with it, is free within the
//     short lease;
//   - the work of an agent that stalled is free at the TTL that it asked for;
//   - the agent is always told the longer expiry.
//
// Claims that are held by name have no token, and pass through untouched.
package deputy

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs"
)

// Backend is a [dibs.Backend] that dials at its first call, and again at each
// call until that has worked.
type Backend struct {
	dial   func(context.Context) (*dibs.Client, error)
	client atomic.Pointer[dibs.Client]
	short  time.Duration

	mu      sync.Mutex
	grants  map[string]*grant // by token; nil once closed
	keepers sync.WaitGroup
}

// New returns a backend that keeps leases no longer than short, in whole seconds.
func New(dial func(context.Context) (*dibs.Client, error), short time.Duration) *Backend {
	return &Backend{dial: dial, short: short, grants: map[string]*grant{}}
}

// Close leaves the leases to lapse rather than ending them, so that an agent
// whose deputy is restarted can go on with its tokens. No call may be in flight.
func (b *Backend) Close() error {
	b.mu.Lock()
	for _, g := range b.grants {
		g.stop()
	}
	b.grants = nil
	b.mu.Unlock()
	b.keepers.Wait()
	if client := b.client.Load(); client != nil {
		return client.Close()
	}
	return nil
}

func (b *Backend) connect(ctx context.Context) (*dibs.Client, error) {
	if b.client.Load() == nil {
		client, err := b.dial(ctx)
		if err != nil {
			return nil, dibs.AsError(err)
		}
		if !b.client.CompareAndSwap(nil, client) {
			client.Close()
		}
	}
	return b.client.Load(), nil
}

// Call implements [dibs.Backend].
func (b *Backend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	client, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	client = client.With(call.Scope)
	switch req := call.Request.(type) {
	case *dibs.RenewRequest:
		if req.Token != "" {
			return renew(b, req.Token, req.TTLSecs, func(ttlSecs int) (*dibs.ClaimReply, error) {
				reply, err := client.Renew(ctx, dibs.RenewRequest{TaskID: req.TaskID, Token: req.Token, TTLSecs: ttlSecs})
				if err == nil && ttlSecs > 0 {
					claim := reply.Claim
					claim.Token = req.Token
					b.keepClaim(ctx, client, reply.TaskID, claim, seconds(ttlSecs))
				}
				return reply, err
			})
		}
	case *dibs.LockRequest:
		if req.Token != "" {
			return renew(b, req.Token, req.TTLSecs, func(ttlSecs int) (*dibs.LockReply, error) {
				renewal := *req
				renewal.TTLSecs = ttlSecs
				reply, err := client.Lock(ctx, renewal)
				if err == nil && ttlSecs > 0 {
					lock := reply.Lock
					lock.Token = req.Token
					b.keepLock(ctx, client, lock, seconds(ttlSecs))
				}
				return reply, err
			})
		}
	}
	reply, err := client.Do(ctx, call.Request)
	if err != nil {
		return nil, err
	}
	if token := endedToken(call.Request); token != "" {
		b.forget(token)
	} else {
		b.keepNewGrant(ctx, client, reply)
	}
	b.showPromises(reply)
	return reply, nil
}

// renew fills in a TTL that was left out, since to the cluster "as before" now
// means the short lease. If an earlier deputy held the token, the TTL is not
// known, and the usual default stands in where the cluster allows it.
func renew[Reply any](b *Backend, token string, ttlSecs int, send func(ttlSecs int) (*Reply, error)) (any, error) {
	guessed := false
	if ttlSecs == 0 {
		ttl, known := b.askedTTL(token)
		if guessed = !known; guessed {
			ttl = dibs.DefaultLease
		}
		ttlSecs = dibs.Seconds(ttl)
	}
	reply, err := send(ttlSecs)
	if guessed && errors.Is(err, dibs.ErrInvalidInput) {
		reply, err = send(0)
	}
	if err != nil {
		return nil, err
	}
	return reply, nil
}

func seconds(secs int) time.Duration { return time.Duration(secs) * time.Second }

func (b *Backend) keepNewGrant(ctx context.Context, client *dibs.Client, reply any) {
	// A fence is the board time of its grant.
	granted := func(fence dibs.Fence, expiresAt dibs.Time) time.Duration {
		return expiresAt.Std().Sub(dibs.Time(fence).Std()).Round(time.Second)
	}
	switch r := reply.(type) {
	case *dibs.PullReply:
		if r.Claim != nil {
			b.keepClaim(ctx, client, r.Task.ID, *r.Claim, granted(r.Claim.Fence, r.Claim.ExpiresAt))
		}
	case *dibs.ClaimReply:
		b.keepClaim(ctx, client, r.TaskID, r.Claim, granted(r.Claim.Fence, r.Claim.ExpiresAt))
	case *dibs.LockReply:
		b.keepLock(ctx, client, r.Lock, granted(r.Lock.Fence, r.Lock.ExpiresAt))
	}
}

// endedToken is the token that req voids by succeeding, if any.
func endedToken(req dibs.Request) string {
	switch r := req.(type) {
	case *dibs.ReleaseRequest:
		return r.Token
	case *dibs.CompleteRequest:
		return r.Token
	case *dibs.CancelRequest:
		return r.Token
	case *dibs.UnlockRequest:
		return r.Token
	}
	return ""
}
