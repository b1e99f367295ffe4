package bench

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/bench/internal/wire"
	"github.com/dibs/dibs/transport/embedded"
	"github.com/dibs/dibs/transport/remote"
)

// Interface is a way to call dibs.
type Interface string

// The interfaces.
const (
	Embedded Interface = "embedded" // one node in this process, with every write fsynced
	Stream   Interface = "stream"   // the Go client
	HTTP     Interface = "http"
	MCP      Interface = "mcp"
	Lithos   Interface = "lithos"

	// These are in the survey only.
	Tirith Interface = "tirith"
	Loop   Interface = "loop"
	CLI    Interface = "cli" // a process for each call
)

// Target is a cluster to measure.
type Target struct {
	Addrs []string
	Token string
	TLS   *tls.Config
	Board string // takes all that is written; see [FreshBoard]

	Dir    string // where Embedded keeps its data; default the temporary directory
	Binary string // the dibs executable, for CLI
}

// FreshBoard returns a board name that nobody uses.
func FreshBoard() string { return "bench-" + strings.ToLower(rand.Text()[:10]) }

// Connection is an open interface.
type Connection struct {
	Board
	closers []func() error
}

// Close ends the connection. It deletes an embedded node's data.
func (c *Connection) Close() (err error) {
	for _, end := range slices.Backward(c.closers) {
		err = errors.Join(err, end())
	}
	return err
}

// Open connects through one interface, to the leader if it is among the Addrs.
func (t Target) Open(ctx context.Context, through Interface) (*Connection, error) {
	if through == Embedded {
		return openEmbedded(t.Dir)
	}
	leader, err := t.leader(ctx)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(t.Addrs), func(addr string) bool { return addr == leader.Addr })
	stream, err := remote.Dial(ctx, append([]string{leader.Addr}, others...), remote.Options{Token: t.Token, TLS: t.TLS})
	if err != nil {
		return nil, err
	}
	c := &Connection{closers: []func() error{stream.Close}}
	client := stream
	switch through {
	case Stream:
	case HTTP:
		client = wire.HTTP(leader)
	case MCP:
		client = wire.MCP(leader)
	case Lithos:
		client = wire.NewLithos(leader).Client()
	case Tirith:
		client = wire.Tirith(leader)
	case Loop:
		client = wire.Loop(leader)
	case CLI:
		client = wire.CLI(t.Binary, leader.Addr)
	default:
		return nil, errors.Join(fmt.Errorf("there is no interface %q", through), c.Close())
	}
	if through != Stream {
		c.closers = append(c.closers, client.Close)
	}
	c.Board = Board{Client: client.Board(t.Board), Setup: stream.Board(t.Board)}
	return c, nil
}

func openEmbedded(parent string) (*Connection, error) {
	dir, err := os.MkdirTemp(parent, "dibs-embedded-")
	if err != nil {
		return nil, err
	}
	remove := func() error { return os.RemoveAll(dir) }
	node, err := embedded.Open(embedded.Options{Dir: dir})
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	return &Connection{Board{Client: node.Client(), Setup: node.Client()}, []func() error{remove, node.Close}}, nil
}

// leader settles for any node that answers if none of the Addrs leads.
func (t Target) leader(ctx context.Context) (wire.Endpoint, error) {
	var found wire.Endpoint
	var failures error
	for _, addr := range t.Addrs {
		node := wire.Endpoint{Addr: addr, Token: t.Token, TLS: t.TLS}
		switch status, err := statusOf(ctx, node); {
		case err != nil:
			failures = errors.Join(failures, fmt.Errorf("%s: %w", addr, err))
		case status.Role == "leader":
			return node, nil
		default:
			found = node
		}
	}
	if found.Addr == "" {
		return found, failures
	}
	return found, nil
}

func statusOf(ctx context.Context, node wire.Endpoint) (*dibs.NodeStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	client := wire.HTTP(node)
	defer client.Close()
	return client.Status(ctx, dibs.StatusRequest{})
}

// DeleteBoard deletes all that was written to the target. It needs admin access.
func (t Target) DeleteBoard(ctx context.Context) error {
	c, err := t.Open(ctx, Stream)
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.Setup.As(benchAgent).DeleteBoard(ctx, dibs.DeleteBoardRequest{Force: true})
	return err
}

// countElections returns by how much the Raft term rose while run ran.
func countElections(ctx context.Context, client *dibs.Client, run func() error) (uint64, error) {
	before, err := client.Status(ctx, dibs.StatusRequest{FromLeader: true})
	if err != nil {
		return 0, err
	}
	if err := run(); err != nil {
		return 0, err
	}
	after, err := client.Status(ctx, dibs.StatusRequest{FromLeader: true})
	if err != nil {
		return 0, err
	}
	return after.Term - before.Term, nil
}
