package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/transport/remote"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testLimit ends a test that hangs. No test should come near it.
const testLimit = time.Minute

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testLimit)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > testLimit/2 {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// must unwraps a result on the test's own goroutine: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantCode(t testing.TB, err error, code dibs.Code) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Fatalf("got %v, want %s", err, code)
	}
}

// aside starts a call, and returns a function that waits for its result.
func aside[T any](call func() (T, error)) func() (T, error) {
	result := sync.OnceValues(call)
	started := make(chan struct{})
	go func() { close(started); _, _ = result() }()
	<-started
	return result
}

func create(t testing.TB, client *dibs.Client, title string) string {
	t.Helper()
	return must(client.Create(testContext(t), dibs.CreateRequest{Title: title}))(t).Task.ID
}

func openLone(t testing.TB, cfg Config) (*Node, *dibs.Client) {
	t.Helper()
	n := must(Open(cfg))(t)
	t.Cleanup(func() { n.Close() })
	return n, dibs.NewClient(n).As("ana")
}

// cluster is nodes in this process, whose connections can be cut or muted.
type cluster struct {
	t       testing.TB
	members []*member

	mu    sync.Mutex
	wires map[*wire]struct{}
	isCut func(*wire) bool
}

// member keeps its port when its node restarts.
type member struct {
	*Node
	cfg     Config
	client  *dibs.Client // in the node's process
	skew    atomic.Int64 // of its wall clock
	handler atomic.Pointer[http.ServeMux]
}

// wire is a connection that a member accepted.
type wire struct {
	net.Conn
	to, from, path string // from is empty for a client
	muted          atomic.Bool
}

func (w *wire) Write(p []byte) (int, error) {
	if w.muted.Load() {
		return len(p), nil
	}
	return w.Conn.Write(p)
}

type wireListener struct{ net.Listener }

func (l wireListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &wire{Conn: conn}, nil
}

type wireKey struct{}

func startCluster(t testing.TB, size int, adjust ...func(*Config)) *cluster {
	c := &cluster{t: t, wires: map[*wire]struct{}{}}
	var peers []consensus.Peer
	for i := range size {
		m := new(member)
		m.cfg.Name, m.cfg.ElectionTimeout = fmt.Sprint("n", i+1), 300*time.Millisecond
		m.cfg.WallClock = func() time.Time { return time.Now().Add(time.Duration(m.skew.Load())) }
		m.cfg.Address = c.listen(m)
		c.members, peers = append(c.members, m), append(peers, consensus.Peer{Name: m.cfg.Name, Address: m.cfg.Address})
	}
	for _, m := range c.members {
		m.cfg.Peers = peers
		for _, change := range adjust {
			change(&m.cfg)
		}
		c.start(m)
	}
	t.Cleanup(func() {
		var closing sync.WaitGroup
		for _, m := range c.members {
			closing.Go(func() { _ = m.raft.Close(); m.Close() }) // with nobody to hand over to
		}
		closing.Wait()
	})
	c.awaitReady()
	return c
}

func onDisk(t testing.TB) func(*Config) { return func(cfg *Config) { cfg.Dir = t.TempDir() } }

func (c *cluster) listen(m *member) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(c.t)
	server := &http.Server{
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, wireKey{}, conn)
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if handler := m.handler.Load(); handler != nil && c.admit(m, r) {
				handler.ServeHTTP(w, r)
			} else {
				http.Error(w, "cut off", http.StatusServiceUnavailable)
			}
		}),
	}
	go func() { _ = server.Serve(wireListener{listener}) }()
	c.t.Cleanup(func() { server.Close() })
	return listener.Addr().String()
}

func (c *cluster) admit(m *member, r *http.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := r.Context().Value(wireKey{}).(*wire)
	w.to, w.from, w.path = m.cfg.Name, r.Header.Get(consensus.SenderHeader), r.URL.Path
	c.wires[w] = struct{}{}
	return c.isCut == nil || !c.isCut(w)
}

func (c *cluster) start(m *member) {
	n := must(Open(m.cfg))(c.t)
	mux := http.NewServeMux()
	mux.Handle("/peer/", n.PeerHandler())
	mux.HandleFunc(remote.StreamPath, func(w http.ResponseWriter, r *http.Request) { n.ServeStream(w, r, remote.Access{}) })
	m.Node, m.client = n, dibs.NewClient(n).As("ana")
	m.handler.Store(mux)
}

