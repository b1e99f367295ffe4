// Package embedded runs a node inside the calling process. It opens no port.
//
// It is the same node as "dibs serve" runs, so either can use the other's data
// directory, one at a time. A write is on disk before its call returns.
package embedded

import (
	"log/slog"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/node"
)

// Options are the settings of a node. The zero value keeps everything in memory.
type Options struct {
	// Dir is the data directory, made if missing. If empty, nothing outlives the node.
	Dir string

	// DefaultLease is the lease of a claim or lock that asks for none, and
	// MaxLease the longest that one may ask for. The defaults are
	// [dibs.DefaultLease] and [dibs.DefaultMaxLease].
	DefaultLease, MaxLease time.Duration

	// Logger defaults to one that discards.
	Logger *slog.Logger
}

// Node is a cluster of one in this process.
type Node struct {
	client *dibs.Client
}

// Open starts a node. It fails if another one is using the directory, or if
// that belongs to a cluster of several.
func Open(opts Options) (*Node, error) {
	n, err := node.Open(node.Config{
		Config:       consensus.Config{Dir: opts.Dir, Logger: opts.Logger},
		DefaultLease: opts.DefaultLease, MaxLease: opts.MaxLease,
	})
	if err != nil {
		return nil, err
	}
	return &Node{client: dibs.NewClient(n)}, nil
}

// Client returns a client of the default board. Closing it closes the node.
func (n *Node) Client() *dibs.Client { return n.client }

// Close lets the calls in flight end, fails those that wait, and stops the node.
func (n *Node) Close() error { return n.client.Close() }
