package bench

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// toyLocks is a lock service in memory, with bugs to plant.
type toyLocks struct {
	grantsAll bool  // whether held or not
	fails     error // every Get and Release
	locks     []chan struct{}
	fence     atomic.Uint64
	noFences  bool
}

func (s *toyLocks) NewKeys(_ context.Context, n int) (keys []string, _ error) {
	for i := range n {
		keys, s.locks = append(keys, strconv.Itoa(i)), append(s.locks, make(chan struct{}, 1))
	}
	return keys, nil
}

func (s *toyLocks) NewSession(context.Context, int) (Session, error) { return s, nil }

func (s *toyLocks) lock(key string) chan struct{} {
	i, _ := strconv.Atoi(key)
	return s.locks[i]
}

func (s *toyLocks) Claim(ctx context.Context, key string, wait bool) (uint64, error) {
	time.Sleep(100 * time.Microsecond)
	switch {
	case s.grantsAll:
	case wait:
		select {
		case s.lock(key) <- struct{}{}:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	default:
		select {
		case s.lock(key) <- struct{}{}:
		default:
			return 0, ErrHeld
		}
	}
	if s.noFences {
		return 0, nil
	}
	return s.fence.Add(1), nil
}

func (s *toyLocks) Release(_ context.Context, key string) error {
	time.Sleep(100 * time.Microsecond)
	if !s.grantsAll {
		<-s.lock(key)
	}
	return s.fails
}

func (s *toyLocks) Get(context.Context, string) error {
	time.Sleep(time.Millisecond)
	return s.fails
}

var toyLoad = Load{Clients: 4 * HotTasks, Warmup: 100 * time.Millisecond, Duration: time.Second}

// inBubble runs a test on a fake clock, where figures are exact and cost no time.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestFiguresMatchAKnownSystem(t *testing.T) {
	near := func(got, want float64) bool { return got > want*0.98 && got < want*1.02 }
	for _, c := range []struct {
		workload         Workload
		ops, grants, max float64
	}{
		{Get, 32_000, 0, 1},
		{Distinct, 320_000, 160_000, 0.1},
		{Handoff, 160_000, 80_000, 0.3},
	} {
		inBubble(t, string(c.workload), func(t *testing.T) {
			load := toyLoad
			load.Duration = 100 * time.Millisecond
			r, err := c.workload.Run(t.Context(), new(toyLocks), load)
			if err != nil {
				t.Fatal(err)
			}
			if !near(r.OpsPerSec, c.ops) || !near(r.GrantsPerSec+1, c.grants+1) || !near(float64(r.P99), c.max) || !near(float64(r.Max), c.max) {
				t.Errorf("got %+v, want %+v", r, c)
			}
			if r.MostGrants-r.FewestGrants > 1 {
				t.Errorf("equal clients got from %d to %d grants", r.FewestGrants, r.MostGrants)
			}
		})
	}
}

func TestRefusalsAreOpsButNotGrants(t *testing.T) {
	inBubble(t, "hot", func(t *testing.T) {
		r, err := Hot.Run(t.Context(), new(toyLocks), Load{Clients: 64, Duration: 20 * time.Millisecond})
		if err != nil || r.GrantsPerSec == 0 || r.OpsPerSec < 3*r.GrantsPerSec {
			t.Fatalf("got %+v, %v", r, err)
		}
	})
}

func TestTwoHoldersFailTheRun(t *testing.T) {
	for _, workload := range []Workload{Hot, Handoff} {
		for _, noFences := range []bool{false, true} {
			inBubble(t, string(workload), func(t *testing.T) {
				_, err := workload.Run(t.Context(), &toyLocks{grantsAll: true, noFences: noFences}, toyLoad)
				if !errors.Is(err, ErrTwoHolders) {
					t.Fatalf("got %v", err)
				}
			})
		}
	}
}

func TestFencesCatchGrantsWhoseSpansDidNotMeet(t *testing.T) {
	for _, second := range []uint64{6, 7} {
		var r referee
		if err := r.granted("k", 0, 7); err != nil {
			t.Fatal(err)
		}
		r.releasing()
		if err := r.granted("k", 1, second); !errors.Is(err, ErrTwoHolders) {
			t.Errorf("fence %d after 7: got %v", second, err)
		}
	}
}

