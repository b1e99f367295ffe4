package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// Workload is what each client does in its loop.
type Workload string

// The workloads.
const (
	Distinct Workload = "distinct" // claim and release a task of its own
	Hot      Workload = "hot"      // try to claim one of a few tasks, and release it if granted
	Handoff  Workload = "handoff"  // wait for one of a few tasks, and release it
	Get      Workload = "get"      // read a task, linearizably
	Pull     Workload = "pull"     // pull a task and complete it; needs a [Queue]
)

// HotTasks is how many tasks the clients of Hot and Handoff compete for.
const HotTasks = 8

// warmupHold is how long a contested claim is kept during the warm-up, which
// gives a second grant time to overlap it.
const warmupHold = 2 * time.Millisecond

// ErrHeld is how a [Session] says that someone else has the claim.
var ErrHeld = errors.New("the claim is held")

var errTooShort = errors.New("no call was answered within the run; make it longer")

// System is a lock service under test. Its methods are called concurrently.
type System interface {
	// NewKeys makes n things that can be claimed and read.
	NewKeys(ctx context.Context, n int) ([]string, error)
	// NewSession returns the state of one client.
	NewSession(ctx context.Context, client int) (Session, error)
}

// Session is one client of a [System]. It holds at most one claim at a time.
type Session interface {
	// Claim returns a number that rises with each grant of key, or zero if the
	// system has none. If the key is held it waits, or else fails with [ErrHeld].
	Claim(ctx context.Context, key string, wait bool) (fence uint64, err error)
	// Release fails unless the session held the key.
	Release(ctx context.Context, key string) error
	// Get reads the key linearizably, and fails unless it gets that key.
	Get(ctx context.Context, key string) error
}

// Run sets the workload up on sys, and measures it.
func (w Workload) Run(ctx context.Context, sys System, load Load) (Result, error) {
	if err := load.Check(); err != nil {
		return Result{}, err
	}
	if w == Pull {
		return runPull(ctx, sys, load)
	}
	contested := w == Hot || w == Handoff
	count := load.Clients
	if contested {
		count = HotTasks
	}
	keys, err := sys.NewKeys(ctx, count)
	if err != nil {
		return Result{}, fmt.Errorf("make the tasks: %w", err)
	}
	sessions := make([]Session, load.Clients)
	err = forEach(ctx, load.Clients, func(_ context.Context, i int) (err error) {
		sessions[i], err = sys.NewSession(ctx, i) // a session may live as long as its context
		return err
	})
	if err != nil {
		return Result{}, fmt.Errorf("set the clients up: %w", err)
	}
	a := &arena{workload: w, contested: contested, keys: keys, referees: make([]referee, count), sessions: sessions}
	switch w {
	case Distinct, Hot:
		return only(loop{Load: load, cycle: a.claimAndRelease}.run(ctx))
	case Handoff:
		// Half quick releases and half long waits would have no steady median,
		// so releases count as ops, but their times are left out.
		a.releases = 1
		results, err := loop{Load: load, cycle: a.claimAndRelease, series: 2}.run(ctx)
		if err == nil {
			results[0].Ops += results[a.releases].Ops
			results[0].OpsPerSec += results[a.releases].OpsPerSec
		}
		return only(results, err)
	case Get:
		return only(loop{Load: load, cycle: a.get}.run(ctx))
	}
	return Result{}, fmt.Errorf("there is no workload %q", w)
}

// only returns a run's first series, which must have measured something.
func only(results []Result, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	if results[0].Ops == 0 {
		return Result{}, errTooShort
	}
	return results[0], nil
}

// arena is the state of one run on keys.
type arena struct {
	workload  Workload
	contested bool
	keys      []string
	referees  []referee // by key
	sessions  []Session // by client
	releases  int       // the series that times them
}

func (a *arena) claimAndRelease(ctx context.Context, client int, m *meter) error {
	// A waiter stays with one key, so that fair queues give all the same share.
	k := client % len(a.keys)
	if a.workload == Hot {
		k = rand.IntN(len(a.keys))
	}
	key, ref, session := a.keys[k], &a.referees[k], a.sessions[client]

	sent := m.now()
	fence, err := session.Claim(ctx, key, a.workload == Handoff)
	if a.workload == Hot && errors.Is(err, ErrHeld) {
		m.answered(0, sent)
		return nil
	}
	if err != nil {
		return fmt.Errorf("claim: %w", err)
	}
	m.granted(0, sent)
	if err := ref.granted(key, client, fence); err != nil {
		return err
	}
	// Only the first half, so that no measured wait has a hold in it.
	if a.contested && m.now() < m.opens/2 {
		time.Sleep(warmupHold)
	}
	ref.releasing()

	sent = m.now()
	if err := session.Release(ctx, key); err != nil {
		return fmt.Errorf("release: %w", err)
	}
	m.answered(a.releases, sent)
	return nil
}

func (a *arena) get(ctx context.Context, client int, m *meter) error {
	sent := m.now()
	if err := a.sessions[client].Get(ctx, a.keys[client]); err != nil {
		return fmt.Errorf("get: %w", err)
	}
	m.answered(0, sent)
	return nil
}
