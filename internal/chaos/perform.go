package chaos

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

func taskKey(index int) string { return "t" + strconv.Itoa(index) }

func taskIndex(key string) int {
	index, _ := strconv.Atoi(strings.TrimPrefix(key, "t")) // the suite made every key
	return index
}

func (c *call) request() dibs.Request {
	key, ttl, wait := taskKey(c.task), int(c.ttl/time.Second), int(c.wait/time.Second)
	switch c.verb {
	case verbClaim:
		return &dibs.ClaimRequest{TaskID: key, TTLSecs: ttl, WaitSecs: wait}
	case verbPull:
		return &dibs.PullRequest{TTLSecs: ttl, WaitSecs: wait}
	case verbRenew:
		return &dibs.RenewRequest{TaskID: key, Token: c.token, TTLSecs: ttl}
	case verbRelease:
		return &dibs.ReleaseRequest{TaskID: key, Token: c.token}
	case verbComplete:
		return &dibs.CompleteRequest{TaskID: key, Token: c.token}
	case verbReopen:
		return &dibs.ReopenRequest{TaskID: key}
	case verbUpdate:
		return &dibs.UpdateRequest{TaskID: key, Token: c.token, ExpectedUpdatedAt: c.stamp, Description: c.name}
	default:
		return &dibs.GetRequest{TaskID: key}
	}
}

// perform sends c and reduces the reply to what the model knows of.
func (c *call) perform(ctx context.Context, client *dibs.Client) answer {
	reply, err := client.Board(c.board).As(c.name).Do(ctx, c.request())
	if err != nil {
		return refusalOf(dibs.AsError(err))
	}
	switch r := reply.(type) {
	case *dibs.ClaimReply:
		if c.verb == verbRenew {
			return answer{task: c.task, at: r.Claim.ExpiresAt.Add(-c.ttl), lease: leaseOf(r.Claim)}
		}
		return answer{task: c.task, at: r.Claim.Since(), token: r.Claim.Token, lease: leaseOf(r.Claim)}
	case *dibs.PullReply:
		if r.Task == nil {
			return answer{code: dibs.Code(r.Reason)}
		}
		granted := c.answerWith(r.Task)
		granted.at, granted.token, granted.lease = r.Claim.Since(), r.Claim.Token, leaseOf(*r.Claim)
		return granted
	case *dibs.TaskReply:
		return c.answerWith(&r.Task)
	case *dibs.CompleteReply:
		return c.answerWith(&r.Task)
	case *dibs.ReopenReply:
		return c.answerWith(&r.Task)
	default:
		return c.answerWith(&r.(*dibs.GetReply).Task)
	}
}

func (c *call) answerWith(t *dibs.Task) answer {
	a := answer{task: taskIndex(t.Key), record: record{stamp: t.UpdatedAt, closed: t.Status != dibs.StatusOpen, writer: t.Description}}
	if len(t.Claims) > 0 {
		a.lease = leaseOf(t.Claims[0])
	}
	if c.verb != verbGet && c.verb != verbRelease {
		a.at = t.UpdatedAt
	}
	return a
}

func leaseOf(claim dibs.Claim) lease { return lease{fence: claim.Fence, expires: claim.ExpiresAt} }

func refusalOf(err *dibs.Error) answer {
	a := answer{code: err.Code, record: record{stamp: err.CurrentUpdatedAt}}
	if err.Holder != nil {
		a.lease = lease{fence: err.Holder.Fence, expires: err.Holder.ExpiresAt}
	}
	return a
}
