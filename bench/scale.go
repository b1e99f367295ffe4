package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/localcluster"
)

// eagerSnapshots makes a node under load begin a snapshot soon after each one ends.
var eagerSnapshots = []string{"--snapshot-bytes", "262144"}

// Scale measures a board of one size, on a cluster of its own.
type Scale struct {
	Binary string
	Dir    string // default the temporary directory
	Tasks  int
	Load   Load
	Stage  func(name string) // if set, told what comes next
}

// ScaleResult is what a [Scale] measured.
type ScaleResult struct {
	Tasks            int     `json:"tasks"`
	FillSeconds      float64 `json:"fill_seconds"`
	HeapBytesPerTask float64 `json:"heap_bytes_per_task"` // what the leader's live heap gained
	NodeRestart      Millis  `json:"node_restart_ms"`     // a follower, until it is ready
	ClusterRestart   Millis  `json:"cluster_restart_ms"`  // all three at once, until a write is acknowledged
	CatchUp          Millis  `json:"catch_up_ms"`         // a new node under load, until it is ready and votes

	Steady       Phase `json:"steady"`       // with default settings
	Snapshotting Phase `json:"snapshotting"` // with a low snapshot threshold
	Joining      Phase `json:"joining"`      // while the new node catches up
}

// Phase is one run of mixed calls on a large board.
type Phase struct {
	Operations map[string]Result `json:"operations"` // by the names in ScaleOperations
	Elections  uint64            `json:"elections"`
	Snapshots
}

// Check reports why s cannot be run.
func (s Scale) Check() error {
	if least := max(MinTasks, blockTasks*s.Load.Clients); s.Tasks < least {
		return fmt.Errorf("a board needs %d tasks or more for %d clients, not %d", least, s.Load.Clients, s.Tasks)
	}
	return s.Load.Check()
}

// scaleRun is a Scale under way.
type scaleRun struct {
	Scale
	*Local
	client *dibs.Client
	board  *largeBoard
	result ScaleResult
}

// Run fills the board and measures it.
func (s Scale) Run(ctx context.Context) (_ ScaleResult, err error) {
	if err := s.Check(); err != nil {
		return ScaleResult{}, err
	}
	local, err := StartLocal(ctx, s.Binary, s.Dir, profilingFlags...)
	if err != nil {
		return ScaleResult{}, err
	}
	defer func() { err = errors.Join(err, local.Close()) }()
	conn, err := local.Open(ctx, Stream)
	if err != nil {
		return ScaleResult{}, err
	}
	defer conn.Close()

	r := &scaleRun{Scale: s, Local: local, client: conn.Client.As(benchAgent), result: ScaleResult{Tasks: s.Tasks}}
	for _, stage := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"filling", r.fill}, {"steady load", r.steady}, {"restarts", r.restart},
		{"a new node", r.join}, {"snapshots", r.snapshot},
	} {
		if s.Stage != nil {
			s.Stage(stage.name)
		}
		limited, cancel := context.WithTimeout(ctx, s.Load.Warmup+s.Load.Duration+2*besideTimeout)
		err := stage.run(limited)
		cancel()
		if err != nil {
			return ScaleResult{}, fmt.Errorf("%d tasks, %s: %w", s.Tasks, stage.name, err)
		}
	}
	return r.result, nil
}

func (r *scaleRun) fill(ctx context.Context) error {
	leader, err := r.cluster.Leader(ctx)
	if err != nil {
		return err
	}
	empty, err := liveHeap(ctx, leader)
	if err != nil {
		return err
	}
	began := time.Now()
	if r.board, err = fillBoard(ctx, r.client, r.Tasks); err != nil {
		return err
	}
	r.result.FillSeconds = time.Since(began).Seconds()
	full, err := liveHeap(ctx, leader)
	r.result.HeapBytesPerTask = (full - empty) / float64(r.Tasks)
	return err
}

func (r *scaleRun) steady(ctx context.Context) (err error) {
	r.result.Steady, err = r.phase(ctx, func(context.Context, *snapshotWatch) error { return nil })
	return err
}

