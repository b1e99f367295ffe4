package consensus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/dibs/dibs/internal/upgrade"
)

const (
	raftPath     = "/peer/raft"
	raftProtocol = "dibs-raft/1"
)

var errDial = errors.New("cannot connect")

// streamLayer gives Raft connections upgraded from HTTP, and can close them all.
type streamLayer struct {
	node     *Node
	accepted chan net.Conn

	mu    sync.Mutex
	conns map[*stream]struct{} // nil once closed
}

func newStreamLayer(n *Node) *streamLayer {
	return &streamLayer{node: n, accepted: make(chan net.Conn), conns: make(map[*stream]struct{})}
}

// dialTarget carries a member's id through Raft's transport, which passes
// only an address to Dial and pools connections by it.
func dialTarget(id raft.ServerID, address raft.ServerAddress) raft.ServerAddress {
	return raft.ServerAddress(id) + "@" + address
}

func (l *streamLayer) Dial(target raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	id, address, _ := strings.Cut(string(target), "@")
	ctx, cancel := context.WithTimeout(l.node.ctx, timeout)
	defer cancel()
	conn, err := l.node.dial(ctx, address, raft.ServerID(id), raftPath, raftProtocol)
	if err == nil {
		conn, err = l.track(conn, false)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDial, err)
	}
	return conn, nil
}

func (l *streamLayer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get(targetHeader) == "" {
		writeRefusal(w, fmt.Errorf("%w: a Raft connection must name the member it is for", ErrRefused))
		return
	}
	conn, err := upgrade.Accept(w, r, raftProtocol)
	if err != nil {
		return
	}
	if conn, err = l.track(conn, true); err != nil {
		return
	}
	select {
	case l.accepted <- conn:
	case <-l.node.ctx.Done():
		conn.Close()
	}
}

func (l *streamLayer) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.node.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *streamLayer) Addr() net.Addr { return advertised(raftAddress(l.node.cfg.Address)) }

type advertised string

func (advertised) Network() string  { return "tcp" }
func (a advertised) String() string { return string(a) }

func (l *streamLayer) track(conn net.Conn, inbound bool) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil {
		conn.Close()
		return nil, net.ErrClosed
	}
	s := &stream{Conn: conn, layer: l, inbound: inbound}
	l.conns[s] = struct{}{}
	return s, nil
}

// dropInbound closes the connections that others made. They will dial again.
func (l *streamLayer) dropInbound() {
	l.mu.Lock()
	conns := slices.Collect(maps.Keys(l.conns))
	l.mu.Unlock()
	for _, s := range conns {
		if s.inbound {
			s.Close()
		}
	}
}

// Close ends every connection, and spares the shared listener.
func (l *streamLayer) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s := range l.conns {
		s.Conn.Close()
	}
	l.conns = nil
	return nil
}

type stream struct {
	net.Conn
	layer   *streamLayer
	inbound bool
}

// Write allows a large entry more time than Raft's one deadline per call,
// which it could never meet on a slow link.
func (s *stream) Write(p []byte) (int, error) {
	if megabytes := len(p) >> 20; megabytes > 0 {
		if err := s.SetDeadline(time.Now().Add(rpcTimeout * time.Duration(1+megabytes))); err != nil {
			return 0, err
		}
	}
	return s.Conn.Write(p)
}

func (s *stream) Close() error {
	err := s.Conn.Close()
	signal(s.layer.node.survey.due) // the peer may have died, and be back in an instant
	s.layer.mu.Lock()
	defer s.layer.mu.Unlock()
	delete(s.layer.conns, s)
	return err
}
