package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/chaos/probe"
	"github.com/dibs/dibs/internal/localcluster"
)

// patience bounds every wait for something that must happen. It is long,
// because a loaded machine is no failure.
const patience = 30 * time.Second

// The log is kept so short that a run takes many snapshots, and a node that was
// away for a second needs one.
var nodeFlags = []string{"--snapshot-bytes", "4096", "--trailing-bytes", "2048"}

// node is a process with its proxy and its probe.
type node struct {
	*localcluster.Node
	proxied string
	probe   probe.Dir
	orders  probe.Orders
}

// cluster is three nodes that reach each other only through the network.
type cluster struct {
	processes *localcluster.Cluster
	network   *network
	nodes     []*node

	wrongClock *node // once there is one
}

func startCluster(ctx context.Context, binary, dir string) (*cluster, error) {
	processes, err := localcluster.New(localcluster.Options{Binary: binary, Dir: dir, Flags: nodeFlags})
	if err != nil {
		return nil, err
	}
	c := &cluster{processes: processes, network: newNetwork()}
	if err := c.start(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) start(ctx context.Context) error {
	var peers []string
	for _, process := range c.processes.Nodes() {
		proxied, err := c.network.proxy(process.ID, process.Addr)
		n := &node{Node: process, proxied: proxied, probe: probe.Dir(process.DataDir + ".probe")}
		if err := errors.Join(err, os.Mkdir(string(n.probe), 0o700)); err != nil {
			return err
		}
		n.Env = append(n.Env, probe.DirVariable+"="+string(n.probe), probe.DataVariable+"="+n.DataDir)
		c.nodes, peers = append(c.nodes, n), append(peers, n.ID+"="+proxied)
	}
	for _, n := range c.nodes {
		n.Peers = strings.Join(peers, ",")
	}
	return errors.Join(startAll(c.nodes...), c.awaitHealth(ctx))
}

func (c *cluster) close() {
	killAll(c.nodes...)
	c.network.close()
}

func (c *cluster) addrs() (proxied, direct []string) {
	for _, n := range c.nodes {
		proxied, direct = append(proxied, n.proxied), append(direct, n.Addr)
	}
	return proxied, direct
}

// await polls until try succeeds.
func await(ctx context.Context, what string, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := localcluster.Poll(ctx, try); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

var errNotYet = errors.New("it has not happened")

func awaitTrue(ctx context.Context, what string, happened func() bool) error {
	return await(ctx, what, func() error {
		if !happened() {
			return errNotYet
		}
		return nil
	})
}

// awaitHealth waits until every node is ready and knows of three voters. It
// fails at once if one has exited.
func (c *cluster) awaitHealth(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, n := range c.nodes {
		err := n.Process().Await(ctx, func() error {
			status, err := n.Status(ctx)
			if err != nil {
				return err
			}
			voters := slices.DeleteFunc(slices.Clone(status.Members), func(m dibs.Member) bool { return !m.Voter })
			if !status.Ready || len(voters) != len(c.nodes) {
				return fmt.Errorf("not ready: %+v", *status)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("waiting for %s to recover: %w", n.ID, err)
		}
	}
	return nil
}

// roles returns the leader and the other running nodes.
func (c *cluster) roles(ctx context.Context) (leader *node, followers []*node, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	process, err := c.processes.Leader(ctx)
	for _, n := range c.nodes {
		if n.Node == process {
			leader = n
		} else {
			followers = append(followers, n)
		}
	}
	return leader, followers, err
}

func startAll(nodes ...*node) (err error) {
	for _, n := range nodes {
		err = errors.Join(err, n.Start())
	}
	return err
}

// killAll freezes the nodes first, so that none outlives another.
func killAll(nodes ...*node) {
	for _, n := range nodes {
		_ = n.Pause() // fails only if it is not running
	}
	for _, n := range nodes {
		n.Kill()
	}
}

// order changes what the node's probe is to do.
func (n *node) order(change func(*probe.Orders)) error {
	change(&n.orders)
	return n.probe.Give(n.orders)
}

// wipe replaces a dead node's disk with an empty one.
func (n *node) wipe() error { return os.RemoveAll(n.DataDir) }

func (n *node) glob(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(n.DataDir, pattern)) // fails only on a bad pattern
	return paths
}
