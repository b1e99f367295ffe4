package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/fsm"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/relay"
	"github.com/dibs/dibs/internal/version"
	"github.com/dibs/dibs/transport/remote"
)

// Config describes a node. Its zero value is a lone node in memory.
type Config struct {
	consensus.Config

	// DefaultLease and MaxLease hold while this node leads. Zero stands for
	// the default of package dibs.
	DefaultLease, MaxLease time.Duration

	// Patience is how long a call without a deadline goes on without a leader.
	// The default is 10 seconds.
	Patience time.Duration

	// OnCommit hears of each entry that this node commits as the leader.
	// It holds up the next one.
	OnCommit func(commands int, took time.Duration)
}

func (c *Config) checkLeases() error {
	for _, lease := range []time.Duration{c.DefaultLease, c.MaxLease} {
		if lease != 0 && lease < time.Second {
			return fmt.Errorf("a lease of %v is too short; use a second or more", lease)
		}
	}
	if c.MaxLease != 0 && c.DefaultLease > c.MaxLease {
		return fmt.Errorf("the default lease, %v, is above the longest, %v", c.DefaultLease, c.MaxLease)
	}
	return nil
}

// Node is one member of a cluster, and a [dibs.Backend]. Its methods are safe for concurrent use.
type Node struct {
	log      *slog.Logger
	version  string
	solo     bool // it has no address, so it can never have company
	leases   fsm.Leases
	onCommit func(int, time.Duration)

	raft    *consensus.Node
	machine *machine
	queue   *queue
	router  relay.Carrier
	caller  *relay.Caller
	streams *remote.Server

	upstream atomic.Pointer[remote.Link]   // to the leader, if this node follows one
	adrift   atomic.Pointer[chan struct{}] // closed while the node has long been without a leader
	review   chan struct{}                 // tells the steward that something changed

	counters counters
	watchers atomic.Int64
	calls    atomic.Int64 // from this process, in flight

	failure  atomic.Pointer[error]
	failed   chan struct{}
	draining atomic.Bool
	closing  atomic.Bool
	close    func() error

	ctx     context.Context // ends when the node stops
	stop    context.CancelFunc
	spawnMu sync.RWMutex // orders new workers against stop
	workers sync.WaitGroup
}

// Open starts a node. It does not wait for a leader: calls do.
func Open(cfg Config) (*Node, error) {
	if err := cfg.checkLeases(); err != nil {
		return nil, fmt.Errorf("%w: %w", consensus.ErrSettings, err)
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.Version = cmp.Or(cfg.Version, version.String())
	n := &Node{
		log: cfg.Logger, version: cfg.Version, solo: cfg.Address == "" && len(cfg.Peers) == 0,
		leases: fsm.Leases{Default: cfg.DefaultLease, Max: cfg.MaxLease}, onCommit: cfg.OnCommit,
		machine: newMachine(), review: make(chan struct{}, 1), failed: make(chan struct{}),
	}
	var err error
	if n.raft, err = consensus.Open(cfg.Config, n.machine); err != nil {
		return nil, err
	}
	n.queue, n.router, n.caller = newQueue(&n.counters), router{Node: n}, relay.NewCaller(cfg.Patience, errNoLeader)
	n.streams = remote.NewServer(cfg.Logger, &n.counters.calls)
	n.adrift.Store(new(make(chan struct{})))
	n.close = sync.OnceValue(n.shutdown)
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.workers.Go(func() { n.commitEntries(n.ctx) })
	n.workers.Go(func() { n.keepWatch(n.ctx) })
	return n, nil
}

// Call implements [dibs.Backend].
func (n *Node) Call(ctx context.Context, call *dibs.Call) (any, error) {
	n.calls.Add(1)
	defer n.calls.Add(-1)
	if n.closing.Load() {
		return nil, relay.Closed()
	}
	reply, err := n.caller.Call(ctx, call)
	if err == nil {
		n.counters.calls.Add(call.Op, nil)
		return reply, nil
	}
	if !errors.Is(err, context.Canceled) { // a caller that left is no outage
		n.counters.calls.Add(call.Op, dibs.AsError(err))
	}
	if n.closing.Load() && errors.Is(err, dibs.ErrUnavailable) {
		return nil, relay.Closed()
	}
	return nil, err
}

// ServeStream answers GET /v1/stream for a caller whose bearer token has been
// accepted. It returns when the stream ends.
func (n *Node) ServeStream(w http.ResponseWriter, r *http.Request, access remote.Access) {
	n.streams.ServeClient(w, r, n.router, access)
}

// PeerHandler serves the other nodes. Mount it at "/peer/", with the path
// intact and outside any check of clients' credentials.
func (n *Node) PeerHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/peer/", n.raft.Handler())
	mux.Handle("GET "+forwardPath, n.raft.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.streams.ServePeer(w, r, router{Node: n, fromPeer: true})
	})))
	return mux
}

// Ready reports whether the node is in touch with a leader and caught up.
func (n *Node) Ready() bool { return n.WhyNotReady() == nil }

// WhyNotReady returns nil for a node that is ready. It writes nothing.
func (n *Node) WhyNotReady() error {
	switch err := cmp.Or(n.Err(), n.raft.Ready()); {
	case err != nil:
		return err
	case n.draining.Load():
		return consensus.ErrClosed
	case !n.leading() && n.upstream.Load() == nil:
		return errors.New("this node cannot forward calls to the leader yet")
	}
	return nil
}

// Failed is closed when the node has stopped for good, as after an error from
// its disk. It then answers nothing, and should be closed.
func (n *Node) Failed() <-chan struct{} { return n.failed }

// Err returns why the node failed, or nil.
func (n *Node) Err() error {
	if err := n.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// finishAside runs work, which must finish the attempt, on a goroutine of its own.
func (n *Node) finishAside(a *relay.Attempt, work func(context.Context)) {
	n.spawnMu.RLock()
	defer n.spawnMu.RUnlock()
	if n.ctx.Err() != nil {
		a.Finish(stopping)
		return
	}
	n.workers.Go(func() { work(n.ctx) })
}
