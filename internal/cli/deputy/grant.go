package deputy

import (
	"context"
	"maps"
	"time"

	"github.com/dibs/dibs"
)

// maxGrants bounds what a deputy remembers. A grant past it keeps its long lease.
const maxGrants = 4096

// grant is a claim or path lock that the agent holds, or held until it lapsed.
type grant struct {
	taskID   string // empty for a path lock
	agent    string
	fence    dibs.Fence
	promised dibs.Time     // the expiry that the agent was told
	ttl      time.Duration // what it asked for
	until    time.Time     // promised, by the local clock
	stop     context.CancelFunc
}

func (b *Backend) keepClaim(ctx context.Context, client *dibs.Client, taskID string, claim dibs.Claim, ttl time.Duration) {
	g := &grant{taskID: taskID, agent: claim.Agent, fence: claim.Fence, promised: claim.ExpiresAt, ttl: ttl}
	b.keep(ctx, claim.Token, g, client.ClaimLease(taskID, claim, b.short, time.Time{}))
}

func (b *Backend) keepLock(ctx context.Context, client *dibs.Client, lock dibs.Lock, ttl time.Duration) {
	g := &grant{agent: lock.Agent, fence: lock.Fence, promised: lock.ExpiresAt, ttl: ttl}
	b.keep(ctx, lock.Token, g, client.LockLease(lock, b.short, time.Time{}))
}

// keep takes over from any earlier keeper of token. Its first renewal, which
// goes out at once, is what shortens the lease.
func (b *Backend) keep(ctx context.Context, token string, g *grant, lease dibs.Lease) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop(token)
	now := time.Now()
	if len(b.grants) >= maxGrants {
		maps.DeleteFunc(b.grants, func(_ string, old *grant) bool { return now.After(old.until) })
	}
	if token == "" || b.grants == nil || len(b.grants) >= maxGrants {
		return
	}
	g.until, g.stop = now.Add(g.ttl), func() {}
	if b.grants[token] = g; g.ttl <= b.short {
		return
	}
	lease.Until = g.until
	ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	b.keepers.Go(func() {
		defer g.stop()
		if err := lease.Keep(ctx); err != nil && ctx.Err() == nil {
			b.forget(token)
		}
	})
}

func (b *Backend) forget(token string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop(token)
}

// drop needs b.mu.
func (b *Backend) drop(token string) {
	if g := b.grants[token]; g != nil {
		g.stop()
		delete(b.grants, token)
	}
}

func (b *Backend) askedTTL(token string) (ttl time.Duration, known bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if g := b.grants[token]; g != nil {
		return g.ttl, true
	}
	return 0, false
}

// showPromises puts the longer expiry on the agent's own claims in reply.
func (b *Backend) showPromises(reply any) {
	var (
		claims []dibs.Claim
		briefs []dibs.Brief
	)
	switch r := reply.(type) {
	case *dibs.GetReply:
		claims = r.Task.Claims
	case *dibs.TaskReply:
		claims = r.Task.Claims
	case *dibs.CreateReply:
		claims = r.Task.Claims
	case *dibs.ListReply:
		briefs = r.Tasks
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range b.grants {
		for i, claim := range claims {
			if claim.Fence == g.fence {
				claims[i].ExpiresAt = max(claim.ExpiresAt, g.promised)
			}
		}
		for i, brief := range briefs {
			if brief.ID == g.taskID && brief.HeldBy == g.agent {
				briefs[i].ExpiresAt = max(brief.ExpiresAt, g.promised)
			}
		}
	}
}
