package consensus

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for timeouts, so more can run than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// journal is an FSM that keeps every entry as a line.
type journal struct {
	mu       sync.Mutex
	lines    []string
	restores int
}

func (j *journal) Apply(entry *raft.Log) any {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, string(entry.Data))
	return len(j.lines)
}

func (j *journal) read() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}

func (j *journal) restored() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.restores
}

func (j *journal) Snapshot() (raft.FSMSnapshot, error) { return journalCopy(j.read()), nil }

func (j *journal) Restore(state io.ReadCloser) error {
	data, err := io.ReadAll(state)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = strings.Fields(string(data))
	j.restores++
	return err
}

type journalCopy []string

func (c journalCopy) Persist(sink raft.SnapshotSink) error {
	if _, err := io.WriteString(sink, strings.Join(c, "\n")); err != nil {
		return err
	}
	return sink.Close()
}

func (journalCopy) Release() {}

// host keeps a node's port and settings across restarts.
type host struct {
	t    *testing.T
	cfg  Config
	http *httptest.Server
	*Node
	journal *journal

	handler atomic.Pointer[http.Handler]
	deaf    sync.Map // names of the senders that cannot reach this host
	conns   sync.Map // net.Conn to the name of its sender
}

func newHost(t *testing.T, name string) *host {
	h := unstartedHost(t, name)
	h.http.Start()
	return h
}

func unstartedHost(t *testing.T, name string) *host {
	h := &host{t: t}
	h.http = httptest.NewUnstartedServer(h)
	h.cfg = Config{
		Name: name, Dir: t.TempDir(), Address: h.http.Listener.Addr().String(), Secret: "test secret",
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)).With("node", name),
	}
	t.Cleanup(func() {
		h.stop()
		h.http.Close()
	})
	return h
}

func (h *host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler, sender := h.handler.Load(), r.Header.Get(SenderHeader)
	if _, deaf := h.deaf.Load(sender); deaf || handler == nil {
		panic(http.ErrAbortHandler)
	}
	if r.URL.Path == raftPath {
		w = hijackSpy{w, h, sender}
	}
	(*handler).ServeHTTP(w, r)
}

type hijackSpy struct {
	http.ResponseWriter
	host   *host
	sender string
}

func (s hijackSpy) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(s.ResponseWriter).Hijack()
	if err == nil {
		s.host.conns.Store(conn, s.sender)
		if _, deaf := s.host.deaf.Load(s.sender); deaf {
			conn.Close()
		}
	}
	return conn, buffered, err
}

func (h *host) open() error {
	h.journal = new(journal)
	n, err := Open(h.cfg, h.journal)
	if err == nil {
		handler := n.Handler()
		h.Node = n
		h.handler.Store(&handler)
	}
	return err
}

func (h *host) start() *host {
	h.t.Helper()
	must(h.t, h.open())
	return h
}

func (h *host) stop() {
	if h.Node != nil {
		if err := h.Close(); err != nil {
			h.t.Error(err)
		}
	}
	h.handler.Store(nil)
}

// kill stops a node without a handover.
func (h *host) kill() {
	h.disconnect()
	h.stop()
}

func (h *host) wipe() {
	h.kill()
	h.cfg.Dir = h.t.TempDir()
}

func (h *host) ignore(other *host) {
	h.deaf.Store(other.cfg.Name, true)
	for conn, sender := range h.conns.Range {
		if sender == other.cfg.Name {
			conn.(net.Conn).Close()
		}
	}
}

type cluster []*host

// newCluster lays out founders without starting them.
func newCluster(t *testing.T, size int, adjust ...func(*Config)) cluster {
	var c cluster
	for i := range size {
		c = append(c, newHost(t, fmt.Sprintf("n%d", i+1)))
	}
	return c.introduce(adjust...)
}

func (c cluster) introduce(adjust ...func(*Config)) cluster {
	for _, h := range c {
		for _, peer := range c {
			h.cfg.Peers = append(h.cfg.Peers, Peer{peer.cfg.Name, peer.cfg.Address})
		}
		for _, change := range adjust {
			change(&h.cfg)
		}
	}
	return c
}

func (c cluster) start() cluster {
	for _, h := range c {
		h.start()
	}
	return c.ready()
}

func (c cluster) ready() cluster {
	c[0].t.Helper()
	for _, h := range c {
		eventually(h.t, h.Ready)
	}
	return c
}

func (c cluster) without(h *host) cluster {
	return slices.DeleteFunc(slices.Clone(c), func(other *host) bool { return other == h })
}

func (c cluster) leader() (leader *host) {
	c[0].t.Helper()
	eventually(c[0].t, func() error {
		for _, leader = range c {
			if leadership, _ := leader.Leadership(); leadership.Leading && leader.Ready() == nil {
				return nil
			}
		}
		return errNoLeader
	})
	return leader
}

func (c cluster) follower() *host { return c.without(c.leader())[0] }

func (c cluster) isolate(h *host) {
	for _, other := range c.without(h) {
		h.ignore(other)
		other.ignore(h)
	}
}

func (c cluster) heal() {
	for _, h := range c {
		h.deaf.Clear()
	}
}

var lineNumber atomic.Int64

// write has count new lines acknowledged, through any elections, and returns them.
func (c cluster) write(count int) (lines []string) {
	c[0].t.Helper()
	for range count {
		line := fmt.Sprintf("line-%d", lineNumber.Add(1))
		eventually(c[0].t, func() error {
			_, err := c.leader().Propose([]byte(line))
			return err
		})
		lines = append(lines, line)
	}
	return lines
}

// agree waits until every node holds just these lines. One that write had to
// retry may be there twice.
func (c cluster) agree(lines []string) {
	c[0].t.Helper()
	for _, h := range c {
		eventually(h.t, func() error {
			got := slices.Compact(h.journal.read())
			return expect(slices.Equal(got, lines), "%s holds %d lines, not the %d written", h.cfg.Name, len(got), len(lines))
		})
	}
}

// smallLog makes a few dozen entries bring on a snapshot and a compaction.
func smallLog(cfg *Config) { cfg.SnapshotBytes, cfg.TrailingBytes = 500, 1 }

func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func mentions(err error, words string) error {
	return expect(err != nil && strings.Contains(err.Error(), words), "got error %v, want one with %q", err, words)
}

func matches(err, target error) error {
	return expect(errors.Is(err, target), "got error %v, want %v", err, target)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