func TestAnyErrorFailsTheRun(t *testing.T) {
	broken := errors.New("broken")
	for _, workload := range []Workload{Distinct, Hot, Handoff, Get} {
		inBubble(t, string(workload), func(t *testing.T) {
			if _, err := workload.Run(t.Context(), &toyLocks{fails: broken}, toyLoad); !errors.Is(err, broken) {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestAStarvedClientShows(t *testing.T) {
	inBubble(t, "loop", func(t *testing.T) {
		r, err := only(loop{Load: Load{Clients: 2, Duration: time.Second}, cycle: func(_ context.Context, client int, m *meter) error {
			sent := m.now()
			time.Sleep([]time.Duration{time.Millisecond, 3 * time.Second}[client])
			m.granted(0, sent)
			return nil
		}}.run(t.Context()))
		if err != nil || r.FewestGrants != 0 || r.MostGrants != 999 || r.Max != 3000 {
			t.Fatalf("got %+v, %v", r, err)
		}
	})
}

// toyQueue takes a millisecond a call.
type toyQueue struct {
	toyLocks
	repeatAt, most int

	mu          sync.Mutex
	made, given int
}

func (q *toyQueue) Stock(_ context.Context, n int) error {
	q.made = q.given + min(n, q.most)
	return nil
}

func (q *toyQueue) NewPuller(int) Puller { return q }

func (q *toyQueue) Pull(context.Context) (string, error) {
	time.Sleep(time.Millisecond)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.given == q.made {
		return "", ErrEmpty
	}
	if q.given++; q.given == q.repeatAt {
		return "1", nil
	}
	return strconv.Itoa(q.given), nil
}

func (q *toyQueue) Complete(ctx context.Context, id string) error { return q.Get(ctx, id) }

func TestPull(t *testing.T) {
	inBubble(t, "stocks enough", func(t *testing.T) {
		r, err := Pull.Run(t.Context(), &toyQueue{most: mostStock}, toyLoad)
		if err != nil || r.Seconds != 1 || r.GrantsPerSec != 16_000 {
			t.Fatalf("got %+v, %v", r, err)
		}
	})
	inBubble(t, "stops the clock when the stock runs out", func(t *testing.T) {
		r, err := Pull.Run(t.Context(), &toyQueue{most: 3200}, toyLoad)
		if err != nil || r.Seconds > 0.21 || r.GrantsPerSec < 15_500 {
			t.Fatalf("got %+v, %v", r, err)
		}
	})
	inBubble(t, "fails on a task given twice", func(t *testing.T) {
		if _, err := Pull.Run(t.Context(), &toyQueue{most: mostStock, repeatAt: 5000}, toyLoad); !errors.Is(err, ErrTwoHolders) {
			t.Fatalf("got %v", err)
		}
	})
}

// toyCluster has no leader for a while after a kill, and loses the writes of that time.
type toyCluster struct {
	outages  []time.Duration
	mu       sync.Mutex
	back     time.Time
	restarts int
}

func (c *toyCluster) Leader(context.Context) (Member, error) { return c, nil }

func (c *toyCluster) Kill() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.back = time.Now().Add(c.outages[c.restarts])
}

func (c *toyCluster) Restart(context.Context) error {
	c.restarts++
	return nil
}

func (c *toyCluster) Write(ctx context.Context) error {
	c.mu.Lock()
	lost := time.Now().Before(c.back)
	c.mu.Unlock()
	if lost {
		<-ctx.Done()
	}
	return ctx.Err()
}

func TestFailover(t *testing.T) {
	inBubble(t, "is not held up by lost writes", func(t *testing.T) {
		cluster := &toyCluster{outages: []time.Duration{900 * time.Millisecond, 95 * time.Millisecond, 295 * time.Millisecond}}
		got, err := MeasureFailover(t.Context(), cluster, 3)
		if err != nil || got.Median != 300 || cluster.restarts != 3 {
			t.Fatalf("got %+v, %v after %d restarts", got, err, cluster.restarts)
		}
	})
	inBubble(t, "fails if the cluster never recovers", func(t *testing.T) {
		if _, err := MeasureFailover(t.Context(), &toyCluster{outages: []time.Duration{time.Hour}}, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
	})
}
