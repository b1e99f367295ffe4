// Package localcluster runs real "dibs serve" processes on loopback, for
// benchmarks, end-to-end tests and fault tests.
//
// No child outlives its parent, even a parent that is killed. A node keeps its
// address, data directory and log file across restarts. Different nodes may be
// driven from different goroutines.
package localcluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Options describe a cluster.
type Options struct {
	Binary string // the dibs executable
	Size   int    // default 3; a single node runs without --peers
	Dir    string // for data and logs; default a temporary one, which Close removes

	Flags []string // added to every node's command line
	Env   []string // added to every node's environment, as NAME=value

	// Configure, if set, may change each node's fields before it first starts.
	Configure func(*Node)

	// Token and TLS let this package ask for the status of secured nodes.
	Token string
	TLS   *tls.Config
}

// Cluster is a set of nodes.
type Cluster struct {
	opts    Options
	ownsDir bool
	probe   *http.Client

	mu    sync.Mutex
	nodes []*Node
}

// Start starts the nodes and waits until all are ready. The context bounds the
// waiting only.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	c, err := New(opts)
	if err != nil {
		return nil, err
	}
	for _, n := range c.Nodes() {
		err = errors.Join(err, n.Start())
	}
	if err == nil {
		err = c.WaitReady(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// New lays a cluster out, but starts none of its nodes.
func New(opts Options) (*Cluster, error) {
	if opts.Size == 0 {
		opts.Size = 3
	}
	addrs, err := FreeAddrs(opts.Size)
	if err != nil {
		return nil, err
	}
	c := &Cluster{opts: opts, ownsDir: opts.Dir == "", probe: &http.Client{
		Timeout:   probeTimeout,
		Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: opts.TLS},
	}}
	if c.ownsDir {
		c.opts.Dir, err = os.MkdirTemp("", "dibs-cluster-")
	} else {
		err = os.MkdirAll(opts.Dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	var peers []string
	for _, addr := range addrs {
		peers = append(peers, c.add(addr).ID+"="+addr)
	}
	for _, n := range c.nodes {
		if opts.Size > 1 {
			n.Peers = strings.Join(peers, ",")
		}
		c.configure(n)
	}
	return c, nil
}

// Add lays out one more node, which joins through the given one when started.
func (c *Cluster) Add(through *Node) (*Node, error) {
	addrs, err := FreeAddrs(1)
	if err != nil {
		return nil, err
	}
	n := c.add(addrs[0])
	n.Join = through.Addr
	c.configure(n)
	return n, nil
}

func (c *Cluster) add(addr string) *Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := fmt.Sprint("n", len(c.nodes)+1)
	n := &Node{
		ID: id, Addr: addr, cluster: c,
		DataDir: filepath.Join(c.opts.Dir, id), LogPath: filepath.Join(c.opts.Dir, id+".log"),
		Flags: slices.Clone(c.opts.Flags), Env: slices.Clone(c.opts.Env),
	}
	c.nodes = append(c.nodes, n)
	return n
}

func (c *Cluster) configure(n *Node) {
	if c.opts.Configure != nil {
		c.opts.Configure(n)
	}
}

// Dir holds the nodes' data directories and logs.
func (c *Cluster) Dir() string { return c.opts.Dir }

// Nodes returns every node, running or not.
func (c *Cluster) Nodes() []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.nodes)
}

// Addrs returns every node's address.
func (c *Cluster) Addrs() []string {
	var addrs []string
	for _, n := range c.Nodes() {
		addrs = append(addrs, n.Addr)
	}
	return addrs
}

// WaitReady waits for each node that has not been stopped or paused.
func (c *Cluster) WaitReady(ctx context.Context) error {
	for _, n := range c.Nodes() {
		if n.awake() {
			if err := n.WaitReady(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// Leader waits until a node that is not paused leads, and no other such node
// has seen a later term.
func (c *Cluster) Leader(ctx context.Context) (*Node, error) {
	var leader *Node
	err := Poll(ctx, func() error {
		leader = nil
		var latest uint64
		for _, n := range c.Nodes() {
			if !n.awake() {
				continue
			}
			status, err := n.Status(ctx)
			if err != nil || status.Term < latest {
				continue
			}
			if status.Term > latest {
				latest, leader = status.Term, nil
			}
			if status.Role == "leader" {
				leader = n
			}
		}
		if leader == nil {
			return errors.New("no node leads")
		}
		return nil
	})
	return leader, err
}

// Close kills every node and removes the temporary directory, if there is one.
func (c *Cluster) Close() error {
	for _, n := range c.Nodes() {
		n.Kill()
	}
	if c.ownsDir {
		return os.RemoveAll(c.opts.Dir)
	}
	return nil
}
