package consensus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// Node is one member of a cluster. Its methods are safe for concurrent use.
type Node struct {
	cfg       Config
	health    *health
	store     *storage
	log       *guardedLog
	machine   *machine
	streams   *streamLayer
	transport *transport
	followers *followers
	client    *http.Client
	logger    raftLogger

	identity atomic.Pointer[identity]
	// raft is nil until the node has a cluster. It is replaced only while
	// both calls and snapshotting are held.
	raft atomic.Pointer[raft.Raft]

	leadership leadershipFeed
	catchUp    catchUp
	survey     survey
	problem    atomic.Pointer[error] // what keeps the node out of its cluster
	formerPeer atomic.Pointer[Peer]  // the last to call for the member that this node was

	// calls is read-held while waiting on one of Raft's futures, since a
	// shutdown can leave those unanswered.
	calls sync.RWMutex
	// snapshotting keeps a snapshot of our own from finishing after a newer
	// one from the leader, which would move Raft backwards.
	snapshotting sync.Mutex
	// reconfiguring makes each check and change of the membership one step.
	reconfiguring sync.Mutex

	closing atomic.Bool
	close   func() error
	ctx     context.Context // ends when the node is cut off from the others
	cancel  context.CancelFunc
	spawnMu sync.Mutex // orders spawn against the end of ctx
	workers sync.WaitGroup
}

// Open starts a node and loads its newest snapshot into fsm, of which only
// the methods of raft.FSM are used. It does not wait for a leader: forming
// or joining a cluster goes on in the background, and needs Handler served.
func Open(cfg Config, fsm raft.FSM) (*Node, error) {
	cfg, err := cfg.complete()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSettings, err)
	}
	n := &Node{cfg: cfg, client: newPeerClient(cfg.TLS)}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.close = sync.OnceValue(n.shutdown)
	n.health = &health{isolate: n.isolate, failed: make(chan struct{})}
	n.logger = newRaftLogger(n.ctx, cfg.Logger)
	n.streams = newStreamLayer(n)
	n.followers = &followers{node: n}
	n.leadership.current.Store(&leadershipEpoch{changed: make(chan struct{})})
	n.survey.due, n.survey.samples = make(chan struct{}, 1), make(map[raft.ServerID]greeting)

	store, id, err := openStorage(cfg.Dir, cfg.Name, cfg.Logger, n.health.fail)
	if err != nil {
		n.cancel()
		return nil, err
	}
	n.store = store
	n.identity.Store(&id)
	n.machine = &machine{
		fsm: fsm, health: n.health, snapshots: store.snapshots,
		snapshotBytes: cfg.SnapshotBytes, snapshotDue: make(chan struct{}, 1),
	}
	n.transport = newTransport(n)
	if err := n.start(id); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(id identity) (err error) {
	if n.log, err = newGuardedLog(n.store.log, n.health, n.followers.sendEarly); err != nil {
		return err
	}
	switch {
	case id.Cluster != "":
		err = n.run()
	case n.cfg.alone() && (n.cfg.FoundingDelay == 0 || n.cfg.Address == ""):
		err = n.foundAlone()
	}
	if err != nil {
		return err
	}
	if n.cfg.Address != "" {
		n.spawn(n.keepMembership)
		n.spawn(n.surveyMembers)
	} else if members := len(n.servers()); members != 1 {
		return fmt.Errorf("%s belongs to a cluster of several nodes, so this node needs an address", n.cfg.Dir)
	}
	return nil
}

// run starts Raft and its helpers, once the node has a cluster.
func (n *Node) run() error {
	if err := n.startRaft(true); err != nil {
		return err
	}
	n.spawn(n.receive)
	n.spawn(n.compactWhenDue)
	return nil
}

func (n *Node) startRaft(loadSnapshot bool) error {
	timeout := n.cfg.ElectionTimeout
	r, err := raft.NewRaft(&raft.Config{
		ProtocolVersion:    raft.ProtocolVersionMax,
		LocalID:            n.id(),
		HeartbeatTimeout:   timeout + 1, // lowered below
		ElectionTimeout:    timeout + 1,
		LeaderLeaseTimeout: timeout,
		CommitTimeout:      timeout / 2, // a fallback: see announce
		MaxAppendEntries:   maxAppendEntries,
		// compactWhenDue does this work instead.
		SnapshotInterval:         time.Hour,
		SnapshotThreshold:        math.MaxUint64,
		TrailingLogs:             math.MaxUint64,
		NoSnapshotRestoreOnStart: !loadSnapshot,
		NoLegacyTelemetry:        true,
		Logger:                   n.logger,
	}, n.machine, n.log, &guardedVotes{StableStore: n.store.votes, health: n.health}, n.store.snapshots, n.transport)
	if err != nil {
		return cmp.Or(n.Err(), err) // Raft does not say why a snapshot would not load
	}
	n.raft.Store(r)
	r.RegisterObserver(raft.NewObserver(nil, false, n.observe))
	n.publishLeadership()
	if n.soleVoter() {
		// Lowering the timeout makes Raft look for its leader at once, and so
		// spares a lone voter the wait before it elects itself.
		lowered := r.ReloadableConfig()
		lowered.HeartbeatTimeout = timeout
		err = r.ReloadConfig(lowered)
	}
	return cmp.Or(n.Err(), err)
}

func (n *Node) id() raft.ServerID { return n.identity.Load().ID }

// Name returns this node's name.
func (n *Node) Name() string { return n.identity.Load().Name }

// spawn runs work in a goroutine that Close waits for, unless the node has stopped.
func (n *Node) spawn(work func()) {
	n.spawnMu.Lock()
	defer n.spawnMu.Unlock()
	if n.ctx.Err() == nil {
		n.workers.Go(work)
	}
}

// pause waits for d, and reports false if ctx or the node ended first.
func (n *Node) pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
	case <-n.ctx.Done():
	}
	return false
}

// disconnect ends all traffic with the other members, for good.
func (n *Node) disconnect() {
	n.spawnMu.Lock()
	n.cancel()
	n.spawnMu.Unlock()
	n.streams.Close()
}

// Close lets proposals in flight end, hands leadership over, and stops the
// node. Once it returns, the FSM is not called again.
func (n *Node) Close() error { return n.close() }

func (n *Node) shutdown() error {
	n.closing.Store(true)
	// A leader that is cut off steps down, which answers whatever still waits.
	impatience := time.AfterFunc(rpcTimeout+2*n.cfg.ElectionTimeout, n.disconnect)
	n.calls.Lock()
	r := n.raft.Load()
	n.calls.Unlock()
	if r != nil && r.State() == raft.Leader && n.Voters() > 1 && n.ctx.Err() == nil {
		if err := n.handOver(n.ctx, r, ""); err != nil {
			n.cfg.Logger.Warn("stopping without handing leadership over", "error", err)
		}
	}
	impatience.Stop()

	n.disconnect()
	n.store.snapshots.abandoned.Store(true)
	n.workers.Wait()
	var err error
	if r := n.raft.Load(); r != nil {
		err = r.Shutdown().Error()
	}
	n.publishLeadership()
	n.client.CloseIdleConnections()
	return errors.Join(err, n.transport.network.Close(), n.store.close())
}