func (c *cluster) awaitReady() {
	c.t.Helper()
	eventually(c.t, "every node is ready", func() bool {
		return !slices.ContainsFunc(c.members, func(m *member) bool { return !m.Ready() })
	})
}

// leader waits for a ready one that is not among those given.
func (c *cluster) leader(not ...*member) (leader *member) {
	c.t.Helper()
	eventually(c.t, "a node leads", func() bool {
		for _, leader = range c.members {
			if leader.leading() && leader.Ready() && !slices.Contains(not, leader) {
				return true
			}
		}
		return false
	})
	return leader
}

func (c *cluster) others(not ...*member) []*member {
	return slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return slices.Contains(not, m) })
}

func (c *cluster) follower() *member { return c.others(c.leader())[0] }

// elect brings on a new term.
func (c *cluster) elect() {
	c.t.Helper()
	old := c.leader()
	term := old.Status().Term
	eventually(c.t, "the term changes", func() bool {
		_ = old.raft.Transfer(testContext(c.t), "")
		return old.Status().Term > term
	})
}

func (c *cluster) each(match func(*wire) bool, do func(*wire)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for w := range c.wires {
		if match(w) {
			do(w)
		}
	}
}

// cut breaks the wires that match, and refuses such ones until heal.
func (c *cluster) cut(match func(*wire) bool) {
	c.mu.Lock()
	c.isCut = match
	c.mu.Unlock()
	c.each(match, func(w *wire) { w.Close() })
}

func (c *cluster) heal() { c.cut(func(*wire) bool { return false }) }

// mute loses all that is sent back on the present wires that match.
func (c *cluster) mute(match func(*wire) bool) { c.each(match, func(w *wire) { w.muted.Store(true) }) }

func (m *member) anyWire(w *wire) bool  { return w.to == m.cfg.Name || w.from == m.cfg.Name }
func (m *member) peerWire(w *wire) bool { return m.anyWire(w) && w.from != "" }
func clientWire(w *wire) bool           { return w.path == remote.StreamPath }
func forwardWire(w *wire) bool          { return w.path == forwardPath }

// dial connects to the given members only, or with none to whichever leads.
func (c *cluster) dial(only ...*member) *dibs.Client {
	c.t.Helper()
	opts := remote.Options{Pinned: len(only) > 0}
	if !opts.Pinned {
		only = c.members
	}
	var addrs []string
	for _, m := range only {
		addrs = append(addrs, m.cfg.Address)
	}
	client := must(remote.Dial(testContext(c.t), addrs, opts))(c.t)
	c.t.Cleanup(func() { client.Close() })
	if !opts.Pinned {
		c.awaitLeaderOn(client)
	}
	return client.As("ana")
}

func (c *cluster) awaitLeaderOn(client *dibs.Client) {
	c.t.Helper()
	eventually(c.t, "the client reaches the leader", func() bool {
		return must(client.Status(testContext(c.t), dibs.StatusRequest{}))(c.t).Role == "leader"
	})
}

func (c *cluster) awaitWaiters(n int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(n, " callers wait"), func() bool { return c.leader().Gauges().Waiters == n })
}

// routes are the ways in which a call reaches the leader.
var routes = []struct {
	name   string
	client func(*cluster) *dibs.Client
}{
	{"in the leader", func(c *cluster) *dibs.Client { return c.leader().client }},
	{"in a follower", func(c *cluster) *dibs.Client { return c.follower().client }},
	{"stream to the leader", func(c *cluster) *dibs.Client { return c.dial() }},
	{"stream to a follower", func(c *cluster) *dibs.Client { return c.dial(c.follower()) }},
}

// onEachRoute runs a test on one cluster, with a board for each route.
func onEachRoute(t *testing.T, test func(t *testing.T, c *cluster, client, other *dibs.Client)) {
	c := startCluster(t, 3)
	for i, route := range routes {
		t.Run(route.name, func(sub *testing.T) {
			c.t = sub
			defer func() { c.t = t }()
			c.awaitReady()
			board := fmt.Sprint("board", i)
			test(sub, c, route.client(c).Board(board), c.members[0].client.Board(board).As("bo"))
		})
	}
}
