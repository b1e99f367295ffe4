package bench

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/localcluster"
)

const startTimeout = 2 * time.Minute

// Local is a cluster of three processes that the benchmark started.
type Local struct {
	Target
	cluster *localcluster.Cluster
}

// StartLocal starts three nodes with default settings, but for the given flags.
// Their data goes under dir, or else under the temporary directory.
func StartLocal(ctx context.Context, binary, dir string, flags ...string) (*Local, error) {
	data, err := os.MkdirTemp(dir, "dibs-bench-")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	cluster, err := localcluster.Start(ctx, localcluster.Options{Binary: binary, Dir: data, Flags: flags})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(data))
	}
	return &Local{Target{Addrs: cluster.Addrs(), Board: FreshBoard(), Dir: data, Binary: binary}, cluster}, nil
}

// Close kills the nodes and deletes their data.
func (l *Local) Close() error { return errors.Join(l.cluster.Close(), os.RemoveAll(l.Dir)) }

// Failover kills the leader so many times, and writes through the Go client.
func (l *Local) Failover(ctx context.Context, kills int) (Failover, error) {
	c, err := l.Open(ctx, Stream)
	if err != nil {
		return Failover{}, err
	}
	defer c.Close()
	return MeasureFailover(ctx, replicatedLocal{l.cluster, c.Client.As(benchAgent)}, kills)
}

type replicatedLocal struct {
	cluster *localcluster.Cluster
	client  *dibs.Client
}

func (r replicatedLocal) Leader(ctx context.Context) (Member, error) { return r.cluster.Leader(ctx) }

func (r replicatedLocal) Write(ctx context.Context) error {
	_, err := r.client.Create(ctx, dibs.CreateRequest{Title: "After a failover"})
	return err
}