// phase runs the load for its duration, and for as long as beside takes.
func (r *scaleRun) phase(ctx context.Context, beside func(context.Context, *snapshotWatch) error) (Phase, error) {
	leader, err := r.cluster.Leader(ctx)
	if err != nil {
		return Phase{}, err
	}
	var watch snapshotWatch
	l := r.board.loop(r.Load)
	l.beside = func(limited context.Context) error {
		watch.start(leader)
		return beside(limited, &watch)
	}
	phase := Phase{Operations: map[string]Result{}}
	phase.Elections, err = countElections(ctx, r.client, func() error {
		results, err := l.run(ctx)
		phase.Snapshots = watch.stop()
		for i, result := range results {
			if phase.Operations[ScaleOperations[i]] = result; result.Ops == 0 {
				return errTooShort
			}
		}
		return err
	})
	return phase, err
}

func (r *scaleRun) restart(ctx context.Context) error {
	leader, err := r.cluster.Leader(ctx)
	if err != nil {
		return err
	}
	follower := slices.DeleteFunc(r.cluster.Nodes(), func(n *localcluster.Node) bool { return n == leader })[0]
	follower.Kill()
	began := time.Now()
	if err := follower.Restart(ctx); err != nil {
		return err
	}
	r.result.NodeRestart = MillisOf(time.Since(began))
	r.result.ClusterRestart, err = r.restartAll(ctx)
	return err
}

// restartAll kills the nodes, starts them with more flags, and checks that the
// board is whole. It returns how long after the start a write was acknowledged.
func (r *scaleRun) restartAll(ctx context.Context, flags ...string) (Millis, error) {
	nodes := r.cluster.Nodes()[:len(r.Addrs)]
	for _, n := range nodes {
		n.Kill()
		n.Flags = append(n.Flags, flags...)
	}
	began := time.Now()
	for _, n := range nodes {
		if err := n.Start(); err != nil {
			return 0, err
		}
	}
	acknowledged, err := firstWrite(ctx, func(ctx context.Context) error {
		_, err := r.client.RegisterAgent(ctx, dibs.RegisterAgentRequest{ID: benchAgent})
		return err
	})
	if err != nil {
		return 0, err
	}
	stats, err := r.client.Stats(ctx)
	if err != nil {
		return 0, err
	}
	if stats.Tasks != r.Tasks || stats.LiveClaims != r.board.blocks {
		return 0, fmt.Errorf("the board came back with %d tasks and %d claims, not %d and %d", stats.Tasks, stats.LiveClaims, r.Tasks, r.board.blocks)
	}
	return MillisOf(acknowledged.Sub(began)), r.cluster.WaitReady(ctx)
}

// join adds a fourth node under load, and removes it afterwards.
func (r *scaleRun) join(ctx context.Context) error {
	newcomer, err := r.cluster.Add(r.cluster.Nodes()[0])
	if err != nil {
		return err
	}
	defer newcomer.Kill()
	r.result.Joining, err = r.phase(ctx, func(ctx context.Context, _ *snapshotWatch) error {
		began := time.Now()
		if err := newcomer.Start(); err != nil {
			return err
		}
		err := newcomer.Process().Await(ctx, func() error {
			status, err := newcomer.Status(ctx)
			votes := func(m dibs.Member) bool { return m.Voter && m.Addr == newcomer.Addr }
			if err == nil && (!status.Ready || !slices.ContainsFunc(status.Members, votes)) {
				err = errors.New("the new node has not caught up")
			}
			return err
		})
		r.result.CatchUp = MillisOf(time.Since(began))
		return err
	})
	if err == nil {
		_, err = r.client.RemoveMember(ctx, dibs.RemoveMemberRequest{ID: newcomer.ID})
	}
	return err
}

func (r *scaleRun) snapshot(ctx context.Context) (err error) {
	if _, err := r.restartAll(ctx, eagerSnapshots...); err != nil {
		return err
	}
	r.result.Snapshotting, err = r.phase(ctx, func(ctx context.Context, watch *snapshotWatch) error {
		return watch.awaitOne(ctx)
	})
	return err
}
