package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/dibs/dibs/bench"
	"github.com/dibs/dibs/internal/localcluster"
)

const startTimeout = time.Minute

var allSystems = []system{dibsSystem, etcdSystem, natsSystem, natsUnsynced, valkeySystem}

// peer is a running system other than dibs.
type peer interface {
	// connect's context must last as long as the connection.
	connect(ctx context.Context, t tuning) (connection, error)
	stop()
}

type connection interface {
	bench.System
	close()
}

// comparison is one run of this command.
type comparison struct {
	settings
	workDir  string
	log      io.Writer
	binaries map[system]string
	tuned    map[trial]tuning
	figures  *figures
}

func (c *comparison) run(ctx context.Context) error {
	systems, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	for _, s := range systems {
		if s != dibsSystem {
			if err := c.withPeer(ctx, s, c.calibrate); err != nil {
				return err
			}
		}
	}
	for round := range c.rounds {
		fmt.Fprintf(c.log, "Round %d of %d\n", round+1, c.rounds)
		// Each round starts with another system, so that none always follows the same.
		for i := range systems {
			if s := systems[(round+i)%len(systems)]; s == dibsSystem {
				err = c.measureDibs(ctx)
			} else {
				err = c.withPeer(ctx, s, c.measurePeer)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare finds or builds the servers that the rows need.
func (c *comparison) prepare(ctx context.Context) (systems []system, err error) {
	const natsPackage = "github.com/nats-io/nats-server/v2"
	packages := map[system]string{etcdSystem: "go.etcd.io/etcd/server/v3", natsSystem: natsPackage, natsUnsynced: natsPackage}
	c.binaries = map[system]string{}
	for _, s := range allSystems {
		if len(trialsOf(c.rows, s)) == 0 {
			continue
		}
		if pkg, ok := packages[s]; ok {
			fmt.Fprintln(c.log, "Building", s)
			c.binaries[s] = filepath.Join(c.workDir, filepath.Base(filepath.Dir(pkg)))
			if err := localcluster.BuildPackage(ctx, pkg, c.binaries[s]); err != nil {
				return nil, fmt.Errorf("run this command in bench/peers: %w", err)
			}
		} else if s == valkeySystem {
			if c.binaries[s], err = exec.LookPath("valkey-server"); err != nil {
				fmt.Fprintln(c.log, "Leaving Valkey out: valkey-server is not on PATH")
				continue
			}
		}
		systems = append(systems, s)
	}
	return systems, nil
}

// withPeer starts a peer on empty directories, and does each of its trials.
func (c *comparison) withPeer(ctx context.Context, s system, do func(context.Context, peer, trial) error) error {
	dir, err := os.MkdirTemp(c.workDir, "data-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var p peer
	switch s {
	case etcdSystem:
		p, err = startEtcd(ctx, c.binaries[s], dir)
	case valkeySystem:
		p, err = startValkey(ctx, c.binaries[s], dir)
	default:
		p, err = startNATS(ctx, c.binaries[s], dir, s == natsSystem)
	}
	if err != nil {
		return fmt.Errorf("start %s: %w", s, err)
	}
	defer p.stop()
	for _, t := range failoverLast(trialsOf(c.rows, s)) {
		if err := do(ctx, p, t); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
	}
	return nil
}

// failoverLast keeps a member that was just restarted out of the other trials.
func failoverLast(trials []trial) []trial {
	if i := slices.IndexFunc(trials, func(t trial) bool { return t.Workload == failover }); i >= 0 {
		return slices.Concat(trials[:i], trials[i+1:], trials[i:i+1])
	}
	return trials
}

func runPeer(ctx context.Context, p peer, t trial, with tuning, warmup, duration time.Duration) (bench.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := p.connect(ctx, with)
	if err != nil {
		return bench.Result{}, err
	}
	defer conn.close()
	return t.Workload.Run(ctx, conn, bench.Load{Clients: t.Clients, Warmup: warmup, Duration: duration})
}

// calibrate tries each setting, then the best two again, so that one lucky run
// does not leave a peer with a poor setting.
func (c *comparison) calibrate(ctx context.Context, p peer, t trial) error {
	if t.Workload == failover {
		return nil
	}
	candidates, scores := t.tunings(), map[tuning]float64{}
	warmup := c.warmup // at first the server is cold, which is no fault of the setting
	for _, kept := range []int{2, 1} {
		if len(candidates) <= kept {
			continue
		}
		for _, candidate := range candidates {
			result, err := runPeer(ctx, p, t, candidate, warmup, c.calibration)
			if err != nil {
				return fmt.Errorf("%s: %w", candidate, err)
			}
			fmt.Fprintf(c.log, "Calibrating %s with %s: %s ops/s\n", t, candidate, bench.FormatCount(result.OpsPerSec))
			scores[candidate] += result.OpsPerSec
			warmup = c.calibration / 4
		}
		slices.SortFunc(candidates, func(a, b tuning) int { return cmp.Compare(scores[b], scores[a]) })
		candidates = candidates[:kept]
	}
	c.tuned[t] = candidates[0]
	return nil
}

func (c *comparison) measurePeer(ctx context.Context, p peer, t trial) error {
	if t.Workload == failover {
		result, err := p.(*etcd).failover(ctx, c.kills)
		return c.noteFailover(t, result, err)
	}
	result, err := runPeer(ctx, p, t, c.tuned[t], c.warmup, c.duration)
	return c.note(t, result, err)
}

func (c *comparison) measureDibs(ctx context.Context) (err error) {
	local, err := bench.StartLocal(ctx, c.dibs, c.workDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, local.Close()) }()
	for _, t := range failoverLast(trialsOf(c.rows, dibsSystem)) {
		if t.Workload == failover {
			result, err := local.Failover(ctx, c.kills)
			return c.noteFailover(t, result, err)
		}
		row, err := local.Run(ctx, t.Case, c.warmup, c.duration)
		if err := c.note(t, row.Result, err); err != nil {
			return err
		}
		c.figures.elections += row.Elections
	}
	return nil
}

func (c *comparison) note(t trial, result bench.Result, err error) error {
	if err == nil {
		c.figures.runs[t] = append(c.figures.runs[t], result)
		fmt.Fprintf(c.log, "  %s: %s ops/s, p99 %v ms\n", t, bench.FormatCount(result.OpsPerSec), result.P99)
	}
	return err
}

func (c *comparison) noteFailover(t trial, result bench.Failover, err error) error {
	if err == nil {
		c.figures.outages[t] = append(c.figures.outages[t], result.Each...)
		fmt.Fprintf(c.log, "  %s: %v ms\n", t, result.Each)
	}
	return err
}
