package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	failoverProbeGap = 10 * time.Millisecond
	failoverTimeout  = 30 * time.Second // for one kill, with its restart
	// A follower's election timer runs from the last heartbeat, so kills come at
	// random moments, and only once the cluster has been calm for a while.
	failoverCalm   = time.Second
	failoverJitter = 200 * time.Millisecond
)

// Replicated is a cluster whose leader can be killed.
type Replicated interface {
	Leader(ctx context.Context) (Member, error)
	// Write makes one durable write, through a client that knows every member.
	// It is called concurrently.
	Write(ctx context.Context) error
}

// Member is one process of a cluster.
type Member interface {
	// Kill sends SIGKILL and returns when the process is gone.
	Kill()
	// Restart returns when the member is back in the cluster.
	Restart(ctx context.Context) error
}

// Failover is the time from SIGKILL of a leader to the next acknowledged write.
type Failover struct {
	Median Millis   `json:"median_ms"`
	Each   []Millis `json:"each_ms"`
}

// MeasureFailover kills the leader so many times, and restarts it after each.
func MeasureFailover(ctx context.Context, cluster Replicated, kills int) (Failover, error) {
	var result Failover
	for range kills {
		took, err := killLeader(ctx, cluster)
		if err != nil {
			return Failover{}, fmt.Errorf("failover: %w", err)
		}
		result.Each = append(result.Each, MillisOf(took))
	}
	result.Median = Median(result.Each)
	return result, nil
}

func killLeader(ctx context.Context, cluster Replicated) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, failoverTimeout)
	defer cancel()
	if _, err := firstWrite(ctx, cluster.Write); err != nil {
		return 0, err
	}
	if err := sleep(ctx, failoverCalm+rand.N(failoverJitter)); err != nil {
		return 0, err
	}
	leader, err := cluster.Leader(ctx)
	if err != nil {
		return 0, err
	}
	killed := time.Now()
	leader.Kill()
	acknowledged, err := firstWrite(ctx, cluster.Write)
	if err != nil {
		return 0, err
	}
	return acknowledged.Sub(killed), leader.Restart(ctx)
}

// firstWrite starts write after write, without waiting for those before, and
// returns when one is acknowledged. A write that went to a dead leader may hang
// for seconds, which would measure the client's timeout and not the cluster.
func firstWrite(ctx context.Context, write func(context.Context) error) (time.Time, error) {
	type outcome struct {
		at  time.Time
		err error
	}
	var writers sync.WaitGroup
	defer writers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome)
	attempt := func() {
		err := write(ctx)
		select {
		case outcomes <- outcome{time.Now(), err}:
		case <-ctx.Done():
		}
	}
	ticker := time.NewTicker(failoverProbeGap)
	defer ticker.Stop()
	writers.Go(attempt)
	var last error
	for {
		select {
		case <-ticker.C:
			writers.Go(attempt)
		case o := <-outcomes:
			if last = o.err; last == nil {
				return o.at, nil
			}
		case <-ctx.Done():
			return time.Time{}, fmt.Errorf("no write was acknowledged: %w", errors.Join(ctx.Err(), last))
		}
	}
}
