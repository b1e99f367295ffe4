package bench

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// How many tasks a Pull run is given. Making them during the run would be
// measured with it, so the warm-up tells how many the run will need.
const (
	warmupStockPerClient = 100
	leastWarmupStock     = 2000
	stockMargin          = 1.5
	mostStock            = 1_000_000 // each takes memory on every node
)

// ErrEmpty is how a [Puller] says that no task is ready.
var ErrEmpty = errors.New("no task is ready")

// Queue is a system that hands work out.
type Queue interface {
	// Stock adds ready tasks until there are at least n.
	Stock(ctx context.Context, n int) error
	NewPuller(client int) Puller
}

// Puller is one client of a [Queue].
type Puller interface {
	Pull(ctx context.Context) (id string, err error)
	Complete(ctx context.Context, id string) error
}

// runPull ends early if the stock runs out, and measures up to that moment.
func runPull(ctx context.Context, sys System, load Load) (Result, error) {
	queue, ok := sys.(Queue)
	if !ok {
		return Result{}, fmt.Errorf("pull: %w", errors.ErrUnsupported)
	}
	pullers := make([]Puller, load.Clients)
	for i := range pullers {
		pullers[i] = queue.NewPuller(i)
	}
	var ref pullReferee
	pullAndComplete := func(ctx context.Context, client int, m *meter) error {
		sent := m.now()
		id, err := pullers[client].Pull(ctx)
		if errors.Is(err, ErrEmpty) {
			m.closeNow()
			return nil
		}
		if err != nil {
			return fmt.Errorf("pull: %w", err)
		}
		m.granted(0, sent)
		if err := ref.granted(id, client); err != nil {
			return err
		}
		sent = m.now()
		if err := pullers[client].Complete(ctx, id); err != nil {
			return fmt.Errorf("complete: %w", err)
		}
		m.answered(0, sent)
		return nil
	}
	drain := func(stock int, length time.Duration) ([]Result, error) {
		if err := queue.Stock(ctx, stock); err != nil {
			return nil, fmt.Errorf("make the tasks: %w", err)
		}
		return loop{Load: Load{Clients: load.Clients, Duration: length}, cycle: pullAndComplete}.run(ctx)
	}

	stock := max(warmupStockPerClient*load.Clients, leastWarmupStock)
	warm, err := drain(stock, max(load.Warmup, load.Duration/10))
	if err != nil {
		return Result{}, err
	}
	needed := min(warm[0].GrantsPerSec*load.Duration.Seconds()*stockMargin, mostStock)
	return only(drain(max(stock, int(needed)), load.Duration))
}
