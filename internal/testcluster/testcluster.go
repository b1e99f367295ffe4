// Package testcluster runs whole servers inside a test's process, on loopback.
// To kill or freeze a node, use real processes from package localcluster.
//
// A cluster stops when its test ends, and its clients with it. Since it links
// every front end, their tests that use it belong in a _test package.
package testcluster

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/localcluster"
	"github.com/dibs/dibs/internal/server"
	"github.com/dibs/dibs/transport/remote"
)

const (
	// electionTimeout outlasts the stalls of a loaded machine under -race.
	electionTimeout = 750 * time.Millisecond
	patience        = time.Minute
)

// Cluster is one node or several.
type Cluster struct {
	Nodes []*Node
	// Dial has the options of every client that the cluster makes. Set its
	// token and TLS if the nodes were configured to need them.
	Dial remote.Options
	t    testing.TB
}

// Node is one server. Stop and Start keep its address and its data.
type Node struct {
	ID, Addr string
	URL      string        // with no slash at the end
	Config   server.Config // for the next Start
	cluster  *Cluster
	server   *server.Server // nil while stopped
}

// Start runs size nodes named n1, n2 and so on, and waits until all are ready.
// Each configure may change each node's settings first.
func Start(t testing.TB, size int, configure ...func(*server.Config)) *Cluster {
	t.Helper()
	addrs, err := localcluster.FreeAddrs(size)
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{t: t, Dial: remote.Options{Patience: patience}}
	var peers []consensus.Peer
	for i, addr := range addrs {
		peers = append(peers, consensus.Peer{Name: fmt.Sprint("n", i+1), Address: addr})
	}
	for _, peer := range peers {
		config := server.Config{ID: peer.Name, Listen: peer.Address, Dir: t.TempDir(), ElectionTimeout: electionTimeout}
		if size > 1 {
			config.Peers = peers
		}
		for _, change := range configure {
			change(&config)
		}
		n := &Node{ID: peer.Name, Addr: peer.Address, URL: "http://" + peer.Address, Config: config, cluster: c}
		if config.TLS != nil {
			n.URL = "https://" + peer.Address
		}
		c.Nodes = append(c.Nodes, n)
	}
	t.Cleanup(c.stop)
	for _, n := range c.Nodes {
		n.Start()
	}
	c.WaitReady()
	return c
}

// stop leaves the leader for last, so that leadership is not passed round.
func (c *Cluster) stop() {
	http.DefaultClient.CloseIdleConnections()
	for _, n := range c.Nodes {
		if n.server != nil && n.Status().Role == "follower" {
			n.Stop()
		}
	}
	for _, n := range c.Nodes {
		n.Stop()
	}
}

// Addrs returns each node's host:port.
func (c *Cluster) Addrs() []string {
	var addrs []string
	for _, n := range c.Nodes {
		addrs = append(addrs, n.Addr)
	}
	return addrs
}

// URL is that of the first node.
func (c *Cluster) URL() string { return c.Nodes[0].URL }

// Client returns a new Go client, which follows the leader.
func (c *Cluster) Client() *dibs.Client {
	c.t.Helper()
	return c.dial(c.Addrs(), c.Dial)
}

func (c *Cluster) dial(addrs []string, opts remote.Options) *dibs.Client {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	client, err := remote.Dial(ctx, addrs, opts)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { client.Close() })
	return client
}

// WaitReady waits until every running node has a leader and is caught up.
func (c *Cluster) WaitReady() {
	c.t.Helper()
	for _, n := range c.Nodes {
		Eventually(c.t, n.ID+" is ready", func() bool { return n.server == nil || n.server.Node().Ready() })
	}
}

// Leader waits until there is one.
func (c *Cluster) Leader() *Node {
	c.t.Helper()
	return c.inRole("leader")
}

// Follower waits until there is one that is ready.
func (c *Cluster) Follower() *Node {
	c.t.Helper()
	return c.inRole("follower")
}

func (c *Cluster) inRole(role string) (found *Node) {
	c.t.Helper()
	Eventually(c.t, "there is a "+role, func() bool {
		for _, found = range c.Nodes {
			if found.server != nil && found.Status().Role == role && found.server.Node().Ready() {
				return true
			}
		}
		return false
	})
	return found
}

// Eventually fails the test unless holds comes true within a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Start runs a stopped node, and does not wait until it is ready.
func (n *Node) Start() {
	n.cluster.t.Helper()
	started, err := server.Start(n.Config)
	if err != nil {
		n.cluster.t.Fatalf("start %s: %v", n.ID, err)
	}
	n.server = started
}

// Stop does what SIGTERM does. It does nothing to a stopped node.
func (n *Node) Stop() {
	if n.server == nil {
		return
	}
	if err := n.server.Close(); err != nil {
		n.cluster.t.Errorf("stop %s: %v", n.ID, err)
	}
	n.server = nil
}

// Restart stops and starts the node, and waits until the cluster is ready.
func (n *Node) Restart() {
	n.cluster.t.Helper()
	n.Stop()
	n.Start()
	n.cluster.WaitReady()
}

// Status is a running node's own view.
func (n *Node) Status() *dibs.NodeStatus { return n.server.Node().Status() }

// Client returns a new Go client that talks to this node only.
func (n *Node) Client() *dibs.Client {
	n.cluster.t.Helper()
	opts := n.cluster.Dial
	opts.Pinned = true
	return n.cluster.dial([]string{n.Addr}, opts)
}
