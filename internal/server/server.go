// Package server runs one node behind one port: the listener, the node and the
// transport, started and stopped in the right order.
//
// It refuses settings that would expose a board: off loopback it needs tokens,
// TLS or a word that the network is trusted, and a secret between nodes.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/consensus"
	"github.com/dibs/dibs/internal/node"
	"github.com/dibs/dibs/transport"
)

const (
	minConns = 64
	// reservedFiles are kept for the log, snapshots and calls to other nodes:
	// a node that cannot open its next segment must stop.
	reservedFiles = 256
	// stopGrace is how long requests in flight have to finish at a stop.
	stopGrace = 5 * time.Second
)

// Server is a running node.
type Server struct {
	node     *node.Node
	http     *transport.Server
	addr     net.Addr
	log      *slog.Logger
	served   chan struct{} // closed once serveErr is set
	serveErr error
	close    func() error
}

// Start returns once the port is open, which may be before there is a leader.
func Start(c Config) (*Server, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	log := cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	advertised, metrics := c.advertised(listener.Addr()), newMetrics()
	n, err := node.Open(node.Config{
		Config: consensus.Config{
			Name: c.ID, Dir: c.Dir, Address: advertised, Peers: c.Peers, Join: c.Join, Secret: c.secret(), TLS: c.TLS,
			ElectionTimeout: c.ElectionTimeout, SnapshotBytes: c.SnapshotBytes, TrailingBytes: c.TrailingBytes, Logger: log,
			FoundingDelay: c.foundingDelay(),
		},
		DefaultLease: c.DefaultLease, MaxLease: c.MaxLease, OnCommit: metrics.noteCommit,
	})
	if err != nil {
		listener.Close()
		return nil, err
	}
	metrics.watch(n)
	s := &Server{node: n, addr: listener.Addr(), log: log, served: make(chan struct{})}
	s.close = sync.OnceValue(s.stop)
	s.http = transport.New(n, listener, transport.Options{
		Tokens: c.Tokens, TLS: c.TLS, Hosts: c.hosts(advertised), AnyIP: !c.listensOnLoopback(),
		MaxConns: connLimit(c.MaxConns, log), Metrics: metrics.registry, Pprof: c.Pprof, Logger: log,
		TirithOwnerTimeout: c.TirithOwnerTimeout,
	})
	go func() {
		defer close(s.served)
		s.serveErr = s.http.Serve()
	}()
	scheme := "http"
	if c.TLS != nil {
		scheme = "https"
	}
	log.Info("serving", "url", scheme+"://"+s.Addr(), "id", n.Status().ID, "data", cmp.Or(c.Dir, "(memory)"), "authentication", c.Tokens != nil)
	return s, nil
}

func connLimit(asked int, log *slog.Logger) int {
	asked = cmp.Or(asked, transport.DefaultMaxConns)
	files := openFileLimit()
	if files == 0 || asked <= files-reservedFiles {
		return asked
	}
	limit := max(files-reservedFiles, minConns)
	if limit < asked/2 {
		log.Warn("the limit on open files lowers the limit on connections", "files", files, "connections", limit)
	}
	return limit
}

// Addr is the host:port that the server listens at.
func (s *Server) Addr() string { return s.addr.String() }

// Node returns the node behind the port.
func (s *Server) Node() *node.Node { return s.node }

// Wait closes the server once ctx ends or the server fails, and returns the failure.
func (s *Server) Wait(ctx context.Context) error {
	var failure error
	select {
	case <-ctx.Done():
		s.log.Info("stopping")
	case <-s.node.Failed():
		failure = fmt.Errorf("this node has stopped and acknowledges nothing more: %w", s.node.Err())
	case <-s.served:
		failure = s.serveErr
	}
	if err := s.Close(); failure == nil {
		failure = err
	}
	return failure
}

// Close ends the waiting calls and hands leadership over, lets the other
// requests finish, and then stops the node.
func (s *Server) Close() error { return s.close() }

func (s *Server) stop() error {
	s.node.Drain(context.Background())
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	s.http.Shutdown(ctx)
	<-s.served
	return errors.Join(s.serveErr, s.node.Close())
}
