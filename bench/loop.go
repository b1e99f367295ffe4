package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// MaxClients is the most clients in one run.
const MaxClients = 1024

// drainTimeout is how long calls in flight may take once a run is over.
const drainTimeout = time.Minute

// Load is how hard and how long a run works.
type Load struct {
	Clients  int
	Warmup   time.Duration // not measured
	Duration time.Duration
}

// Check reports why l cannot be run.
func (l Load) Check() error {
	switch {
	case l.Clients < 1 || l.Clients > MaxClients:
		return fmt.Errorf("clients must be from 1 to %d, not %d", MaxClients, l.Clients)
	case l.Duration <= 0:
		return fmt.Errorf("duration must be above zero, not %v", l.Duration)
	case l.Warmup < 0:
		return fmt.Errorf("warmup must be zero or more, not %v", l.Warmup)
	}
	return nil
}

// window is the measured part of a run. Its times count from epoch, because
// reading only the monotonic clock is cheapest.
type window struct {
	epoch  time.Time
	opens  time.Duration
	closes atomic.Int64 // a time.Duration
}

func (w *window) now() time.Duration { return time.Since(w.epoch) }

func (w *window) end() time.Duration { return time.Duration(w.closes.Load()) }

func (w *window) length() time.Duration { return w.end() - w.opens }

// closeNow ends the run early. Clients still finish the cycle that they are in.
func (w *window) closeNow() {
	for closes := w.end(); w.now() < closes; closes = w.end() {
		w.closes.CompareAndSwap(int64(closes), int64(w.now()))
	}
}

// cycle is one turn of one client's loop. It leaves nothing held.
type cycle func(ctx context.Context, client int, m *meter) error

// loop is a closed-loop run.
type loop struct {
	Load
	cycle  cycle
	series int // kinds of call that are timed apart; at least one

	// beside, if set, runs once from the end of the warm-up. The run lasts until
	// it returns, and at least for Duration.
	beside func(ctx context.Context) error
}

// run returns one Result for each series, or the first error of any client.
func (l loop) run(ctx context.Context) ([]Result, error) {
	if err := l.Check(); err != nil {
		return nil, err
	}
	w := &window{opens: l.Warmup}
	meters := make([]*meter, l.Clients)
	for i := range meters {
		meters[i] = newMeter(w, max(l.series, 1))
	}
	length := l.Warmup + l.Duration
	if l.beside != nil {
		length += besideTimeout
	}
	w.closes.Store(int64(length))
	limited, cancel := context.WithTimeout(ctx, length+drainTimeout)
	defer cancel()
	clients, running := errgroup.WithContext(limited)

	w.epoch = time.Now()
	for i, m := range meters {
		clients.Go(func() error {
			// On one shared context, all clients would contend for its locks.
			own, cancel := context.WithCancel(running)
			defer cancel()
			for w.now() < w.end() && own.Err() == nil {
				if err := l.cycle(own, i, m); err != nil {
					return fmt.Errorf("client %d: %w", i, err)
				}
			}
			return own.Err()
		})
	}
	if l.beside != nil {
		clients.Go(func() error { return l.runBeside(running, w) })
	}
	if err := clients.Wait(); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err() // what the clients report is only its echo
		}
		return nil, err
	}
	if w.length() <= 0 {
		return nil, errors.New("the work ran out during the warm-up")
	}
	return summarize(meters, w.length()), nil
}

// besideTimeout bounds what a loop waits for beside its clients.
const besideTimeout = 5 * time.Minute

func (l loop) runBeside(ctx context.Context, w *window) error {
	defer w.closeNow()
	if err := sleep(ctx, l.Warmup); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, besideTimeout)
	defer cancel()
	if err := l.beside(limited); err != nil {
		return err
	}
	return sleep(ctx, l.Warmup+l.Duration-w.now())
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// forEach calls do for 0 to n-1, many at a time, so that set-up shares commits.
func forEach(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	const atOnce = 256
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(atOnce)
	for i := range n {
		calls.Go(func() error { return do(ctx, i) })
	}
	return calls.Wait()
}
