package lithos

import (
	"context"
	"errors"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
)

type aspectArgs struct {
	TaskID string `json:"task_id" required:"true"`
	Aspect string `json:"aspect" required:"true" doc:"The part of the work, such as implementation or review"`
	Agent  string `json:"agent" required:"true" doc:"Your agent id"`
}

type leaseArgs struct {
	aspectArgs
	TTLMinutes int `json:"ttl_minutes" doc:"From now; kept between 1 and the server's longest lease, usually 480"`
}

// noTTL stands for an absent ttl_minutes, which gets the server's default lease.
const noTTL = math.MinInt

func (a *leaseArgs) preset() { a.TTLMinutes = noTTL }

func (*leaseArgs) describe(schema *args.Schema) {
	schema.Properties.Get("ttl_minutes").Default = jsontext.Value("60")
}

// secs leaves it to the core to cut the lease down to the longest allowed.
func (a *leaseArgs) secs() int {
	if a.TTLMinutes == noTTL {
		return 0
	}
	return min(max(a.TTLMinutes, 1), math.MaxInt32/60) * 60
}

func claimTask(ctx context.Context, client *dibs.Client, a *leaseArgs) (any, error) {
	reply, err := client.As(a.Agent).Claim(ctx, dibs.ClaimRequest{TaskID: a.TaskID, Aspect: a.Aspect, TTLSecs: a.secs()})
	if errors.Is(err, dibs.ErrTaskClosed) {
		return nil, dibs.Errorf(errClaimFailed, "%s", dibs.AsError(err).Message)
	} else if err != nil {
		return nil, unknownAs(errClaimFailed, err)
	}
	return &struct {
		success
		ExpiresAt dibs.Time `json:"expires_at"`
		named
	}{succeeded, reply.Claim.ExpiresAt, named{reply.TaskID, reply.Title}}, nil
}

func renewClaim(ctx context.Context, client *dibs.Client, a *leaseArgs) (any, error) {
	reply, err := client.As(a.Agent).Renew(ctx, dibs.RenewRequest{TaskID: a.TaskID, Aspect: a.Aspect, TTLSecs: a.secs()})
	if err != nil {
		return nil, unknownAs(errClaimNotFound, err)
	}
	return &struct {
		success
		NewExpiresAt dibs.Time `json:"new_expires_at"`
		named
	}{succeeded, reply.Claim.ExpiresAt, named{reply.TaskID, reply.Title}}, nil
}

func releaseClaim(ctx context.Context, client *dibs.Client, a *aspectArgs) (any, error) {
	reply, err := client.As(a.Agent).Release(ctx, dibs.ReleaseRequest{TaskID: a.TaskID, Aspect: a.Aspect})
	if err != nil {
		return nil, unknownAs(errClaimNotFound, err)
	}
	return &struct {
		success
		named
	}{succeeded, named{reply.Task.ID, reply.Task.Title}}, nil
}
